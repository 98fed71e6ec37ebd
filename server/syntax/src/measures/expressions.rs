//! Literals, calls and repetition.

use std::collections::HashMap;

use super::Table;
use super::variables::is_constant;
use crate::Unit;
use crate::constructs::{BINARIES, CALLS, NUMBERS, STRINGS, SUBSCRIPTS};
use crate::tree::Node;

/// A shorter expression, such as `len(xs)`, is no duplication however often it is written.
const MIN_REPEATED_NODES: usize = 5;
const CONSTRUCTORS: [&str; 7] = ["Ok", "Some", "Err", "range", "len", "enumerate", "make"];
const FORMATTERS: [&str; 5] = ["format", "formatted", "Sprintf", "Errorf", "Sprint"];

pub const MEASURES: Table = &[
    ("magic_numbers", |unit| unit.nodes(NUMBERS).filter(|node| is_magic(*node)).count()),
    ("string_literals", |unit| unit.nodes(STRINGS).filter(|node| could_be_named(*node)).count()),
    ("concatenations", |unit| {
        unit.count(|node| node.has_operator(&["+"]) && node.children().any(is_text))
    }),
    ("interpolations", |unit| unit.count(is_interpolation)),
    ("calls", |unit| unit.nodes(CALLS).count()),
    ("nested_calls", |unit| {
        unit.nodes(CALLS)
            .filter(|call| does_work(*call))
            .flat_map(Node::arguments)
            .filter(|one| does_work(*one))
            .count()
    }),
    ("chained_calls", |unit| unit.nodes(CALLS).filter(|call| chain_length(*call) > 1).count()),
    ("longest_chain", |unit| unit.nodes(CALLS).map(chain_length).max().unwrap_or(0)),
    ("repeated_expressions", repeated_expressions),
];

fn is_named(literal: Node<'_>) -> bool {
    let around = literal.ancestors().take_while(|one| !one.is_function());
    around.flat_map(Node::bindings).any(is_constant)
}

fn is_magic(number: Node<'_>) -> bool {
    let digits = number.text().split(['u', 'i', 'f', 'L', 'l', 'd']).next().unwrap_or_default();
    let value = digits.replace('_', "").parse::<f64>();
    !value.is_ok_and(|value| [0.0, 1.0, 2.0].contains(&value))
        && number.role() != Some("field")
        && !is_named(number)
}

/// Rust's macros and JavaScript's `typeof` and `require` need their strings as literals.
fn could_be_named(string: Node<'_>) -> bool {
    let must_be_literal = string.parent().is_some_and(|parent| {
        parent.is_docstring()
            || parent.is(&["token_tree", "literal_type"])
            || parent.text().starts_with("typeof ")
    });
    string.text().len() > 2
        && !must_be_literal
        && !string.ancestors().take(2).any(|one| one.callee() == Some("require"))
        && !is_interpolation(string)
        && !is_named(string)
}

/// Says whether it is a string literal, or one with a method called on it, as in `"a".to_string()`.
fn is_text(node: Node<'_>) -> bool {
    node.is(STRINGS) || node.receiver().is_some_and(|one| one.is(STRINGS))
}

fn is_interpolation(node: Node<'_>) -> bool {
    let has_a_slot = node.children().any(|one| one.is(&["interpolation", "template_substitution"]));
    (node.is(STRINGS) && has_a_slot)
        || node.callee().is_some_and(|name| FORMATTERS.contains(&name))
        || (node.is(&["macro_invocation"]) && node.text().starts_with("format!"))
}

fn does_work(call: Node<'_>) -> bool {
    let is_wrapped = call.is(&[
        "reference_expression",
        "non_null_expression",
        "await_expression",
        "await",
        "try_expression",
    ]);
    let call = call.children().last().filter(|_| is_wrapped).unwrap_or(call);
    call.callee().is_some_and(|name| !CONSTRUCTORS.contains(&name))
}

fn chain_length(call: Node<'_>) -> usize {
    std::iter::successors(Some(call), |one| one.receiver().filter(|inner| inner.is(CALLS))).count()
}

/// Counts the copies, after the first, of each sizeable expression that is written more than once.
fn repeated_expressions(unit: &Unit<'_>) -> usize {
    let mut counts = HashMap::<String, usize>::new();
    for node in [BINARIES, CALLS, SUBSCRIPTS, &["as_expression", "cast_expression"]]
        .into_iter()
        .flat_map(|kinds| unit.nodes(kinds))
    {
        let calls_a_helper = unit.helpers.iter().any(|one| node.callee() == Some(one.short_name()));
        if node.subtree().count() >= MIN_REPEATED_NODES && !calls_a_helper {
            *counts.entry(node.squeezed()).or_default() += 1;
        }
    }
    counts.into_values().map(|count| count - 1).sum()
}
