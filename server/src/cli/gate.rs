//! The `gate` commands: `pin`, `check`, `accept`, `hook` and `export`.

use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use strum::VariantNames;
use turnproof_app::format::counted;
use turnproof_gate::{Event, Host, Installed, PinOptions, Pinned, Repository, markdown};
use turnproof_sandbox::cache_dir;

use super::NOT_MET;
use super::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Keep a copy of the tests and their results. Run it in the repository's top folder
    Pin(PinArgs),
    /// Run the pinned tests against the current code, and exit 3 on a regression
    Check {
        /// What was asked for, to keep in the history
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// Answer as this agent's hooks must
        #[arg(long, value_parser = host, conflicts_with = "note", value_name = "AGENT")]
        hook: Option<Host>,
        /// Print a summary in Markdown, for a CI job
        #[arg(long, conflicts_with = "hook")]
        markdown: bool,
    },
    /// Accept an intended change to these tests, and go on guarding the others
    Accept {
        /// As a check names it, or the end of that name; or a pinned file, for all of its tests
        #[arg(required = true, value_name = "TEST")]
        tests: Vec<String>,
    },
    /// Have agents check after each edit, or git before each commit
    Hook {
        /// aider, claude, codex, cursor, gemini, openhands or git
        #[arg(required = true, value_parser = host, value_name = "NAME")]
        hosts: Vec<Host>,
        /// Check only when the agent stops, for a slow suite
        #[arg(long)]
        on_stop: bool,
    },
    /// Write the history of checks to standard output, as a turn file
    Export {
        /// Who made the changes
        #[arg(long, default_value = "Unnamed assistant", value_name = "NAME")]
        model: String,
    },
}

#[derive(clap::Args)]
pub struct PinArgs {
    /// The files and folders to pin [default: those that are named as tests are]
    #[arg(long, num_args = 1.., value_name = "PATH")]
    tests: Vec<PathBuf>,
    /// Large folders for the tests to use in place, and not as a copy
    #[arg(long, num_args = 1.., value_name = "PATH")]
    link: Vec<PathBuf>,
    /// Where the command writes its reports: a file, a folder or a pattern; can be repeated
    #[arg(long, value_name = "PATH")]
    report: Vec<PathBuf>,
    /// How many times to run the tests, to find the flaky ones
    #[arg(long, default_value_t = 3, value_name = "N")]
    runs: u32,
    /// For one run of the tests
    #[arg(long, default_value_t = 600, value_name = "SECONDS")]
    timeout: u32,
    /// Accept the tests and the code as they are now, with the earlier command
    #[arg(long, conflicts_with_all = ["command", "report", "timeout"])]
    again: bool,
    /// The test command, with {junit} where it takes a report's path [default: the project's usual one]
    #[arg(last = true)]
    command: Vec<String>,
}

fn host(name: &str) -> Result<Host, String> {
    name.parse().map_err(|_| format!("use one of {}", Host::VARIANTS.join(", ")))
}

