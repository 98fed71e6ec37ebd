//! Parameters, local variables and constants.

use std::collections::BTreeSet;

use super::Table;
use crate::constructs::{ASSIGNMENTS, BINARIES, Binding, LOOPS};
use crate::tree::Node;
use crate::{Language, Unit};

pub const MEASURES: Table = &[
    ("parameters", |unit| unit.function.parameters().len()),
    ("short_parameters", |unit| {
        unit.function.parameters().iter().filter(|(_, name)| is_short(name)).count()
    }),
    ("reassigned_parameters", |unit| {
        unit.function.parameters().iter().filter(|(_, name)| is_assigned(&unit.own, name)).count()
    }),
    ("locals", |unit| local_names(unit).len()),
    ("short_locals", |unit| {
        local_names(unit)
            .into_iter()
            .filter(|name| is_short(name) && !["i", "j", "k", "ok", "id"].contains(name))
            .count()
    }),
    ("single_use_locals", |unit| locals(unit).filter(|one| is_used_once_next(unit, *one)).count()),
    ("typed_locals", |unit| {
        locals(unit).filter(|one| one.declaration.field("type").is_some()).count()
    }),
    ("untyped_locals", |unit| {
        locals(unit)
            .filter(|one| one.value.is_some() && one.declaration.field("type").is_none())
            .count()
    }),
    ("final_locals", |unit| locals(unit).filter(|one| is_final(*one)).count()),
    ("could_be_final", |unit| locals(unit).filter(|one| could_be_final(unit, *one)).count()),
    ("var_declarations", |unit| unit.nodes(&["variable_declaration"]).count()),
    ("assignments", |unit| unit.count(|node| node.is(ASSIGNMENTS) || !node.bindings().is_empty())),
    ("self_assignments", |unit| unit.count(|node| is_self_assignment(node).unwrap_or(false))),
    ("constants", constants),
];

fn is_short(name: &str) -> bool {
    name.chars().count() <= 2
}

fn locals<'a>(unit: &Unit<'a>) -> impl Iterator<Item = Binding<'a>> {
    let parameters = unit.function.parameters();
    let all = unit.all.iter().flat_map(|node| node.bindings());
    all.filter(move |one| parameters.iter().all(|(_, name)| *name != one.name))
}

fn local_names<'a>(unit: &Unit<'a>) -> BTreeSet<&'a str> {
    locals(unit).map(|one| one.name).collect()
}

/// Counts the local names that have gone, as far as new ones have come.
pub fn renamed_locals(before: &Unit<'_>, after: &Unit<'_>) -> usize {
    let old = local_names(before);
    let new = local_names(after);
    old.iter()
        .filter(|name| !new.contains(**name))
        .count()
        .min(new.iter().filter(|name| !old.contains(**name)).count())
}

fn is_assigned(nodes: &[Node<'_>], name: &str) -> bool {
    nodes.iter().any(|node| {
        let is_step = node.is(&["update_expression", "inc_statement", "dec_statement"]);
        let target = if is_step {
            node.children().next()
        } else {
            node.field("left").filter(|_| node.is(ASSIGNMENTS))
        };
        let is_through_a_pointer = target.is_some_and(|one| one.text().starts_with('*'));
        !is_through_a_pointer && target.is_some_and(|one| one.pattern_names().contains(&name))
    })
}

fn is_used_once_next(unit: &Unit<'_>, local: Binding<'_>) -> bool {
    let declaration = local.declaration;
    let statement =
        [declaration].into_iter().chain(declaration.ancestors()).find(|one| one.is_statement());
    let siblings =
        std::iter::successors(statement.and_then(Node::next_sibling), |one| one.next_sibling());
    let next =
        siblings.into_iter().find(|one| one.children().next().is_some() || one.is_identifier());
    let uses: Vec<_> =
        unit.all.iter().filter(|one| one.is_identifier() && one.text() == local.name).collect();
    local.value.is_some()
        && declaration.bindings().len() == 1
        && matches!((&uses[..], next), ([_, only], Some(next)) if next.contains(**only) && !next.inner().is(LOOPS))
}

fn is_final(local: Binding<'_>) -> bool {
    let mut siblings = local.declaration.parent().into_iter().flat_map(Node::children);
    siblings.any(|one| one.is(&["modifiers"]) && one.text().contains("final"))
}

fn could_be_final(unit: &Unit<'_>, local: Binding<'_>) -> bool {
    local.declaration.language() == Language::Java
        && local.value.is_some()
        && local.declaration.parent().is_some_and(Node::is_statement)
        && !is_final(local)
        && !is_assigned(&unit.all, local.name)
}

fn is_self_assignment(node: Node<'_>) -> Option<bool> {
    let is_plain = node.is(ASSIGNMENTS) && node.tokens().any(|token| token.text() == "=");
    let value = node.field("right").filter(|_| is_plain)?.inner();
    let is_arithmetic =
        value.is(BINARIES) && value.has_operator(&["+", "-", "*", "/", "%", "|", "&"]);
    Some(is_arithmetic && value.field("left")?.squeezed() == node.field("left")?.squeezed())
}

/// Says whether a declaration gives a fixed value a name.
pub(super) fn is_constant(binding: Binding<'_>) -> bool {
    let Binding { declaration, name, value } = binding;
    let is_declared_constant = is_final(binding)
        || declaration.parent().is_some_and(|parent| parent.text().starts_with("const "));
    let is_in_capitals = name.len() > 1 && !name.contains(char::is_lowercase);
    declaration.is(&["const_spec", "const_item", "static_item"])
        || (value.is_some_and(|value| !value.is_function())
            && (declaration.owner().is_none() || is_in_capitals))
        || (is_declared_constant && value.is_some_and(Node::is_literal))
}

/// Counts the named constants that the code uses.
fn constants(unit: &Unit<'_>) -> usize {
    let nodes = unit.revision.files().iter().flat_map(|file| file.root().subtree());
    let declared = nodes.flat_map(Node::bindings).filter(|one| is_constant(*one));
    let names: BTreeSet<_> = declared.map(|one| one.name).collect();
    let is_use = |node: &&Node<'_>| {
        let declares = node
            .ancestors()
            .take(2)
            .any(|one| one.bindings().iter().any(|own| own.name == node.text()));
        node.is_identifier() && names.contains(node.text()) && !declares
    };
    unit.all.iter().filter(is_use).map(|node| node.text()).collect::<BTreeSet<_>>().len()
}
