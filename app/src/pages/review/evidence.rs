//! The panels that a review's page and its record share.

use leptos::prelude::*;
use turnproof_charts::{Dot, Scatter};
use turnproof_domain::Role;
use turnproof_domain::review::{
    Breakage, CostBasis, CriteriaVersion, DecisionKind, ScoreRow, Scorecard,
};

use super::scorecard::{self, candidate_look};
use crate::components::layout::{Panel, facts};
use crate::components::marks::{badge, swatch};
use crate::components::scatter::ScatterFigure;
use crate::format::{counted, dollars, listed, monthly, score, time};
use crate::pages::conversation::turn_evidence;
use crate::reader::link_for;
use crate::{links, recommendation, words};

pub fn all(card: &Scorecard, breakages: &[Breakage]) -> AnyView {
    (
        scorecard::panel(card),
        weighting(card),
        cost(card),
        criteria(card),
        breakages_panel(card, breakages),
    )
        .into_any()
}

fn points(items: Vec<String>) -> AnyView {
    view! { <ul class="points">{items.into_iter().map(|text| view! { <li>{text}</li> }).collect_view()}</ul> }.into_any()
}

fn weighting(card: &Scorecard) -> Option<AnyView> {
    card.columns.get(1)?;
    let mut sentences = recommendation::weighting(card).into_iter();
    let (answer, details) = (sentences.next()?, points(sentences.collect()));
    let panel = view! {
        <Panel id="weighting" title="Would another weighting change the answer?" about="Each weight is moved in turn, and the others keep their proportions.">
            <p>{answer}</p>
            {details}
        </Panel>
    };
    Some(panel.into_any())
}

fn cost(card: &Scorecard) -> Option<AnyView> {
    let dot = |candidate: usize| {
        let row = &card.rows[candidate];
        let overall = row.overall?;
        Some(Dot {
            name: row.name.clone(),
            look: candidate_look(candidate),
            cost: row.cost.dollars?,
            score: overall.value,
            interval: overall.low.zip(overall.high),
        })
    };
    let dots: Vec<_> = card.order().into_iter().filter_map(dot).collect();
    if dots.is_empty() || card.decision.kind == DecisionKind::Waiting {
        return None;
    }
    let has =
        |basis| card.rows.iter().any(|row| row.cost.basis == basis && row.cost.dollars.is_some());
    let left_out = (card.rows.len() - dots.len()) as u32;
    let about = [
        Some("Higher and further left is better. The lines are 95% intervals.".to_owned()),
        has(CostBasis::OwnRepository).then(|| "Without a seat price, each request is priced at what one cost on your own repository.".into()),
        has(CostBasis::AllBenchmarks).then(|| "Without a seat price, each request is priced at what one cost in these runs. Their tasks are small, so real work will cost more.".into()),
        (left_out > 0).then(|| format!("It leaves out {} whose cost or score is unknown.", counted(left_out, "candidate"))),
    ];
    let about = about.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let highest =
        dots.iter().map(|dot| dot.interval.map_or(dot.score, |(_, high)| high)).fold(0.0, f64::max);
    let most = ((highest * 5.0).ceil() / 5.0).clamp(0.2, 1.0);
    let title = "Quality against cost";
    let chart = Scatter {
        title: title.into(),
        x_label: "Cost a month",
        y_label: "Overall score",
        most,
        score_text: |share| format!("{:.0}", share * 100.0),
        dots,
        cost_text: monthly,
    };
    Some(view! { <Panel id="cost" title=title about=about><ScatterFigure chart=chart show=score /></Panel> }.into_any())
}

/// Names the account behind some criteria. A name with a space is a place, and no account.
pub fn by(version: &CriteriaVersion) -> String {
    if version.by.contains(' ') { String::new() } else { format!(" by {}", version.by) }
}

fn criteria(card: &Scorecard) -> AnyView {
    let versions = &card.review.criteria;
    let stated = recommendation::criteria(card, &card.review.current().criteria).into_iter();
    let stated = facts("facts narrow", stated.filter_map(|(name, value)| Some((name, value?))));
    let change = |pair: &[CriteriaVersion]| {
        let (before, after) = (&pair[0], &pair[1]);
        let when = if after.after_results {
            badge("After results could be seen", "caution", "")
        } else {
            badge("Before any run", "", "")
        };
        view! {
            <section class="change">
                <h3>{format!("Changed on {}{} ", time(after.at), by(after))}{when}</h3>
                {points(recommendation::changes(card, &before.criteria, &after.criteria))}
                {after.reason.clone().map(|reason| view! { <blockquote class="notes">{reason}</blockquote> })}
            </section>
        }
    };
    let changes = versions.windows(2).map(change).collect_view();
    let since = if versions.len() == 1 { ", and never changed" } else { "" };
    let cost = card.cost().map(|cost| format!(" The review's runs cost {}.", dollars(Some(cost))));
    let about = format!(
        "Set on {}{}{since}.{}",
        time(versions[0].at),
        by(&versions[0]),
        cost.unwrap_or_default()
    );
    view! { <Panel id="criteria" title="Criteria" about=about>{stated}{changes}</Panel> }.into_any()
}

fn breakages_panel(card: &Scorecard, breakages: &[Breakage]) -> Option<AnyView> {
    breakages.first()?;
    let one = |Breakage { candidate, run, conversation, turn }: &Breakage| {
        let position = conversation.turns.iter().position(|one| one.turn.index == *turn)?;
        let place = format!("{}, turn {turn}", words::conversation(&conversation.key));
        let link = link_for(Role::Viewer, links::turn(run, &conversation.key, *turn));
        Some(view! {
            <section class="breakage">
                <h3>{swatch(candidate_look(*candidate))} " " {card.rows[*candidate].name.clone()} ": " <a href=link>{place}</a></h3>
                <div class="turn-body">{turn_evidence(&conversation.turns[..position], &conversation.turns[position])}</div>
            </section>
        })
    };
    let all = breakages.iter().filter_map(one).collect_view();
    let has_broken =
        |row: &ScoreRow| row.cells.iter().any(|cell| cell.broke.is_none_or(|rate| rate.count > 0));
    let unbroken = listed(card.rows.iter().filter(|row| !has_broken(row)).map(|row| &row.name));
    let none = (!unbroken.is_empty()).then(|| format!(" No turn by {unbroken} did that."));
    let about = format!(
        "One turn for each candidate that broke working code. It is an example, and no measure of how often.{}",
        none.unwrap_or_default()
    );
    Some(
        view! { <Panel id="breakages" title="What breaking looks like" about=about>{all}</Panel> }
            .into_any(),
    )
}
