//! The `worker`, `backup` and `restore` commands, and the options that name a broker.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use turnproof_app::format::counted;
use turnproof_domain::Error;
use turnproof_engine::{Actor, Engine};
use turnproof_runtimes::Broker;

use super::output::Output;
use super::signals::Signals;

#[derive(clap::Args)]
#[command(next_help_heading = "Grading on workers")]
pub struct BrokerArgs {
    /// A NATS server with JetStream, as nats://[USER:PASSWORD@]HOST:PORT or tls://…
    #[arg(long, global = true, env = "TURNPROOF_NATS", hide_env_values = true, value_name = "URL")]
    nats: Option<String>,
    /// Its credentials file
    #[arg(
        long,
        global = true,
        env = "TURNPROOF_NATS_CREDS",
        hide_short_help = true,
        value_name = "FILE"
    )]
    nats_creds: Option<PathBuf>,
    /// The certificate of the authority to trust, which makes TLS a must
    #[arg(
        long,
        global = true,
        env = "TURNPROOF_NATS_CA",
        hide_short_help = true,
        value_name = "FILE"
    )]
    nats_ca: Option<PathBuf>,
    /// This machine's own certificate
    #[arg(
        long,
        global = true,
        env = "TURNPROOF_NATS_CERT",
        requires = "nats_key",
        hide_short_help = true,
        value_name = "FILE"
    )]
    nats_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(
        long,
        global = true,
        env = "TURNPROOF_NATS_KEY",
        requires = "nats_cert",
        hide_short_help = true,
        value_name = "FILE"
    )]
    nats_key: Option<PathBuf>,
}

impl BrokerArgs {
    pub fn broker(self) -> Option<Broker> {
        let url = self.nats.filter(|url| !url.is_empty())?;
        Some(Broker {
            url,
            credentials: self.nats_creds,
            authority: self.nats_ca,
            certificate: self.nats_cert.zip(self.nats_key),
        })
    }
}

#[derive(clap::Args)]
pub struct WorkerArgs {
    /// What the Workers page calls it [default: this machine's name]
    #[arg(long)]
    name: Option<String>,
    /// How many jobs to run at once [default and most: three for every two cores]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..), value_name = "N")]
    slots: Option<u16>,
}

/// Runs a grading worker until a signal stops it. Its unfinished jobs go to another worker.
pub async fn worker(broker: Option<Broker>, args: WorkerArgs) -> Result<ExitCode> {
    let broker = broker.ok_or_else(|| Error::Input("name the broker with --nats URL".into()))?;
    let name =
        args.name.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into());
    let (slots, mut signals) = (
        args.slots.map_or(usize::MAX, usize::from).min(turnproof_sandbox::slots()),
        Signals::listen()?,
    );
    tokio::select! {
        refused = turnproof_runtimes::work(&broker, &name, slots) => match refused? {},
        () = signals.next() => Ok(ExitCode::SUCCESS),
    }
}

pub async fn backup(data_dir: &Path, file: Option<PathBuf>, output: Output) -> Result<ExitCode> {
    let (mut signals, engine) =
        (Signals::listen()?, Engine::open_existing(data_dir, Actor::CommandLine).await?);
    // On a signal the backup's future is dropped, which removes the unfinished copy.
    let file = tokio::select! {
        file = engine.back_up(file) => file?,
        () = signals.next() => anyhow::bail!("the backup was interrupted, and nothing was kept of it"),
    };
    output.either(&json!({"file": file}), || {
        let (from, to) = (data_dir.display(), file.display());
        format!("Backed up {from} to {to}, without turnproof.toml or any key.")
    })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn restore(file: &Path, data_dir: &Path, output: Output) -> Result<ExitCode> {
    let runs = Engine::restore(file, data_dir, Actor::CommandLine).await?.runs().list().await?.len()
        as u32;
    output.either(&json!({"data_dir": data_dir, "runs": runs}), || {
        format!("Restored {} into {}.", counted(runs, "run"), data_dir.display())
    })?;
    Ok(ExitCode::SUCCESS)
}
