//! Parses TRX, which `dotnet test --logger trx` writes.

use std::collections::HashMap;

use roxmltree::{Document, Node};

use super::{ReportedTest, Status};

pub fn read(document: &Document<'_>) -> Vec<ReportedTest> {
    let all = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    let classes: HashMap<_, _> = all("TestMethod")
        .filter_map(|method| {
            Some((method.parent()?.attribute("id")?, method.attribute("className")?))
        })
        .collect();
    let result = |node: Node<'_, '_>| {
        let test = node.attribute("testName").unwrap_or_default();
        let class = node
            .attribute("testId")
            .and_then(|id| classes.get(id))
            .filter(|class| !test.starts_with(**class));
        let status = match node.attribute("outcome") {
            Some("Passed") => Status::Passed,
            Some("NotExecuted" | "Inconclusive" | "Pending") => Status::Skipped,
            _ => Status::Failed,
        };
        ReportedTest::test(
            class.map_or_else(|| test.into(), |class| format!("{class}.{test}")),
            status,
            text_of(node, "Message"),
        )
    };
    let mut records: Vec<_> = all("UnitTestResult").map(result).collect();
    // xUnit also lists each failed test as a run error, with a text that ends in "[FAIL]".
    let errors = all("RunInfo")
        .filter(|node| node.attribute("outcome") == Some("Error"))
        .map(|node| text_of(node, "Text"));
    records.extend(
        errors
            .filter(|text| !text.trim_end().ends_with("[FAIL]"))
            .map(|text| ReportedTest::error_outside("", text)),
    );
    records
}

fn text_of<'a>(node: Node<'a, '_>, tag: &str) -> &'a str {
    node.descendants()
        .find(|inner| inner.has_tag_name(tag))
        .and_then(|inner| inner.text())
        .unwrap_or_default()
}
