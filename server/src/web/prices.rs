//! The Prices page.

use axum::Form;
use axum::extract::Query;
use axum::response::{Html, IntoResponse, Redirect, Response};
use jiff::civil::Date;
use serde::Deserialize;
use turnproof_app::pages::{PricesPage, Typed};
use turnproof_domain::Price;
use turnproof_engine::today;
use utoipa::IntoParams;

use super::parameters::Parameters;
use super::{App, Problem, Result};
use crate::listing::PriceList;

/// Names one of the team's prices.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichPrice {
    model: String,
    host: Option<String>,
    #[param(value_type = String, format = Date)]
    date: Date,
}

impl WhichPrice {
    pub async fn remove(&self, app: &App) -> Result<()> {
        Ok(app.engine.remove_price(&self.model, self.host.as_deref(), self.date).await?)
    }
}

pub async fn show(app: App, Query(typed): Query<Parameters>) -> Result<Html<String>> {
    page(&app, typed, None).await
}

pub async fn set(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    let save = async {
        let price = Price {
            model: typed.required("model")?,
            host: typed.text("host"),
            date: typed.parsed("date")?.unwrap_or_else(today),
            input: typed.required("input")?,
            cached_input: typed.parsed("cached_input")?,
            cache_write: typed.parsed("cache_write")?,
            output: typed.required("output")?,
        };
        Ok(app.engine.set_price(&price).await?)
    };
    match save.await {
        Ok(()) => Ok(Redirect::to("/prices").into_response()),
        Err(Problem { status, message }) => {
            Ok((status, page(&app, typed, Some(message)).await?).into_response())
        }
    }
}

pub async fn remove(app: App, Form(which): Form<WhichPrice>) -> Result<Redirect> {
    which.remove(&app).await?;
    Ok(Redirect::to("/prices"))
}

async fn page(app: &App, mut typed: Parameters, refusal: Option<String>) -> Result<Html<String>> {
    let PriceList { own, listed } = PriceList::of(&app.engine).await?;
    typed.0.push(("date".into(), today().to_string()));
    Ok(app.html(PricesPage { own, listed, form: Typed(typed.0), refusal }))
}
