//! A review's page: its progress, its scorecard and its signatures.

mod evidence;
mod fields;
mod launch;
mod list;
mod new;
mod scorecard;
mod signing;

use crate::components::cautions;
use leptos::prelude::*;
use turnproof_domain::review::{Breakage, CellState, ReviewEstimate, Scorecard};
use turnproof_domain::{Role, Run, Share};

use super::Page;
use crate::after_form::typed_for;
use crate::components::form::{Field, Kind, once};
use crate::components::layout::{Heading, confirmed_button, link_button};
use crate::format::day;
use crate::reader::{has_rights_of, may};
use crate::{links, recommendation};

pub(super) use evidence::all as evidence;
pub use fields::{criteria_form, field_name};
pub use list::ReviewsPage;
pub use new::NewReviewPage;
pub(super) use scorecard::candidate_look;
pub(super) use signing::signatures;

pub struct ReviewPage {
    pub card: Scorecard,
    pub breakages: Vec<Breakage>,
    /// The complete runs that might be attached, newest first.
    pub runs: Vec<Run>,
    /// The estimate that has just been asked for, with the budget that it was made for.
    pub estimate: Option<(ReviewEstimate, String)>,
    /// The record and its full link, if the review is frozen and the reader may see them.
    pub record: Option<(Share, String)>,
    /// Whether the server can be reached from other machines.
    pub is_exposed: bool,
}

impl Page for ReviewPage {
    const SECTION: &'static str = "/reviews";

    fn title(&self) -> String {
        self.card.review.title.clone()
    }

    fn is_waiting(&self) -> bool {
        self.is_running() && self.estimate.is_none()
    }

    fn body(self) -> AnyView {
        let review = &self.card.review;
        let made = format!(
            "Criteria set on {}{}",
            day(review.criteria[0].at),
            evidence::by(&review.criteria[0])
        );
        let earlier = review
            .repeats
            .as_ref()
            .map(|id| view! { <a href=links::review(id)>"The earlier review"</a> });
        let label = if review.runs.is_empty() {
            "Copy, with other candidates"
        } else {
            "Repeat at renewal"
        };
        let repeat =
            link_button(Role::Member, format!("/reviews/new?repeats={}", review.id), label);
        let delete = has_rights_of(review.owner.as_deref()).then(|| {
            confirmed_button(self.action("delete"), "Delete…", "Delete it, and keep its runs")
        });
        let warnings = cautions::together(recommendation::warnings(&self.card));
        view! {
            <Heading title=self.title() answer=recommendation::answer(&self.card) trail=vec![("Reviews".into(), "/reviews".into())]>
                <span>{made}</span>
                {earlier}
                <span class="actions">{repeat}{delete}</span>
            </Heading>
            {signing::frozen(&self)}
            {warnings}
            {launch::panel(&self)}
            {evidence(&self.card, &self.breakages)}
            {self.criteria_form()}
            {signing::panel(&self)}
        }
        .into_any()
    }
}

impl ReviewPage {
    fn action(&self, verb: &str) -> String {
        format!("{}/{verb}", links::review(&self.card.review.id))
    }

    fn is_running(&self) -> bool {
        self.card.cells().any(|cell| cell.state == CellState::Running)
    }

    /// Says whether to offer forms. A page that keeps reloading would lose what is typed in them.
    fn can_change(&self) -> bool {
        may(Role::Member) && self.card.review.record.is_none() && !self.is_running()
    }

    fn criteria_form(&self) -> Option<AnyView> {
        let card = &self.card;
        let typed = typed_for(&self.action("criteria"));
        let is_open = !typed.0.is_empty();
        let form = if is_open { typed } else { criteria_form(&card.review) };
        let benchmark = |row: usize| fields::weighing(&form, row, recommendation::suite(card, row));
        let seat_price = |row: usize| {
            fields::seat_price(&form, row, &format!("Seat price of {}", card.rows[row].name))
        };
        let reason = Field {
            name: "reason",
            label: "Why they change",
            kind: Kind::Text,
            default: card.review.runs.is_empty().then_some("No reason"),
            hint: "The change and its reason are shown on the scorecard, and in the record.",
        };
        let panel = view! {
            <details class="panel aside screen-only" open=is_open>
                <summary><h2>"Change the criteria"</h2><span>"Weights, must-haves, seats and usage"</span></summary>
                <form class="stack-up" method="post" action=self.action("criteria")>
                    <div class="fields two">{(0..card.columns.len()).map(benchmark).collect_view()}</div>
                    <div class="fields">{fields::usage(&form)}{(0..card.rows.len()).map(seat_price).collect_view()}</div>
                    {form.input(reason)}
                    <div><button class="button">"Save the change"</button></div>
                    {once()}
                </form>
            </details>
        };
        self.can_change().then(|| panel.into_any())
    }
}
