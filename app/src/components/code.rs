//! Shows a file or a diff, highlighted by its type. The code reaches the page as text nodes, never
//! as markup.

use std::sync::LazyLock;
use std::time::Duration;

use leptos::prelude::*;
use similar::{Change, ChangeTag, TextDiff};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::layout::nothing;
use crate::words::clip;

const MAX_CHARS: usize = 20_000;
const MAX_LINES: usize = 600;
/// Longer lines are left plain, because the highlighter's regular expressions can be very slow on
/// them.
const MAX_HIGHLIGHTED_LINE_BYTES: usize = 300;
/// The number of unchanged lines around a diff's changes: enough to show a short program whole.
const CONTEXT_LINES: usize = 12;
/// A file that is longer than this gets less context.
const LONG_FILE_LINES: usize = 80;
/// Later lines are shown plain.
const MAX_HIGHLIGHTED_LINES: usize = 2000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "comment"),
        ("string", "string"),
        ("constant", "constant"),
        ("keyword.control", "keyword"),
        ("keyword.operator.logical", "keyword"),
        ("storage", "keyword"),
        ("entity.name", "name"),
        ("support", "name"),
    ];
    classes
        .into_iter()
        .filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class)))
        .collect()
});

/// A highlighted line: pieces of text, each with its CSS class.
type Line = Vec<(Option<&'static str>, String)>;

/// Returns the part of the code to show, with uniform line endings, and whether any was cut off.
fn shown(code: &str) -> (String, bool) {
    let (start, cut) = clip(code.trim_end(), MAX_CHARS);
    let lines = start.lines().take(MAX_LINES).map(|line| format!("{}\n", line.replace('\r', " ")));
    (lines.collect(), cut || start.lines().count() > MAX_LINES)
}

/// Splits code into highlighted lines. A file of an unknown type is left plain.
fn highlight(path: &str, code: &str) -> Vec<Line> {
    // A name without an extension, such as Makefile, is looked up whole.
    let extension = path.rsplit(['.', '/']).next().unwrap_or_default();
    // There is no grammar for TypeScript, and JavaScript's is near enough.
    let is_script = ["ts", "tsx", "mts", "cts", "jsx", "mjs", "cjs"].contains(&extension);
    let extension = if is_script { "js" } else { extension };
    let mut parser = SYNTAXES.find_syntax_by_extension(extension).map(ParseState::new);
    let mut stack = ScopeStack::new();
    let mut pieces = |line: &str| {
        let parser = parser.as_mut().filter(|_| line.len() <= MAX_HIGHLIGHTED_LINE_BYTES)?;
        let mut pieces = Line::new();
        for (text, change) in
            ScopeRegionIterator::new(&parser.parse_line(line, &SYNTAXES).ok()?, line)
        {
            stack.apply(change).ok()?;
            let within = |(wanted, _): &&(Scope, &str)| {
                stack.scopes.iter().any(|scope| wanted.is_prefix_of(*scope))
            };
            let (class, text) =
                (CLASSES.iter().find(within).map(|(_, class)| *class), text.trim_end_matches('\n'));
            match pieces.last_mut() {
                Some((last, so_far)) if *last == class => so_far.push_str(text),
                _ if text.is_empty() => {}
                _ => pieces.push((class, text.into())),
            }
        }
        Some(pieces)
    };
    code.split_inclusive('\n')
        .map(|line| pieces(line).unwrap_or_else(|| vec![(None, line.trim_end().into())]))
        .collect()
}

fn row(number: Option<usize>, tag: ChangeTag, line: Line) -> AnyView {
    let (class, sign) = match tag {
        ChangeTag::Equal => ("line", " "),
        ChangeTag::Delete => ("line removed", "−"),
        ChangeTag::Insert => ("line added", "+"),
    };
    let pieces = line
        .into_iter()
        .map(|(class, text)| view! { <span class=class>{text}</span> })
        .collect_view();
    view! {
        <div class=class>
            <span class="number">{number.map(|index| index + 1)}</span>
            <span class="sign">{sign}</span>
            <code>{pieces}</code>
        </div>
    }
    .into_any()
}

fn block(rows: Vec<AnyView>, cut: bool) -> AnyView {
    let note = cut.then(|| {
        nothing("Only the start of this program is shown. The reply's download has all of it.")
    });
    view! {
        <div class="code" tabindex="0" role="group" aria-label="Code">
            <div>{rows}</div>
        </div>
        {note}
    }
    .into_any()
}

/// A sentence with its `quoted` parts set as code.
pub fn prose(text: &str) -> AnyView {
    if text.contains("``") {
        return text.to_owned().into_any();
    }
    let parts = text.split('`').map(str::to_owned).enumerate().filter(|(_, part)| !part.is_empty());
    let part = |(position, part): (usize, String)| match position % 2 {
        0 => part.into_any(),
        _ => view! { <code>{part}</code> }.into_any(),
    };
    parts.map(part).collect_view().into_any()
}

pub fn listing(path: &str, code: &str) -> AnyView {
    let (code, cut) = shown(code);
    let lines = highlight(path, &code).into_iter().enumerate();
    block(lines.map(|(index, line)| row(Some(index), ChangeTag::Equal, line)).collect(), cut)
}

/// Shows the lines around each change, wherever in the file that is.
pub fn diff(path: &str, before: &str, after: &str) -> AnyView {
    let [old, new] = [before, after].map(|text| {
        text.trim_end()
            .lines()
            .map(|line| format!("{}\n", line.replace('\r', " ")))
            .collect::<Vec<_>>()
    });
    let [old, new] = [&old, &new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_slices(&old, &new);
    let context = if new.len() > LONG_FILE_LINES { CONTEXT_LINES / 3 } else { CONTEXT_LINES };
    let groups = diff.grouped_ops(context);
    let mut chars = 0;
    let fits = |(count, (_, change)): &(usize, (usize, Change<&str>))| {
        chars += change.value().len();
        *count < 2 * MAX_LINES && chars <= 2 * MAX_CHARS
    };
    let all = || {
        groups.iter().enumerate().flat_map(|(group, operations)| {
            operations
                .iter()
                .flat_map(|operation| diff.iter_changes(operation))
                .map(move |change| (group, change))
        })
    };
    let shown: Vec<_> = all().enumerate().take_while(fits).map(|(_, change)| change).collect();
    // A line's colours depend on the lines above it, so each side is highlighted from its top.
    let highlighted = |lines: &[&str], index: fn(&Change<&str>) -> Option<usize>| {
        let end =
            shown.iter().filter_map(|(_, change)| index(change)).max().map_or(0, |last| last + 1);
        highlight(path, &lines[..end.min(MAX_HIGHLIGHTED_LINES)].concat())
    };
    let old = highlighted(&old, |change| {
        change.old_index().filter(|_| change.tag() == ChangeTag::Delete)
    });
    let new = highlighted(&new, |change| change.new_index());
    let mut rows = Vec::new();
    for group in shown.chunk_by(|a, b| a.0 == b.0) {
        if !rows.is_empty() {
            rows.push(view! { <div class="line gap">"⋯"</div> }.into_any());
        }
        for (_, change) in group {
            let line = change
                .new_index()
                .map_or_else(|| old.get(change.old_index()?), |index| new.get(index));
            let line =
                line.cloned().unwrap_or_else(|| vec![(None, change.value().trim_end().into())]);
            rows.push(row(change.new_index(), change.tag(), line));
        }
    }
    block(rows, all().nth(shown.len()).is_some())
}
#[cfg(test)]
mod tests {
    #[test]
    fn highlighting_classes_the_text_and_loses_none_of_it() {
        let code = "def f(x):  # <b>\n\n    return 'é' + x\n";
        let lines = super::highlight("a.py", code);
        let text =
            |line: &super::Line| line.iter().map(|(_, text)| &**text).collect::<String>() + "\n";
        assert_eq!(lines.iter().map(text).collect::<String>(), code);
        assert!(lines[0].contains(&(Some("comment"), "# <b>".into())));
        assert!(lines[2].contains(&(Some("keyword"), "return".into())));
    }

    #[test]
    fn a_files_type_decides_what_a_comment_is() {
        let has_comment = |path| super::highlight(path, "// note\n")[0][0].0 == Some("comment");
        assert_eq!(["src/a.js", "a.py", "a.unknown"].map(has_comment), [true, false, false]);
    }
}
