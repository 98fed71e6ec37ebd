//! A task's function as some turns have left it, together with the helpers that they added.

use std::collections::BTreeSet;

use turnproof_domain::{Overlay, Snapshot, TargetFunction};

use crate::function::closest;
use crate::tree::Node;
use crate::{Function, SourceFile};

/// The source files that bear on a task: its function's own file, and every one that has changed.
pub struct Revision<'a> {
    target: &'a TargetFunction,
    files: Vec<SourceFile>,
    /// The names of the functions that those files had in the snapshot, each with its file's path.
    original: BTreeSet<(String, String)>,
}

/// A task's function and the new functions that it reaches. The rules measure them together, so
/// that moving a fault into a helper mends nothing, and a helper that nothing calls counts for nothing.
pub struct Unit<'a> {
    pub function: Function<'a>,
    pub helpers: Vec<Function<'a>>,
    pub(crate) revision: &'a Revision<'a>,
    /// The nodes of the function's body, without any helper that is nested in it.
    pub(crate) own: Vec<Node<'a>>,
    /// Those, and the nodes of the helpers' bodies.
    pub(crate) all: Vec<Node<'a>>,
}

impl<'a> Revision<'a> {
    pub fn new(snapshot: &Snapshot, overlay: &Overlay, target: &'a TargetFunction) -> Self {
        let paths: BTreeSet<&String> = overlay.keys().chain([&target.path]).collect();
        let mut revision = Self { target, files: Vec::new(), original: BTreeSet::new() };
        for path in paths {
            let parse = |text: Option<&str>| SourceFile::parse(path, text?);
            revision.files.extend(parse(snapshot.text_under(overlay, path)));
            if let Some(original) = parse(snapshot.text(path)) {
                let names = original.functions().into_iter().map(|function| function.name);
                revision.original.extend(names.map(|name| (path.clone(), name)));
            }
        }
        revision
    }

    pub(crate) fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// Returns nothing if the function has been deleted or renamed.
    pub fn unit(&self) -> Option<Unit<'_>> {
        let functions: Vec<_> = self.files.iter().flat_map(SourceFile::functions).collect();
        let function = self.find_target(&functions)?;
        let mut unreached: Vec<_> =
            functions.into_iter().filter(|one| self.is_helper(one)).collect();
        let mut reached = vec![function];
        let mut next = 0;
        while let Some(caller) = reached.get(next) {
            let uses = caller
                .body
                .identifiers()
                .filter(|name| name.role() != Some("name") || !declares(*name));
            let names: BTreeSet<_> = uses.map(Node::text).collect();
            reached.extend(unreached.extract_if(.., |one| names.contains(one.short_name())));
            next += 1;
        }
        let body_of = |function: &Function<'_>| {
            let inner: Vec<_> =
                reached.iter().filter(|one| function.body.contains(one.node)).collect();
            let own = reached.iter().find(|one| one.node == function.node).into_iter();
            own.flat_map(|one| one.body.subtree())
                .filter(|node| !inner.iter().any(|one| one.definition().contains(*node)))
                .collect::<Vec<_>>()
        };
        let own = body_of(&reached[0]);
        let all = reached.iter().flat_map(body_of).collect();
        let function = reached.remove(0);
        Some(Unit { function, helpers: reached, revision: self, own, all })
    }

    /// A function that has moved may leave a wrapper behind, so the larger of the two is taken.
    fn find_target<'f>(&self, functions: &[Function<'f>]) -> Option<Function<'f>> {
        let TargetFunction { path, name, signature, .. } = self.target;
        let in_place = functions.iter().filter(|one| one.file().path == *path && one.name == *name);
        let in_place = closest(in_place.cloned(), signature);
        let elsewhere = functions.iter().filter(|one| {
            one.file().path != *path
                && one.short_name() == self.target.short_name()
                && !self.was_in(&one.file().path, one)
        });
        let is_wrapper = |old: &Function<'_>| {
            old.statement_count() <= 2
                && old.body.identifiers().any(|one| one.text() == self.target.short_name())
        };
        let moved = closest(elsewhere.cloned(), signature);
        if in_place.as_ref().is_none_or(is_wrapper) { moved.or(in_place) } else { in_place }
    }

    fn was_in(&self, path: &str, function: &Function<'_>) -> bool {
        self.original.contains(&(path.to_owned(), function.name.clone()))
    }

    fn is_helper(&self, function: &Function<'_>) -> bool {
        function.short_name() != self.target.short_name()
            && !self.was_in(&function.file().path, function)
            && !self.was_in(&self.target.path, function)
            && !function.is_test()
    }
}

/// Says whether an identifier is the name in a function's own definition.
fn declares(name: Node<'_>) -> bool {
    name.parent().is_some_and(|parent| parent.is_function() || parent.is(&["variable_declarator"]))
}

impl Unit<'_> {
    pub(crate) fn has_moved(&self) -> bool {
        self.function.file().path != self.revision.target.path
    }

    /// Returns the helpers and the function as a program of their own, outside any class.
    pub fn dedented(&self) -> String {
        let texts =
            self.outermost().map(|one| crate::editing::reindented(one.file(), one.bytes(), ""));
        texts.collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// Lists the function and then each helper that is not within another.
    pub fn outermost(&self) -> impl Iterator<Item = &Function<'_>> {
        [&self.function].into_iter().chain(self.helpers.iter().filter(|one| !one.is_nested()))
    }
}
