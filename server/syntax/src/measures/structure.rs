//! A function's size, its helpers, its place and its language.

use super::Table;
use crate::constructs::LAMBDAS;
use crate::tree::Node;
use crate::{Function, Language, Unit};

pub const MEASURES: Table = &[
    ("python", |unit| is_in(unit, Language::Python)),
    ("javascript", |unit| is_in(unit, Language::JavaScript)),
    ("typescript", |unit| is_in(unit, Language::TypeScript)),
    ("go", |unit| is_in(unit, Language::Go)),
    ("rust", |unit| is_in(unit, Language::Rust)),
    ("java", |unit| is_in(unit, Language::Java)),
    ("statements", |unit| unit.count(Node::is_statement)),
    ("own_statements", |unit| unit.own.iter().filter(|node| node.is_statement()).count()),
    ("own_size", |unit| size(unit.own.iter().copied())),
    ("helpers", |unit| unit.helpers.len()),
    ("helpers_elsewhere", |unit| {
        unit.helpers.iter().filter(|one| one.file().path != unit.function.file().path).count()
    }),
    ("lambdas", |unit| anonymous(unit).count()),
    ("anonymous_size", |unit| size(anonymous(unit).flat_map(Node::subtree))),
    ("moved", |unit| unit.has_moved().into()),
    ("can_move", |unit| can_move(&unit.function).into()),
];

fn is_in(unit: &Unit<'_>, language: Language) -> usize {
    (unit.function.file().language == language).into()
}

/// Counts the nodes of code, so that neither layout nor documentation changes a size.
fn size<'a>(nodes: impl Iterator<Item = Node<'a>>) -> usize {
    let is_prose = |node: Node<'_>| node.is_comment() || node.is_docstring();
    nodes.filter(|node| !is_prose(*node) && !node.ancestors().take(2).any(is_prose)).count()
}

fn anonymous<'a>(unit: &Unit<'a>) -> impl Iterator<Item = Node<'a>> {
    unit.nodes(LAMBDAS).filter(|lambda| Function::at(*lambda).is_none())
}

/// A method cannot leave its class, but for Go's and Java's static ones.
fn can_move(function: &Function<'_>) -> bool {
    let is_static = function
        .node
        .children()
        .any(|child| child.is(&["modifiers"]) && child.text().contains("static"));
    let is_free = function.container().is_none() && !function.name.contains('.');
    !function.is_nested() && (is_free || is_static || function.file().language == Language::Go)
}
