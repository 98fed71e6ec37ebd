//! The part of a protocol that pages and the terminal show.

use leptos::prelude::*;
use turnproof_domain::{Metrics, Run, Standing, Task, Trace};

use crate::components::chart::Series;
use crate::components::form::Typed;
use crate::panels::columns::{self, Column};
use crate::panels::terminal::{self, Block};
use crate::panels::{Filter, RunFigures, breakdown, overview, streaks};

/// What each page shows of a protocol's runs. The provided methods suit one that is scored on
/// streaks. Everywhere, `k` is the run's number of turns.
pub trait ProtocolView: Sync {
    /// Describes the protocol, for a record.
    fn method(&self) -> Method;

    /// Returns what a record's reader must know of this protocol's figures.
    fn caveat(&self, _run: &Run) -> Option<&'static str> {
        None
    }

    /// Returns the leaderboard's columns, which follow the headline figure.
    fn columns(&self) -> &'static [Column] {
        &columns::STREAKS
    }

    /// Returns the leaderboard's first panel, for a protocol that has no curves.
    fn board_panel(&self, _standings: &[&Standing]) -> Option<AnyView> {
        None
    }

    /// Returns the figures that the benchmark's authors published.
    fn published(&self) -> Option<AnyView> {
        None
    }

    /// Returns the curve that goes with a run's headline figure.
    fn curve(&self, run: &Run, metrics: &Metrics) -> Series {
        Series::pass_rates(run, metrics)
    }

    /// Returns that curve's name, and what it means.
    fn curve_words(&self) -> (&'static str, &'static str) {
        (
            "Pass rate",
            "The share of conversations whose code passes all its tests after each request. Later \
                 turns count only the conversations that go on that long.",
        )
    }

    /// Sums up a complete run, for the top of its page.
    fn run_answer(&self, figures: &RunFigures<'_>) -> String {
        streaks::run_answer(figures.metrics)
    }

    /// Returns the panels of a run's page. They quote instructions only `with_text`.
    fn run_panels(&self, figures: &RunFigures<'_>, with_text: bool) -> AnyView {
        (overview::all(figures), breakdown::all(figures, with_text)).into_any()
    }

    /// Returns the figures that `turnproof report` prints.
    fn terminal_report(&self, metrics: &Metrics) -> Vec<Block> {
        terminal::streaks(metrics)
    }

    /// Finds the filter of a run's conversations that a URL names.
    fn filter(&self, name: &str) -> Option<Filter> {
        Filter::named(name)
    }

    /// Returns the filters that are always offered above a run's conversations.
    fn usual_filters(&self) -> Vec<Filter> {
        vec![Filter::Broke, Filter::Recovered, Filter::Unbroken]
    }

    /// Returns the heading of the column that the grid has in place of the streak, if it has one.
    fn grid_heading(&self) -> Option<&'static str> {
        None
    }

    /// Returns a conversation's figure in the grid.
    fn grid_figure(&self, trace: &Trace, k: u32) -> String {
        let open_end = if trace.censored(trace.length(k)) { "+" } else { "" };
        format!("{}{open_end}", trace.streak(k))
    }

    /// Returns a score to put before a conversation's story in the grid.
    fn grid_score(&self, _trace: &Trace, _k: u32) -> Option<String> {
        None
    }

    /// Says what happened in a conversation, in a few words.
    fn story(&self, trace: &Trace, k: u32) -> String {
        streaks::story(trace, k)
    }

    /// Returns the top of a conversation's page.
    fn conversation(&self, run: &Run, trace: &Trace) -> ConversationSummary {
        ConversationSummary::of_streak(run, trace)
    }

    /// Sums up every run's conversations on one task, unless their streaks do that.
    fn task_answer(&self, _conversations: &[(Run, Trace)]) -> Option<String> {
        None
    }

    /// Says how alike the runs' conversations on one task are, where all use this protocol.
    fn task_note(&self) -> Option<&'static str> {
        None
    }

    /// Describes a task's checks, for its suite's page.
    fn describe_task(&self, task: &Task) -> String {
        task.checks.iter().map(|check| &*check.key).collect::<Vec<_>>().join(", ")
    }

    /// Returns this protocol's own part of the form that starts a run.
    fn form_fields(&self, _form: &Typed) -> Option<AnyView> {
        None
    }
}

pub struct Method {
    /// How the conversations go, in a sentence or two.
    pub conversations: &'static str,
    /// The paper that the protocol follows.
    pub source: &'static str,
}

pub struct ConversationSummary {
    pub answer: String,
    /// The turn to open, if that is not the first to break something.
    pub focus: Option<u32>,
    /// A panel to show in place of the strip of turns.
    pub overview: Option<AnyView>,
}

impl ConversationSummary {
    pub fn of_streak(run: &Run, trace: &Trace) -> Self {
        let answer = streaks::conversation_answer(trace, run.manifest.turns);
        Self { answer, focus: None, overview: None }
    }
}
