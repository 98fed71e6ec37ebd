//! The fields of a review's criteria, which the forms that set and change them share.

use leptos::prelude::*;
use turnproof_domain::review::Review;

use crate::components::form::{Field, Kind, Typed};

/// Names the field of one candidate or benchmark. Rows count from 0.
pub fn field_name(name: &str, row: usize) -> String {
    format!("{name}_{}", row + 1)
}

/// Fills in a form with the criteria that are in force.
pub fn criteria_form(review: &Review) -> Typed {
    let criteria = &review.current().criteria;
    let mut fields = vec![
        ("seats".to_owned(), criteria.seats.map(f64::from)),
        ("requests_per_seat".to_owned(), criteria.requests_per_seat.map(f64::from)),
        ("max_monthly_cost".to_owned(), criteria.max_monthly_cost),
    ];
    for (row, (weight, least)) in criteria.weights.iter().zip(&criteria.at_least).enumerate() {
        fields.extend([
            (field_name("weight", row), Some(*weight)),
            (field_name("at_least", row), *least),
        ]);
    }
    fields.extend(
        criteria
            .seat_prices
            .iter()
            .enumerate()
            .map(|(row, price)| (field_name("seat_price", row), *price)),
    );
    Typed(fields.into_iter().filter_map(|(name, value)| Some((name, value?.to_string()))).collect())
}

pub fn optional(
    form: &Typed,
    name: &str,
    label: &str,
    kind: Kind,
    default: &str,
    hint: &str,
) -> AnyView {
    form.input(Field { name, label, kind, default: Some(default), hint })
}

/// Renders a benchmark's weight and its must-have.
pub fn weighing(form: &Typed, row: usize, benchmark: &str) -> AnyView {
    (
        optional(
            form,
            &field_name("weight", row),
            &format!("Weight of {benchmark}"),
            Kind::Amount,
            "1",
            "",
        ),
        optional(
            form,
            &field_name("at_least", row),
            &format!("Must-have on {benchmark}"),
            Kind::Text,
            "None",
            "",
        ),
    )
        .into_any()
}

pub fn seat_price(form: &Typed, row: usize, label: &str) -> AnyView {
    optional(form, &field_name("seat_price", row), label, Kind::Amount, "Pays by use", "")
}

pub fn usage(form: &Typed) -> AnyView {
    (
        optional(
            form,
            "seats",
            "Seats",
            Kind::Whole(1),
            "Not stated",
            "The people who would use it.",
        ),
        optional(
            form,
            "requests_per_seat",
            "Requests a month for a seat",
            Kind::Whole(1),
            "Not stated",
            "Each is one message, however many calls an agent makes for it.",
        ),
        optional(
            form,
            "max_monthly_cost",
            "Most it may cost a month",
            Kind::Amount,
            "No limit",
            "A must-have, in US dollars for the whole team.",
        ),
    )
        .into_any()
}
