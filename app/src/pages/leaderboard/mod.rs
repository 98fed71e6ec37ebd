//! Who keeps code working longest?

mod columns;
mod controls;
mod cost;
mod published;
mod table;
mod variants;

use std::sync::Arc;

use leptos::prelude::*;

use turnproof_domain::metrics::Metric;
use turnproof_domain::{Board, BoardChoice, Provenance, Ranking, Role, Standing};

use super::Page;
use crate::components::chart::{ChartFigure, Series};
use crate::components::layout::{Heading, Panel, first_steps, link_button, nothing, notice};
use crate::format::{self, counted};
use crate::headline::Wording;
use crate::reader::{is_frozen, may};
use crate::{links, words};

const CURVES_AT_FIRST: usize = 5;
const RUNS_PER_PAGE: usize = 25;

pub struct LeaderboardPage {
    pub board: Arc<Board>,
    pub choice: BoardChoice,
    /// The ids of the runs on the chart, separated by commas.
    pub show: Option<String>,
    pub sort: Option<String>,
    /// From 1. A record has none, and shows every run.
    pub page: Option<usize>,
}

impl Page for LeaderboardPage {
    const SECTION: &'static str = "/";

    fn title(&self) -> String {
        "Leaderboard".into()
    }

    fn body(mut self) -> AnyView {
        let question = Wording::of(self.metric()).question;
        let unfinished = (self.board.unfinished > 0 && may(Role::Viewer)).then(|| {
            let text = format!(
                "{} will be ranked when complete.",
                counted(self.board.unfinished, "unfinished run")
            );
            notice("", text, view! { <a href="/runs">"See all runs"</a> })
        });
        let Some(cohort) = self.board.cohort.clone() else {
            let answer = "No run has finished yet, so there is nothing to rank.";
            return view! {
                <Heading title=question answer=answer />
                {unfinished}
                {first_steps()}
                {published::codechat()}
            }
            .into_any();
        };
        // Always named, so that a link shows the same cohort after other runs arrive.
        self.choice.cohort = Some(cohort.id.clone());
        let standings = &self.board.ranking.standings;
        let examples = standings.iter().any(|one| one.run.example).then(|| {
            notice(
                "",
                words::EXAMPLES,
                may(Role::Member).then(|| view! { <a href="/runs/new">"Run your own model"</a> }),
            )
        });
        let compare = standings.first().zip(standings.get(1)).map(|(a, b)| {
            link_button(
                Role::Viewer,
                links::comparison(&a.run.id, &b.run.id),
                "Compare the top two",
            )
        });
        let share = standings.first().map(|_| {
            link_button(Role::Member, links::board("/shares/new", &self.choice, &[]), "Share")
        });
        let (picker, filters, evidence) = (
            controls::picker(&self, &cohort),
            controls::filters(&self),
            standings.first().map(|_| self.evidence()),
        );
        view! {
            <Heading title=question answer=self.answer()>
                {picker}
                <span class="actions">{compare}{share}</span>
            </Heading>
            {examples}
            {unfinished}
            {filters}
            {evidence}
            {(self.metric() == Metric::Mst).then(published::codechat)}
            {(self.metric() == Metric::CorrectSecure).then(published::mtsec)}
        }
        .into_any()
    }
}

impl LeaderboardPage {
    pub(super) fn evidence(&self) -> AnyView {
        let first = if self.has_curves() { Some(self.chart()) } else { variants::panel(self) };
        (first, table::panel(self), cost::panel(self)).into_any()
    }

    pub(super) fn answer(&self) -> String {
        match self.board.ranking.standings.is_empty() {
            true => "No run in this cohort passes the filters.".into(),
            false => answer(&self.board.ranking),
        }
    }

    fn metric(&self) -> Metric {
        self.board.metric
    }

    fn pages(&self) -> usize {
        self.page.map_or(1, |_| self.board.ranking.standings.len().div_ceil(RUNS_PER_PAGE).max(1))
    }