pub fn execute(command: Command, output: Output) -> Result<ExitCode> {
    let (here, cache) = (std::env::current_dir()?, cache_dir());
    let pinned = || Repository::around(&here, &cache);
    match command {
        Command::Pin(PinArgs {
            tests,
            link: linked,
            report: reports,
            runs,
            timeout: timeout_seconds,
            again,
            command,
        }) => {
            let repository = if again { pinned()? } else { Repository::at(&here, &cache)? };
            let options =
                PinOptions { tests, linked, command, reports, timeout_seconds, runs, again };
            let announce = |command: &[String]| {
                eprintln!("Running `{}` {}.", command.join(" "), counted(runs, "time"))
            };
            let pinned = repository.pin(options, announce)?;
            output.either(&pinned, || summary(&pinned))?;
        }
        Command::Check { hook: Some(host), .. } => {
            let mut sent = Vec::new();
            if !io::stdin().is_terminal() {
                // Read all of standard input, since an agent may fail if its write is not read.
                drop(io::stdin().read_to_end(&mut sent));
            }
            let event = Event::parse(&String::from_utf8_lossy(&sent));
            // Hooks are committed, so a clone may have them with nothing pinned. That error goes to
            // the user, and not to the agent.
            let repository = pinned().map_err(|error| anyhow::anyhow!("{error}"))?;
            let response = host.respond(
                &event,
                if event.was_cut_short() { Ok(None) } else { repository.check_once() },
            );
            write!(io::stdout(), "{}", response.stdout)?;
            eprint!("{}", response.stderr);
            return Ok(response.status.into());
        }
        Command::Check { note, markdown: true, .. } => {
            let outcome = pinned().and_then(|repository| repository.check(note.as_deref()));
            writeln!(io::stdout(), "{}", markdown(&outcome))?;
            return Ok(if outcome?.passed() { ExitCode::SUCCESS } else { NOT_MET.into() });
        }
        Command::Accept { tests } => {
            let found = pinned()?.accept(&tests)?;
            output.either(&found, || format!("Accepted.\n{found}"))?;
        }
        Command::Check { note, .. } => {
            let found = pinned()?.check(note.as_deref())?;
            output.either(&found, || found.to_string())?;
            return Ok(if found.passed() { ExitCode::SUCCESS } else { NOT_MET.into() });
        }
        Command::Hook { hosts, on_stop } => {
            let (repository, own) = (pinned()?, std::env::current_exe()?);
            let is_on_path =
                which::which("turnproof").ok().and_then(|found| found.canonicalize().ok())
                    == own.canonicalize().ok();
            let program = if is_on_path { "turnproof".into() } else { own };
            let hooks = hosts
                .into_iter()
                .map(|host| repository.install(host, &program, on_stop))
                .collect::<Result<Vec<_>, _>>()?;
            output.either(&json!({"hooks": hooks}), || {
                hooks.iter().map(installed).collect::<Vec<_>>().join("\n")
            })?;
        }
        Command::Export { model } => {
            let rows = pinned()?.turns(&model)?;
            if output.json {
                output.value(&rows)?
            } else {
                rows.iter().try_for_each(|row| writeln!(io::stdout(), "{row}"))?
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn summary(pinned: &Pinned) -> String {
    let some = |names: &[String]| {
        format!(
            "{}{}",
            names[..names.len().min(5)].join(", "),
            if names.len() > 5 { ", …" } else { "" }
        )
    };
    let paths: Vec<_> = pinned.tests.iter().map(|path| path.display().to_string()).collect();
    let mut lines = vec![format!(
        "Pinned {}. One run takes {:.1} s.",
        counted(pinned.passing as u32, "passing test"),
        pinned.seconds
    )];
    if let [chosen, others @ ..] = &pinned.recognised[..] {
        lines.insert(0, format!("Recognised {chosen}, and ran: {}", pinned.command.join(" ")));
        lines.extend((!others.is_empty()).then(|| {
            format!("This also seems to use {}, whose tests are not pinned.", others.join(" and "))
        }));
    }
    lines.push(match pinned.files {
        0 => "No test file was found to copy, so a test that is weakened will not be noticed. \
              Name them with --tests."
            .into(),
        files => format!("Kept a copy of {}: {}", counted(files as u32, "file"), some(&paths)),
    });
    for (what, names) in [
        ("Already failing", &pinned.failing),
        ("Skipped", &pinned.skipped),
        ("Flaky", &pinned.flaky),
    ] {
        lines.extend((!names.is_empty()).then(|| {
            format!("{what}, and so no bar to a change: {} ({})", names.len(), some(names))
        }));
    }
    lines.push(
        "After each change, run `turnproof gate check`, or see `turnproof gate hook --help`."
            .into(),
    );
    lines.join("\n")
}

fn installed(Installed { host, file, added, note }: &Installed) -> String {
    let note = note.map(|note| format!("; {note}")).unwrap_or_default();
    format!("{host}: {} {}{note}.", if *added { "added to" } else { "already in" }, file.display())
}
