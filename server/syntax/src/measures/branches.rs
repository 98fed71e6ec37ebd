//! Conditions, branches and exits.

use std::collections::HashMap;

use super::Table;
use crate::constructs::{AND, ASSIGNMENTS, IFS, LOOPS, OR, RETURNS, SWITCHES, TERNARIES};
use crate::tree::Node;
use crate::{Language, Unit};

pub const MEASURES: Table = &[
    ("ifs", |unit| unit.nodes(IFS).count()),
    ("switches", |unit| unit.nodes(SWITCHES).count()),
    ("ternaries", |unit| unit.nodes(TERNARIES).count()),
    ("throws", |unit| unit.count(Node::is_error)),
    ("own_throws", |unit| unit.own.iter().filter(|node| node.is_error()).count()),
    ("own_returns", |unit| own_returns(unit).count()),
    ("early_returns", |unit| early_returns(unit).count()),
    ("returns_in_loops", |unit| {
        own_returns(unit).filter(|node| node.ancestors().any(|one| one.is(LOOPS))).count()
    }),
    ("results", |unit| results(unit).len()),
    ("computed_results", |unit| {
        results(unit).into_iter().filter(|value| is_computed(*value)).count()
    }),
    ("depth", |unit| {
        unit.all
            .iter()
            .filter(|node| node.is_statement())
            .map(|node| depth(*node))
            .max()
            .unwrap_or(0)
    }),
    ("nested_statements", |unit| {
        unit.own.iter().filter(|node| node.is_statement()).map(|node| depth(*node)).sum()
    }),
    ("longest_branch", |unit| branches(unit).map(statement_count).max().unwrap_or(0)),
    ("branch_statements", |unit| branches(unit).map(statement_count).sum()),
    ("guardable", |unit| is_guardable(unit).into()),
    ("elses_after_exit", |unit| ifs(unit, |node| node.otherwise().is_some() && always_exits(node))),
    ("nested_ifs", |unit| ifs(unit, holds_only_an_if)),
    ("or_guards", |unit| {
        ifs(unit, |node| {
            always_exits(node) && node.condition().is_some_and(|one| one.has_operator(OR))
        })
    }),
    ("negated_if_elses", |unit| ifs(unit, is_negated_with_else)),
    ("value_choices", |unit| ifs(unit, |node| chooses_a_value(node).unwrap_or(false))),
    ("equality_tests", equality_tests),
    ("compound_conditions", |unit| {
        conditions(unit).filter(|one| one.subtree().any(Node::is_logical)).count()
    }),
    ("condition_operators", |unit| {
        conditions(unit).flat_map(Node::subtree).filter(|one| one.is_logical()).count()
    }),
    ("mixed_conditions", |unit| {
        unit.count(|node| {
            node.has_operator(OR) && node.children().any(|side| side.has_operator(AND))
        })
    }),
    ("negated_groups", |unit| {
        unit.count(|node| node.is_negation() && node.children().any(|one| one.inner().is_logical()))
    }),
];

fn ifs(unit: &Unit<'_>, holds: fn(Node<'_>) -> bool) -> usize {
    unit.nodes(IFS).filter(|node| holds(*node)).count()
}

/// Lists the conditions of the function's own `if`s and loops.
fn conditions<'a>(unit: &Unit<'a>) -> impl Iterator<Item = Node<'a>> {
    unit.own_nodes(IFS).chain(unit.own_nodes(LOOPS)).filter_map(Node::condition)
}

fn own_returns<'a>(unit: &Unit<'a>) -> impl Iterator<Item = Node<'a>> {
    unit.own_nodes(RETURNS).filter(|node| node.owner() == Some(unit.function.node))
}

/// Lists the returns after which the function has more to run, outside the branches beside them.
fn early_returns<'a>(unit: &Unit<'a>) -> impl Iterator<Item = Node<'a>> {
    let last = unit.function.body.statements().last().copied();
    own_returns(unit).filter(move |node| {
        last.is_none_or(|last| !last.contains(*node)) || node.ancestors().any(|one| one.is(LOOPS))
    })
}

/// Lists the values that the function returns, with a body's closing expression where that is one.
fn results<'a>(unit: &Unit<'a>) -> Vec<Node<'a>> {
    let body = unit.function.body;
    let closing = body.statements().last().copied().filter(|last| {
        let is_rust_value = last.language() == Language::Rust && !last.text().ends_with(';');
        (*last == body || is_rust_value) && !last.inner().is(LOOPS)
    });
    own_returns(unit)
        .filter_map(|node| node.children().next())
        .chain(closing)
        .map(Node::inner)
        .collect()
}

