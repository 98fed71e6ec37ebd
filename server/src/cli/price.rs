//! The `price` commands.

use std::process::ExitCode;

use anyhow::Result;
use jiff::civil::Date;
use turnproof_app::format::price;
use turnproof_domain::Price;
use turnproof_engine::{Engine, today};

use super::output::{Output, table};
use crate::v1::PriceList;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List your team's prices, and the vendors' list prices
    List,
    /// Add or change a price, in US dollars for a million tokens
    Set {
        model: String,
        #[arg(long, value_name = "DOLLARS")]
        input: f64,
        #[arg(long, value_name = "DOLLARS")]
        output: f64,
        /// Input read from the provider's cache [default: as other input]
        #[arg(long, value_name = "DOLLARS")]
        cached_input: Option<f64>,
        /// Input written to the provider's cache [default: as other input]
        #[arg(long, value_name = "DOLLARS")]
        cache_write: Option<f64>,
        /// The day from which it holds [default: today]
        #[arg(long, value_name = "YYYY-MM-DD")]
        date: Option<Date>,
        /// Only at this endpoint's host
        #[arg(long)]
        host: Option<String>,
    },
    /// Remove one of your team's prices
    Remove {
        model: String,
        #[arg(long, value_name = "YYYY-MM-DD")]
        date: Date,
        #[arg(long)]
        host: Option<String>,
    },
}

pub async fn execute(engine: &Engine, command: Command, out: Output) -> Result<ExitCode> {
    let shows_listed = matches!(command, Command::List);
    match command {
        Command::List => {}
        Command::Set { model, input, output, cached_input, cache_write, date, host } => {
            let date = date.unwrap_or_else(today);
            engine
                .prices()
                .set(&Price { model, host, date, input, cached_input, cache_write, output })
                .await?;
        }
        Command::Remove { model, date, host } => {
            engine.prices().remove(&model, host.as_deref(), date).await?
        }
    }
    let list = PriceList::of(engine).await?;
    let row = |(whose, one): (&str, &Price)| {
        [
            one.model.clone(),
            one.host.clone().unwrap_or_else(|| "any".into()),
            whose.into(),
            one.date.to_string(),
            price(Some(one.input)),
            price(one.cached_input),
            price(one.cache_write),
            price(Some(one.output)),
        ]
    };
    let listed = list.listed.iter().filter(|_| shows_listed).map(|one| ("list", one));
    let rows = list.own.iter().map(|one| ("yours", one)).chain(listed).map(row);
    out.either(&list, || {
        table(
            ["Model", "Host", "Price", "From", ">Input", ">Cached", ">Cache write", ">Output"],
            rows,
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
