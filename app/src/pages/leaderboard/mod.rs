//! Who keeps code working longest?

mod published;
mod table;

use leptos::prelude::*;
use serde::Deserialize;
use turnproof_domain::{Cohort, Provenance, Ranking, Standing};

use super::Page;
use crate::components::chart::{ChartFigure, Series};
use crate::components::layout::{Heading, Panel, first_steps, nothing, notice};
use crate::format::{self, counted, turns};
use crate::{links, words};

const QUESTION: &str = "Who keeps code working longest?";
const CURVES_AT_FIRST: usize = 5;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct LeaderboardQuery {
    pub cohort: Option<String>,
    /// The ids of the runs on the chart, separated by commas.
    pub show: Option<String>,
    pub sort: Option<String>,
}

pub struct LeaderboardPage {
    pub query: LeaderboardQuery,
    /// Each with its number of complete runs.
    pub cohorts: Vec<(Cohort, u32)>,
    /// Of the chosen cohort.
    pub ranking: Ranking,
    pub unfinished: u32,
}

impl Page for LeaderboardPage {
    const SECTION: &'static str = "/";

    fn title(&self) -> String {
        "Leaderboard".into()
    }

    fn body(self) -> AnyView {
        let unfinished = (self.unfinished > 0).then(|| {
            let text = format!(
                "{} will be ranked when complete.",
                counted(self.unfinished, "unfinished run")
            );
            notice("", text, view! { <a href="/runs">"See all runs"</a> })
        });
        let Some(first) = self.ranking.standings.first() else {
            let answer = "No run has finished yet, so there is nothing to rank.";
            return view! { <Heading title=QUESTION answer=answer /> {unfinished} {first_steps()} {published::panel()} }.into_any();
        };
        let cohort = first.run.cohort();
        let examples = self.ranking.standings.iter().any(|one| one.run.example).then(|| {
            notice("", words::EXAMPLES, view! { <a href="/runs/new">"Run your own model"</a> })
        });
        let (picker, chart, table) =
            (self.picker(&cohort), self.chart(&cohort), table::panel(&self));
        view! {
            <Heading title=QUESTION answer=answer(&self.ranking)>{picker}</Heading>
            {examples}
            {unfinished}
            {chart}
            {table}
            {published::panel()}
        }
        .into_any()
    }
}

impl LeaderboardPage {
    fn shown(&self) -> Vec<&Standing> {
        let all = self.ranking.standings.iter();
        match &self.query.show {
            Some(ids) => all.filter(|one| ids.split(',').any(|id| id == one.run.id.0)).collect(),
            None => all.take(CURVES_AT_FIRST).collect(),
        }
    }

    /// This view, with other curves or another order. The cohort is always named, so that a link
    /// shows the same one after other runs arrive.
    fn link(&self, show: Option<String>, sort: Option<String>) -> String {
        let cohort = self.ranking.standings.first().map(|first| first.run.cohort().id);
        let (show, sort) =
            (show.or_else(|| self.query.show.clone()), sort.or_else(|| self.query.sort.clone()));
        links::with_query("/", &[("cohort", cohort), ("show", show), ("sort", sort)])
    }

    fn picker(&self, chosen: &Cohort) -> AnyView {
        let name = format!("{} · {}", chosen.title, chosen.settings);
        if self.cohorts.len() < 2 {
            return view! { <span>{name}</span> }.into_any();
        }
        let choice = |(cohort, runs): &(Cohort, u32)| {
            view! {
                <a href=links::cohort(&cohort.id) aria-current=(cohort.id == chosen.id).then_some("true")>
                    {cohort.title.clone()}
                    <small>{format!("{} · {}", counted(*runs, "run"), cohort.settings)}</small>
                </a>
            }
        };
        view! {
            <details class="picker">
                <summary class="button">{name}</summary>
                <nav aria-label="Cohorts">{self.cohorts.iter().map(choice).collect_view()}</nav>
            </details>
            <span>{format!("One of {} cohorts. Only runs with the same tasks and protocol are ranked together.", self.cohorts.len())}</span>
        }
        .into_any()
    }

    fn chart(&self, cohort: &Cohort) -> AnyView {
        let series: Vec<_> =
            self.shown().iter().map(|one| Series::pass_rates(&one.run, &one.metrics)).collect();
        let bands = if series.len() <= 2 { " Bands are 95% intervals." } else { "" };
        let about = format!(
            "The share of conversations whose code passes all its tests after each request.{bands}"
        );
        let title = format!("Pass rate by turn on {}", cohort.title);
        let chart = match series.is_empty() {
            true => nothing("No run is on the chart. Add one from the table below."),
            false => {
                view! { <ChartFigure title=title y_label="Pass rate" series=series /> }.into_any()
            }
        };
        view! { <Panel id="curves" title="Pass rate, turn by turn" about=about>{chart}</Panel> }
            .into_any()
    }
}

fn name(standing: &Standing) -> String {
    let unchecked = standing.run.provenance == Provenance::SelfReported;
    format!("{}{}", standing.run.name(), if unchecked { " (self-reported)" } else { "" })
}

fn answer(ranking: &Ranking) -> String {
    let ranked: Vec<&Standing> =
        ranking.standings.iter().filter(|one| one.rank.is_some()).collect();
    let mst = |one: &Standing| turns(one.metrics.mst.value);
    let (first, second) = match ranked[..] {
        [] => return "Too many verdicts are missing to rank these runs.".into(),
        [only] => {
            let (model, k) = (name(only), only.metrics.mst.k);
            return format!(
                "{model} keeps code working for {} of {k} turns on average. No other run is ranked here yet.",
                mst(only)
            );
        }
        [first, second, ..] => (first, second),
    };
    let (leader, rival, k) = (name(first), name(second), first.metrics.mst.k);
    let gaps_matter = first.metrics.mst.censored + second.metrics.mst.censored > 0
        && !first.metrics.mst.surely_above(&second.metrics.mst);
    if gaps_matter {
        return format!(
            "Missing verdicts leave it open: on those there are, {leader} averages {} of {k} turns and {rival} {}.",
            mst(first),
            mst(second)
        );
    }
    let is_clear = first.rank.is_some_and(|rank| rank.worst == 1);
    let gap = ranking.lead.and_then(|lead| lead.interval).filter(|_| is_clear || ranked.len() == 2);
    let gap = gap.map(|gap| {
        format!(" The gap is likely {} turns.", format::interval(Some(gap), format::signed))
    });
    let verdict = if is_clear {
        format!(
            "{leader} keeps code working longest: {} of {k} turns on average, against {} for {rival}.",
            mst(first),
            mst(second)
        )
    } else if mst(first) == mst(second) {
        format!("{leader} and {rival} are level, at {} of {k} turns on average.", mst(first))
    } else {
        format!(
            "These tasks are too few to name a winner: {leader} averages {} of {k} turns and {rival} {}.",
            mst(first),
            mst(second)
        )
    };
    verdict + &gap.unwrap_or_default()
}
