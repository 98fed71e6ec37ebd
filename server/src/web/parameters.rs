//! Query strings and forms. As in a form, an empty value is the same as none.

use std::collections::HashMap;
use std::str::FromStr;

use axum::http::StatusCode;
use serde::Deserialize;
use turnproof_app::after_form::WAS;
use turnproof_domain::metrics::RankBy;
use turnproof_domain::text::clipped;
use turnproof_domain::{BoardChoice, RunFilter};
use turnproof_engine::NewBudget;
use turnproof_formats::import::{ImportOptions, TableChoices};
use utoipa::IntoParams;

use super::{Problem, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Parameters(pub Vec<(String, String)>);

fn bad(message: String) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, message)
}

impl Parameters {
    pub fn text(&self, name: &str) -> Option<String> {
        let value = self.0.iter().find(|(key, _)| key == name)?.1.trim();
        (!value.is_empty()).then(|| value.to_owned())
    }

    /// Drops the fields that the user left as the form showed them.
    pub fn changed(mut self) -> Self {
        let plain = |text: &str| text.trim().replace("\r\n", "\n");
        let shown: HashMap<String, String> = (self.0.iter())
            .filter_map(|(name, value)| Some((name.strip_prefix(WAS)?.to_owned(), plain(value))))
            .collect();
        self.0.retain(|(name, value)| shown.get(name) != Some(&plain(value)));
        self
    }

    /// Returns the value typed to replace `stored`. Fails if someone else has changed the stored
    /// value since the form was shown.
    pub fn replacement(&self, name: &str, stored: &str) -> Result<Option<String>> {
        let raw = |name: &str| {
            Some(self.0.iter().find(|(key, _)| key == name)?.1.trim().replace("\r\n", "\n"))
        };
        match (raw(name), raw(&format!("{WAS}{name}"))) {
            (Some(typed), Some(shown)) if shown != stored && typed != stored => Err(Problem::new(
                StatusCode::CONFLICT,
                format!(
                    "someone changed the {name} to “{}” after you opened the page; save again to replace that",
                    clipped(stored, 300)
                ),
            )),
            (typed, _) => Ok(typed),
        }
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.0.iter().filter(move |(key, value)| key == name && !value.is_empty());
        named.map(|(_, value)| value.as_str())
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.text(name)
            .map(|text| text.parse().map_err(|_| bad(format!("{name} cannot be {text:?}"))))
            .transpose()
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T> {
        self.parsed(name)?.ok_or_else(|| bad(format!("{name} is missing")))
    }

    /// Reads `budget`, a number of dollars or `none`. If it is absent, the run keeps its budget.
    pub fn new_budget(&self) -> Result<NewBudget> {
        let Some(text) = self.text("budget") else { return Ok(NewBudget::Keep) };
        if text.eq_ignore_ascii_case("none") {
            return Ok(NewBudget::Remove);
        }
        let number = text.trim_matches(['$', ' ']);
        // "1,000" could be one dollar or a thousand.
        let is_ambiguous = number.rsplit_once(',').is_some_and(|(_, rest)| rest.len() == 3);
        let dollars = number.replace(',', ".").parse().ok().filter(|_| !is_ambiguous);
        dollars.map(NewBudget::Dollars).ok_or_else(|| {
            bad(format!(
                "the budget cannot be {text:?}; use a number of dollars, such as 2.50, or none"
            ))
        })
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        match self.text(name).map(|text| text.to_lowercase()).as_deref() {
            Some("true" | "1" | "yes" | "on") => Ok(true),
            Some("false" | "0" | "no" | "off") | None => Ok(false),
            Some(other) => Err(bad(format!("{name} cannot be {other:?}; use true or false"))),
        }
    }

    pub fn board_choice(&self) -> Result<BoardChoice> {
        Ok(BoardChoice {
            cohort: self.text("cohort"),
            k: self.parsed("k")?,
            rank: self.parsed("rank")?,
            search: self.text("search"),
            checked: self.flag("checked")?,
            latest: self.flag("latest")?,
        })
    }

    /// Like `board_choice`, but ranks by MST by default. Programs rely on the API's order, so it
    /// does not change with the figures as a page's does.
    pub fn api_board_choice(&self) -> Result<BoardChoice> {
        let choice = self.board_choice()?;
        Ok(BoardChoice { rank: choice.rank.or(Some(RankBy::Mst)), ..choice })
    }

    /// Returns a password field exactly as it was typed, without trimming it.
    pub fn password(&self, name: &str) -> Option<String> {
        self.0
            .iter()
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.clone())
    }

    pub fn run_filter(&self) -> Result<RunFilter> {
        let (state, provenance) = (self.parsed("state")?, self.parsed("provenance")?);
        Ok(RunFilter {
            search: self.text("search"),
            state,
            provenance,
            archived: self.flag("archived")?,
            ids: self.all("ids").flat_map(|ids| ids.split(',')).map(Into::into).collect(),
        })
    }

    /// Reads an import's options. A column is mapped with `map.COLUMN=FIELD`.
    pub fn import_options(&self) -> Result<ImportOptions> {
        let mapped = self
            .0
            .iter()
            .filter(|(_, target)| !target.is_empty())
            .filter_map(|(key, target)| Some((key.strip_prefix("map.")?, target)));
        let mapping = mapped
            .map(|(column, target)| Ok((column.to_owned(), target.parse().map_err(bad)?)))
            .collect::<Result<_>>()?;
        let rows = |name| self.all(name).map(|id| id.parse().map_err(bad)).collect::<Result<_>>();
        Ok(ImportOptions {
            suite: self.text("suite"),
            model: self.text("model"),
            mapping,
            table: TableChoices {
                sheets: self.all("sheet").map(str::to_owned).collect(),
                header_row: self.parsed("header_row")?,
                keep_rows: rows("keep_row")?,
                skip_rows: rows("skip_row")?,
            },
            pass_reward: self.parsed("pass_reward")?,
            regrade: self.flag("regrade")?,
            extraction: self.parsed("extraction")?,
            ..ImportOptions::default()
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// How many to pass over.
    offset: Option<u32>,
    /// From 1 to 1,000; 100 if left out.
    limit: Option<u32>,
}

impl Paging {
    /// Returns the offset and the limit, or an error if the limit is out of range.
    pub fn bounds(&self) -> Result<(u32, u32)> {
        let limit = Some(self.limit.unwrap_or(100)).filter(|limit| (1..=1000).contains(limit));
        Ok((
            self.offset.unwrap_or(0),
            limit.ok_or_else(|| bad("limit must be from 1 to 1000".into()))?,
        ))
    }

    /// Returns the total number of items, and the items on the requested page.
    pub fn cut<T>(&self, all: Vec<T>) -> Result<(usize, Vec<T>)> {
        let (offset, limit) = self.bounds()?;
        Ok((all.len(), all.into_iter().skip(offset as usize).take(limit as usize).collect()))
    }
}
