//! The panel that plots the headline figure against cost.

use leptos::prelude::*;
use turnproof_charts::{Dot, Scatter};
use turnproof_domain::Standing;

use super::LeaderboardPage;
use crate::components::layout::{Panel, Table, columns, figure};
use crate::components::marks::{look, swatch};
use crate::format::{counted, dollars, range};
use crate::links;

/// Renders the plot of score against cost. Returns `None` if no run has a cost.
pub fn panel(page: &LeaderboardPage) -> Option<AnyView> {
    let (standings, wording) = (page.standings(), page.wording());
    let dot = |Standing { run, metrics, .. }: &Standing| {
        let figure = metrics.figure(page.board.ranking.by)?;
        Some(Dot {
            name: run.name(),
            look: look(run),
            cost: super::columns::cost_of_a_conversation(metrics)?,
            score: figure.value?,
            interval: figure.low.zip(figure.high),
        })
    };
    let dots: Vec<Dot> = standings.iter().copied().filter_map(dot).collect();
    dots.first()?;
    let left_out = match (standings.len() - dots.len()) as u32 {
        0 => String::new(),
        runs => format!(" It leaves out {} whose cost or score is unknown.", counted(runs, "run")),
    };
    let about =
        format!("Higher and further left is better. The lines are 95% intervals.{left_out}");
    let legend = dots
        .iter()
        .map(|dot| view! { <li>{swatch(dot.look)}{dot.name.clone()}</li> })
        .collect_view();
    let row = |dot: &Dot| {
        let (low, high) = dot.interval.unzip();
        view! {
            <tr>
                <th scope="row">{dot.name.clone()}</th>
                {figure(dollars(Some(dot.cost)), String::new())}
                {figure((wording.value)(Some(dot.score)), range(low, high, wording.value))}
            </tr>
        }
    };
    let rows = dots.iter().map(row).collect_view();
    let title = format!("{} against cost", wording.name);
    let (label, heading) = (title.clone(), format!(">{}", wording.name));
    let most = standings.iter().map(|one| one.metrics.headline.most).fold(0.0, f64::max);
    let score_text = if page.metric().is_share() {
        |share: f64| format!("{:.0}%", share * 100.0)
    } else {
        |score: f64| format!("{}", (score * 10.0).round() / 10.0)
    };
    let chart = Scatter {
        title: title.clone(),
        y_label: wording.name,
        most,
        dots,
        score_text,
        cost_text: dollars,
    };
    let (roomy, narrow) = (chart.svg(1100, 300), chart.svg(340, 250));
    let download = format!("data:image/svg+xml,{}", links::encode(&chart.standalone_svg()));
    let view = view! {
        <Panel id="cost" title=title.clone() about=about>
            <figure class="chart full">
                <ul class="legend">{legend}</ul>
                <div class="plot">
                    <div class="roomy" role="img" aria-label=label.clone() inner_html=roomy></div>
                    <div class="narrow" role="img" aria-label=label.clone() inner_html=narrow></div>
                </div>
                <div class="chart-foot">
                    <a download="against-cost.svg" href=download>
                        "Download SVG"
                    </a>
                    <details>
                        <summary>"Show as a table"</summary>
                        <Table
                            label="Against cost"
                            head=columns(["Model", ">Cost of a conversation", &heading])
                            class="compact"
                        >
                            {rows}
                        </Table>
                    </details>
                </div>
            </figure>
        </Panel>
    };
    Some(view.into_any())
}
