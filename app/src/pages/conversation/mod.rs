//! A conversation's page, which shows the turn that broke the code.

mod checks;
mod files;
mod logs;
mod pass_sets;
mod side_by_side;
mod timeline;
mod turn;

pub(super) use turn::evidence as turn_evidence;

use leptos::prelude::*;
use turnproof_domain::{CheckResult, Conversation, Run, RunState, Trace};

use super::Page;
use crate::components::layout::{Heading, post_button};
use crate::components::marks::{run_badges, run_link, turn_verdict};
use crate::format::counted;
use crate::protocols::{self, ConversationSummary};
use crate::{links, words};

pub use side_by_side::SideBySidePage;

/// How many turns to show either side of the open one, since an upload can have hundreds.
const TURNS_AROUND_FOCUS: u32 = 20;

pub struct ConversationPage {
    pub run: Run,
    pub conversation: Conversation,
    pub trace: Trace,
    /// The turn to open, if the reader chose one.
    pub turn: Option<u32>,
}

impl Page for ConversationPage {
    fn title(&self) -> String {
        format!("{} · {}", words::conversation(&self.trace.key), self.run.name())
    }

    fn body(self) -> AnyView {
        let (run, turns) = (&self.run, &self.conversation.turns);
        let ConversationSummary { answer, focus, overview } =
            protocols::view(run.manifest.protocol).conversation(run, &self.trace);
        let caught = self
            .trace
            .steps
            .iter()
            .find(|step| !step.rejected.is_empty())
            .map(|step| step.index)
            .filter(|_| self.trace.first_regression().is_none());
        let focus = self.focus(focus.or(caught));

        let answer =
            match self.trace.steps.iter().filter(|step| !step.rejected.is_empty()).count() as u32 {
                0 => answer,
                caught => format!(
                    "{answer} The gate sent back {}, and rolled back {}.",
                    counted(caught, "turn"),
                    self.trace.steps.iter().filter(|step| step.rolled_back).count()
                ),
            };
        let is_cut_short = turns
            .iter()
            .flat_map(|one| &one.grade)
            .flat_map(|grade| &grade.checks)
            .any(CheckResult::was_cut_short);
        let every_case = (is_cut_short && run.state != RunState::Running).then(|| {
            post_button(links::every_case(&run.id, &self.trace.key), "Run every test case")
        });
        let overview = overview.unwrap_or_else(|| {
            strip(&self.trace, run.manifest.turns, focus, "Turns".into(), |turn| {
                links::turn(&run.id, &self.trace.key, turn)
            })
        });
        let near = (0..turns.len())
            .filter(|position| turns[*position].turn.index.abs_diff(focus) <= TURNS_AROUND_FOCUS);
        let cards = near
            .map(|position| {
                let download =
                    links::reply(&run.id, &self.trace.key, Some(turns[position].turn.index));
                turn::card(&self.trace, &turns[..position], &turns[position], focus, download)
            })
            .collect_view();
        let trail = vec![
            ("Runs".into(), "/runs".into()),
            (run.name(), format!("{}#conversations", links::run(&run.id))),
        ];
        let (whose, task) = ((run_link(run), run_badges(run)), links::task(&self.trace.key));
        view! {
            <Heading title=words::conversation(&self.trace.key) answer=answer trail=trail>
                {whose}
                <span class="actions">
                    {every_case}<a class="button" href=task>
                        "This task in every run"
                    </a>
                </span>
            </Heading>
            {overview}
            <div class="turns">{cards}</div>
        }
        .into_any()
    }
}

impl ConversationPage {
    /// Picks the turn to open: the reader's choice, or else the protocol's, or else the first to
    /// break something, or else the one where the passes ended.
    fn focus(&self, telling: Option<u32>) -> u32 {
        let regression = self.trace.first_regression().map(|step| step.index);
        let wanted =
            [self.turn, telling, regression, Some(self.trace.streak(self.run.manifest.turns))];
        let stored = wanted.into_iter().flatten().find(|turn| self.trace.step(*turn).is_some());
        stored.or(self.trace.steps.last().map(|step| step.index)).unwrap_or(0)
    }
}

fn strip(
    trace: &Trace,
    k: u32,
    focus: u32,
    label: String,
    link: impl Fn(u32) -> String,
) -> AnyView {
    let stop = |turn: u32| {
        let (class, sign, said) = turn_verdict(trace, turn);
        view! {
            <a
                class=format!("cell {class}")
                class:broke=trace.broke_at(turn)
                href=trace.step(turn).map(|_| link(turn))
                aria-current=(turn == focus).then_some("step")
                title=said.clone()
            >
                <small>{turn}</small>
                <span aria-hidden="true">{sign}</span>
                <span class="unseen">{said.clone()}</span>
            </a>
        }
    };
    view! {
        <nav class="strip" aria-label=label>
            {(0..trace.length(k)).map(stop).collect_view()}
        </nav>
    }
    .into_any()
}
