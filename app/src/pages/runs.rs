//! All runs, whatever their state or cohort.

use leptos::prelude::*;
use turnproof_domain::metrics::Metrics;
use turnproof_domain::{Progress, Run, RunState};

use super::Page;
use crate::components::layout::{Heading, Table, columns, figure, first_steps};
use crate::components::marks::{run_badges, run_link};
use crate::format::{count, counted, range, turns};

pub struct RunsPage {
    /// Newest first.
    pub runs: Vec<(Run, Metrics)>,
}

impl Page for RunsPage {
    fn title(&self) -> String {
        "Runs".into()
    }

    fn body(self) -> AnyView {
        if self.runs.is_empty() {
            return view! { <Heading title="Runs" answer="There are no runs yet." /> {first_steps()} }.into_any();
        }
        let states = [RunState::Running, RunState::Paused, RunState::Complete]
            .into_iter()
            .filter_map(|state| {
                let count = self.runs.iter().filter(|(run, _)| run.state == state).count();
                (count > 0).then(|| format!("{count} {state}"))
            });
        let answer = format!(
            "{}: {}.",
            counted(self.runs.len() as u32, "run"),
            states.collect::<Vec<_>>().join(", ")
        );
        let head =
            columns(["Model", "Tasks", ">Turns graded", ">Mean Sustainable Turns", ">Added (UTC)"]);
        let rows = self.runs.iter().map(|(run, metrics)| row(run, metrics)).collect_view();
        view! {
            <Heading title="Runs" answer=answer />
            <section class="panel"><Table label="Runs" head=head class="wide">{rows}</Table></section>
        }
        .into_any()
    }
}

fn row(run: &Run, metrics: &Metrics) -> AnyView {
    let (cohort, progress, mst) = (run.cohort(), Progress::of(metrics), &metrics.mst);
    let when = |pattern| run.created_at.strftime(pattern).to_string();
    view! {
        <tr>
            <th scope="row">{run_link(run)}{run_badges(run)}</th>
            <td>{cohort.title}<small>{cohort.settings}</small></td>
            {figure(count(progress.graded()), format!("of {}", count(progress.planned)))}
            {figure(turns(mst.value), range(mst.low, mst.high, turns))}
            {figure(when("%-d %b %Y"), when("%H:%M"))}
        </tr>
    }
    .into_any()
}
