//! The named functions and methods of a file.

use std::ops::Range;

use crate::constructs::{CONTAINERS, DECLARED_FUNCTIONS, LAMBDAS};
use crate::tree::Node;
use crate::{Language, SourceFile};

/// The kinds that wrap a definition without being anything more.
const WRAPPERS: &[&str] = &[
    "decorated_definition",
    "export_statement",
    "variable_declarator",
    "lexical_declaration",
    "variable_declaration",
    "assignment_expression",
    "expression_statement",
    "pair",
    "field_definition",
    "public_field_definition",
];
pub(crate) const ATTRIBUTES: &[&str] = &["attribute_item", "decorator"];

#[derive(Clone)]
pub struct Function<'a> {
    pub(crate) node: Node<'a>,
    pub(crate) body: Node<'a>,
    /// Its name after those of the classes and functions around it, as in `Invoice.total`.
    pub name: String,
}

impl SourceFile {
    /// Lists the functions that have a name and a body, in order.
    pub fn functions(&self) -> Vec<Function<'_>> {
        self.root().subtree().filter_map(Function::at).collect()
    }

    /// Finds a function by its name. Of several overloads, the one whose parameters fit best is taken.
    pub fn function(&self, name: &str, signature: &str) -> Option<Function<'_>> {
        closest(self.functions().into_iter().filter(|function| function.name == name), signature)
    }
}

pub(crate) fn closest<'a>(
    overloads: impl Iterator<Item = Function<'a>>,
    signature: &str,
) -> Option<Function<'a>> {
    let commas = |signature: &str| signature.matches(',').count();
    // In Python the last of equals is the one that stands.
    overloads.max_by_key(|function| {
        let own = function.signature();
        (own == signature, std::cmp::Reverse(commas(&own).abs_diff(commas(signature))))
    })
}

/// Returns the name that a function, a class or a module gives to what is within it.
pub(crate) fn scope_name(node: Node<'_>) -> Option<String> {
    if node.is(LAMBDAS) {
        let holder = node
            .parent()
            .filter(|holder| holder.is(WRAPPERS) && node.language().is_ecmascript())?;
        let name = holder.any_field(&["name", "left", "key", "property"]).or(node.field("name"));
        let default = holder.is(&["export_statement"]).then(|| "default".to_owned());
        return name.map(Node::squeezed).or(default);
    } else if !node.is(DECLARED_FUNCTIONS) && !node.is(CONTAINERS) {
        return None;
    }
    let type_name =
        |node: Node<'_>| Some(node.subtree().find(|one| one.is(&["type_identifier"]))?.squeezed());
    match (node.field("name"), node.field("receiver").and_then(type_name)) {
        (Some(name), Some(receiver)) => Some(format!("{receiver}.{}", name.text())),
        (Some(name), None) => Some(name.squeezed()),
        (None, _) => node.field("type").map(|own| type_name(own).unwrap_or_else(|| own.squeezed())),
    }
}

/// Returns the first of the comments and attributes that stand directly above a definition.
pub(crate) fn first_leading(definition: Node<'_>) -> Node<'_> {
    let mut first = definition;
    while let Some(before) = first.previous_sibling() {
        let ends_a_line_of_code = before.previous_sibling().is_some_and(|code| {
            !code.is_comment() && !code.text().trim().is_empty() && code.last_row() == before.row()
        });
        let is_comment =
            before.is_comment() && !ends_a_line_of_code && !before.text().starts_with("//!");
        let is_near = before.last_row() + 1 >= first.row() || before.text().starts_with("/**");
        if !(before.is(ATTRIBUTES) || (is_comment && is_near)) {
            break;
        }
        first = before;
    }
    first
}

/// Lists the comments and attributes that stand directly above a definition.
pub(crate) fn leading(definition: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(first_leading(definition)), |node| node.next_sibling())
        .take_while(move |node| *node != definition)
}

