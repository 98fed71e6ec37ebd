//! The Compare page, which says whether run A is better than run B.

mod differences;
mod divergences;
mod evidence;

use crate::components::marks::tell_looks_apart;
use leptos::prelude::*;
use turnproof_domain::{Comparison, Role, Run, RunId};

use super::Page;
use crate::components::cautions;
use crate::components::layout::{Heading, first_steps, link_button, notice};
use crate::format::day;
use crate::{links, verdict};
pub(super) use evidence::Evidence;

pub struct ComparePage {
    /// The runs to choose from, newest first.
    pub runs: Vec<Run>,
    pub a: Option<RunId>,
    pub b: Option<RunId>,
    /// The number of turns to compare, if that is not all.
    pub k: Option<u32>,
    /// The two runs and their comparison, once both are chosen.
    pub compared: Option<(Run, Run, Comparison)>,
}

impl Page for ComparePage {
    const SECTION: &'static str = "/compare";

    fn title(&self) -> String {
        self.compared.as_ref().map_or_else(
            || "Compare".into(),
            |(.., both)| format!("{} against {}", both.a.name, both.b.name),
        )
    }

    fn body(self) -> AnyView {
        let (title, picker) = (self.title(), self.picker());
        let Some((a, b, both)) = &self.compared else {
            return match self.runs.len() {
                0 | 1 => view! {
                    <Heading title=title answer="A comparison needs two runs." />
                    {first_steps()}
                }.into_any(),
                _ => view! {
                    <Heading
                        title=title
                        answer="Choose two runs to see which keeps code working longer, and at what cost."
                    >
                        {picker}
                    </Heading>
                }.into_any(),
            };
        };
        tell_looks_apart([a.number, b.number]);
        let link = |key: &_, turn| Some(links::side_by_side(&a.id, &b.id, key, Some(turn)));
        let evidence = Evidence { a, b, both, link: &link };
        let form = cautions::form_failures(&evidence.doubted_for_form(), cautions::live_turn);
        let cites_form = form.is_some();
        let evidence = (both.shared_tasks > 0).then(|| evidence.all());
        let share = link_button(
            Role::Member,
            format!(
                "/shares/new?runs={},{}{}",
                a.id,
                b.id,
                self.k.map(|k| format!("&k={k}")).unwrap_or_default()
            ),
            "Share",
        );
        view! {
            <Heading title=title answer=verdict::headline(both) cites_form=cites_form>
                {picker}
                <span class="actions">{share}</span>
            </Heading>
            {both.warnings.iter().map(|text| notice("caution", text, ())).collect_view()}
            {form}
            {evidence}
            {differences::panel(both)}
        }
        .into_any()
    }
}

impl ComparePage {
    fn picker(&self) -> AnyView {
        let first =
            self.runs.iter().find(|run| Some(&run.id) == self.a.as_ref()).or(self.runs.first());
        let others =
            || self.runs.iter().filter(|run| first.is_some_and(|first| first.id != run.id));
        let twin = others().find(|run| {
            first.is_some_and(|first| first.manifest.gate.is_some() && first.is_twin_of(run))
        });
        let peer = twin
            .or(others()
                .find(|run| first.is_some_and(|first| first.cohort().id == run.cohort().id)))
            .or(others().next());
        let select = |name: &'static str, label: &'static str, chosen: Option<&RunId>| {
            view! {
                <select name=name aria-label=label>
                    {self.options(chosen)}
                </select>
            }
        };
        view! {
            <form class="search field versus" action="/compare">
                {select("a", "Run A", first.map(|run| &run.id))}
                <span>"against"</span>
                {select("b", "Run B", self.b.as_ref().or(peer.map(|run| &run.id)))}
                {self.k.map(|k| crate::components::form::hidden("k", k))}
                <button class="button">"Compare"</button>
            </form>
        }
        .into_any()
    }

    /// Renders the runs as options, grouped by cohort, since only those compare like for like.
    fn options(&self, chosen: Option<&RunId>) -> AnyView {
        let mut groups: Vec<(turnproof_domain::Cohort, Vec<AnyView>)> = Vec::new();
        for run in &self.runs {
            let text = format!("{}, {}", run.name(), day(run.created_at));
            let option = view! {
                <option value=run.id.to_string() selected=chosen == Some(&run.id)>
                    {text}
                </option>
            }
            .into_any();
            let cohort = run.cohort();
            match groups.iter_mut().find(|(known, _)| known.id == cohort.id) {
                Some((_, options)) => options.push(option),
                None => groups.push((cohort, vec![option])),
            }
        }
        groups.into_iter().map(|(cohort, options)| view! { <optgroup label=format!("{} · {}", cohort.title, cohort.settings)>{options}</optgroup> }).collect_view().into_any()
    }
}
