//! Results go to standard output, and progress to standard error.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Row, Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints the value with `--json`, and otherwise the text.
    pub fn either(self, value: &impl Serialize, text: impl FnOnce() -> String) -> io::Result<()> {
        if self.json { self.value(value) } else { print(&printable(&text())) }
    }

    pub fn value(self, value: &impl Serialize) -> io::Result<()> {
        print(&serde_json::to_string_pretty(value)?)
    }

    pub fn error(self, code: &str, message: &str) {
        if self.json {
            drop(self.value(&json!({"error": {"code": code, "message": message}})));
        }
    }
}

/// Prints a line. A broken pipe, as from `| head`, is ignored so that it cannot change the
/// command's exit status.
fn print(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Replaces control characters other than newlines with spaces, so that text from a server or an
/// upload cannot send escape sequences to the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// Lays out a plain-text table. A heading that begins with `>` makes its column right-aligned.
pub fn table<'a>(
    headings: impl AsRef<[&'a str]>,
    rows: impl IntoIterator<Item = impl Into<Row>>,
) -> String {
    let headings = headings.as_ref();
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(headings.iter().map(|text| text.trim_start_matches('>')))
        .add_rows(rows);
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Escapes text for Markdown, so that names cannot become markup, links or mentions when a CI job
/// posts it.
pub fn markdown(text: &str) -> String {
    let escaped = |c: char| match c {
        '@' => "@\u{200b}".into(),
        '\n' => " ".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '&' | '~' | '$' => {
            format!("\\{c}")
        }
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}

pub fn markdown_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| format!("| {} |", cells.join(" | "));
    let top = [
        headings.map(|text| markdown(text.strip_prefix('>').unwrap_or(text))),
        headings.map(|text| if text.starts_with('>') { "--:" } else { "---" }.into()),
    ];
    top.into_iter()
        .chain(rows.into_iter().map(|row| row.map(|cell| markdown(&cell))))
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// A progress bar, which is drawn only on a terminal.
pub struct ProgressMeter(pub ProgressBar);

impl ProgressMeter {
    pub fn new(unit: &str) -> Self {
        let template = format!("{{wide_bar}} {{pos}}/{{len}} {unit} {{msg}} [{{elapsed}}]");
        let style = ProgressStyle::with_template(&template).expect("the template is fixed");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, done: usize, total: usize) {
        self.0.set_length(total as u64);
        self.0.set_position(done as u64);
    }
}
