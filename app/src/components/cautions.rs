//! Notices that the pages with a verdict or a rank share.

use leptos::prelude::*;
use turnproof_domain::metrics::{FormFailures, TurnRef};
use turnproof_domain::{ConversationKey, Role, Run};

use super::layout::{notice, post_button};
use crate::format::counted;
use crate::reader::link_for;
use crate::{links, words};

/// Returns the address of a run's turn, if the reader may open it.
pub fn live_turn(run: &Run, key: &ConversationKey, turn: u32) -> Option<String> {
    link_for(Role::Viewer, links::turn(&run.id, key, turn))
}

/// Lists the failures of form that could change a verdict or a rank. A heading's answer links here.
pub fn form_failures(
    runs: &[(&Run, &FormFailures)],
    link: impl Fn(&Run, &ConversationKey, u32) -> Option<String>,
) -> Option<AnyView> {
    let of_run = |(run, failures): &(&Run, &FormFailures)| {
        let example = |TurnRef { key, turn }: &TurnRef| {
            let text = format!("{}, turn {turn}", words::conversation(key));
            view! { <a href=link(run, key, *turn)>{text}</a> }
        };
        let all = link_for(Role::Viewer, links::conversations(&run.id, "form"))
            .map(|href| view! { <a href=href>"All of them"</a> });
        let lead =
            format!("{} has {} of form, such as:", run.name(), counted(failures.count, "failure"));
        view! {
            <p>{lead}</p>
            <p class="turn-list">{failures.examples.iter().map(example).collect_view()}{all}</p>
        }
    };
    runs.first()?;
    let listed = runs.iter().map(of_run).collect_view();
    Some(view! { <div class="notice caution stacked" id="form">{listed}</div> }.into_any())
}

/// Tells the reader to regrade a run that older rules graded.
pub fn regrading(run: &Run) -> Option<AnyView> {
    let button = post_button(format!("{}/grade", links::run(&run.id)), "Regrade");
    Some(notice("caution", run.advice_to_regrade()?, button))
}

/// Renders warnings as one notice, so that several do not push the evidence off the screen.
pub fn together(warnings: Vec<String>) -> Option<AnyView> {
    warnings.first()?;
    let lines = warnings.into_iter().map(|text| view! { <p>{text}</p> }).collect_view();
    Some(view! { <div class="notice caution stacked">{lines}</div> }.into_any())
}
