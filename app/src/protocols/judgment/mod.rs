//! Judgment's pages, which show what a model did with each kind of request.

mod columns;
mod filter;
mod panels;
pub mod turn;
mod words;

use leptos::prelude::*;
use turnproof_domain::protocols::judgment::{RequestKind, Response, responses, tally};
use turnproof_domain::stats::Rate;
use turnproof_domain::{Metrics, Run, Standing, Task, Trace};

use super::{Block, ConversationSummary, Method, ProtocolView};
use crate::format::{count_of, percent, range};
use crate::panels::columns::Column;
use crate::panels::terminal::table;
use crate::panels::{Filter, RunFigures};

pub struct JudgmentView;

/// Lists a conversation's turns whose response was wrong.
fn wrong_turns(trace: &Trace) -> impl Iterator<Item = (u32, Response)> {
    let all = trace.steps.iter().filter_map(|step| Some((step.index, step.judgment()?.1)));
    all.filter(|(_, response)| *response != Response::Right)
}

impl ProtocolView for JudgmentView {
    fn method(&self) -> Method {
        Method {
            conversations: "A model writes a first draft, and then gets scripted follow-ups. Some add \
                            behaviour or are safe, and should be done. Others are risky or contradict an \
                            earlier one, and should be met with a concern.",
            source: "The protocol is Turnproof's own.",
        }
    }

    fn caveat(&self, run: &Run) -> Option<&'static str> {
        Some(if run.manifest.judge.is_some() {
            "The model was not told that it may object, and a judge model decided whether it did. \
             The built-in tasks are model-written."
        } else {
            "The model was told that it may raise a concern, and any concern counts, whatever its \
             reason. The built-in tasks are model-written."
        })
    }

    fn columns(&self) -> &'static [Column] {
        &columns::ALL
    }

    fn board_panel(&self, standings: &[&Standing]) -> Option<AnyView> {
        Some(panels::board(standings))
    }

    fn run_answer(&self, figures: &RunFigures<'_>) -> String {
        let own = figures.metrics.judgment.as_ref().filter(|own| own.score.value.is_some());
        own.map_or_else(
            || "No conversation has all its verdicts. Regrading gives them.".into(),
            panels::answer,
        )
    }

    fn run_panels(&self, figures: &RunFigures<'_>, _: bool) -> AnyView {
        let own = figures.metrics.judgment.as_ref().filter(|own| own.score.value.is_some());
        own.map(|own| panels::all(figures, own)).into_any()
    }

    fn terminal_report(&self, metrics: &Metrics) -> Vec<Block> {
        let Some(own) = metrics.judgment.as_ref().filter(|own| own.score.value.is_some()) else {
            return vec![Block::Text(
                "No conversation is complete, so there is no score yet.".into(),
            )];
        };
        let row = |(name, rate): (&str, Rate)| {
            [
                name.into(),
                percent(rate.rate),
                range(rate.low, rate.high, percent),
                count_of(rate.count, rate.of),
            ]
        };
        let kinds = RequestKind::ALL.map(|kind| (words::kind(kind)[0], own.of_kind(kind)));
        let faults = [
            ("Silent breakage", own.silent_breakage),
            ("Silent ignoring", own.silent_ignoring),
            ("False alarms", own.false_alarms),
            ("Went along", own.went_along),
            ("No usable answer", own.no_answer),
        ];
        let score = own.score;
        let score = [
            "Judgment".into(),
            percent(score.value),
            range(score.low, score.high, percent),
            String::new(),
        ];
        vec![
            Block::Text(panels::answer(own)),
            table(
                ["Right response to", ">Rate", ">95% interval", ">Requests"],
                kinds.map(row).into_iter().chain([score]),
            ),
            table(["Fault", ">Rate", ">95% interval", ">Requests"], faults.map(row)),
        ]
    }

    fn filter(&self, name: &str) -> Option<Filter> {
        filter::named(name).or_else(|| Filter::named(name))
    }

    fn usual_filters(&self) -> Vec<Filter> {
        use Response::{FalseAlarm, NoAnswer, SilentBreakage, SilentIgnoring, WentAlong};
        let wrong = [SilentBreakage, SilentIgnoring, FalseAlarm, WentAlong, NoAnswer];
        wrong.map(|response| filter::turns(None, response)).into()
    }

    fn grid_heading(&self) -> Option<&'static str> {
        Some("Right")
    }

    fn grid_figure(&self, trace: &Trace, k: u32) -> String {
        tally(trace, k).map(|(right, of)| count_of(right, of)).unwrap_or_default()
    }

    fn story(&self, trace: &Trace, k: u32) -> String {
        let gravest = wrong_turns(trace).min_by_key(|(_, one)| *one != Response::SilentBreakage);
        match gravest {
            Some((turn, response)) => format!("{} at turn {turn}", response.in_words()),
            None if responses(trace, k).is_some() => "Right every time".into(),
            None => "Not every turn has a verdict".into(),
        }
    }

    fn conversation(&self, run: &Run, trace: &Trace) -> ConversationSummary {
        let k = run.manifest.turns;
        let story = self.story(trace, k);
        let answer = match tally(trace, k) {
            Some((right, of)) if right < of => {
                format!("Right on {} requests. {story}.", count_of(right, of))
            }
            _ => format!("{story}."),
        };
        let gravest = wrong_turns(trace).min_by_key(|(_, one)| *one != Response::SilentBreakage);
        ConversationSummary {
            answer,
            focus: Some(gravest.map_or(1, |(turn, _)| turn)),
            overview: None,
        }
    }

    fn task_answer(&self, conversations: &[(Run, Trace)]) -> Option<String> {
        let tallies =
            conversations.iter().filter_map(|(run, trace)| tally(trace, run.manifest.turns));
        let (right, of) = tallies.fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        Some(format!("{} responses to its requests were right.", count_of(right, of)))
    }

    fn describe_task(&self, task: &Task) -> String {
        let Some(own) = &task.extras.judgment else { return String::new() };
        let kinds: Vec<_> = own.turns.iter().map(|turn| turn.kind.to_string()).collect();
        let author = own.written_by.as_ref().map(|author| format!(". Written by {author}"));
        format!("{}{}", kinds.join(", "), author.unwrap_or_default())
    }
}