/// Says whether a Rust item is compiled only for tests.
pub(crate) fn is_rust_test(item: Node<'_>) -> bool {
    item.language() == Language::Rust
        && !item.is(ATTRIBUTES)
        && leading(item).filter(|one| one.is(ATTRIBUTES)).any(|attribute| {
            let text = attribute.squeezed();
            let path = text.trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
            ["#[cfg(test)", "#[cfg(all(test,"].iter().any(|start| text.starts_with(start))
                || ["test", "rstest", "test_case"]
                    .contains(&path.rsplit("::").next().unwrap_or(path))
        })
}

impl<'a> Function<'a> {
    pub(crate) fn at(node: Node<'a>) -> Option<Self> {
        let body = node.is_function().then(|| node.field("body"))??;
        let mut names = vec![scope_name(node)?];
        names.extend(node.ancestors().filter_map(scope_name));
        names.reverse();
        Some(Self { node, body, name: names.join(".") })
    }

    pub fn file(&self) -> &'a SourceFile {
        self.node.file
    }

    /// Returns the name that it is called by, without its class.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or(&self.name)
    }

    /// Returns its parameter list without blank space, which tells overloads apart.
    pub fn signature(&self) -> String {
        self.node.any_field(&["parameters", "parameter"]).map(Node::squeezed).unwrap_or_default()
    }

    /// Returns the whole definition, with any `export`, `const name =` or decorators.
    pub(crate) fn definition(&self) -> Node<'a> {
        self.node.ancestors().take_while(|node| node.is(WRAPPERS)).last().unwrap_or(self.node)
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        first_leading(self.definition()).bytes().start..self.definition().bytes().end
    }

    /// Returns its text, with the comments above it and the indentation of its first line.
    pub fn source(&self) -> String {
        let bytes = self.bytes();
        format!("{}{}", self.file().indent_at(bytes.start), &self.file().text[bytes])
    }

    /// Returns the lines that [`Self::source`] takes up, counted from 0.
    pub fn lines(&self) -> Range<usize> {
        first_leading(self.definition()).row()..self.definition().last_row() + 1
    }

    pub fn is_nested(&self) -> bool {
        self.node.ancestors().any(|node| Self::at(node).is_some())
    }

    /// Says whether it is one of the tests that Rust keeps inside source files, or a part of them.
    pub fn is_test(&self) -> bool {
        [self.node].into_iter().chain(self.node.ancestors()).any(is_rust_test)
    }

    pub fn statement_count(&self) -> usize {
        self.body.subtree().filter(|node| node.is_statement()).count()
    }

    pub(crate) fn container(&self) -> Option<Node<'a>> {
        self.node.ancestors().find(|node| node.is(CONTAINERS))
    }

    /// Lists each parameter's node and name, but not `self` and its like.
    pub(crate) fn parameters(&self) -> Vec<(Node<'a>, &'a str)> {
        let listed = self.node.field("parameters").into_iter().flat_map(Node::children);
        let named = |parameter: Node<'a>| {
            let fields =
                ["name", "pattern", "left"].into_iter().flat_map(|name| parameter.fields(name));
            let mut names: Vec<_> = fields.flat_map(Node::pattern_names).collect();
            if names.is_empty() {
                let first = parameter.subtree().find(|node| node.is(&["identifier"]));
                names.extend(first.map(Node::text));
            }
            names.into_iter().map(move |name| (parameter, name))
        };
        let all = listed.chain(self.node.field("parameter")).flat_map(named);
        all.filter(|(_, name)| !["self", "cls", "this", "_"].contains(name)).collect()
    }

    /// Returns its docstring in Python, and elsewhere the comments above it.
    pub(crate) fn documentation(&self) -> String {
        if self.node.language() == Language::Python {
            let docstring = self.body.children().next().filter(|first| first.is_docstring());
            return docstring.map(Node::text).unwrap_or_default().into();
        }
        let comments = leading(self.definition()).filter(|node| node.is_comment());
        comments.map(Node::text).collect::<Vec<_>>().join("\n")
    }
}
