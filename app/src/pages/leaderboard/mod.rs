//! Who keeps code working longest?

mod controls;
mod cost;
mod published;
mod table;

use leptos::prelude::*;

use turnproof_domain::{Board, BoardChoice, Provenance, Ranking, Role, Standing};

use super::Page;
use crate::components::chart::{ChartFigure, Series};
use crate::components::layout::{Heading, Panel, first_steps, link_button, nothing, notice};
use crate::format::{self, counted, turns};
use crate::reader::{is_frozen, may};
use crate::{links, words};

const QUESTION: &str = "Who keeps code working longest?";
const CURVES_AT_FIRST: usize = 5;

pub struct LeaderboardPage {
    pub board: Board,
    pub choice: BoardChoice,
    /// The ids of the runs on the chart, separated by commas.
    pub show: Option<String>,
    pub sort: Option<String>,
}

impl Page for LeaderboardPage {
    const SECTION: &'static str = "/";

    fn title(&self) -> String {
        "Leaderboard".into()
    }

    fn body(mut self) -> AnyView {
        let unfinished = (self.board.unfinished > 0 && may(Role::Viewer)).then(|| {
            let text = format!(
                "{} will be ranked when complete.",
                counted(self.board.unfinished, "unfinished run")
            );
            notice("", text, view! { <a href="/runs">"See all runs"</a> })
        });
        let Some(cohort) = self.board.cohort.clone() else {
            let answer = "No run has finished yet, so there is nothing to rank.";
            return view! { <Heading title=QUESTION answer=answer /> {unfinished} {first_steps()} {published::panel()} }.into_any();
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
        <Heading title=QUESTION answer=self.answer()>{picker}<span class="actions">{compare}{share}</span></Heading>
        {examples}
        {unfinished}
        {filters}
        {evidence}
        {published::panel()}
    }
    .into_any()
    }
}

impl LeaderboardPage {
    pub(super) fn evidence(&self) -> AnyView {
        (self.chart(), table::panel(self), cost::panel(self)).into_any()
    }

    pub(super) fn answer(&self) -> String {
        match self.board.ranking.standings.is_empty() {
            true => "No run in this cohort passes the filters.".into(),
            false => answer(&self.board.ranking),
        }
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
            ("sort", sort.or_else(|| self.sort.clone())),
        ];
        (!is_frozen()).then(|| links::board("/", &self.choice, &view))
    }

    fn chart(&self) -> AnyView {
        let series: Vec<_> =
            self.shown().iter().map(|one| Series::pass_rates(&one.run, &one.metrics)).collect();
        let bands = if series.len() <= 2 { " Bands are 95% intervals." } else { "" };
        let about = format!(
            "The share of conversations whose code passes all its tests after each request.{bands}"
        );
        let title = format!(
            "Pass rate by turn on {}",
            self.board.cohort.as_ref().map_or("", |cohort| &cohort.title)
        );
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
    let gap = ranking.lead.filter(|lead| lead.low.is_some() && (is_clear || ranked.len() == 2));
    let gap = gap.map(|gap| {
        format!(" The gap is likely {} turns.", format::range(gap.low, gap.high, format::signed))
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
