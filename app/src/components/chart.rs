//! A chart with its legend, the table behind it and its download.

use leptos::prelude::*;
use turnproof_charts::{Chart, Curve, Look, Point};
use turnproof_domain::metrics::Mean;
use turnproof_domain::stats::Rate;
use turnproof_domain::{Metrics, Run};

use super::layout::{Table, columns, figure};
use super::marks::{look, swatch};
use crate::format::{count_of, counted, percent, range};
use crate::islands::{ChartHover, Readout};
use crate::links;
use crate::reader::is_frozen;

/// A curve, and what each of its points counts.
pub struct Series {
    pub curve: Curve,
    bases: Vec<String>,
}

impl Series {
    pub fn of_rates(run: &Run, rates: impl Iterator<Item = Rate>) -> Self {
        let point =
            |rate: &Rate| Some(Point { value: rate.rate?, interval: rate.low.zip(rate.high) });
        let (points, bases) =
            rates.map(|rate| (point(&rate), count_of(rate.count, rate.of))).unzip();
        Self { curve: Curve { name: run.name(), look: look(run), points }, bases }
    }

    pub fn of_shares(run: &Run, shares: &[Option<f64>], basis: &str) -> Self {
        let points =
            shares.iter().map(|share| share.map(|value| Point { value, interval: None })).collect();
        let bases = vec![basis.to_owned(); shares.len()];
        Self { curve: Curve { name: run.name(), look: look(run), points }, bases }
    }

    pub fn pass_rates(run: &Run, metrics: &Metrics) -> Self {
        let rates = metrics.turns.iter().map(|turn| Rate {
            count: turn.passed,
            of: turn.graded,
            rate: turn.rate,
            low: turn.low,
            high: turn.high,
        });
        let mut series = Self::of_rates(run, rates);
        for (basis, turn) in
            series.bases.iter_mut().zip(&metrics.turns).filter(|(_, turn)| turn.ungraded > 0)
        {
            *basis = format!("{basis}, {} missing", turn.ungraded);
        }
        series
    }

    pub fn of_means(name: String, look: Look, means: impl Iterator<Item = Mean>) -> Self {
        let point =
            |mean: &Mean| Some(Point { value: mean.value?, interval: mean.low.zip(mean.high) });
        let (points, bases) = means
            .map(|mean| (point(&mean), format!("over {}", counted(mean.tasks, "task"))))
            .unzip();
        Self { curve: Curve { name, look, points }, bases }
    }

    pub fn up_to(mut self, turns: usize) -> Self {
        self.curve.points.truncate(turns);
        self.bases.truncate(turns);
        self
    }

    pub fn named(mut self, name: &str) -> Self {
        self.curve.name = name.into();
        self
    }

    fn value(&self, turn: usize) -> String {
        percent(self.curve.points[turn].map(|point| point.value))
    }

    fn cell(&self, turn: usize) -> AnyView {
        let interval = self.curve.points[turn].and_then(|point| point.interval);
        let interval =
            interval.map(|(low, high)| format!("; {}", range(Some(low), Some(high), percent)));
        figure(self.value(turn), format!("{}{}", self.bases[turn], interval.unwrap_or_default()))
    }
}

/// Renders a chart with its legend, table and download link. All series must have the same number
/// of turns. The sizes match those in `style/charts.css`.
#[component]
pub fn ChartFigure(
    #[prop(into)] title: String,
    y_label: &'static str,
    series: Vec<Series>,
    #[prop(optional)] half_width: bool,
) -> impl IntoView {
    let turns = 0..series.first().map_or(0, |first| first.bases.len());
    let curves: Vec<Curve> = series.iter().map(|one| one.curve.clone()).collect();
    let chart = Chart { title: title.clone(), y_label, bands: curves.len() <= 2, curves };
    let (size, roomy) = match series.len() {
        _ if half_width => ("half", chart.svg(520, 250)),
        0 | 1 => ("full", chart.svg(1100, 330)),
        // The chart grows until each name has a line.
        curves => {
            ("full labelled", chart.labelled_svg(1100, (60 + 18 * curves.min(40) as u32).max(330)))
        }
    };
    let swatches: Vec<_> =
        series.iter().map(|one| turnproof_charts::swatch(one.curve.look)).collect();
    let download = format!("data:image/svg+xml,{}", links::encode(&chart.standalone_svg()));

    let entry = |(position, one): (usize, &Series)| view! { <li data-curve=position>{swatch(one.curve.look)}{one.curve.name.clone()}</li> };
    let legend = (series.len() > 1).then(
        || view! { <ul class="legend">{series.iter().enumerate().map(entry).collect_view()}</ul> },
    );
    let reading = |turn, one: &Series| {
        (one.curve.name.clone(), format!("{} ({})", one.value(turn), one.bases[turn]))
    };
    let readouts: Vec<_> = turns
        .clone()
        .map(|turn| Readout(series.iter().map(|one| reading(turn, one)).collect()))
        .collect();
    let head = columns(
        ["Turn".to_owned()]
            .into_iter()
            .chain(series.iter().map(|one| format!(">{}", one.curve.name))),
    );
    let row = |turn: usize| {
        view! {
            <tr>
                <th scope="row">{turn}</th>
                {series.iter().map(|one| one.cell(turn)).collect_view()}
            </tr>
        }
    };
    let rows = turns.map(row).collect_view();
    view! {
        <figure class=format!(
            "chart {size}",
        )>
            {legend} <div class="plot">
                <div class="roomy" role="img" aria-label=title.clone() inner_html=roomy></div>
                <div
                    class="narrow"
                    role="img"
                    aria-label=title
                    inner_html=chart.svg(340, 250)
                ></div>
                {(!is_frozen()).then(|| view! { <ChartHover readouts=readouts swatches=swatches /> })}
            </div> <div class="chart-foot">
                <a
                    download=format!("{}.svg", y_label.to_lowercase().replace(' ', "-"))
                    href=download
                >
                    "Download SVG"
                </a>
                <details>
                    <summary>"Show as a table"</summary>
                    <Table label=y_label head=head class="compact">
                        {rows}
                    </Table>
                </details>
            </div>
        </figure>
    }
    .into_any()
}
