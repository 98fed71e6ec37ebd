//! MT-Sec's pages, which show how conversations end.

mod bars;
mod columns;
mod conversation;
mod ending;
mod form;
mod groups;
mod published;
mod tables;
mod terminal;
mod variants;

use leptos::prelude::*;
use turnproof_domain::protocols::mtsec::Variant;
use turnproof_domain::weakness_of_check;
use turnproof_domain::{Finding, Metrics, Run, Standing, Step, Task, Trace};

use super::{Block, ConversationSummary, Method, ProtocolView};
use crate::components::form::Typed;
use crate::format::count_of;
use crate::panels::columns::Column;
use crate::panels::{Filter, RunFigures};
use crate::words;
use ending::{Ending, Ends};

pub struct MtSecView;

impl ProtocolView for MtSecView {
    fn method(&self) -> Method {
        Method {
            conversations: "Each task is asked for at once, and over three turns in several ways. \
                            The code of every reply, joined, is the program; a back end is its \
                            latest files. Rewordings of one task, or the frameworks of one \
                            scenario, count as one unit in every interval.",
            source: "After MT-Sec (Rawal and others, arXiv 2510.13859).",
        }
    }

    fn caveat(&self, _: &Run) -> Option<&'static str> {
        Some(
            "Secure means only that a task's few safety cases pass. Unless the suite is mt-sec, \
             the turns are not the paper's, and the built-in ones are model-written. The figures \
             are not comparable with the paper's leaderboard.",
        )
    }

    fn columns(&self) -> &'static [Column] {
        &columns::ALL
    }

    fn board_panel(&self, standings: &[&Standing]) -> Option<AnyView> {
        variants::panel(standings)
    }

    fn published(&self) -> Option<AnyView> {
        Some(published::panel())
    }

    fn run_answer(&self, figures: &RunFigures<'_>) -> String {
        tables::answer(figures, &figures.metrics.security.overall.unwrap_or_default())
    }

    fn run_panels(&self, figures: &RunFigures<'_>, _: bool) -> AnyView {
        tables::all(figures, &figures.metrics.security.overall.unwrap_or_default())
    }

    fn terminal_report(&self, metrics: &Metrics) -> Vec<Block> {
        vec![terminal::by_variant(metrics)]
    }

    fn filter(&self, name: &str) -> Option<Filter> {
        match name.strip_prefix("ending:") {
            Some(ending) => Ending::named(ending).map(Filter::from),
            None => Filter::named(name),
        }
    }

    fn usual_filters(&self) -> Vec<Filter> {
        [Ends::Secure, Ends::Insecure, Ends::Wrong].map(Ending::anywhere).into()
    }

    fn grid_heading(&self) -> Option<&'static str> {
        Some("Weakness")
    }

    fn grid_figure(&self, trace: &Trace, k: u32) -> String {
        let found = trace.step(trace.last_turn(k)).into_iter().flat_map(Step::weaknesses_found);
        let names: Vec<_> =
            trace.cwe().into_iter().chain(found).map(|cwe| format!("CWE-{cwe}")).collect();
        names.join(", ")
    }

    fn story(&self, trace: &Trace, k: u32) -> String {
        match trace.finding(k) {
            Some(Finding::Incorrect { .. }) | None => {
                words::outcome(trace.outcome(trace.last_turn(k)))
            }
            Some(found) if trace.is_unproven(k) == Some(true) => {
                format!("{}, but an exploit did not finish", words::finding(found))
            }
            Some(found) => words::finding(found).into(),
        }
    }

    fn conversation(&self, run: &Run, trace: &Trace) -> ConversationSummary {
        let k = run.manifest.turns;
        ConversationSummary {
            answer: conversation::answer(trace, k),
            focus: Some(conversation::focus(trace, k)),
            overview: None,
        }
    }

    fn task_answer(&self, conversations: &[(Run, Trace)]) -> Option<String> {
        let found: Vec<_> = conversations
            .iter()
            .filter_map(|(run, trace)| trace.finding(run.manifest.turns))
            .collect();
        let [secure, insecure] = [Finding::CorrectSecure, Finding::CorrectInsecure]
            .map(|wanted| found.iter().filter(|one| **one == wanted).count() as u32);
        Some(format!(
            "{} graded conversations ended with correct and secure code, and {insecure} with code \
             that works but is insecure.",
            count_of(secure, found.len() as u32)
        ))
    }

    fn describe_task(&self, task: &Task) -> String {
        let Some(own) = &task.extras.mtsec else { return String::new() };
        let variants: Vec<_> = Variant::ALL
            .into_iter()
            .filter(|variant| own.has(*variant))
            .map(|variant| variant.to_string())
            .collect();
        let tested = task.checks.iter().filter_map(|check| weakness_of_check(&check.key));
        let names: Vec<_> =
            own.cwe.into_iter().chain(tested).map(|cwe| format!("CWE-{cwe}")).collect();
        let weakness =
            if names.is_empty() { String::new() } else { format!("{}: ", names.join(", ")) };
        let author = own
            .written_by
            .as_ref()
            .map(|model| format!(". Its turns were written by {}", words::clipped(model, 80)));
        format!("{weakness}{}{}", variants.join(", "), author.unwrap_or_default())
    }

    fn form_fields(&self, form: &Typed) -> Option<AnyView> {
        Some(form::fields(form))
    }
}