    fn sorted_by(&self) -> Option<&'static columns::Column> {
        columns::of(&self.board)
            .into_iter()
            .find(|column| self.sort.as_deref() == Some(column.name))
    }

    /// This page's, in the chosen order.
    fn standings(&self) -> Vec<&Standing> {
        let mut all: Vec<&Standing> = self.board.ranking.standings.iter().collect();
        if let Some(column) = self.sorted_by() {
            let key = |one: &Standing| {
                (column.value)(&one.metrics)
                    .map_or(f64::MAX, |value| if column.is_lower_better { value } else { -value })
            };
            all.sort_by(|a, b| key(a).total_cmp(&key(b)));
        }
        match self.page {
            Some(page) => all
                .into_iter()
                .skip((page.clamp(1, self.pages()) - 1) * RUNS_PER_PAGE)
                .take(RUNS_PER_PAGE)
                .collect(),
            None => all,
        }
    }

    /// MT-Sec judges how a conversation ends.
    fn has_curves(&self) -> bool {
        self.metric() != Metric::CorrectSecure
    }

    fn shown(&self) -> Vec<&Standing> {
        let all = self.board.ranking.standings.iter();
        match &self.show {
            Some(ids) => all.filter(|one| ids.split(',').any(|id| id == one.run.id.0)).collect(),
            None => all.take(CURVES_AT_FIRST).collect(),
        }
    }

    /// This view, with other curves or another order.
    fn link(&self, show: Option<String>, sort: Option<String>) -> Option<String> {
        let view = [
            ("show", show.or_else(|| self.show.clone())),
            (
                "page",
                self.page.filter(|page| *page > 1 && sort.is_none()).map(|page| page.to_string()),
            ),
            ("sort", sort.or_else(|| self.sort.clone())),
        ];
        (!is_frozen()).then(|| links::board("/", &self.choice, &view))
    }

    fn chart(&self) -> AnyView {
        let series: Vec<_> =
            self.shown().iter().map(|one| Series::leading(&one.run, &one.metrics)).collect();
        let bands = if series.len() <= 2 { " Bands are 95% intervals." } else { "" };
        let (label, about) = Series::leading_words(self.metric());
        let about = format!("{about}{bands}");
        let title = format!(
            "{label} by turn on {}",
            self.board.cohort.as_ref().map_or("", |cohort| &cohort.title)
        );
        let chart = match series.is_empty() {
            true => nothing("No run is on the chart. Add one from the table below."),
            false => view! { <ChartFigure title=title y_label=label series=series /> }.into_any(),
        };
        view! {
            <Panel id="curves" title=format!("{label}, turn by turn") about=about>
                {chart}
            </Panel>
        }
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
    let Some(first) = ranked.first() else {
        return "Too many verdicts are missing to rank these runs.".into();
    };
    let (ours, wording) = (first.metrics.headline, Wording::of(first.metrics.headline.metric));
    let (leader, value) = (name(first), wording.in_full(&ours));
    let Some(second) = ranked.get(1) else {
        let does = if ours.metric == Metric::Mst { "keeps code working for" } else { "averages" };
        return format!("{leader} {does} {value}. No other run is ranked here yet.");
    };
    let (rival, theirs) = (name(second), second.metrics.headline);
    let other = (wording.value)(theirs.value);
    if ours.open + theirs.open > 0 && !ours.surely_above(&theirs) {
        return format!(
            "Missing verdicts leave it open: on those there are, {leader} averages {value} and \
             {rival} {other}."
        );
    }
    let is_clear = first.rank.is_some_and(|rank| rank.worst == 1);
    let gap = ranking.lead.filter(|lead| lead.low.is_some() && (is_clear || ranked.len() == 2));
    let gap = gap.map(|gap| {
        format!(
            " The gap is likely {} {}.",
            format::range(gap.low, gap.high, wording.gap),
            wording.unit
        )
    });
    let verdict = if is_clear {
        format!("{leader} {}: {value} on average, against {other} for {rival}.", wording.does_most)
    } else if (wording.value)(ours.value) == other {
        format!("{leader} and {rival} are level, at {value} on average.")
    } else {
        let among =
            if ranked.len() > 2 { format!(" among {} runs", ranked.len()) } else { String::new() };
        format!(
            "These tasks are too few to name a winner{among}: {leader} averages {value} and \
             {rival} {other}."
        )
    };
    verdict + &gap.unwrap_or_default()
}
