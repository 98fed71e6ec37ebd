//! Documentation, comments, type annotations and layout.

use std::collections::BTreeSet;

use super::Table;
use crate::constructs::{BLOCKS, IFS, LOOPS};
use crate::tree::Node;
use crate::{Function, Language, Unit};

const MAX_LINE_CHARS: usize = 80;

pub const MEASURES: Table = &[
    ("doc_words", |unit| words(&unit.function).len()),
    ("documented_parameters", documented_parameters),
    ("doc_mentions_result", |unit| mentions(unit, &["return", "yield"])),
    ("doc_mentions_errors", |unit| mentions(unit, &["raise", "throw", "error", "exception"])),
    ("doc_types", |unit| {
        unit.function
            .documentation()
            .split_whitespace()
            .collect::<String>()
            .matches("@param{")
            .count()
    }),
    ("documented_helpers", |unit| unit.helpers.iter().filter(|one| !words(one).is_empty()).count()),
    ("comments", |unit| unit.outermost().flat_map(comments).count()),
    ("commented_loops", |unit| unit.nodes(LOOPS).filter(|node| is_commented(*node)).count()),
    ("long_lines", |unit| {
        code_lines(unit).filter(|line| line.chars().count() > MAX_LINE_CHARS).count()
    }),
    ("blank_lines", blank_lines),
    ("missing_types", missing_types),
    ("braceless_bodies", |unit| unit.count(is_braceless_body)),
];

fn words(function: &Function<'_>) -> Vec<String> {
    let text = function.documentation();
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn mentions(unit: &Unit<'_>, stems: &[&str]) -> usize {
    words(&unit.function).iter().any(|word| stems.iter().any(|stem| word.contains(stem))).into()
}

fn documented_parameters(unit: &Unit<'_>) -> usize {
    let words = words(&unit.function);
    let parameters = unit.function.parameters().into_iter();
    parameters.filter(|(_, name)| words.contains(&name.to_lowercase())).count()
}

/// Python's grammar puts a body's first comment before the body, so the whole function is searched.
fn comments<'a>(function: &Function<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    const FOR_TOOLS: [&str; 8] =
        ["noqa", "type:", "pragma", "eslint", "@ts-", "nolint", "SAFETY", "pylint"];
    function.node.subtree().filter(|node| {
        node.is_comment()
            && node.text().contains(char::is_alphabetic)
            && !FOR_TOOLS.iter().any(|mark| node.text().contains(mark))
    })
}

fn is_commented(node: Node<'_>) -> bool {
    let above = node.row().checked_sub(1).and_then(|row| node.file.text.lines().nth(row));
    let above = above.unwrap_or_default().trim();
    above.starts_with(node.language().line_comment()) || above.ends_with("*/")
}

/// Lists the function's lines, without those that hold only a comment or a part of its docstring.
fn own_code_lines<'a>(function: &Function<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let file = function.file();
    let is_prose = |node: &Node<'_>| {
        let starts_its_line =
            file.text[..node.bytes().start].trim_end_matches([' ', '\t']).ends_with('\n');
        (node.is_comment() || node.is_docstring()) && starts_its_line
    };
    let prose = function.node.subtree().filter(is_prose);
    let prose: BTreeSet<_> = prose.flat_map(|node| node.row()..=node.last_row()).collect();
    let rows = function.node.row()..=function.node.last_row();
    let lines = file.text.lines().enumerate();
    lines.filter(move |(row, _)| rows.contains(row) && !prose.contains(row)).map(|(_, line)| line)
}

fn code_lines<'a>(unit: &'a Unit<'_>) -> impl Iterator<Item = &'a str> {
    unit.outermost().flat_map(own_code_lines)
}

fn blank_lines(unit: &Unit<'_>) -> usize {
    own_code_lines(&unit.function).filter(|line| line.trim().is_empty()).count()
}

fn missing_types(unit: &Unit<'_>) -> usize {
    let function = &unit.function;
    let is_typed_by_its_variable =
        function.node.parent().is_some_and(|holder| holder.field("type").is_some());
    let is_optional = matches!(function.file().language, Language::Python | Language::TypeScript);
    if !is_optional || is_typed_by_its_variable {
        return 0;
    }
    let untyped =
        function.parameters().into_iter().filter(|(node, _)| node.field("type").is_none());
    let has_no_result = function.short_name() == "constructor"
        || function.node.tokens().any(|one| one.text() == "set");
    untyped.count() + usize::from(function.node.field("return_type").is_none() && !has_no_result)
}

fn is_braceless_body(node: Node<'_>) -> bool {
    let is_branch =
        node.has_parent(IFS) && matches!(node.role(), Some("consequence" | "alternative"));
    let is_loop_body = node.has_parent(LOOPS) && node.role() == Some("body");
    (is_branch || is_loop_body || node.has_parent(&["else_clause"]))
        && !node.is(BLOCKS)
        && !node.is(&["else_clause"])
        && !node.is_else_if()
        && !node.is_comment()
}