fn is_computed(value: Node<'_>) -> bool {
    let is_wrapper = value.is(&["expression_list", "tuple_expression", "tuple"]);
    if is_wrapper {
        value.children().any(is_computed)
    } else if value.callee().is_some_and(|name| ["Ok", "Some", "Err"].contains(&name)) {
        value.arguments().any(is_computed)
    } else {
        !value.is_identifier()
            && !value.is_literal()
            && !value.is(IFS)
            && !value.is(SWITCHES)
            && value.children().next().is_some()
    }
}

/// Counts the `if`s, loops and switches around a node. An else-if adds no level.
fn depth(node: Node<'_>) -> usize {
    let around = node.ancestors().take_while(|one| !one.is_function());
    around
        .filter(|one| (one.is(IFS) && !one.is_else_if()) || one.is(LOOPS) || one.is(SWITCHES))
        .count()
}

fn branches<'a>(unit: &Unit<'a>) -> impl Iterator<Item = Node<'a>> {
    let both =
        |node: Node<'a>| [node.field("consequence"), node.otherwise().filter(|one| !one.is(IFS))];
    unit.own_nodes(IFS).flat_map(both).flatten()
}

fn statement_count(node: Node<'_>) -> usize {
    node.subtree().filter(|one| one.is_statement()).count()
}

fn always_exits(node: Node<'_>) -> bool {
    node.then().last().is_some_and(|last| last.is_exit())
}

/// Says whether the function ends in an `if` that holds its main path, bar a last plain return.
fn is_guardable(unit: &Unit<'_>) -> bool {
    let statements = unit.function.body.statements();
    let holds_the_work = |node: &Node<'_>| {
        let node = node.inner();
        node.is(IFS)
            && (node.otherwise().is_some()
                || node.field("consequence").is_some_and(|block| statement_count(block) > 1))
    };
    let is_plain_end = |last: &Node<'_>| last.is_exit() || results(unit).contains(&last.inner());
    match &statements[..] {
        [.., last] if holds_the_work(last) => true,
        [.., before, last] => holds_the_work(before) && is_plain_end(last),
        _ => false,
    }
}

fn holds_only_an_if(node: Node<'_>) -> bool {
    let is_plain = |one: Node<'_>| {
        one.is(IFS)
            && one.otherwise().is_none()
            && one.field("initializer").is_none()
            && one.condition().is_some_and(|condition| !condition.kind().starts_with("let_"))
    };
    is_plain(node) && matches!(node.then()[..], [only] if is_plain(only.inner()))
}

fn is_negated_with_else(node: Node<'_>) -> bool {
    let is_negative =
        |one: Node<'_>| one.is_negation() || one.has_operator(&["!=", "!==", "not in"]);
    // Go's `err != nil` is an idiom, and no negative.
    let is_idiom = |one: Node<'_>| one.squeezed().ends_with("!=nil");
    node.otherwise().is_some_and(|other| !other.is(IFS))
        && node.condition().is_some_and(|one| is_negative(one) && !is_idiom(one))
}

fn chooses_a_value(node: Node<'_>) -> Option<bool> {
    let ([a], [b]) = (&node.then()[..], &node.otherwise()?.statements()[..]) else { return None };
    let target =
        |one: Node<'_>| one.is(ASSIGNMENTS).then(|| one.field("left").map(Node::squeezed))?;
    let gives_a_value = |one: &Node<'_>| one.is(RETURNS) && one.children().next().is_some();
    let is_choice =
        (gives_a_value(a) && gives_a_value(b)) || target(a.inner())? == target(b.inner())?;
    Some(is_choice && !node.is_else_if())
}

/// Returns the most `if`s that compare one and the same expression with a constant.
fn equality_tests(unit: &Unit<'_>) -> usize {
    let is_constant =
        |side: Node<'_>| side.is_literal() || side.text().starts_with(char::is_uppercase);
    let mut counts = HashMap::<String, usize>::new();
    for condition in unit.nodes(IFS).filter_map(Node::condition) {
        let sides: Vec<_> = if condition.callee() == Some("equals") {
            condition.receiver().into_iter().chain(condition.arguments()).collect()
        } else {
            condition.children().filter(|_| condition.has_operator(&["==", "==="])).collect()
        };
        if let [a, b] = sides[..]
            && is_constant(a) != is_constant(b)
        {
            *counts.entry(if is_constant(a) { b } else { a }.squeezed()).or_default() += 1;
        }
    }
    counts.into_values().max().unwrap_or(0)
}
