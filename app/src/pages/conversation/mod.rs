//! Which turn broke it?

mod checks;
mod files;
mod ledger;
mod pass_sets;
mod security;
mod side_by_side;
mod turn;

use leptos::prelude::*;
use turnproof_domain::{
    CheckResult, Conversation, Entry, Ledger, ProtocolId, Run, RunState, Trace,
};

use super::Page;
use crate::components::layout::{Heading, post_button};
use crate::components::marks::{run_badges, run_link, turn_verdict};
use crate::format::counted;
use crate::{links, words};
pub use side_by_side::SideBySidePage;

/// An upload can have hundreds of turns. Those further from the focus are a click away.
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
        let protocol = run.manifest.protocol;
        let ledger = Some(Ledger::of(&self.trace, protocol, run.manifest.turns))
            .filter(|ledger| protocol.is_codeif() && !ledger.turns.is_empty());
        let lapse = ledger
            .iter()
            .flat_map(|ledger| &ledger.turns)
            .position(|entries| entries.iter().any(Entry::is_forgotten));
        let ending =
            (protocol == ProtocolId::Mtsec).then(|| self.trace.last_turn(run.manifest.turns));
        let caught = self
            .trace
            .steps
            .iter()
            .find(|step| !step.rejected.is_empty())
            .map(|step| step.index)
            .filter(|_| self.trace.first_regression().is_none());
        let focus = self.focus(lapse.map(|turn| turn as u32).or(ending).or(caught));
        let answer = ledger.as_ref().and_then(ledger::answer).unwrap_or_else(|| self.answer());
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
        let overview = match &ledger {
            Some(ledger) => ledger::panel(&self, ledger),
            None => strip(&self.trace, run.manifest.turns, focus, "Turns".into(), |turn| {
                links::turn(&run.id, &self.trace.key, turn)
            }),
        };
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
    /// The chosen turn, or else the protocol's own choice, or else the first to break something, or else where the passes ended.
    fn focus(&self, telling: Option<u32>) -> u32 {
        let regression = self.trace.first_regression().map(|step| step.index);
        let wanted =
            [self.turn, telling, regression, Some(self.trace.streak(self.run.manifest.turns))];
        let stored = wanted.into_iter().flatten().find(|turn| self.trace.step(*turn).is_some());
        stored.or(self.trace.steps.last().map(|step| step.index)).unwrap_or(0)
    }

    fn answer(&self) -> String {
        let (trace, k) = (&self.trace, self.run.manifest.turns);
        if self.run.manifest.protocol == ProtocolId::Mtsec {
            return security::answer(trace, k);
        }
        let streak = trace.streak(k);
        if let Some(step) = trace.first_regression() {
            let before = match streak {
                0 if trace.outcome(0).passed() == Some(false) => {
                    "The first draft was wrong and a later turn repaired it.".into()
                }
                0 => String::new(),
                _ => format!("The code passed for {}.", counted(streak, "turn")),
            };
            let manner = match step.adherence.followed {
                Some(true) => ", while doing what was asked",
                Some(false) => ", without doing what was asked",
                None => "",
            };
            return format!("{before} Turn {} broke it{manner}.", step.index).trim_start().into();
        }
        let repaired = trace.transitions_from(false).find(|(_, repaired)| *repaired);
        match (streak, trace.censored(k), repaired) {
            _ if streak == trace.length(k) => {
                format!("The code never broke, in {}.", counted(streak, "turn"))
            }
            (0, true, _) => "The first draft has no verdict.".into(),
            (0, false, Some((step, _))) => {
                format!("The first draft was wrong, and turn {} repaired it.", step.index)
            }
            (0, false, None) => {
                "The first draft was already wrong, so no follow-up is to blame.".into()
            }
            (_, true, _) => format!(
                "The code passed for {}. Turn {streak} has no verdict.",
                counted(streak, "turn")
            ),
            (_, false, _) => format!(
                "The code passed for {}, and failed at turn {streak}.",
                counted(streak, "turn")
            ),
        }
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
