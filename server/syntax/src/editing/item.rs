//! The definitions at the top of a file or directly within a class.

use std::ops::Range;

use crate::Function;
use crate::constructs::CONTAINERS;
use crate::function::{ATTRIBUTES, first_leading, leading, scope_name};
use crate::tree::Node;

const IMPORTS: &[&str] = &[
    "import_statement",
    "import_from_statement",
    "future_import_statement",
    "import_declaration",
    "use_declaration",
];

/// What makes two items the same one in two versions of a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    Import,
    Function(String),
    Container(String),
    /// A constant, a type, an export or anything else that is known by a name.
    Named(String),
    /// A statement that defines nothing, such as a call.
    Other,
}

#[derive(Clone)]
pub struct Item<'a> {
    /// The whole statement, with any `export` or decorators.
    pub node: Node<'a>,
    /// The definition within it.
    pub core: Node<'a>,
    pub key: Key,
    pub function: Option<Function<'a>>,
}

/// Lists the items in a file's root or in a container's body.
pub fn items(scope: Node<'_>) -> Vec<Item<'_>> {
    let members = scope.children().flat_map(|child| {
        if child.is(&["enum_body_declarations"]) { child.children().collect() } else { vec![child] }
    });
    members.filter(|member| !member.is(ATTRIBUTES)).map(Item::of).collect()
}

/// Lists the items of a scope and of all the containers within it.
pub fn all_items(scope: Node<'_>) -> Vec<Item<'_>> {
    items(scope)
        .into_iter()
        .flat_map(|item| {
            let members = item.body().map(all_items).unwrap_or_default();
            [item].into_iter().chain(members)
        })
        .collect()
}

impl<'a> Item<'a> {
    pub fn of(node: Node<'a>) -> Self {
        let wraps = node.is(&["export_statement", "decorated_definition"]);
        let core = node.any_field(&["declaration", "definition"]).filter(|_| wraps).unwrap_or(node);
        let first_function = node.subtree().find(|one| one.is_function()).and_then(Function::at);
        let function = first_function.filter(|one| one.definition() == node);
        let key = match &function {
            _ if core.is(IMPORTS) => Key::Import,
            Some(function) => Key::Function(scope_name(function.node).unwrap_or_default()),
            None if core.is(CONTAINERS) && core.field("body").is_some() => {
                let of_trait = core.field("trait").map(|name| format!(" as {}", name.squeezed()));
                Key::Container(scope_name(core).unwrap_or_default() + &of_trait.unwrap_or_default())
            }
            None => name_of(core).map_or(Key::Other, Key::Named),
        };
        Self { node, core, key, function }
    }

    pub fn body(&self) -> Option<Node<'a>> {
        self.core.field("body").filter(|_| matches!(self.key, Key::Container(_)))
    }

    /// Returns its place with the comments and attributes above it.
    pub fn bytes(&self) -> Range<usize> {
        first_leading(self.node).bytes().start..self.end()
    }

    /// Returns where its text ends. A class's field leaves its semicolon to the class.
    pub fn end(&self) -> usize {
        let semicolon = self.node.next_sibling().filter(|next| next.text() == ";");
        let last = semicolon.unwrap_or(self.node);
        last.bytes().start + last.text().trim_end().len()
    }

    /// Returns where it starts after its comments, which is at its first attribute if it has any.
    pub fn code_start(&self) -> usize {
        leading(self.node).find(|one| one.is(ATTRIBUTES)).unwrap_or(self.node).bytes().start
    }
}

fn name_of(core: Node<'_>) -> Option<String> {
    let inner = core.inner();
    let near = || {
        [core]
            .into_iter()
            .chain(core.children().flat_map(|child| [child].into_iter().chain(child.children())))
    };
    let declared = || near().find_map(|one| Some(one.bindings().first()?.name.to_owned()));
    let typed = || core.children().find(|one| one.is(&["type_spec"]))?.field("name");
    if core.is(&["export_statement", "package_clause", "package_declaration"]) {
        Some(core.squeezed())
    } else if inner.is(&["assignment", "assignment_expression"]) {
        inner.field("left").map(Node::squeezed)
    } else if ["_declaration", "_item", "_definition"].iter().any(|end| core.kind().ends_with(end))
    {
        core.field("name").or_else(typed).map(Node::squeezed).or_else(declared)
    } else {
        None
    }
}
