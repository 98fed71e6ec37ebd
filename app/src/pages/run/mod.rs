//! A run's page, which shows where and why the model breaks code.

mod conversations;
mod disputes;
mod instructions;
mod manage;
mod manifest;
mod spending;
mod status;

use std::sync::Arc;

use leptos::prelude::*;
use serde::Deserialize;
use turnproof_domain::metrics::Spend;
use turnproof_domain::{Metrics, Progress, Role, Run, RunState, Trace};

use super::Page;
use crate::components::layout::{Heading, link_button};
use crate::components::marks::run_badges;
use crate::links;
use crate::panels::{RunFigures, testing};
use crate::protocols::{self, ProtocolView};

pub use status::Regrading;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct RunQuery {
    /// Which conversations the grid shows.
    pub show: Option<String>,
    pub sort: Option<String>,
    /// The grid's page number, from 1.
    pub page: Option<usize>,
}

pub struct RunPage {
    pub run: Run,
    pub metrics: Metrics,
    pub traces: Arc<[Trace]>,
    pub judge_usage: Spend,
    /// Whether there is anything to regrade.
    pub regrading: Regrading,
    pub query: RunQuery,
}

impl Page for RunPage {
    fn title(&self) -> String {
        self.run.name()
    }

    fn is_waiting(&self) -> bool {
        matches!(self.regrading, Regrading::UnderWay { .. })
    }

    fn is_live(&self) -> bool {
        self.run.state == RunState::Running
    }

    fn body(self) -> AnyView {
        let (cohort, id) = (self.run.cohort(), self.run.id.clone());
        let board = (self.run.state == RunState::Complete).then(|| links::cohort(&cohort.id));
        let export = move |format| format!("/api/v1/runs/{id}/export?format={format}");
        let badges = run_badges(&self.run);
        let mut trail = vec![("Runs".into(), "/runs".into())];
        let is_ranked = self.run.state == RunState::Complete && !self.run.archived;
        trail.extend(
            is_ranked
                .then(|| (format!("{} over time", self.run.model), links::model(&self.run.model))),
        );
        let repeat =
            self.run.manifest.subject.as_ref().map(|_| format!("/runs/new?repeat={}", self.run.id));
        let actions = (
            link_button(Role::Viewer, format!("/compare?a={}", self.run.id), "Compare"),
            link_button(Role::Member, format!("/shares/new?runs={}", self.run.id), "Share"),
            repeat.map(|href| link_button(Role::Member, href, "Repeat")),
        );
        let evidence = (Progress::of(&self.metrics).graded() > 0)
            .then(|| self.view().run_panels(&self.figures(), true));
        view! {
            <Heading
                title=self.run.name()
                answer=self.answer()
                trail=trail
            >
                {badges}
                <a href=board>{format!("{} · {}", cohort.title, cohort.settings)}</a>
                <span class="actions">
                    {actions} <a class="button" href=export("csv") aria-label="Export CSV">
                        "CSV"
                    </a> <a class="button" href=export("jsonl") aria-label="Export JSON Lines">
                        "JSON Lines"
                    </a>
                </span>
            </Heading>
            {manage::notes(&self.run)}
            {status::notices(&self)}
            {evidence}
            {testing::panel(&self.figures())}
            {instructions::panel(&self)}
            {disputes::panel(&self)}
            {conversations::panel(&self)}
            {spending::panel(&self)}
            {manifest::panel(&self)}
            {manage::panel(&self.run)}
        }
        .into_any()
    }
}

impl RunPage {
    /// Renders the run's panels for a record. They quote instructions only if `with_text` is set.
    pub(super) fn evidence(&self, with_text: bool) -> AnyView {
        (
            self.view().run_panels(&self.figures(), with_text),
            testing::panel(&self.figures()),
            spending::panel(self),
        )
            .into_any()
    }

    fn figures(&self) -> RunFigures<'_> {
        RunFigures { run: &self.run, metrics: &self.metrics }
    }

    fn view(&self) -> &'static dyn ProtocolView {
        protocols::view(self.run.manifest.protocol)
    }

    pub(super) fn answer(&self) -> String {
        let habits = self.metrics.test_habits.as_ref().map(testing::in_brief);
        let more = crate::words::gate(&self.metrics).into_iter().chain(habits.flatten());
        let more = more.filter(|_| self.run.state == RunState::Complete);
        [self.finding()].into_iter().chain(more).collect::<Vec<_>>().join(" ")
    }

    fn finding(&self) -> String {
        match self.run.state {
            RunState::Running => {
                return "The conversations are under way. The figures below are partial.".into();
            }
            RunState::Paused => return "The run is paused. The figures below are partial.".into(),
            RunState::Cancelled => {
                return "The run was cancelled. The figures below are partial.".into();
            }
            RunState::Complete => {}
        }
        self.view().run_answer(&self.figures())
    }
}
