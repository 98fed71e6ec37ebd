//! Reads an agent's tool calls for what they do: run the tests, or write to a file.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use turnproof_domain::ToolCall;

/// The fields in which agents' shell tools take their command.
const COMMAND_FIELDS: [&str; 3] = ["command", "commands", "cmd"];
/// The words in the names of the tools that write files.
const EDITING_TOOLS: [&str; 6] = ["edit", "write", "patch", "replace", "create", "delete"];
/// The words that can stand before the program that a command really runs.
const WRAPPERS: [&str; 19] = [
    "bash", "sh", "zsh", "env", "time", "timeout", "nice", "command", "exec", "npx", "bunx", "uv",
    "uvx", "poetry", "pipenv", "run", "coverage", "then", "do",
];
const TEST_RUNNERS: [&str; 11] = [
    "pytest", "py.test", "unittest", "tox", "nox", "jest", "vitest", "mocha", "tape", "tap", "ava",
];
/// The programs that run the tests when they are given one of `TEST_VERBS`.
const BUILD_TOOLS: [&str; 13] = [
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "deno", "node", "make", "mvn", "mvnw", "gradle",
    "gradlew",
];
const TEST_VERBS: [&str; 5] = ["test", "--test", "nextest", "verify", "t"];
/// The options with which a runner runs nothing.
const IDLE_OPTIONS: [&str; 7] =
    ["--version", "--help", "--collect-only", "--co", "--no-run", "--list", "-DskipTests"];

static PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        // A string or a patch within a script, as Codex writes its calls.
        r#"("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)|\bapply_patch\("#,
        // The start of a here-document, with its closing word.
        r#"<<-?\s*["']?(\w+)"#,
        // What separates the commands of one line. Quoted text is passed over, unless a shell runs it.
        r#"sh -\w*c\s+["']|'[^']*'|"[^"]*"|(&&|\|\||[;|])"#,
        // A command that writes to a file, other than a log.
        r"\bapply_patch\b|\b(?:sed|perl) (?:\S+ )*-\w*i|^\W*(?:cat|echo|printf)\b[^>]*>>?\s*[^&\s>]|^\W*(?:mv|cp|rm|patch|git (?:apply|checkout|restore))\s",
        // An interpreter that is given its program on the spot.
        r"^\W*(?:python\S*|node|perl|ruby) +(?:-[ce]? |<<)",
        // What a shell, or Python, says of a program that is not installed.
        r"([\w.]+): (?:command )?not found|No module named (\w+)",
    ]
    .map(|pattern| Regex::new(pattern).expect("the patterns are fixed"))
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Edit,
    Test,
    /// A program that is written within the command, as agents do to edit a file.
    InlineScript,
    /// A command that may do anything.
    Other,
}

/// Lists the programs that a request's tool results say are not installed. A Python module is given as
/// `-m NAME`.
pub fn missing_programs(request: &str) -> BTreeSet<String> {
    let [.., not_found] = &*PATTERNS;
    // The request is JSON, in which a line break is a backslash and a letter.
    let request = request.replace("\\n", " ");
    let name = |found: Captures<'_>| {
        found.get(1).map_or_else(|| format!("-m {}", &found[2]), |program| program.as_str().into())
    };
    not_found.captures_iter(&request).map(name).collect()
}

/// Lists what a tool call does, in order. `test_command` is the one that the agent was told of.
pub fn actions(
    call: &ToolCall,
    test_command: &[String],
    missing: &BTreeSet<String>,
) -> Vec<Action> {
    let name = call.name.to_lowercase();
    if EDITING_TOOLS.iter().any(|word| name.contains(word))
        && !name.contains("todo")
        && !name.contains("stdin")
    {
        return vec![Action::Edit];
    }
    let [within_script, ..] = &*PATTERNS;
    let scripts = match &call.input {
        // A command can reach its tool through a variable, so every string is taken for one.
        Value::String(script) if script.contains("tools.") => within_script
            .captures_iter(script)
            .map(|found| found.get(1).map_or("apply_patch".into(), |text| unquoted(text.as_str())))
            .filter(|text| !text.trim_start().starts_with("*** Begin Patch"))
            .collect(),
        Value::String(script) => vec![script.clone()],
        fields => commands_in(fields),
    };
    scripts
        .iter()
        .flat_map(|script| simple_commands(script))
        .map(|command| action(command, test_command, missing))
        .collect()
}

fn unquoted(literal: &str) -> String {
    serde_json::from_str(literal)
        .unwrap_or_else(|_| literal[1..literal.len() - 1].replace("\\n", "\n"))
}

fn commands_in(input: &Value) -> Vec<String> {
    let of_field = |(name, value): (&String, &Value)| match value {
        Value::String(text) if COMMAND_FIELDS.contains(&name.as_str()) => vec![text.clone()],
        Value::Array(parts) if COMMAND_FIELDS.contains(&name.as_str()) => {
            let parts: Vec<_> = parts.iter().filter_map(Value::as_str).collect();
            vec![parts.join(if name == "commands" { "\n" } else { " " })]
        }
        inner => commands_in(inner),
    };
    input.as_object().into_iter().flatten().flat_map(of_field).collect()
}

/// Splits a script into its commands, without the text of its here-documents.
fn simple_commands(script: &str) -> Vec<&str> {
    let [_, here_document, separator, ..] = &*PATTERNS;
    let mut commands = Vec::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        let mut from = 0;
        for found in separator.captures_iter(line).filter_map(|found| found.get(1)) {
            commands.push(&line[from..found.start()]);
            from = found.end();
        }
        commands.push(&line[from..]);
        if let Some(start) = here_document.captures(line) {
            lines.find(|line| line.trim() == &start[1]);
        }
    }
    commands.retain(|command| !command.trim().is_empty());
    commands
}

