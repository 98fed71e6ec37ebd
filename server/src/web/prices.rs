//! The Prices page.

use axum::Form;
use axum::extract::Query;
use axum::response::{Html, Redirect};
use jiff::civil::Date;
use serde::Deserialize;
use turnproof_app::pages::{PricesPage, Typed};
use turnproof_domain::Price;
use turnproof_engine::today;
use utoipa::IntoParams;

use super::parameters::Parameters;
use super::{App, Result};
use crate::v1::PriceList;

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
        Ok(app.engine.prices().remove(&self.model, self.host.as_deref(), self.date).await?)
    }
}

pub async fn show(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let PriceList { own, listed } = PriceList::of(&app.engine).await?;
    let mut form = app.after_form.typed_for("/prices").unwrap_or(Typed(asked.0));
    form.0.push(("date".into(), today().to_string()));
    Ok(app.html(PricesPage { own, listed, form }))
}

pub async fn set(app: App, Form(typed): Form<Parameters>) -> Result<Redirect> {
    let price = Price {
        model: typed.required("model")?,
        host: typed.text("host"),
        date: typed.parsed("date")?.unwrap_or_else(today),
        input: typed.required("input")?,
        cached_input: typed.parsed("cached_input")?,
        cache_write: typed.parsed("cache_write")?,
        output: typed.required("output")?,
    };
    app.engine.prices().set(&price).await?;
    Ok(Redirect::to("/prices"))
}

pub async fn remove(app: App, Form(which): Form<WhichPrice>) -> Result<Redirect> {
    which.remove(&app).await?;
    Ok(Redirect::to("/prices"))
}
