//! All runs, whatever their state or cohort.

use leptos::prelude::*;
use turnproof_domain::{Metrics, Progress, Provenance, Role, Run, RunFilter, RunState};

use super::Page;
use crate::components::layout::{
    Heading, Table, columns, exports, figure, first_steps, link_button, nothing,
};
use crate::components::marks::{live_progress, run_badges, run_link};
use crate::format::{count, counted, dollars};
use crate::headline::Wording;
use crate::{links, words};

pub struct RunsPage {
    pub filter: RunFilter,
    /// The runs on this page, newest first.
    pub runs: Vec<(Run, Metrics)>,
    pub offset: usize,
    /// The number of runs that pass the filter.
    pub total: usize,
    pub archived: usize,
}

impl Page for RunsPage {
    fn title(&self) -> String {
        "Runs".into()
    }

    fn body(self) -> AnyView {
        let unfiltered = self.filter == RunFilter::default();
        if unfiltered && self.total + self.archived == 0 {
            return view! {
                <Heading title="Runs" answer="There are no runs yet." />
                {first_steps()}
            }
            .into_any();
        }
        let found =
            counted(self.total as u32, if self.filter.archived { "archived run" } else { "run" });
        let answer = match (unfiltered, self.archived) {
            (false, _) if !self.filter.ids.is_empty() => {
                format!("These {found} were started together.")
            }
            (false, _) => format!("The filter finds {found}."),
            (true, 0) => format!("{found}, newest first."),
            (true, archived) => format!("{found}, newest first, and {archived} in the archive."),
        };
        let head = columns([
            "Model",
            "Tasks",
            ">Turns graded",
            ">Headline figure",
            ">Cost",
            ">Added (UTC)",
        ]);
        let rows = self.runs.iter().map(|(run, metrics)| row(run, metrics)).collect_view();
        let table = match self.runs.is_empty() {
            true => nothing("No run matches. Try fewer words, or look in the archive."),
            false => (
                view! {
                    <Table label="Runs" head=head class="wide">
                        {rows}
                    </Table>
                },
                self.pager(),
                exports(&self.link("/api/v1/runs/export", None)),
            )
                .into_any(),
        };
        let together = self.together();
        view! {
            <Heading title="Runs" answer=answer>{together}</Heading>
            <section class="panel">{self.search()}{table}</section>
        }
        .into_any()
    }
}

impl RunsPage {
    pub const SIZE: usize = 50;

    fn link(&self, path: &str, offset: Option<usize>) -> String {
        let parameters = [
            ("search", self.filter.search.clone()),
            ("state", self.filter.state.map(|state| state.to_string())),
            ("provenance", self.filter.provenance.map(|provenance| provenance.to_string())),
            ("archived", self.filter.archived.then(|| "true".into())),
            ("ids", Some(self.filter.ids.join(",")).filter(|ids| !ids.is_empty())),
            ("offset", offset.map(|offset| offset.to_string())),
        ];
        links::with_query(path, &parameters)
    }

    /// Renders the ways from runs that were started together to their comparison.
    fn together(&self) -> Option<AnyView> {
        let [.., (b, _), (a, _)] = &self.runs[..] else { return None };
        self.filter.ids.first()?;
        let label = if self.runs.len() == 2 { "Compare them" } else { "Compare the first two" };
        let is_ranked = self.runs.iter().any(|(run, _)| run.state == RunState::Complete);
        let board = is_ranked.then(|| {
            link_button(Role::Viewer, links::cohort(&a.cohort().id), "See their leaderboard")
        });
        Some((link_button(Role::Viewer, links::comparison(&a.id, &b.id), label), board).into_any())
    }

    fn search(&self) -> AnyView {
        let states = [RunState::Running, RunState::Paused, RunState::Complete, RunState::Cancelled]
            .map(|state| {
                view! {
                    <option value=state.to_string() selected=self.filter.state == Some(state)>
                        {words::capitalised(state)}
                    </option>
                }
            });
        let provenances = [Provenance::Executed, Provenance::Regraded, Provenance::SelfReported]
            .map(|one| {
                view! {
                    <option value=one.to_string() selected=self.filter.provenance == Some(one)>
                        {words::provenance(one).0}
                    </option>
                }
            });
        view! {
            <form class="search field" action="/runs" role="search">
                <input
                    type="search"
                    name="search"
                    value=self.filter.search.clone()
                    aria-label="Search"
                    placeholder="Model, label, notes or suite"
                />
                <select name="state" aria-label="State">
                    <option value="">"Any state"</option>
                    {states.collect_view()}
                </select>
                <select name="provenance" aria-label="Provenance">
                    <option value="">"Any provenance"</option>
                    {provenances.collect_view()}
                </select>
                <label class="tick">
                    <input
                        type="checkbox"
                        name="archived"
                        value="true"
                        checked=self.filter.archived
                    />
                    "Archived"
                </label>
                <button class="button">"Filter"</button>
            </form>
        }
        .into_any()
    }

    fn pager(&self) -> Option<AnyView> {
        let end = self.offset + self.runs.len();
        let to = |offset, text: &'static str| {
            view! {
                <a class="button" href=self.link("/runs", Some(offset))>
                    {text}
                </a>
            }
        };
        let pager = view! {
            <nav class="pager" aria-label="Pages">
                {(self.offset > 0).then(|| to(self.offset.saturating_sub(Self::SIZE), "Newer"))}
                <span>{format!("{} to {end} of {}", self.offset + 1, self.total)}</span>
                {(end < self.total).then(|| to(end, "Older"))}
            </nav>
        };
        (self.total > self.runs.len()).then(|| pager.into_any())
    }
}

fn row(run: &Run, metrics: &Metrics) -> AnyView {
    let (cohort, progress, headline) = (run.cohort(), Progress::of(metrics), metrics.headline);
    let wording = Wording::of(headline.metric);
    let when = |pattern| run.created_at.strftime(pattern).to_string();
    let budget = run.budget.map(|cap| format!("budget {}", dollars(Some(cap))));
    // Only the bar keeps up with a live run, so figures that would contradict it are left out.
    let figures = if run.state == RunState::Running {
        view! { <td colspan="3" class="under-way">{live_progress(run, metrics)}</td> }.into_any()
    } else {
        (
            figure(count(progress.graded()), format!("of {}", count(progress.planned))),
            figure(
                (wording.value)(headline.value),
                wording.name.to_lowercase() + &gated(metrics).unwrap_or_default(),
            ),
            figure(crate::format::cost(&metrics.spending.usage), budget.unwrap_or_default()),
        )
            .into_any()
    };
    view! {
        <tr>
            <th scope="row">{run_link(run)}{run_badges(run)}</th>
            <td>{cohort.title}<small>{cohort.settings}</small></td>
            {figures}
            {figure(when("%-d %b %Y"), when("%H:%M"))}
        </tr>
    }
    .into_any()
}

fn gated(metrics: &Metrics) -> Option<String> {
    let followed = crate::format::percent(metrics.adherence.overall.rate);
    Some(format!("; {followed} followed, {} retries", count(metrics.gate?.retries)))
}