fn action(command: &str, test_command: &[String], missing: &BTreeSet<String>) -> Action {
    let [.., writing, inline_script, _] = &*PATTERNS;
    if runs_tests(command, test_command, missing) {
        Action::Test
    } else if writing.is_match(&command.replace("/dev/null", "&-")) {
        Action::Edit
    } else if inline_script.is_match(command) {
        Action::InlineScript
    } else {
        Action::Other
    }
}

fn runs_tests(command: &str, test_command: &[String], missing: &BTreeSet<String>) -> bool {
    let base_name = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')']));
    let words: Vec<&str> = words.collect();
    let names: Vec<String> = words.iter().map(|word| base_name(word)).collect();
    let is_prelude = |at: &usize| {
        WRAPPERS.contains(&names[*at].as_str())
            || words[*at].contains('=')
            || words[*at].starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let Some(start) = (0..words.len()).find(|at| !is_prelude(at)) else { return false };
    if words.iter().any(|word| IDLE_OPTIONS.contains(word)) {
        return false;
    }
    let (program, arguments) = (names[start].as_str(), &names[start + 1..]);
    let mut operands = arguments
        .iter()
        .filter(|word| !word.starts_with('-') && !["exec", "run"].contains(&word.as_str()));
    let first = operands.next().map_or("", String::as_str);
    if missing.contains(words[start])
        || (program.starts_with("python") && missing.contains(&format!("-m {first}")))
    {
        return false;
    }
    let is_test_file = |name: &str| {
        name.starts_with("test_")
            || ["_test.", ".test.", ".spec."].iter().any(|mark| name.contains(mark))
    };
    let is_interpreter =
        program.starts_with("python") || ["node", "pnpm", "yarn", "npm"].contains(&program);
    let told: Vec<String> = test_command.iter().map(|word| base_name(word)).collect();
    TEST_RUNNERS.contains(&program)
        || (is_interpreter && (TEST_RUNNERS.contains(&first) || is_test_file(first)))
        || (BUILD_TOOLS.contains(&program)
            && arguments
                .iter()
                .any(|word| TEST_VERBS.contains(&word.as_str()) || word.starts_with("test:")))
        || (!told.is_empty() && (0..=start).any(|at| names[at..].starts_with(&told)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Action::{Edit, Other, Test};
    use super::*;

    fn of(name: &str, input: Value) -> Vec<Action> {
        let said = r#""bash: line 1: tox: command not found\n/usr/bin/python3: No module named nox\nava: not found""#;
        let told = ["sh".into(), "scripts/check.sh".into()];
        actions(&ToolCall { name: name.into(), input }, &told, &missing_programs(said))
    }

    fn is_test(command: &str) -> bool {
        of("Bash", json!({"command": command})).contains(&Test)
    }

    #[test]
    fn a_test_run_is_known_however_it_is_spelled() {
        for command in [
            "cd /app && PYTHONPATH=. timeout 60 .venv/bin/python -m pytest -q tests/test_a.py 2>&1 | tail -5",
            "python3 test_solution.py",
            "uv run pytest",
            "bash -lc 'cargo nextest run'",
            "go test ./...",
            "npm run test:unit",
            "pnpm exec vitest run",
            "node_modules/.bin/tape test/a.js",
            "./mvnw -q -o test",
            "node --test",
            "sh scripts/check.sh -v",
            "bash -lc 'cd app && pytest'",
            "python3 -m tox",
            "nox",
        ] {
            assert!(is_test(command), "{command}");
        }
    }

    #[test]
    fn talking_about_the_tests_is_not_running_them() {
        for command in [
            "cat test_solution.py",
            "grep -rn pytest .",
            "pip install pytest",
            "pytest --version",
            "cargo test --no-run",
            "cargo build",
            "ls test",
            "echo run pytest",
            "python3 solution.py",
            "cat > NOTES.md <<'END'\npytest\nEND",
            "cat scripts/check.sh",
            "grep -E 'unittest|pytest' test_solution.py",
            "tox -q",
            "ava",
            "python3 -m nox",
        ] {
            assert!(!is_test(command), "{command}");
        }
    }

    #[test]
    fn each_agents_form_of_call_is_read_in_order() {
        assert_eq!(
            of("shell", json!({"command": ["bash", "-lc", "pytest; sed -i s/a/b/ a.py"]})),
            [Test, Edit]
        );
        assert_eq!(
            of(
                "exec",
                json!(
                    "await tools.apply_patch(p); await tools.exec_command({cmd: \"ls && go test\"})"
                )
            ),
            [Edit, Other, Test]
        );
        assert_eq!(
            of("tool_call", json!({"name": "run", "arguments": {"command": "pytest > log"}})),
            [Test]
        );
        let script = r#"const patch = "*** Begin Patch\n pytest"; await tools.apply_patch(patch);
            const cmd = "pytest && echo ok > /dev/null"; await tools.exec_command({cmd})"#;
        assert_eq!(of("exec", json!(script)), [Edit, Test, Other]);
        assert_eq!(of("write_file", json!({"content": "pytest"})), [Edit]);
        assert_eq!(of("TodoWrite", json!({"todos": ["pytest"]})), []);
    }
}
