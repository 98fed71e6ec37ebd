//! Parses JUnit XML, as the common runners write it.

use roxmltree::{Document, Node};

use super::{Kind, ReportedTest, Status};

pub fn read(document: &Document<'_>) -> Vec<ReportedTest> {
    let root = document.root_element();
    let is_pytest =
        |node: Node<'_, '_>| matches!(node.attribute("name"), Some("pytest" | "pytest tests"));
    let is_surefire = root.attributes().any(|attribute| attribute.value().contains("surefire"));
    let kind = if is_surefire || is_pytest(root) || root.children().any(is_pytest) {
        Kind::Try
    } else {
        Kind::Test
    };
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let mut records: Vec<_> = cases.map(|node| ReportedTest { kind, ..record(node) }).collect();
    // Some runners put an error in a suite's set-up beside its cases.
    for node in
        document.descendants().filter(|node| ["error", "failure"].contains(&node.tag_name().name()))
    {
        if let Some(suite) = node.parent().filter(|parent| parent.has_tag_name("testsuite")) {
            records.push(ReportedTest::error_outside(
                suite.attribute("name").unwrap_or_default(),
                &message(node),
            ));
        }
    }
    records
}

/// Returns how many failures Node counted but did not name. Node writes its own count in an XML
/// comment.
pub fn unnamed_failures(document: &Document<'_>, records: &[ReportedTest]) -> u32 {
    let mut comments = document.descendants().filter(Node::is_comment);
    let counted =
        comments.find_map(|node| node.text()?.trim().strip_prefix("fail ")?.parse::<u32>().ok());
    let named = records.iter().filter(|record| record.case.status == Status::Failed).count();
    counted.unwrap_or(0).saturating_sub(named as u32)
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

fn record(node: Node<'_, '_>) -> ReportedTest {
    let child =
        |names: &[&str]| node.children().find(|child| names.contains(&child.tag_name().name()));
    let failure = child(&["failure", "error"]);
    let skip = child(&["skipped"]);
    let status = match (failure, skip) {
        // Node marks a failing to-do test as both skipped and failed, and does not count a failure.
        (_, Some(_)) => Status::Skipped,
        (Some(_), _) => Status::Failed,
        _ if child(&["flakyFailure", "flakyError"]).is_some() => Status::Flaky,
        _ if matches!(node.attribute("status"), Some("notrun" | "skipped" | "disabled")) => {
            Status::Skipped
        }
        _ => Status::Passed,
    };
    ReportedTest::test(name(node), status, &skip.or(failure).map(message).unwrap_or_default())
}

fn message(node: Node<'_, '_>) -> String {
    let stated = node.attribute("message").unwrap_or_default().trim();
    let text = node.text().unwrap_or_default();
    // pytest marks the lines that say what went wrong, and nextest's message only says where.
    let marked: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("E  ")).collect();
    if !marked.is_empty() {
        marked.join(" ")
    } else if stated.is_empty() || stated.contains("panicked at") {
        text.split("note: run with").next().unwrap_or_default().into()
    } else {
        stated.into()
    }
}
