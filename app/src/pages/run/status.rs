//! What the reader must know before trusting the figures.

use leptos::prelude::*;
use turnproof_domain::{Decider, Outcome, Progress, Provenance, Reason, Role, Run, RunState};

use super::RunPage;
use crate::after_form::typed_for;
use crate::components::cautions;
use crate::components::form::once;
use crate::components::layout::{confirmed_button, notice, post_button, working};
use crate::components::marks::live_progress;
use crate::format::{count, count_of, counted};
use crate::headline::Wording;
use crate::panels::Filter;
use crate::reader::may;
use crate::{links, words};

/// The state of regrading a run's stored replies.
#[derive(Clone, Debug, PartialEq)]
pub enum Regrading {
    /// The run has no replies or code to grade.
    Impossible,
    LacksSuite(String),
    Possible,
    /// Regrading is in progress. `done` and `total` count conversations.
    UnderWay {
        done: usize,
        total: usize,
    },
    Failed(String),
}

impl Regrading {
    fn can_begin(&self) -> bool {
        matches!(self, Self::Possible | Self::Failed(_))
    }
}

fn regrading(page: &RunPage) -> Option<AnyView> {
    match &page.regrading {
        Regrading::UnderWay { done, total } => {
            let status = format!(
                "Regrading: {} conversations done. Until it ends, the earlier figures stand.",
                count_of(*done as u32, *total as u32)
            );
            Some(working(
                *done,
                *total,
                if *total == 0 { "Regrading is about to begin.".into() } else { status },
            ))
        }
        Regrading::Failed(why) => Some(notice("bad", format!("Regrading failed: {why}."), ())),
        _ => None,
    }
}

pub fn notices(page: &RunPage) -> AnyView {
    let example = page.run.example.then(|| {
        notice(
            "",
            "This is an example: a real run of a small open model, recorded with Turnproof.",
            (),
        )
    });
    let cut = words::cut_histories(&page.run.manifest, &page.metrics.spending)
        .map(|text| notice("caution", text, ()));
    let collected = page.run.how_collected().map(|text| notice("caution", text, ()));
    let outdated = page.regrading.can_begin().then(|| cautions::regrading(&page.run));
    (
        regrading(page),
        state(page),
        outdated,
        collected,
        cut,
        example,
        provenance(page),
        unverified(page),
    )
        .into_any()
}

fn state(page: &RunPage) -> Option<AnyView> {
    let (run, headline, progress) = (&page.run, page.metrics.headline, Progress::of(&page.metrics));
    let wording = Wording::of(headline.metric);
    let action = |verb: &str, label| post_button(format!("{}/{verb}", links::run(&run.id)), label);
    let resume = |label: &'static str| {
        let typed = typed_for(&format!("{}/resume", links::run(&run.id)));
        let budget = run.budget.map(|cap| {
            view! {
                <label for="budget">"Budget, $"</label>
                <input
                    id="budget"
                    name="budget"
                    inputmode="decimal"
                    value=typed.or_stored("budget", Some(&cap.to_string()))
                    title="A number of dollars, or none"
                    required
                />
            }
        });
        let form = view! {
            <form
                class="field inline"
                method="post"
                action=format!("{}/resume", links::run(&run.id))
            >
                {budget}
                <button class="button">{label}</button>
                {once()}
            </form>
        };
        (run.provenance == Provenance::Executed && may(Role::Member)).then_some(form)
    };
    let graded = count_of(progress.graded(), progress.planned);
    match run.state {
        RunState::Running => {
            let live = view! {
                <div class="notice">
                    {live_progress(run, &page.metrics)} <a class="button" href=links::run(&run.id)>
                        "Refresh figures"
                    </a> {action("pause", "Pause")} {cancel(run)}
                </div>
            };
            Some(live.into_any())
        }
        RunState::Paused => {
            let why = run.state_reason.as_deref().unwrap_or_default();
            Some(notice(
                "caution",
                format!("Paused with {graded} turns graded: {why}."),
                (resume("Resume"), cancel(run)),
            ))
        }
        RunState::Complete if progress.graded() < progress.planned => {
            let text = format!(
                "{graded} turns have a verdict, {} missing. A missing verdict never counts as a \
                 failure. {} would be {} if all of them failed, and {} if all of them passed.",
                count(progress.planned - progress.graded()),
                wording.name,
                (wording.value)(headline.worst),
                (wording.value)(headline.best),
            );
            let text = match &run.state_reason {
                Some(why) => format!("{text} Asking again failed: {why}."),
                None => text,
            };
            let link = view! { <a href=page.figures().link(&Filter::Missing)>"See which"</a> };
            Some(notice("caution", text, (link, resume("Ask again"))))
        }
        RunState::Complete if headline.open > 0 => {
            words::left_open(&headline).map(|text| notice("caution", text, ()))
        }
        RunState::Cancelled => Some(notice(
            "caution",
            format!("Cancelled with {graded} turns graded. It is not ranked."),
            (),
        )),
        RunState::Complete => words::unjudged(&run.manifest, &page.metrics)
            .map(|text| notice("caution", text, resume("Ask again"))),
    }
}

fn cancel(run: &Run) -> AnyView {
    confirmed_button(format!("{}/cancel", links::run(&run.id)), "Cancel…", "Stop for good")
}

fn provenance(page: &RunPage) -> Option<AnyView> {
    if let Some(source) = page.run.manifest.published {
        return Some(notice("", source.credit(), ()));
    }
    if page.run.provenance == Provenance::SelfReported {
        let regrade = page
            .regrading
            .can_begin()
            .then(|| post_button(format!("{}/grade", links::run(&page.run.id)), "Regrade here"));
        let mut text = words::provenance(Provenance::SelfReported).1.to_owned();
        if let Regrading::LacksSuite(name) = &page.regrading {
            text += &format!(" To regrade it, add its suite, {name}, on the Suites page.");
        }
        return Some(notice("caution", text, regrade));
    }
    let k = page.run.manifest.turns;
    let disputed: usize = page
        .traces
        .iter()
        .filter_map(|trace| Filter::Disputed.turns(trace, k))
        .map(|turns| turns.len())
        .sum();
    (disputed > 0).then(|| {
        let text = format!(
            "The upload's verdict and our grader's disagree on {}. The figures use our grader's.",
            counted(disputed as u32, "turn")
        );
        notice("caution", text, view! { <a href="#disputes">"See which"</a> })
    })
}

/// What regrading could not check.
fn unverified(page: &RunPage) -> Option<AnyView> {
    let steps = || page.traces.iter().flat_map(|trace| &trace.steps);
    let textless = steps().filter(|step| {
        step.claimed.is_some() && step.outcome == Outcome::Ungraded(Reason::NotReported)
    });
    let unruled = steps().filter(|step| step.adherence.decided_by == Some(Decider::Upload));
    let sentences = [
        (textless.count(), "came with a verdict and no code to check, and now count as missing"),
        (
            unruled.count(),
            "count as followed or not on the upload's word, since no rule of ours covers the \
             instruction",
        ),
    ];
    let said = sentences.into_iter().filter(|(number, _)| *number > 0);
    let text: Vec<_> = said
        .map(|(number, what)| format!("Turns that {what}: {}.", count(number as u64)))
        .collect();
    (page.run.provenance == Provenance::Regraded && !text.is_empty())
        .then(|| notice("caution", text.join(" "), ()))
}
