//! Reading JUnit XML, as the usual runners write it.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};
use serde::{Deserialize, Serialize};

use turnproof_domain::text::clipped;

const MESSAGE_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    /// It has both passed and not, on the same code.
    Flaky,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub status: Status,
    pub message: String,
}

/// By name.
pub type Cases = BTreeMap<String, Case>;

#[derive(Default)]
pub struct Report {
    pub cases: Cases,
    /// Node counts a test that fails after its subtests have passed, and writes no failure for it.
    pub unnamed_failures: u32,
}

impl Report {
    /// Tests with one name are numbered, those that do not pass first: their order may change, and
    /// this way a failure among them cannot take the place of a newcomer.
    pub fn read(&mut self, xml: &str) -> Result<(), String> {
        // Runners let terminal colours through, which XML forbids.
        let xml = without_colours(xml.trim_start_matches('\u{feff}'));
        let document = Document::parse(&xml).map_err(|error| error.to_string())?;
        let mut found: Vec<_> = document
            .descendants()
            .filter(|node| node.has_tag_name("testcase"))
            .map(|node| (name(node), case(node)))
            .collect();
        found.sort_by_key(|(_, case)| {
            (case.status != Status::Failed, case.status == Status::Passed)
        });
        let counted = document
            .descendants()
            .filter(Node::is_comment)
            .find_map(|node| node.text()?.trim().strip_prefix("fail ")?.parse::<u32>().ok());
        self.unnamed_failures += counted.unwrap_or(0).saturating_sub(
            found.iter().filter(|(_, case)| case.status == Status::Failed).count() as u32,
        );
        let mut counts = BTreeMap::<String, u32>::new();
        for (plain, case) in found {
            let (count, mut name) = (counts.entry(plain.clone()).or_insert(1), plain.clone());
            while self.cases.contains_key(&name) {
                *count += 1;
                name = format!("{plain} #{count}");
            }
            self.cases.insert(name, case);
        }
        Ok(())
    }
}

pub fn without_colours(text: &str) -> String {
    let mut pieces = text.split('\u{1b}');
    let first = pieces.next();
    let rest = pieces.map(|piece| {
        piece
            .strip_prefix('[')
            .and_then(|code| {
                code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m')
            })
            .unwrap_or(piece)
    });
    first
        .into_iter()
        .chain(rest)
        .flat_map(str::chars)
        .filter(|c| !c.is_control() || matches!(c, '\n' | '\t'))
        .collect()
}

fn name(case: Node<'_, '_>) -> String {
    // Node gives every case the class "test", and says where it belongs by nesting.
    let mut parts: Vec<&str> = match case.attribute("classname") {
        Some("test") | None => case
            .ancestors()
            .filter(|node| node.has_tag_name("testsuite"))
            .filter_map(|suite| suite.attribute("name"))
            .collect(),
        Some(class) => vec![class],
    };
    parts.reverse();
    parts.extend(case.attribute("name"));
    parts.retain(|part| !part.is_empty());
    parts.join("::")
}

fn case(node: Node<'_, '_>) -> Case {
    let child =
        |names: &[&str]| node.children().find(|child| names.contains(&child.tag_name().name()));
    let (failure, skip) = (child(&["failure", "error"]), child(&["skipped"]));
    let status = match (failure, skip) {
        // Node reports a to-do test that fails as both, and counts it as no failure.
        (_, Some(_)) => Status::Skipped,
        (Some(_), _) => Status::Failed,
        _ if child(&["flakyFailure", "flakyError"]).is_some() => Status::Flaky,
        _ if matches!(node.attribute("status"), Some("notrun" | "skipped" | "disabled")) => {
            Status::Skipped
        }
        _ => Status::Passed,
    };
    Case { status, message: skip.or(failure).map(message).unwrap_or_default() }
}

fn message(node: Node<'_, '_>) -> String {
    let (stated, text) =
        (node.attribute("message").unwrap_or_default().trim(), node.text().unwrap_or_default());
    // pytest marks the lines that say what went wrong, and nextest's message only says where.
    let marked: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("E  ")).collect();
    let telling = match marked.is_empty() {
        false => marked.join(" "),
        true if stated.is_empty() || stated.contains("panicked at") => {
            text.split("note: run with").next().unwrap_or_default().into()
        }
        true => stated.into(),
    };
    clipped(&telling.split_whitespace().collect::<Vec<_>>().join(" "), MESSAGE_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_suites_repeated_names_colours_and_retries_are_all_read() {
        let xml = "<testsuites><testsuite name='a'><testsuite name='b'><testcase classname='test' \
                   name='t'/><testcase classname='test' name='t'><failure \
                   message='\u{1b}[31mno\u{1b}[0m\u{7}'/></testcase></testsuite><testcase \
                   classname='c' name='t'><flakyFailure/></testcase></testsuite></testsuites>";
        let mut report = Report::default();
        report.read(xml).unwrap();
        let found: Vec<_> = report
            .cases
            .iter()
            .map(|(name, case)| (&**name, case.status, &*case.message))
            .collect();
        assert_eq!(
            found,
            [
                ("a::b::t", Status::Failed, "no"),
                ("a::b::t #2", Status::Passed, ""),
                ("c::t", Status::Flaky, "")
            ]
        );
        assert!(report.read("<testsuites><testcase name='cut sho").is_err());
    }
}
