//! The list of reviews.

use leptos::prelude::*;
use turnproof_domain::Role;
use turnproof_domain::review::Scorecard;

use crate::components::layout::{Heading, Table, columns, figure, link_button};
use crate::components::marks::badge;
use crate::format::{counted, day, listed};
use crate::pages::Page;
use crate::{links, recommendation};

pub struct ReviewsPage {
    /// The reviews, newest first.
    pub cards: Vec<Scorecard>,
}

impl Page for ReviewsPage {
    const SECTION: &'static str = "/reviews";

    fn title(&self) -> String {
        "Reviews".into()
    }

    fn body(self) -> AnyView {
        let answer = "A review puts candidates through several benchmarks, weighs them by criteria that you set beforehand, and ends in one signed record.";
        let rows = self.cards.iter().map(row).collect_view();
        let table = self.cards.first().map(|_| {
            view! {
                <section class="panel">
                    <Table label="Reviews" head=columns(["Review", "As it stands", ">Begun"]) class="wide">{rows}</Table>
                </section>
            }
        });
        view! {
            <Heading title=self.title() answer=answer>
                {link_button(Role::Member, "/reviews/new".into(), "New review")}
            </Heading>
            {table}
        }
        .into_any()
    }
}

fn row(card: &Scorecard) -> AnyView {
    let review = &card.review;
    let suites = listed(review.plan.benchmarks.iter().map(|one| &one.suite));
    let state = match card.signatures().count() as u32 {
        _ if review.record.is_some() => Some(badge("Frozen", "busy", "")),
        0 => None,
        signatures => Some(badge(counted(signatures, "signature"), "", "")),
    };
    view! {
        <tr>
            <th scope="row">
                <a href=links::review(&review.id)><b>{review.title.clone()}</b></a>
                <small>{format!("{} on {suites}", counted(card.rows.len() as u32, "candidate"))}</small>
            </th>
            <td>{recommendation::in_brief(card, &card.decision)} " " {state}</td>
            {figure(day(review.criteria[0].at), format!("by {}", review.criteria[0].by))}
        </tr>
    }
    .into_any()
}
