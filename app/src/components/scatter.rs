//! A plot of score against cost, with its legend, the table behind it and its download.

use leptos::prelude::*;
use turnproof_charts::{Dot, Scatter};

use super::layout::{Table, columns, figure};
use super::marks::swatch;
use crate::format::range;
use crate::links;

/// `show` writes a score in the table.
#[component]
pub fn ScatterFigure(chart: Scatter, show: fn(Option<f64>) -> String) -> impl IntoView {
    let entry = |dot: &Dot| view! { <li>{swatch(dot.look)}{dot.name.clone()}</li> };
    let row = |dot: &Dot| {
        let (low, high) = dot.interval.unzip();
        view! {
            <tr>
                <th scope="row">{dot.name.clone()}</th>
                {figure((chart.cost_text)(Some(dot.cost)), String::new())}
                {figure(show(Some(dot.score)), range(low, high, show))}
            </tr>
        }
    };
    let rows = chart.dots.iter().map(row).collect_view();
    let head =
        columns(["Model".into(), format!(">{}", chart.x_label), format!(">{}", chart.y_label)]);
    let download = format!("data:image/svg+xml,{}", links::encode(&chart.standalone_svg()));
    view! {
        <figure class="chart full">
            <ul class="legend">{chart.dots.iter().map(entry).collect_view()}</ul>
            <div class="plot">
                <div class="roomy" role="img" aria-label=chart.title.clone() inner_html=chart.svg(1100, 300)></div>
                <div class="narrow" role="img" aria-label=chart.title.clone() inner_html=chart.svg(340, 250)></div>
            </div>
            <div class="chart-foot">
                <a download="against-cost.svg" href=download>"Download SVG"</a>
                <details>
                    <summary>"Show as a table"</summary>
                    <Table label="Against cost" head=head class="compact">{rows}</Table>
                </details>
            </div>
        </figure>
    }
    .into_any()
}
