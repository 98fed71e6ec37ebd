//! Puts the code of an answer into a file, whether that code is the whole file or a few definitions.

use std::collections::BTreeSet;

use turnproof_domain::TargetFunction;

use super::item::{Item, Key, all_items, items};
use super::{Edits, imports, reindented};
use crate::function::{closest, is_rust_test, scope_name};
use crate::tree::Node;
use crate::{Function, Language, SourceFile};

/// Words in a comment that stands for code which was left out.
const ELISIONS: [&str; 6] = ["...", "…", "rest of", "unchanged", "existing code", "remain"];

pub struct Merge<'a> {
    pub file: &'a SourceFile,
    /// The file as the snapshot has it. A whole new file may drop anything that is not in that.
    pub original: Option<&'a SourceFile>,
    /// The task's function, which is what a definition with its short name means.
    pub target: &'a TargetFunction,
    /// The names that the same answer defines in new files. They have moved out of this one.
    pub moved: &'a BTreeSet<String>,
}

/// Lists the names of the functions, constants and types that a file defines.
pub fn defined_names(file: &SourceFile) -> BTreeSet<String> {
    let own =
        all_items(file.root()).into_iter().filter(|item| !item.node.kind().starts_with("package_"));
    own.filter_map(|item| match item.key {
        Key::Function(name) => Some(name),
        Key::Named(name) if !is_import_or_export(item.node) => Some(name),
        _ => None,
    })
    .collect()
}

fn is_import_or_export(node: Node<'_>) -> bool {
    ["require(", "exports", "__all__"]
        .iter()
        .any(|mark| node.text().lines().next().is_some_and(|line| line.contains(mark)))
}

