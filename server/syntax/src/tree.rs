//! A parsed file. Its nodes lie in one list, so that a parent or a subtree is found in one step.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use crate::Language;

/// Larger or deeper files are not parsed. No file that a person maintains comes near either limit.
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 400;

/// How much source text the cache of trees holds. A tree takes many times its text's size.
const MAX_CACHED_BYTES: u64 = 2 << 20;

/// The trees that were last parsed, by path and text. Each rule of a turn reads the same files.
static RECENT: LazyLock<Cache<(String, String), Option<SourceFile>>> = LazyLock::new(|| {
    Cache::builder()
        .eviction_policy(EvictionPolicy::lru())
        .weigher(|(path, text): &(String, String), _| (path.len() + text.len()) as u32)
        .max_capacity(MAX_CACHED_BYTES)
        .build()
});

#[derive(Clone)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
    pub language: Language,
    /// Whether the parser met text that its grammar does not allow.
    pub has_errors: bool,
    /// Each node comes before its descendants.
    nodes: Arc<[NodeData]>,
}

struct NodeData {
    kind: Box<str>,
    field: Option<Box<str>>,
    is_named: bool,
    bytes: Range<usize>,
    row: usize,
    parent: Option<usize>,
    /// The index after that of its last descendant.
    end: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub file: &'a SourceFile,
    index: usize,
}

impl SourceFile {
    /// Returns nothing for a file in another language, or one that is too large or too deep.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        let language = Language::of_path(path).filter(|_| text.len() <= MAX_FILE_BYTES)?;
        RECENT.get_with((path.into(), text.into()), || Self::parse_as(language, path, text))
    }

    fn parse_as(language: Language, path: &str, text: &str) -> Option<Self> {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&language.grammar(path)).ok()?;
        let tree = parser.parse(text, None)?;
        let mut cursor = tree.walk();
        let mut nodes: Vec<NodeData> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        'walk: loop {
            let node = cursor.node();
            nodes.push(NodeData {
                kind: node.kind().into(),
                field: cursor.field_name().map(Into::into),
                is_named: node.is_named(),
                bytes: node.byte_range(),
                row: node.start_position().row,
                parent: open.last().copied(),
                end: nodes.len() + 1,
            });
            if cursor.goto_first_child() {
                open.push(nodes.len() - 1);
                if open.len() > MAX_DEPTH {
                    return None;
                }
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { break 'walk };
                nodes[parent].end = nodes.len();
                cursor.goto_parent();
            }
        }
        let has_errors = tree.root_node().has_error();
        Some(Self {
            path: path.into(),
            text: text.into(),
            language,
            has_errors,
            nodes: nodes.into(),
        })
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node { file: self, index: 0 }
    }

    /// Says whether two files differ in nothing but their comments, docstrings and layout.
    pub fn has_the_code_of(&self, other: &Self) -> bool {
        fn outline(file: &SourceFile) -> impl Iterator<Item = (&str, usize, &str)> {
            let nodes = (0..file.nodes.len()).map(|index| Node { file, index });
            let is_docstring = |node: Node<'_>| {
                node.kind() == "expression_statement"
                    && node.children().all(|child| child.kind() == "string")
            };
            let is_code = move |node: &Node<'_>| {
                !node.is_comment() && !is_docstring(*node) && !node.ancestors().any(is_docstring)
            };
            nodes.filter(is_code).map(|node| {
                let is_leaf = node.tokens().next().is_none() || node.kind() == "string_content";
                (node.kind(), node.ancestors().count(), if is_leaf { node.text() } else { "" })
            })
        }
        outline(self).eq(outline(other))
    }

    /// Says whether the code, apart from its comments and strings, has this name in it.
    pub fn mentions(&self, name: &str) -> bool {
        self.lines_mentioning(name).next().is_some()
    }

    /// Lists the lines, counted from 0, on which the code has this name.
    pub fn lines_mentioning(&self, name: &str) -> impl Iterator<Item = usize> {
        self.root().identifiers().filter(move |node| node.text() == name).map(Node::row)
    }

    /// Returns the blank space at the start of the line that holds this byte.
    pub(crate) fn indent_at(&self, byte: usize) -> &str {
        let line = &self.text[self.text[..byte].rfind('\n').map_or(0, |at| at + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.file, other.file) && self.index == other.index
    }
}

impl<'a> Node<'a> {
    fn data(self) -> &'a NodeData {
        &self.file.nodes[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn language(self) -> Language {
        self.file.language
    }

    pub fn kind(self) -> &'a str {
        &self.data().kind
    }

    /// Says whether it is one of these kinds. A keyword that is spelled like a kind is none.
    pub fn is(self, kinds: &[&str]) -> bool {
        self.data().is_named && kinds.contains(&self.kind())
    }

    /// Returns the name of the field that its parent holds it in.
    pub fn role(self) -> Option<&'a str> {
        self.data().field.as_deref()
    }

    pub fn bytes(self) -> Range<usize> {
        self.data().bytes.clone()
    }

    pub fn text(self) -> &'a str {
        self.file.text.get(self.bytes()).unwrap_or_default()
    }

    /// Returns its text without any blank space, which is the same in every layout.
    pub fn squeezed(self) -> String {
        self.text().split_whitespace().collect()
    }

    pub fn row(self) -> usize {
        self.data().row
    }

    pub fn last_row(self) -> usize {
        self.row() + self.text().trim_end().matches('\n').count()
    }

    pub fn parent(self) -> Option<Self> {
        self.data().parent.map(|index| self.at(index))
    }

    pub fn has_parent(self, kinds: &[&str]) -> bool {
        self.parent().is_some_and(|parent| parent.is(kinds))
    }

    /// Lists its parent, that node's parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn contains(self, other: Self) -> bool {
        std::ptr::eq(self.file, other.file) && (self.index..self.data().end).contains(&other.index)
    }

    /// Lists all its children, keywords and punctuation included.
    pub fn tokens(self) -> impl Iterator<Item = Self> {
        let child = move |index| (index < self.data().end).then(|| self.at(index));
        std::iter::successors(child(self.index + 1), move |last| child(last.data().end))
    }

    /// Lists the children that are neither keywords, punctuation nor comments.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.tokens().filter(|child| child.data().is_named && !child.is_comment())
    }

    pub fn fields(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.tokens().filter(move |child| child.role() == Some(name))
    }

    pub fn field(self, name: &'a str) -> Option<Self> {
        self.fields(name).next()
    }

    /// Returns the first of these fields that it has. Grammars differ in what they call one thing.
    pub fn any_field(self, names: &[&'a str]) -> Option<Self> {
        names.iter().find_map(|name| self.field(name))
    }

    /// Lists itself and all below it, without keywords and punctuation.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        let all = (self.index..self.data().end).map(move |index| self.at(index));
        all.filter(|node| node.data().is_named)
    }

    pub fn identifiers(self) -> impl Iterator<Item = Self> {
        self.subtree().filter(|node| node.is_identifier())
    }

    pub fn is_identifier(self) -> bool {
        self.kind().contains("identifier") && self.data().end == self.index + 1
    }

    pub fn is_comment(self) -> bool {
        self.is(&["comment", "line_comment", "block_comment"])
    }

    pub fn previous_sibling(self) -> Option<Self> {
        let parent = self.data().parent?;
        let before = self.at(self.index - 1);
        [before]
            .into_iter()
            .chain(before.ancestors())
            .find(|node| node.data().parent == Some(parent))
    }

    pub fn next_sibling(self) -> Option<Self> {
        let next = self.data().end;
        (next < self.parent()?.data().end).then(|| self.at(next))
    }
}
