//! Bringing a snippet's imports into a file, once each.

use std::collections::BTreeSet;

use super::Edits;
use super::item::{Item, Key, items};
use crate::tree::Node;
use crate::{Language, SourceFile};

pub fn add(file: &SourceFile, import: &Item<'_>, edits: &mut Edits) {
    let top = items(file.root());
    let existing: Vec<_> = top.iter().filter(|item| item.key == Key::Import).collect();
    let is_header = |item: &&Item<'_>| {
        item.node.kind().starts_with("package_")
            || item.node.kind().starts_with("inner_attribute")
            || item.node.inner().is(&["string"])
            || item.node.is(&["hash_bang_line"])
    };
    // Only the imports at the top count, since a later one may come after the code that needs this.
    let last = top.iter().take_while(|item| is_header(item) || item.key == Key::Import).last();
    let mut insert = |line: &str| match (last, top.first()) {
        (Some(last), _) => edits.insert(last.end(), format!("\n{line}")),
        (None, first) => {
            edits.insert(first.map_or(0, |item| item.bytes().start), format!("{line}\n\n"))
        }
    };
    if file.language == Language::Go {
        let known: Vec<_> = go_imports(file.root()).map(Node::squeezed).collect();
        for new in go_imports(import.node).filter(|new| !known.contains(&new.squeezed())) {
            insert(&format!("import {}", new.text()));
        }
        return;
    }
    let wanted = words(import.node);
    let alike = || existing.iter().filter(|old| old.node.kind() == import.node.kind());
    if alike().any(|old| words(old.node).is_superset(&wanted)) {
        return;
    }
    match alike().find(|old| words(old.node).is_subset(&wanted)) {
        Some(narrower) => edits.replace(narrower.node.bytes(), import.node.text().into()),
        None => insert(import.node.text()),
    }
}

/// Splits an import into its source and its names, however they are grouped or quoted.
fn words(import: Node<'_>) -> BTreeSet<&str> {
    let pieces = import.text().split(|c: char| c.is_whitespace() || ",;(){}'\"".contains(c));
    let split =
        pieces.flat_map(|piece| <[_; 2]>::from(piece.rsplit_once("::").unwrap_or((piece, ""))));
    split.filter(|word| !word.is_empty()).collect()
}

fn go_imports(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.subtree().filter(|one| one.is(&["import_spec"]))
}

/// Removes the imports that a change left unused, which Go refuses to compile. An answer that gives
/// only a function has no way to remove them itself.
pub fn without_unused(before: &SourceFile, after: String) -> String {
    let parsed = (before.language == Language::Go).then(|| SourceFile::parse(&before.path, &after));
    let Some(Some(file)) = parsed else { return after };
    let mut edits = Edits::default();
    for import in go_imports(file.root()) {
        let path = import.field("path").map(Node::text).unwrap_or_default().trim_matches('"');
        let name = import.field("name").map_or(path.rsplit('/').next().unwrap_or(path), Node::text);
        let uses = |file: &SourceFile| {
            file.root()
                .identifiers()
                .any(|one| one.text() == name && matches!(one.role(), Some("operand" | "package")))
        };
        if uses(before) && !uses(&file) {
            let alone = import.parent().filter(|parent| parent.is(&["import_declaration"]));
            edits.remove(&file, alone.unwrap_or(import).bytes());
        }
    }
    edits.applied_to(&after)
}
