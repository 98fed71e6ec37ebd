//! The leaderboard's controls for choosing the cohort, the number of turns and the runs.

use leptos::prelude::*;
use turnproof_domain::{Cohort, PublicResults, Role};

use turnproof_domain::metrics::RankBy;

use super::LeaderboardPage;
use crate::components::form::hidden;
use crate::components::layout::link_button;
use crate::format::counted;
use crate::links;
use crate::reader::may;

/// Any further cohorts are in a menu.
const MAX_COHORT_TABS: usize = 8;

/// Renders a link to each cohort's leaderboard, if there is more than one.
pub fn cohorts(page: &LeaderboardPage, chosen: &Cohort) -> Option<AnyView> {
    let all = &page.board.cohorts;
    all.get(1)?;
    let choice = |(cohort, runs): &(Cohort, u32)| {
        view! {
            <a href=links::cohort(&cohort.id) aria-current=(cohort.id == chosen.id).then_some("true")>
                {cohort.title.clone()}
                <small>{format!("{} · {}", counted(*runs, "run"), cohort.settings)}</small>
            </a>
        }
    };
    let (first, rest) = all.split_at(all.len().min(MAX_COHORT_TABS));
    let menu = rest.first().map(|_| {
        view! {
            <details class="picker">
                <summary class="button">{format!("{} more", rest.len())}</summary>
                <div>{rest.iter().map(choice).collect_view()}</div>
            </details>
        }
    });
    let tabs = first.iter().map(choice).collect_view();
    Some(view! { <nav class="cohorts" aria-label="Leaderboards">{tabs}{menu}</nav> }.into_any())
}

/// Renders the next steps for a newcomer, until the team has runs of its own on this leaderboard.
pub fn ways_in(page: &LeaderboardPage) -> Option<AnyView> {
    let board = &page.board;
    if !may(Role::Viewer) || board.ranking.standings.iter().any(|one| one.run.is_own()) {
        return None;
    }
    let breakage = board.has_code.then(|| {
        link_button(Role::Viewer, "/breakage".into(), "See a turn that broke working code")
    });
    let missing = PublicResults::all().filter(|source| !board.public.contains(source));
    let steps = view! {
        <div class="ways-in">
            {breakage}
            {missing.map(crate::pages::public::add_button).collect_view()}
            {link_button(Role::Admin, "/repositories".into(), "Measure on your own repository")}
        </div>
    };
    Some(steps.into_any())
}

pub fn filters(page: &LeaderboardPage) -> AnyView {
    let (board, choice) = (&page.board, &page.choice);
    let length = |k: u32| {
        let text =
            format!("{} {}", if k == board.turns { "All" } else { "First" }, counted(k, "turn"));
        view! {
            <option
                value=(k < board.turns).then_some(k).map(|k| k.to_string()).unwrap_or_default()
                selected=k == board.k
            >
                {text}
            </option>
        }
    };
    let figure = |(figure, text): (RankBy, &'static str)| {
        view! {
            <option value=figure.to_string() selected=figure == board.ranking.by>
                {text}
            </option>
        }
    };
    let rank = (page.figures().len() > 1).then(|| {
        let figures =
            [(RankBy::Mst, "By sustainable turns"), (RankBy::Delivered, "By delivered turns")];
        view! {
            <select name="rank" aria-label="Figure to rank by">
                {figures.map(figure)}
            </select>
        }
    });
    let hidden_runs = (board.filtered_out > 0).then(|| view! { <small role="status">{format!("{} left out", counted(board.filtered_out, "run"))}</small> });
    view! {
        <form class="search field filters" action="/" role="search">
            {choice.cohort.as_ref().map(|id| hidden("cohort", id))}
            {page.sort.as_ref().map(|column| hidden("sort", column))}
            {page.show.as_ref().map(|ids| hidden("show", ids))}
            <input
                type="search"
                name="search"
                value=choice.search.clone()
                aria-label="Models"
                placeholder="Only these models"
            />
            {page
                .has_curves()
                .then(|| {
                    view! {
                        <select name="k" aria-label="Turns to rank on">
                            {(1..=board.turns).rev().map(length).collect_view()}
                        </select>
                    }
                })}
            {rank}
            <label class="tick">
                <input type="checkbox" name="latest" value="true" checked=choice.latest />
                "Newest run of each model"
            </label>
            <label class="tick">
                <input type="checkbox" name="checked" value="true" checked=choice.checked />
                "Graded here"
            </label>
            <button class="button">"Apply"</button>
            {hidden_runs}
        </form>
    }
    .into_any()
}