impl Merge<'_> {
    /// Returns the file's new text. It is the old text if the code defines nothing. It is absent if the
    /// code names the task's function, and is too broken for that function to be found in it.
    pub fn apply(&self, code: &str) -> Option<String> {
        let snippet = self.parse(code)?;
        let name = self.target.short_name();
        if snippet.has_errors
            && snippet.mentions(name)
            && snippet.functions().iter().all(|one| one.short_name() != name)
            && self.moved.is_empty()
        {
            return None;
        }
        if self.is_whole_file(&snippet) {
            return Some(code.into());
        }
        let mut edits = Edits::default();
        let new = items(snippet.root());
        let redefined = defined_names(&snippet);
        for item in all_items(self.file.root()) {
            if self.has_moved(&item)
                && !matches!(&item.key, Key::Function(name) | Key::Named(name) if redefined.contains(name))
            {
                edits.remove(self.file, item.bytes());
            }
        }
        self.merge_items(&new, None, &mut edits);
        Some(imports::without_unused(self.file, edits.applied_to(&self.file.text)))
    }

    fn target(&self) -> Option<Function<'_>> {
        let functions = self.file.functions().into_iter();
        self.file.function(&self.target.name, &self.target.signature).or_else(|| {
            closest(
                functions.filter(|one| one.short_name() == self.target.short_name()),
                &self.target.signature,
            )
        })
    }

    /// A JavaScript method cannot be parsed outside a class, so one is put around it.
    fn parse(&self, code: &str) -> Option<SourceFile> {
        let plain = SourceFile::parse(&self.file.path, code)?;
        let class = self.target().and_then(|target| scope_name(target.container()?));
        let wrapped = class.filter(|_| plain.has_errors && plain.language.is_ecmascript());
        let wrapped = wrapped.and_then(|name| {
            SourceFile::parse(&self.file.path, &format!("class {name} {{\n{code}\n}}"))
        });
        Some(
            wrapped
                .filter(|wrapped| wrapped.functions().len() > plain.functions().len())
                .unwrap_or(plain),
        )
    }

    fn has_moved(&self, item: &Item<'_>) -> bool {
        matches!(&item.key, Key::Function(name) | Key::Named(name) if self.moved.contains(name))
            && !is_rust_test(item.node)
    }

    /// Says whether the code repeats everything else that the file had, and so is meant to replace it.
    fn is_whole_file(&self, snippet: &SourceFile) -> bool {
        let elides = snippet.root().subtree().any(|node| {
            let text = node.text().to_lowercase();
            (node.is_comment() || node.is(&["ellipsis"]))
                && node.owner().is_none()
                && ELISIONS.iter().any(|words| text.contains(words))
                && !self.file.text.contains(node.text())
        });
        let new = all_items(snippet.root());
        let mut old = all_items(self.original.unwrap_or(self.file).root());
        let present = all_items(self.file.root());
        old.retain(|item| {
            let is_test = [item.node].into_iter().chain(item.node.ancestors()).any(is_rust_test);
            item.key != Key::Other
                && !is_test
                && !self.has_moved(item)
                && present.iter().any(|one| one.key == item.key)
        });
        let count =
            |items: &[Item<'_>], key: &Key| items.iter().filter(|item| item.key == *key).count();
        let others = old.iter().filter(|item| item.key != Key::Import).count();
        // An import may be dropped on purpose, but only where much else shows that this is the file.
        let is_kept = |item: &Item<'_>| match count(&new, &item.key) {
            kept if item.key == Key::Import && others > 2 => kept > 0,
            kept => kept >= count(&old, &item.key),
        };
        // Constants that earlier turns added are not repeated by an answer that gives one function.
        let needs_the_rest = present.iter().any(|item| {
            matches!(&item.key, Key::Function(name) | Key::Named(name) if count(&new, &item.key) == 0 && !self.has_moved(item) && snippet.mentions(name))
                && !is_rust_test(item.node)
        }) || (others <= 2 && count(&new, &Key::Import) < count(&present, &Key::Import));
        !elides && !old.is_empty() && old.iter().all(is_kept) && !needs_the_rest
    }

    /// `container` is the class in the file that these items are members of, if they were given in one.
    fn merge_items(&self, new: &[Item<'_>], container: Option<&Item<'_>>, edits: &mut Edits) {
        let scope = container.and_then(Item::body).unwrap_or(self.file.root());
        for item in new {
            match (&item.key, self.counterpart(item, scope)) {
                (Key::Import, _) if container.is_none() => imports::add(self.file, item, edits),
                (Key::Import | Key::Other, _) => {}
                (Key::Container(_), Some(old)) => {
                    self.merge_items(
                        &item.body().map(items).unwrap_or_default(),
                        Some(&old),
                        edits,
                    );
                }
                _ if is_stub(item) => {}
                (_, Some(old)) => self.replace(&old, item, edits),
                _ if self.is_usage_example(item) || item.node.kind().starts_with("package_") => {}
                (_, None) => self.insert(item, container, edits),
            }
        }
    }

    /// Finds the item of the file that a new one is to replace.
    fn counterpart<'f>(&'f self, new: &Item<'_>, scope: Node<'f>) -> Option<Item<'f>> {
        let target = self.target().filter(|_| scope == self.file.root());
        // A method or a nested function that is given alone belongs beside the task's function.
        let beside = target
            .as_ref()
            .and_then(|one| one.definition().parent())
            .map(items)
            .unwrap_or_default();
        let anywhere = if new.body().is_some() { all_items(scope) } else { items(scope) };
        let mut same = [beside, anywhere].into_iter().find_map(|mut group| {
            group.retain(|old| old.key == new.key);
            (!group.is_empty()).then_some(group)
        })?;
        let members: Vec<_> = new.body().map(items).unwrap_or_default();
        let shared = |old: &Item<'_>| {
            let own = old.body().map(items).unwrap_or_default();
            own.iter().filter(|one| members.iter().any(|member| member.key == one.key)).count()
        };
        let Some(function) = &new.function else { return same.into_iter().max_by_key(shared) };
        let signature = function.signature();
        let is_exact =
            |old: &Item<'_>| old.function.as_ref().is_some_and(|one| one.signature() == signature);
        // Renamed parameters change a signature, and the task's function is then the one that is meant.
        if let Some(own) = self.target().filter(|_| !same.iter().any(is_exact))
            && let Some(at) = same.iter().position(|old| old.node == own.definition())
        {
            return Some(same.swap_remove(at));
        }
        let chosen = closest(same.iter().filter_map(|old| old.function.clone()), &signature)?;
        Some(Item::of(chosen.definition()))
    }

    /// The old comments, attributes and `export` stay unless the new item has its own.
    fn replace(&self, old: &Item<'_>, new: &Item<'_>, edits: &mut Edits) {
        let indent = self.file.indent_at(old.bytes().start);
        let text = |bytes| reindented(new.node.file, bytes, indent);
        let has_comments = new.bytes().start < new.code_start();
        let is_decorated = new.code_start() < new.core.bytes().start;
        let start = |item: &Item<'_>| {
            if is_decorated { item.code_start() } else { item.core.bytes().start }
        };
        let code = text(start(new)..new.end());
        if has_comments {
            let comments = text(new.bytes().start..new.code_start());
            let kept = &self.file.text[old.code_start()..start(old)];
            edits.replace(old.bytes(), format!("{}\n{indent}{kept}{code}", comments.trim_end()));
        } else {
            edits.replace(start(old)..old.end(), code);
        }
    }

    /// A new item goes before the task's function, or before the class that holds that function.
    fn insert(&self, new: &Item<'_>, container: Option<&Item<'_>>, edits: &mut Edits) {
        let target = self.target().map(|one| one.definition());
        let scope = match container.and_then(Item::body) {
            Some(body) => body,
            None if is_member(new) => target.and_then(Node::parent).unwrap_or(self.file.root()),
            None => self.file.root(),
        };
        let siblings = items(scope);
        let holder =
            siblings.iter().find(|item| target.is_some_and(|target| item.node.contains(target)));
        let gap = if self.file.language == Language::Python && scope == self.file.root() {
            "\n\n\n"
        } else {
            "\n\n"
        };
        let text = |indent| reindented(new.node.file, new.bytes(), indent);
        // An export, or anything else that needs the function to exist, must come after it.
        let uses_target = new.function.is_none()
            && new.node.identifiers().any(|one| one.text() == self.target.short_name());
        match (holder.filter(|_| !uses_target), siblings.last()) {
            (Some(holder), _) => {
                let indent = self.file.indent_at(holder.bytes().start);
                edits.insert(holder.bytes().start, format!("{}{gap}{indent}", text(indent)));
            }
            (None, Some(last)) => {
                let indent = self.file.indent_at(last.bytes().start);
                edits.insert(last.end(), format!("{gap}{indent}{}", text(indent)));
            }
            (None, None) if scope == self.file.root() => {
                edits.insert(self.file.text.len(), format!("\n{}\n", text("")))
            }
            (None, None) => edits.insert(scope.bytes().end - 1, format!("\n{}\n", text(""))),
        }
    }

    /// Says whether an item only shows how to call the function, as in `result = total([1])`.
    fn is_usage_example(&self, item: &Item<'_>) -> bool {
        let Key::Named(name) = &item.key else { return item.key == Key::Function("main".into()) };
        let calls_it =
            item.node.subtree().any(|one| one.callee() == Some(self.target.short_name()));
        let functions = item.node.file.functions();
        calls_it
            && !functions.iter().any(|one| one.body.identifiers().any(|used| used.text() == name))
    }
}

/// Says whether a function's body only stands for the old one, as in `def other(x): ...`.
fn is_stub(item: &Item<'_>) -> bool {
    item.function.as_ref().is_some_and(|function| {
        let has_no_code =
            function.body.statements().iter().all(|one| ["...", "pass"].contains(&one.text()));
        has_no_code
            && ELISIONS.iter().any(|words| function.node.text().to_lowercase().contains(words))
    })
}

/// Says whether an item that was given without a class is meant for the class of the task's function.
fn is_member(item: &Item<'_>) -> bool {
    let (Key::Function(name) | Key::Named(name)) = &item.key else {
        return item.node.language() == Language::Java;
    };
    let text = &item.node.file.text;
    let is_reached_through_it =
        ["self.", "cls.", "Self::"].iter().any(|owner| text.contains(&format!("{owner}{name}")));
    let takes_self = item.function.as_ref().is_some_and(|one| {
        one.signature().split(',').next().is_some_and(|first| first.contains("self"))
    });
    item.node.language() == Language::Java || is_reached_through_it || takes_self
}
