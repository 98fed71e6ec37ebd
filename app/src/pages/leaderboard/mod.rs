//! The leaderboard page, which shows which model keeps code working longest.

mod answer;
mod controls;
mod cost;
mod table;

use crate::components::marks::tell_looks_apart;
use std::sync::Arc;

use leptos::prelude::*;
use turnproof_domain::metrics::{FormFailures, Metric, RankBy, TurnRate};
use turnproof_domain::{Board, BoardChoice, PublicResults, Role, Run, Standing};

use super::Page;
use crate::components::cautions;
use crate::components::chart::{ChartFigure, Series};
use crate::components::layout::{Heading, Panel, first_steps, link_button, nothing, notice};
use crate::format::counted;
use crate::headline::Wording;
use crate::panels::columns::{self, Column};
use crate::protocols::{self, ProtocolView};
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
    /// The page number, from 1. A record has none, and shows every run.
    pub page: Option<usize>,
}

impl Page for LeaderboardPage {
    const SECTION: &'static str = "/";

    fn title(&self) -> String {
        "Leaderboard".into()
    }

    fn body(mut self) -> AnyView {
        let question = self.wording().question;
        let unfinished = (self.board.unfinished > 0 && may(Role::Viewer)).then(|| {
            let text = format!(
                "{} will be ranked when complete.",
                counted(self.board.unfinished, "unfinished run")
            );
            notice("", text, view! { <a href="/runs">"See all runs"</a> })
        });
        let Some(cohort) = self.board.cohort.clone() else {
            let is_put_away = self.board.archived > 0;
            let answer = match is_put_away {
                true => "Archived runs are not ranked, and there is no other finished run.",
                false => "No run has finished yet, so there is nothing to rank.",
            };
            let archived = (is_put_away && may(Role::Viewer)).then(|| {
                let text =
                    format!("{} can be restored.", counted(self.board.archived, "archived run"));
                notice("", text, view! { <a href="/runs?archived=true">"See them"</a> })
            });
            return view! {
                <Heading title=question answer=answer />
                {unfinished}
                {archived}
                {first_steps()}
                {self.view().published()}
            }
            .into_any();
        };
        // Always name the cohort, so that a link shows the same one after other runs arrive.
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
                links::comparison_at(&a.run.id, &b.run.id, self.choice.k),
                "Compare the top two",
            )
        });
        let share = standings.first().map(|_| {
            link_button(Role::Member, links::board("/shares/new", &self.choice, &[]), "Share")
        });
        let review = standings.get(1).filter(|_| standings[0].run.manifest.suites.len() == 1);
        let review = review.map(|_| {
            link_button(
                Role::Member,
                format!("/reviews/new?cohort={}", cohort.id),
                "Start a review",
            )
        });
        let (cohorts, ways_in) = (controls::cohorts(&self, &cohort), controls::ways_in(&self));
        let filters = controls::filters(&self);
        let evidence = standings.first().map(|_| self.evidence());
        let credit = self.published().map(|source| {
            notice("", format!("{} {}", source.credit(), source.caveat().unwrap_or_default()), ())
        });
        let name = match self.board.cohorts.len() {
            1 => format!("{} · {}", cohort.title, cohort.settings),
            count => format!(
                "One of {count} cohorts. Only runs with the same tasks and settings are ranked together."
            ),
        };
        // EvoCode-Bench is scored as streaks are, and has nothing to do with the paper on those.
        let papers = self.view().published().filter(|_| self.published().is_none());
        let form = cautions::form_failures(&self.doubted_for_form(), cautions::live_turn);
        let cites_form = form.is_some();
        let in_credit = self.published().and_then(PublicResults::caveat);
        let warnings = self
            .warnings()
            .into_iter()
            .filter(|text| Some(&**text) != in_credit)
            .map(|text| notice("caution", text, ()));
        let outdated = standings.iter().any(|one| one.run.needs_regrading()).then(|| {
            let text = "These runs were graded by older rules, which misread some replies and \
                        counted unused code as following an instruction. Regrade each from its \
                        page, which calls no model.";
            notice("caution", text, ())
        });
        view! {
            <Heading title=question answer=self.answer() cites_form=cites_form>
                <span>{name}</span>
                <span class="actions">{compare}{review}{share}</span>
            </Heading>
            {cohorts}
            {ways_in}
            {credit}
            {warnings.collect_view()}
            {form}
            {outdated}
            {examples}
            {unfinished}
            {filters}
            {evidence}
            {papers}
        }
        .into_any()
    }
}

