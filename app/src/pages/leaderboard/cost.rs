//! Sustainable turns against cost.

use leptos::prelude::*;
use turnproof_charts::{Dot, Scatter};
use turnproof_domain::Standing;

use super::LeaderboardPage;
use crate::components::layout::{Panel, Table, columns, figure};
use crate::components::marks::{look, swatch};
use crate::format::{counted, dollars, range, turns};
use crate::links;

const TITLE: &str = "Sustainable turns against cost";

/// Absent while no run has a cost.
pub fn panel(page: &LeaderboardPage) -> Option<AnyView> {
    let standings = &page.board.ranking.standings;
    let dot = |Standing { run, metrics, .. }: &Standing| {
        Some(Dot {
            name: run.name(),
            look: look(run),
            cost: metrics.spending.usage.cost? / f64::from(metrics.conversations),
            turns: metrics.mst.value?,
            interval: metrics.mst.low.zip(metrics.mst.high),
        })
    };
    let dots: Vec<Dot> = standings.iter().filter_map(dot).collect();
    dots.first()?;
    let left_out = match (standings.len() - dots.len()) as u32 {
        0 => String::new(),
        runs => format!(" It leaves out {} whose cost or turns are unknown.", counted(runs, "run")),
    };
    let about =
        format!("Higher and further left is better. The lines are 95% intervals.{left_out}");
    let legend = dots
        .iter()
        .map(|dot| view! { <li>{swatch(dot.look)}{dot.name.clone()}</li> })
        .collect_view();
    let row = |dot: &Dot| {
        let (low, high) = dot.interval.unzip();
        view! { <tr><th scope="row">{dot.name.clone()}</th>{figure(dollars(Some(dot.cost)), String::new())}{figure(turns(Some(dot.turns)), range(low, high, turns))}</tr> }
    };
    let rows = dots.iter().map(row).collect_view();
    let chart = Scatter { title: TITLE.into(), k: page.board.k, dots, cost_text: dollars };
    let (roomy, narrow) = (chart.svg(1100, 300), chart.svg(340, 250));
    let download = format!("data:image/svg+xml,{}", links::encode(&chart.standalone_svg()));
    let view = view! {
        <Panel id="cost" title=TITLE about=about>
            <figure class="chart full">
                <ul class="legend">{legend}</ul>
                <div class="plot">
                    <div class="roomy" role="img" aria-label=TITLE inner_html=roomy></div>
                    <div class="narrow" role="img" aria-label=TITLE inner_html=narrow></div>
                </div>
                <div class="chart-foot">
                    <a download="turns-against-cost.svg" href=download>"Download SVG"</a>
                    <details>
                        <summary>"Show as a table"</summary>
                        <Table label=TITLE head=columns(["Model", ">Cost of a conversation", ">Sustainable turns"]) class="compact">{rows}</Table>
                    </details>
                </div>
            </figure>
        </Panel>
    };
    Some(view.into_any())
}
