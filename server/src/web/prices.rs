//! The Prices page.

use axum::Form;
use axum::extract::Query;
use axum::response::{Html, Redirect};
use jiff::civil::Date;
use serde::Deserialize;
use turnproof_app::after_form::AfterForm;
use turnproof_app::pages::{PricesPage, Typed};
use turnproof_domain::{Price, PriceTier};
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
    pub async fn remove(&self, app: &App) -> Result<Option<String>> {
        Ok(app.engine.prices().remove(&self.model, self.host.as_deref(), self.date).await?)
    }
}

pub async fn show(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let PriceList { own, listed, .. } = PriceList::of(&app.engine).await?;
    let mut form = app.after_form.typed_for("/prices").unwrap_or(Typed(asked.0));
    form.0.push(("date".into(), today().to_string()));
    Ok(app.html(PricesPage { own, listed, form }))
}

pub async fn set(app: App, Form(typed): Form<Parameters>) -> Result<Redirect> {
    let tier = |above_input_tokens| -> Result<PriceTier> {
        Ok(PriceTier {
            above_input_tokens,
            input: typed.required("long_input")?,
            cached_input: typed.parsed("long_cached_input")?,
            cache_write: typed.parsed("long_cache_write")?,
            output: typed.required("long_output")?,
        })
    };
    let price = Price {
        tiers: typed.parsed("long_above")?.map(tier).into_iter().collect::<Result<_>>()?,
        model: typed.required("model")?,
        host: typed.text("host"),
        date: typed.parsed("date")?.unwrap_or_else(today),
        input: typed.required("input")?,
        cached_input: typed.parsed("cached_input")?,
        cache_write: typed.parsed("cache_write")?,
        output: typed.required("output")?,
    };
    Ok(back_to_the_page(&app, app.engine.prices().set(&price).await?))
}

pub async fn remove(app: App, Form(which): Form<WhichPrice>) -> Result<Redirect> {
    Ok(back_to_the_page(&app, which.remove(&app).await?))
}

fn back_to_the_page(app: &App, warning: Option<String>) -> Redirect {
    match warning {
        Some(_) => app.redirect("/prices", AfterForm { warning, ..AfterForm::default() }),
        None => Redirect::to("/prices"),
    }
}