impl LeaderboardPage {
    fn published(&self) -> Option<PublicResults> {
        self.board.ranking.standings.first()?.run.manifest.published
    }

    pub(super) fn evidence(&self) -> AnyView {
        let drawn = if self.has_curves() { self.shown() } else { self.standings() };
        tell_looks_apart(drawn.iter().map(|one| one.run.number));
        let first = if self.has_curves() {
            Some(self.chart())
        } else {
            self.view().board_panel(&self.standings())
        };
        (first, table::panel(self), cost::panel(self)).into_any()
    }

    pub(super) fn answer(&self) -> String {
        match self.board.ranking.standings.is_empty() {
            true => "No run in this cohort passes the filters.".into(),
            false => answer::of(&self.board.ranking),
        }
    }

    /// Returns the warnings to show beside the answer, on the page and in a record.
    pub(super) fn warnings(&self) -> Vec<String> {
        let ranking = &self.board.ranking;
        let is_in_the_answer = ranking.by == RankBy::Mst
            && ranking.standings.first().is_some_and(|one| one.out_delivered_by.is_some());
        let doing_less = answer::highest_doing_less(ranking).filter(|_| !is_in_the_answer);
        let doing_less = doing_less.map(|why| match ranking.by {
            RankBy::Mst => why,
            RankBy::Delivered => format!("The runs are ranked by delivered turns. {why}"),
        });
        let unjudged = (self.choice.rank == Some(RankBy::Delivered) && ranking.by == RankBy::Mst)
            .then(|| "These runs have no delivered turns to rank by.".to_owned());
        let collected = ranking.standings.iter().find_map(|one| one.run.how_collected());
        doing_less.into_iter().chain(unjudged).chain(collected.map(String::from)).collect()
    }

    /// The runs whose failures of form are enough to change their rank.
    pub(super) fn doubted_for_form(&self) -> Vec<(&Run, &FormFailures)> {
        let doubted = self.board.ranking.standings.iter().filter(|one| one.hangs_on_form);
        doubted.map(|one| (&one.run, &one.metrics.form_failures)).collect()
    }

    /// The protocol's headline figure.
    fn metric(&self) -> Metric {
        // Delivered turns have a column of their own, even where they lead.
        let metric = self.board.protocol.scoring().metric();
        if metric == Metric::Delivered { Metric::Mst } else { metric }
    }

