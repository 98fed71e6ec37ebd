//! The `serve` command.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use axum::http::HeaderName;
use tokio::net::TcpListener;
use turnproof_assistants::EndpointSpec;
use turnproof_domain::Error;
use turnproof_engine::Engine;
use url::Url;

use super::output::ProgressMeter;
use super::signals::Signals;
use crate::{examples, public_results, web};

#[derive(clap::Args)]
pub struct Args {
    /// Port 0 takes any free one. Any but a loopback address needs an admin
    #[arg(long, default_value = "127.0.0.1:3000", env = "TURNPROOF_LISTEN", value_parser = address, value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Add the recorded runs of small models, and grade them
    #[arg(long)]
    examples: bool,
    /// Add EvoCode-Bench's published verdicts for 13 models, which need no download
    #[arg(long)]
    public_results: bool,
    /// A model server that the browser may use; can be repeated
    #[arg(long, value_parser = named_endpoint, value_name = "NAME=URL")]
    endpoint: Vec<EndpointSpec>,
    /// Where users reach the server through a proxy, such as https://turnproof.example.com. It needs an admin
    #[arg(long, env = "TURNPROOF_PUBLIC_URL", value_parser = public_url, value_name = "URL")]
    public_url: Option<Url>,
    /// Let anyone see the leaderboard, and nothing behind it
    #[arg(long, env = "TURNPROOF_PUBLIC_LEADERBOARD", value_parser = clap::builder::FalseyValueParser::new())]
    public_leaderboard: bool,
    /// A proxy whose word is taken for a client's address; can be repeated
    #[arg(
        long,
        env = "TURNPROOF_TRUSTED_PROXY",
        value_delimiter = ',',
        requires = "public_url",
        value_name = "IP"
    )]
    trusted_proxy: Vec<IpAddr>,
    /// The header in which a trusted proxy names the user whom it has signed in
    #[arg(long, env = "TURNPROOF_SIGN_IN_HEADER", requires = "trusted_proxy", value_name = "NAME")]
    sign_in_header: Option<HeaderName>,
}

fn public_url(text: &str) -> Result<Url, &'static str> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    text.parse()
        .ok()
        .filter(is_origin)
        .ok_or("give a scheme and a host with no path, such as https://turnproof.example.com")
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = text.to_socket_addrs().ok();
    addresses
        .and_then(|all| all.min_by_key(SocketAddr::is_ipv6))
        .ok_or("use HOST:PORT, such as 127.0.0.1:3000")
}

fn named_endpoint(text: &str) -> Result<EndpointSpec, &'static str> {
    let (name, url) =
        text.split_once('=').ok_or("use NAME=URL, such as local=http://127.0.0.1:8080/v1")?;
    Ok(EndpointSpec { name: name.into(), base_url: Some(url.into()), ..EndpointSpec::default() })
}

pub async fn serve(engine: Engine, args: Args) -> Result<ExitCode> {
    let policy = web::Policy {
        is_on_loopback: args.listen.ip().is_loopback(),
        public_url: args.public_url,
        public_leaderboard: args.public_leaderboard,
        trusted_proxies: args.trusted_proxy.iter().map(IpAddr::to_canonical).collect(),
        sign_in_header: args.sign_in_header,
    };
    if policy.is_exposed() && !engine.accounts().has_users().await? {
        return Err(Error::Input(
            "others could reach this server and spend your keys, so it needs an admin; add one \
             with `turnproof user add NAME`, or listen on a loopback address with no public URL"
                .into(),
        )
        .into());
    }
    if policy.is_exposed() && policy.public_url.as_ref().is_none_or(|url| url.scheme() != "https") {
        tracing::warn!(
            "without TLS, passwords and cookies cross the network in the clear; put a proxy in \
             front and set an https --public-url"
        );
    }
    let endpoints = engine.config()?.endpoints(args.endpoint)?;
    let listener = (TcpListener::bind(args.listen).await).map_err(|error| {
        anyhow!("cannot listen on {}: {error}; choose another address with --listen", args.listen)
    })?;
    // Listing the workers also tells them what this server expects of them.
    if let Err(error) = engine.workers().await {
        tracing::warn!("{error}");
    }
    if args.public_results {
        public_results::add_shipped(&engine, true).await?;
    }
    if args.examples {
        let meter = ProgressMeter::new("conversations");
        examples::add(&engine, &|done, total| meter.show(done, total)).await?;
    }
    let (mut signals, background_runs) =
        (Signals::listen()?, web::BackgroundRuns::new(engine.clone()));
    background_runs.resume_interrupted().await?;
    println!("Turnproof is at http://{}", listener.local_addr()?);
    tokio::select! {
        never = web::serve(listener, web::router(engine, endpoints, background_runs.clone(), policy)) => match never {},
        () = signals.next() => signals.allow(background_runs.shut_down()).await,
    }
    Ok(ExitCode::SUCCESS)
}
