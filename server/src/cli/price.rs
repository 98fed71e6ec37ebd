//! The `price` commands.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use jiff::civil::Date;
use turnproof_app::format::{counted, price};
use turnproof_assistants::{LITELLM_PRICES_URL, read_litellm_prices};
use turnproof_domain::{Error, Price, PriceTier};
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
        /// The prices of a call with more than TOKENS of input, as in 200000:4:18; the cache's prices may follow
        #[arg(long, value_parser = tier, value_name = "TOKENS:INPUT:OUTPUT[:CACHED[:WRITE]]")]
        tier: Vec<PriceTier>,
    },
    /// Load the vendors' list prices from LiteLLM's public table
    Load {
        /// A copy of the table [default: download it]
        file: Option<PathBuf>,
        /// Load only the rows of this provider, as the table names it, such as bedrock_converse
        #[arg(long, requires = "host", value_name = "NAME")]
        provider: Option<String>,
        /// The host at which you reach that provider, such as your gateway's
        #[arg(long, requires = "provider")]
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

fn tier(text: &str) -> Result<PriceTier, &'static str> {
    const WANTED: &str = "write it as TOKENS:INPUT:OUTPUT, as in 200000:4:18";
    let (tokens, amounts) = text.split_once(':').ok_or(WANTED)?;
    let amounts: Vec<f64> =
        amounts.split(':').map(str::parse).collect::<Result<_, _>>().map_err(|_| WANTED)?;
    let [input, output, ref cache @ ..] = amounts[..] else { return Err(WANTED) };
    if cache.len() > 2 {
        return Err(WANTED);
    }
    Ok(PriceTier {
        above_input_tokens: tokens.parse().map_err(|_| WANTED)?,
        input,
        cached_input: cache.first().copied(),
        cache_write: cache.get(1).copied(),
        output,
    })
}

async fn load(engine: &Engine, file: Option<PathBuf>, only: Option<(&str, &str)>) -> Result<usize> {
    let table = match file {
        Some(file) => std::fs::read(&file).map_err(|error| Error::Input(format!("{}: {error}", file.display())))?,
        None => turnproof_suites::download(LITELLM_PRICES_URL).await.map_err(|why| Error::Remote(format!("{LITELLM_PRICES_URL} could not be downloaded: {why}. Save it elsewhere, and give that file")))?,
    };
    let prices = read_litellm_prices(&table, only, today())?;
    engine.prices().load(&prices).await?;
    Ok(prices.len())
}

pub async fn execute(engine: &Engine, command: Command, out: Output) -> Result<ExitCode> {
    let shows_listed = matches!(command, Command::List);
    let warning = match command {
        Command::List => None,
        Command::Load { file, provider, host } => {
            let loaded = load(engine, file, provider.as_deref().zip(host.as_deref())).await?;
            out.either(&serde_json::json!({"loaded": loaded}), || {
                format!(
                    "Loaded {}, for the runs that start from now on.",
                    counted(loaded as u32, "list price")
                )
            })?;
            return Ok(ExitCode::SUCCESS);
        }
        Command::Set {
            model,
            input,
            output,
            cached_input,
            cache_write,
            date,
            host,
            tier: tiers,
        } => {
            let date = date.unwrap_or_else(today);
            engine
                .prices()
                .set(&Price { model, host, date, input, cached_input, cache_write, output, tiers })
                .await?
        }
        Command::Remove { model, date, host } => {
            engine.prices().remove(&model, host.as_deref(), date).await?
        }
    };
    if let Some(text) = &warning {
        eprintln!("warning: {text}");
    }
    let list =
        PriceList { warnings: warning.into_iter().collect(), ..PriceList::of(engine).await? };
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
            one.tiers.iter().map(PriceTier::in_full).collect::<Vec<_>>().join("; "),
        ]
    };
    let listed = list.listed.iter().filter(|_| shows_listed).map(|one| ("list", one));
    let rows = list.own.iter().map(|one| ("yours", one)).chain(listed).map(row);
    out.either(&list, || {
        table(
            [
                "Model",
                "Host",
                "Price",
                "From",
                ">Input",
                ">Cached",
                ">Cache write",
                ">Output",
                "Long calls",
            ],
            rows,
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
