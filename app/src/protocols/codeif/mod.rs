//! CodeIF-Bench's pages, which show where each instruction stands.

mod columns;
mod filter;
mod following;
mod ledger;
mod terminal;

use leptos::prelude::*;
use turnproof_domain::protocols::codeif::{CodeIfScoring, Entry, Ledger};
use turnproof_domain::{Metrics, Run, Task, Trace};

use super::{Block, ConversationSummary, Method, ProtocolView};
use crate::components::chart::Series;
use crate::components::marks::look;
use crate::format::{count_of, counted};
use crate::panels::columns::Column;
use crate::panels::{Filter, RunFigures, breakdown, gate, overview};

pub struct CodeIfView(pub CodeIfScoring);

impl ProtocolView for CodeIfView {
    fn method(&self) -> Method {
        let conversations = match self.0 {
            CodeIfScoring::Static => {
                "A model writes a first draft for each task, and is then given instructions one by \
                 one, with no feedback. Each has its own test, which is run at every later turn."
            }
            CodeIfScoring::Dynamic => {
                "A model writes a first draft for each task, and is then told of one failing \
                 instruction at a time. One that still fails after that fails for good."
            }
        };
        Method { conversations, source: "After CodeIF-Bench (Wang and others, arXiv 2503.22688)." }
    }

    fn caveat(&self, _: &Run) -> Option<&'static str> {
        Some(
            "Some of CodeIF-Bench's published tests check nothing or cannot pass. The suite's \
             name under Provenance says which version was used: codeif-mbpp and codeif-repo \
             repair them or leave them out.",
        )
    }

    fn columns(&self) -> &'static [Column] {
        &columns::ALL
    }

    fn curve(&self, run: &Run, metrics: &Metrics) -> Series {
        let turns = metrics.instruction_following.iter().flat_map(|all| &all.turns);
        Series::of_means(run.name(), look(run), turns.map(|turn| turn.detail.ca))
    }

    fn curve_words(&self) -> (&'static str, &'static str) {
        (
            "Instructions met",
            "Of the instructions given so far, the share whose tests pass (CA). Later turns \
                 count only the tasks that go on that long.",
        )
    }

    fn run_answer(&self, figures: &RunFigures<'_>) -> String {
        let all = figures.metrics.instruction_following.as_ref();
        all.and_then(|all| following::answer(figures, all)).unwrap_or_else(|| {
            "No conversation has all its verdicts, so it has no headline figure. Regrading gives \
             one."
                .into()
        })
    }

    fn run_panels(&self, figures: &RunFigures<'_>, _: bool) -> AnyView {
        let all = figures.metrics.instruction_following.as_ref();
        (
            gate::tiles(figures),
            all.map(|all| following::all(figures, all)),
            overview::pass_rate(figures),
            view! {
                <div class="pair">{breakdown::contingency(figures)}{breakdown::causes(figures)}</div>
            },
        )
            .into_any()
    }

    fn terminal_report(&self, metrics: &Metrics) -> Vec<Block> {
        metrics
            .instruction_following
            .iter()
            .flat_map(|all| terminal::report(metrics, all))
            .collect()
    }

    fn filter(&self, name: &str) -> Option<Filter> {
        filter::named(name, self.0).or_else(|| Filter::named(name))
    }

    fn usual_filters(&self) -> Vec<Filter> {
        let own = [filter::FORGOT, filter::MISSED].into_iter().filter_map(|name| self.filter(name));
        own.chain([Filter::Broke, Filter::Recovered]).collect()
    }

    fn story(&self, trace: &Trace, k: u32) -> String {
        let turns = Ledger::of(trace, self.0, k).turns;
        let lapse = turns.iter().position(|entries| entries.iter().any(Entry::is_forgotten));
        match lapse.filter(|_| trace.streak(k) == trace.length(k)) {
            Some(turn) => format!("Forgot an instruction at turn {turn}"),
            None => crate::panels::streaks::story(trace, k),
        }
    }

    fn grid_score(&self, trace: &Trace, k: u32) -> Option<String> {
        let (met, of) = Ledger::of(trace, self.0, k).met()?;
        Some(format!("{} met. ", count_of(met, of)))
    }

    fn conversation(&self, run: &Run, trace: &Trace) -> ConversationSummary {
        let usual = ConversationSummary::of_streak(run, trace);
        let ledger = Ledger::of(trace, self.0, run.manifest.turns);
        if ledger.turns.is_empty() {
            return usual;
        }
        let lapse = ledger.turns.iter().position(|entries| entries.iter().any(Entry::is_forgotten));
        ConversationSummary {
            answer: ledger::answer(&ledger).unwrap_or(usual.answer),
            focus: lapse.map(|turn| turn as u32),
            overview: Some(ledger::panel(run, trace, &ledger)),
        }
    }

    fn describe_task(&self, task: &Task) -> String {
        let Some(own) = &task.extras.codeif else { return String::new() };
        format!("Level {}, {}", own.level, counted(own.instructions.len() as u32, "instruction"))
    }
}
