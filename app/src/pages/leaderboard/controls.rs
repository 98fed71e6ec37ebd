//! The leaderboard's controls for choosing the cohort, the number of turns and the runs.

use leptos::prelude::*;
use turnproof_domain::Cohort;
use turnproof_domain::metrics::RankBy;

use super::LeaderboardPage;
use crate::components::form::hidden;
use crate::format::counted;
use crate::links;

pub fn picker(page: &LeaderboardPage, chosen: &Cohort) -> AnyView {
    let (name, cohorts) = (format!("{} · {}", chosen.title, chosen.settings), &page.board.cohorts);
    if cohorts.len() < 2 {
        return view! { <span>{name}</span> }.into_any();
    }
    let choice = |(cohort, runs): &(Cohort, u32)| {
        view! {
            <a
                href=links::cohort(&cohort.id)
                aria-current=(cohort.id == chosen.id).then_some("true")
            >
                {cohort.title.clone()}
                <small>{format!("{} · {}", counted(*runs, "run"), cohort.settings)}</small>
            </a>
        }
    };
    view! {
        <details class="picker">
            <summary class="button">{name}</summary>
            <nav aria-label="Cohorts">{cohorts.iter().map(choice).collect_view()}</nav>
        </details>
        <span title="Only runs with the same tasks and protocol are ranked together.">
            {format!("One of {} cohorts", cohorts.len())}
        </span>
    }
    .into_any()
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
