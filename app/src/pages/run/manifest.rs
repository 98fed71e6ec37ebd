//! How the run was made.

use leptos::prelude::*;

use super::RunPage;
use crate::components::layout::{Panel, facts};
use crate::format::{count, time};
use crate::words;

pub fn panel(page: &RunPage) -> AnyView {
    let run = &page.run;
    let owner = run.owner.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
    let own = [
        ("Run", format!("{}, added {}{owner}", run.id, time(run.created_at))),
        ("Provenance", words::provenance(run.provenance).1.into()),
        (
            "Skipped follow-ups",
            format!("{}, where no instruction applied", count(page.metrics.skipped)),
        ),
    ];
    let setup = run
        .setup()
        .into_iter()
        .filter(|one| !["Model", "Provenance", "Added", "Price"].contains(&one.name));
    let all = facts(
        "facts",
        own.into_iter()
            .chain(setup.filter_map(|one| Some((one.name, words::clipped(&one.value?, 1000))))),
    );
    view! {
        <Panel
            id="manifest"
            title="How this run was made"
            about="What someone would need to repeat it."
        >
            {all}
        </Panel>
    }
    .into_any()
}
