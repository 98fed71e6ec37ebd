//! The results that others have published, and adding them.

use leptos::prelude::*;
use turnproof_domain::{PublicResults, Role};

use super::Page;
use crate::components::form::once;
use crate::components::layout::{Heading, link_button, notice, working};
use crate::format::{count_of, counted};
use crate::links;
use crate::reader::may;

#[derive(Clone, Debug, Default)]
pub struct PublicState {
    /// The number of its models that have been added.
    pub models: u32,
    pub cohort: Option<String>,
    /// While it is being added, the number of models that are done.
    pub under_way: Option<usize>,
    pub failure: Option<String>,
}

pub struct PublicPage {
    pub all: Vec<(PublicResults, PublicState)>,
}

impl Page for PublicPage {
    const SECTION: &'static str = "/public";

    fn title(&self) -> String {
        "Public results".into()
    }

    fn is_waiting(&self) -> bool {
        self.all.iter().any(|(_, state)| state.under_way.is_some())
    }

    fn body(self) -> AnyView {
        let answer = "Others have published these results for well-known models. Adding them needs no key, and calls no model.";
        let panels = self.all.iter().map(|(source, state)| panel(*source, state)).collect_view();
        view! { <Heading title=self.title() answer=answer /> {panels} }.into_any()
    }
}

fn panel(source: PublicResults, state: &PublicState) -> AnyView {
    let total = source.model_count();
    let progress = state.under_way.map(|done| {
        working(
            done,
            total as usize,
            format!("{} models are done. Each takes up to a minute.", count_of(done as u32, total)),
        )
    });
    let failure = state
        .failure
        .as_ref()
        .map(|why| notice("bad", format!("{}.", crate::words::capitalised(why)), ()));
    let board = state
        .cohort
        .as_ref()
        .map(|id| link_button(Role::Viewer, links::cohort(id), "See the leaderboard"));
    let add = (state.models < total && state.under_way.is_none()).then(|| add_button(source));
    view! {
        <section class="panel stack-up">
            <h2>{source.title()}</h2>
            <p>{source.credit()}</p>
            {source.caveat().map(|text| view! { <p>{text}</p> })}
            {progress}
            {failure}
            <div class="ways-in">
                {board}{add}<small>{format!("{} models are here.", count_of(state.models, total))}</small>
            </div>
        </section>
    }
    .into_any()
}

pub(super) fn add_button(source: PublicResults) -> AnyView {
    let verb = if source.has_replies() { "Download and grade" } else { "Add" };
    let label = format!("{verb} {}’s {}", source.title(), counted(source.model_count(), "model"));
    let form = view! {
        <form method="post" action=format!("/public/{source}")>
            <button class="button">{label}</button>
            {once()}
        </form>
    };
    may(Role::Member).then_some(form).into_any()
}