    fn view(&self) -> &'static dyn ProtocolView {
        protocols::view(self.board.protocol)
    }

    fn columns(&self) -> Vec<&'static Column> {
        columns::of(&self.board, self.view().columns())
    }

    /// The words for the figure that the runs are ranked by.
    fn wording(&self) -> Wording {
        Wording::of(match self.board.ranking.by {
            RankBy::Mst => self.metric(),
            RankBy::Delivered => Metric::Delivered,
        })
    }

    /// The figures that the runs could be ranked by.
    fn figures(&self) -> &'static [RankBy] {
        let standings = &self.board.ranking.standings;
        if standings.iter().any(|one| one.metrics.delivered.is_some()) {
            &[RankBy::Mst, RankBy::Delivered]
        } else {
            &[RankBy::Mst]
        }
    }

    fn pages(&self) -> usize {
        self.page.map_or(1, |_| self.board.ranking.standings.len().div_ceil(RUNS_PER_PAGE).max(1))
    }

    fn sorted_by(&self) -> Option<&'static Column> {
        self.columns().into_iter().find(|column| self.sort.as_deref() == Some(column.name))
    }

    /// Returns the standings on this page, in the chosen order.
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

    fn has_curves(&self) -> bool {
        !self.board.protocol.scoring().judges_the_end()
    }

    fn shown(&self) -> Vec<&Standing> {
        let all = self.board.ranking.standings.iter();
        match &self.show {
            Some(ids) => all.filter(|one| ids.split(',').any(|id| id == one.run.id.0)).collect(),
            None => all.take(CURVES_AT_FIRST).collect(),
        }
    }

    /// Returns a link to this view with other curves or another order, or `None` in a record.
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

    /// Returns the number of turns that at least a quarter of the conversations reach. Beyond that a
    /// curve would rest on a few tasks, and its swings would look like a finding.
    fn turns_drawn(&self) -> usize {
        let reached = |one: &Standing| {
            let is_common =
                |turn: &&TurnRate| 4 * (turn.graded + turn.ungraded) >= one.metrics.conversations;
            one.metrics.turns.iter().take_while(is_common).count()
        };
        self.board
            .ranking
            .standings
            .iter()
            .take(RUNS_PER_PAGE)
            .map(reached)
            .max()
            .unwrap_or_default()
            .max(1)
    }

    fn curve(&self, standing: &Standing) -> Series {
        self.view().curve(&standing.run, &standing.metrics).up_to(self.turns_drawn())
    }

    /// Says how many of the runs are on the chart, with links to draw more or fewer.
    fn curve_choice(&self) -> Option<AnyView> {
        let (shown, all) = (self.shown().len(), self.board.ranking.standings.len());
        if shown == all && all <= CURVES_AT_FIRST {
            return None;
        }
        let link = |runs: &[&Standing], text: String| {
            let ids: Vec<_> = runs.iter().map(|one| &*one.run.id.0).collect();
            let is_a_change = runs.len() != shown;
            let href = self.link(Some(ids.join(",")), None).filter(|_| is_a_change)?;
            Some(view! { <a href=href + "#curves" data-swap="">{text}</a> })
        };
        let listed = self.standings();
        let more = link(
            &listed,
            if listed.len() == all {
                "Show all".into()
            } else {
                format!("Show the {} on this page", listed.len())
            },
        );
        let first: Vec<_> = self.board.ranking.standings.iter().take(CURVES_AT_FIRST).collect();
        let fewer = link(&first, format!("Show the top {CURVES_AT_FIRST}"))
            .filter(|_| all > CURVES_AT_FIRST);
        let text = format!("{shown} of {} are drawn.", counted(all as u32, "run"));
        Some(view! { <div class="curve-choice"><span>{text}</span>{more}{fewer}</div> }.into_any())
    }

    fn chart(&self) -> AnyView {
        let series: Vec<_> = self.shown().iter().map(|one| self.curve(one)).collect();
        let bands = if series.len() <= 2 { " Bands are 95% intervals." } else { "" };
        let (label, about) = self.view().curve_words();
        let turns = self.turns_drawn();
        let end = (turns < self.board.k as usize).then(|| {
            format!(" The curves stop at turn {}, since too few go on longer.", turns - 1)
        });
        let about = format!("{about}{}{bands}", end.unwrap_or_default());
        let title = format!(
            "{label} by turn on {}",
            self.board.cohort.as_ref().map_or("", |cohort| &cohort.title)
        );
        let choice = self.curve_choice();
        let chart = match series.is_empty() {
            true => nothing("No run is on the chart. Add one from the table below."),
            false => view! { <ChartFigure title=title y_label=label series=series /> }.into_any(),
        };
        view! {
            <Panel id="curves" title=format!("{label}, turn by turn") about=about>
                {choice}
                {chart}
            </Panel>
        }
        .into_any()
    }
}
