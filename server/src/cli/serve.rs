//! `serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use tokio::net::TcpListener;
use turnproof_engine::{EndpointSpec, Endpoints, Engine, Error};

use super::output::Meter;
use super::signals::Signals;
use crate::{examples, web};

#[derive(clap::Args)]
pub struct Args {
    /// A loopback address; port 0 takes any free one
    #[arg(long, default_value = "127.0.0.1:3000", env = "TURNPROOF_LISTEN", value_parser = address, value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Add the recorded runs of small models, and grade them
    #[arg(long)]
    examples: bool,
    /// A model server that the browser may use; can be repeated
    #[arg(long, value_parser = named_endpoint, value_name = "NAME=URL")]
    endpoint: Vec<EndpointSpec>,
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
    if !args.listen.ip().is_loopback() {
        return Err(Error::Input(format!(
            "{} is not a loopback address. This version has no accounts, so anyone who could reach it \
             could spend your keys; listen on 127.0.0.1 and use an SSH tunnel",
            args.listen.ip()
        ))
        .into());
    }
    let endpoints = Endpoints::load(engine.data_dir(), args.endpoint)?;
    let listener = (TcpListener::bind(args.listen).await).map_err(|error| {
        anyhow!("cannot listen on {}: {error}; choose another address with --listen", args.listen)
    })?;
    if args.examples {
        let meter = Meter::new("conversations");
        examples::add(&engine, &|done, total| meter.show(done, total)).await?;
    }
    let (mut signals, driver) = (Signals::listen()?, web::Driver::new(engine.clone()));
    driver.resume_interrupted().await?;
    println!("Turnproof is at http://{}", listener.local_addr()?);
    tokio::select! {
        served = axum::serve(listener, web::router(engine, endpoints, driver.clone())) => served?,
        () = signals.next() => signals.allow(driver.shut_down()).await,
    }
    Ok(ExitCode::SUCCESS)
}
