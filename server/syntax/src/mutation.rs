//! Small changes to a function that its tests ought to notice.

use std::ops::Range;

use crate::constructs::{BINARIES, BOOLEANS, CALLS, IFS, NUMBERS, RETURNS, STRINGS};
use crate::tree::Node;
use crate::{Function, Language, SourceFile};

const SWAPS: [(&str, &str); 22] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("//", "*"),
    ("%", "*"),
    ("&&", "||"),
    ("||", "&&"),
    ("and", "or"),
    ("or", "and"),
    ("+=", "-="),
    ("-=", "+="),
    ("is", "is not"),
    ("in", "not in"),
];
/// Calls whose words are for people, and which a refactoring's tests need not check.
const LOGGING: [&str; 8] = ["print", "log", "debug", "info", "warn", "warning", "error", "trace"];

#[derive(Clone, Debug, PartialEq)]
pub struct Mutation {
    bytes: Range<usize>,
    replacement: String,
    /// The line that it changes, counted from 0.
    pub row: usize,
}

impl Mutation {
    pub fn applied_to(&self, file: &SourceFile) -> String {
        let mut text = file.text.clone();
        text.replace_range(self.bytes.clone(), &self.replacement);
        text
    }
}

impl Function<'_> {
    /// Lists its mutations in an order whose every beginning is spread over the whole function.
    pub fn mutations(&self) -> Vec<Mutation> {
        let nodes = self.body.subtree().filter(|node| !is_exempt(*node, self.body));
        let mut all: Vec<_> = (0_u32..).zip(nodes.filter_map(mutation)).collect();
        all.sort_by_key(|(position, _)| position.reverse_bits());
        all.into_iter().map(|(_, mutation)| mutation).collect()
    }
}

/// Types, documentation, logging and the wording of errors are not what a function does.
fn is_exempt(node: Node<'_>, body: Node<'_>) -> bool {
    let mut around = [node].into_iter().chain(node.ancestors().take_while(|one| *one != body));
    around.any(|one| {
        one.is_docstring()
            || one.is_error()
            || one.is(&["type", "type_annotation", "literal_type", "assert_statement"])
            || one.inner().callee().is_some_and(|name| LOGGING.contains(&name))
    })
}

fn mutation(node: Node<'_>) -> Option<Mutation> {
    let is_python = node.language() == Language::Python;
    let text = node.text();
    let (changed, replacement) = if node.is(BINARIES) || node.kind().contains("assign") {
        let operator = node.operator()?;
        let joins_text = operator.text() == "+" && node.children().any(|side| side.is(STRINGS));
        let (_, swapped) = SWAPS.iter().find(|(own, _)| *own == operator.text() && !joins_text)?;
        (operator, (*swapped).to_owned())
    } else if node.is(IFS) {
        let condition = node.condition().filter(|one| {
            !one.kind().starts_with("let_")
                && !one.has_operator(&["==", "!=", "===", "!==", "is", "in"])
        })?;
        let not = if is_python { "not " } else { "!" };
        (condition, format!("{not}({})", condition.text()))
    } else if node.is(BOOLEANS) {
        let pairs = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
        (node, pairs.iter().find(|(own, _)| *own == text)?.1.to_owned())
    } else if node.is(NUMBERS) {
        let is_field = node.role() == Some("field");
        (node, text.parse::<u64>().ok().filter(|_| !is_field)?.checked_add(1)?.to_string())
    } else if node.is(STRINGS) && text.starts_with(['"', '\'']) && text.len() > 2 {
        let quote = text.chars().next()?;
        let content = text.trim_start_matches(quote);
        (node, format!("{}XX{content}", &text[..text.len() - content.len()]))
    } else if node.is(&["expression_statement"]) && node.inner().is(CALLS) {
        (node, if is_python { "pass" } else { "{}" }.to_owned())
    } else if node.is(RETURNS) && (is_python || node.language().is_ecmascript()) {
        let value = node.children().next().filter(|value| !value.is_literal())?;
        (value, if is_python { "None" } else { "undefined" }.to_owned())
    } else {
        return None;
    };
    Some(Mutation { bytes: changed.bytes(), replacement, row: changed.row() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mutated_lines(path: &str, text: &str) -> Vec<String> {
        let file = SourceFile::parse(path, text).unwrap();
        let line = |mutation: &Mutation| {
            let text = mutation.applied_to(&file);
            assert!(!SourceFile::parse(path, &text).unwrap().has_errors, "{text}");
            text.lines().nth(mutation.row).unwrap().trim().to_owned()
        };
        let mut lines: Vec<_> = file.functions()[0].mutations().iter().map(line).collect();
        lines.sort();
        lines
    }

    #[test]
    fn documentation_logging_and_error_messages_are_not_mutated() {
        let text = "def f(x):\n    'Doc.'\n    log.info('a', 1)\n    if x:\n        raise E('b')\n    return x + 2\n";
        assert_eq!(
            mutated_lines("a.py", text),
            ["if not (x):", "return None", "return x + 3", "return x - 2"]
        );
    }

    #[test]
    fn every_language_has_its_conditions_and_operators_mutated() {
        for (path, text) in [
            ("a.js", "function f(x) {\nif (x < y) {\ng(x);\n}\n}"),
            ("a.ts", "const f = (x: 1) => {\nif (x < y) {\ng(x);\n}\n}"),
            ("a.go", "package a\nfunc f(x int) {\nif x < y {\ng(x)\n}\n}"),
            ("a.rs", "fn f(x: u8) {\nif x < y {\ng(x);\n}\n}"),
            ("A.java", "class A { void f(int x) {\nif (x < y) {\ng(x);\n}\n} }"),
        ] {
            let lines = mutated_lines(path, text).join(" ");
            assert!(["!(x < y)", "x <= y", "{}"].iter().all(|one| lines.contains(one)), "{lines}");
        }
    }
}
