//! Panels, columns and sentences that any protocol's pages can be made from.

pub mod breakdown;
pub mod columns;
mod filter;
pub mod gate;
pub mod overview;
pub mod streaks;
pub mod terminal;
pub mod testing;

use turnproof_domain::{Metrics, Role, Run};

use crate::links;
use crate::reader::link_for;
pub use filter::{Filter, OwnFilter};

/// A run with its figures, and the links from those to the conversations behind them.
#[derive(Clone, Copy)]
pub struct RunFigures<'a> {
    pub run: &'a Run,
    pub metrics: &'a Metrics,
}

impl RunFigures<'_> {
    /// Links to the conversations behind a figure.
    pub fn link(&self, filter: &Filter) -> Option<String> {
        self.grid_link(filter, None, None)
    }

    pub fn table(&self, name: &str) -> String {
        format!("/api/v1/runs/{}/tables/{name}", self.run.id)
    }

    pub fn grid_link(
        &self,
        filter: &Filter,
        sort: Option<String>,
        page: Option<usize>,
    ) -> Option<String> {
        let parameters =
            [("show", filter.name()), ("sort", sort), ("page", page.map(|page| page.to_string()))];
        link_for(
            Role::Viewer,
            format!("{}#conversations", links::with_query(&links::run(&self.run.id), &parameters)),
        )
    }
}
