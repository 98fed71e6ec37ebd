//! The panel that plots the headline figure against cost.

use leptos::prelude::*;
use turnproof_charts::{Dot, Scatter};
use turnproof_domain::Standing;

use super::LeaderboardPage;
use crate::components::layout::Panel;
use crate::components::marks::look;
use crate::components::scatter::ScatterFigure;
use crate::format::{counted, dollars};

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
    let title = format!("{} against cost", wording.name);
    let most = standings.iter().map(|one| one.metrics.headline.most).fold(0.0, f64::max);
    let score_text = if page.metric().is_share() {
        |share: f64| format!("{:.0}%", share * 100.0)
    } else {
        |score: f64| format!("{}", (score * 10.0).round() / 10.0)
    };
    let chart = Scatter {
        title: title.clone(),
        x_label: "Cost of a conversation",
        y_label: wording.name,
        most,
        dots,
        score_text,
        cost_text: dollars,
    };
    let view = view! {
        <Panel id="cost" title=title about=about>
            <ScatterFigure chart=chart show=wording.value />
        </Panel>
    };
    Some(view.into_any())
}
