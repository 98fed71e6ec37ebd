//! Loops, and the comprehensions and pipelines that can stand for them.

use super::Table;
use crate::Language;
use crate::constructs::{BREAKS, CONTINUES, IFS, LAMBDAS, LOOPS, RETURNS, SUBSCRIPTS, THROWS};
use crate::tree::Node;

const COMPREHENSIONS: &[&str] = &[
    "list_comprehension",
    "set_comprehension",
    "dictionary_comprehension",
    "generator_expression",
];
const PIPELINE_STEPS: [&str; 9] = [
    "map",
    "filter",
    "reduce",
    "flatMap",
    "mapToInt",
    "mapToObj",
    "filter_map",
    "flat_map",
    "fold",
];
/// In Rust and Java, `map` is also a method of optional values, so a pipeline needs one of these.
const SOURCES: [&str; 14] = [
    "iter",
    "into_iter",
    "iter_mut",
    "chars",
    "bytes",
    "lines",
    "split",
    "split_whitespace",
    "values",
    "keys",
    "stream",
    "range",
    "rangeClosed",
    "enumerate",
];

pub const MEASURES: Table = &[
    ("loops", |unit| unit.nodes(LOOPS).count()),
    ("own_loops", |unit| unit.own_nodes(LOOPS).count()),
    ("continues", |unit| unit.nodes(CONTINUES).count()),
    ("wrapped_loops", |unit| unit.nodes(LOOPS).filter(|node| is_wrapped(*node)).count()),
    ("collecting_loops", |unit| unit.nodes(LOOPS).filter(|node| only_collects(*node)).count()),
    ("index_loops", |unit| {
        unit.nodes(LOOPS).filter(|node| counts_indexes(*node).unwrap_or(false)).count()
    }),
    ("pipelines", |unit| unit.count(is_pipeline)),
];

fn body(node: Node<'_>) -> Vec<Node<'_>> {
    node.field("body").map(Node::statements).unwrap_or_default()
}

/// Says whether a loop ends in an `if` that holds its work.
fn is_wrapped(node: Node<'_>) -> bool {
    body(node).last().map(|last| last.inner()).is_some_and(|last| {
        last.is(IFS) && last.otherwise().is_none() && last.then().iter().any(|one| !one.is_exit())
    })
}

fn only_collects(node: Node<'_>) -> bool {
    let collects = |one: Node<'_>| {
        let sets_an_entry =
            one.is(&["assignment"]) && one.field("left").is_some_and(|left| left.is(SUBSCRIPTS));
        sets_an_entry || one.callee().is_some_and(|name| ["append", "push", "add"].contains(&name))
    };
    let exits = |one: Node<'_>| [RETURNS, THROWS, BREAKS].iter().any(|kinds| one.is(kinds));
    node.kind().contains("for")
        && node.subtree().filter(|one| one.is_statement()).count() <= 4
        && node.subtree().filter(|one| collects(*one)).count() == 1
        && !node.subtree().any(exits)
}

/// Says whether a loop counts from 0 up to a length, and looks up items at its counter.
fn counts_indexes(node: Node<'_>) -> Option<bool> {
    let block = node.field("body")?;
    let header: String =
        node.file.text[node.bytes().start..block.bytes().start].split_whitespace().collect();
    let counter = node.subtree().find_map(|one| one.bindings().first().copied())?.name;
    let starts_at_zero =
        ["range(len(", "=0;", "=0,", "in0.."].iter().any(|start| header.contains(start));
    let ends_at_a_length = ["len(", ".length", ".size()"].iter().any(|end| header.contains(end));
    let ranges_over_indexes = header.starts_with(&format!("for{counter}:=range"));
    let lookups = [format!("[{counter}]"), format!(".get({counter})")];
    let looks_up = lookups.iter().any(|lookup| block.text().contains(lookup));
    Some(((starts_at_zero && ends_at_a_length) || ranges_over_indexes) && looks_up)
}

fn is_pipeline(node: Node<'_>) -> bool {
    let is_step = node.callee().is_some_and(|name| PIPELINE_STEPS.contains(&name));
    let mut earlier = std::iter::successors(node.receiver(), |one| one.receiver());
    let is_over_items = match node.language() {
        Language::Rust | Language::Java => earlier.any(|one| {
            one.callee().is_some_and(|name| SOURCES.contains(&name))
                || one.inner().is(&["range_expression"])
        }),
        Language::Go => node.arguments().any(|one| one.is(LAMBDAS)),
        _ => true,
    };
    node.is(COMPREHENSIONS) || (is_step && is_over_items)
}
