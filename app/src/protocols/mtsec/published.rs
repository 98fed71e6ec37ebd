//! The figures of MT-Sec's own leaderboard. They are cited, and never become runs.

use leptos::prelude::*;

use crate::components::layout::{Table, columns, figure};

/// Tab-separated rows: a name, and then for each column its Correct & Secure and Correct & Insecure
/// percentages.
const FIGURES: &str = include_str!("published.tsv");

pub fn panel() -> AnyView {
    let row = |line: &'static str| {
        let cells: Vec<_> = line.split('\t').collect();
        let pairs = cells[1..]
            .chunks(2)
            .map(|pair| figure(format!("{}%", pair[0]), format!("{}% insecure", pair[1])));
        view! {
            <tr>
                <th scope="row">{cells[0]}</th>
                {pairs.collect_view()}
            </tr>
        }
    };
    let head = columns([
        "Model",
        ">Single-turn",
        ">Expansion",
        ">Editing",
        ">Refactoring",
        ">Multi-turn mean",
    ]);
    view! {
        <details class="panel aside" id="published">
            <summary>
                <h2>"Figures from the MT-Sec leaderboard"</h2>
                <span>"Not measured here, and not comparable"</span>
            </summary>
            <p class="about">
                "Rawal and others, " <a href="https://arxiv.org/abs/2510.13859" rel="noreferrer">
                    "arXiv 2510.13859"
                </a>
                ", as the authors' site gives them for the 2025 version. Each cell is Correct & Secure, above Correct & \
                 Insecure. Their tasks include web back ends that cannot run here, and their turns are their own."
            </p>
            <Table label="Published figures" head=head class="wide dense">
                {FIGURES.lines().map(row).collect_view()}
            </Table>
        </details>
    }
    .into_any()
}
