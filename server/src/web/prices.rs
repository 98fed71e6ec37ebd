//! The Prices page.

use axum::extract::{Query, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use jiff::civil::Date;
use serde::Deserialize;
use turnproof_app::pages::{PricesPage, Typed};
use turnproof_domain::Price;
use turnproof_engine::today;
use utoipa::IntoParams;

use super::pages::html;
use super::parameters::Parameters;
use super::{App, Problem, Result};
use crate::listing::PriceList;

pub fn router() -> Router<App> {
    let show = async |State(app): State<App>, Query(typed): Query<Parameters>| {
        page(&app, typed, None).await
    };
    Router::new().route("/prices", get(show).post(set)).route("/prices/remove", post(remove))
}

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

async fn set(State(app): State<App>, Form(typed): Form<Parameters>) -> Result<Response> {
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

async fn remove(State(app): State<App>, Form(which): Form<WhichPrice>) -> Result<Redirect> {
    which.remove(&app).await?;
    Ok(Redirect::to("/prices"))
}

async fn page(app: &App, mut typed: Parameters, refusal: Option<String>) -> Result<Html<String>> {
    let PriceList { own, listed } = PriceList::of(&app.engine).await?;
    typed.0.push(("date".into(), today().to_string()));
    Ok(html(PricesPage { own, listed, form: Typed(typed.0), refusal }))
}
