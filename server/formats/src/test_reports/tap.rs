//! Parses the Test Anything Protocol, with Node's subtests and tape's headings.

use super::{ReportedTest, Status};

/// A line that begins with `ok` or `not ok`, and the YAML under it.
struct TestPoint<'a> {
    depth: usize,
    is_ok: bool,
    /// The rest of the line, after the test's number.
    rest: &'a str,
    number: &'a str,
    details: Vec<&'a str>,
}

impl<'a> TestPoint<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let (is_ok, rest) = text.strip_prefix("not ").map_or((true, text), |rest| (false, rest));
        let rest = rest
            .strip_prefix("ok")
            .filter(|rest| rest.is_empty() || rest.starts_with(' '))?
            .trim_start_matches(' ');
        let (number, rest) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        Some(Self { depth: line.len() - text.len(), is_ok, rest, number, details: Vec::new() })
    }

    /// Returns the test's name, and the directive that follows a `#` that is not escaped.
    fn name_and_directive(&self) -> (String, &str) {
        let is_directive = |text: &str| {
            ["skip", "todo", "time="]
                .iter()
                .any(|word| text.trim_start().to_lowercase().starts_with(word))
        };
        let mut marks = self.rest.match_indices('#').map(|(at, _)| at);
        let mark = marks
            .find(|at| !self.rest[..*at].ends_with('\\') && is_directive(&self.rest[at + 1..]));
        let (name, directive) =
            mark.map_or((self.rest, ""), |at| (&self.rest[..at], self.rest[at + 1..].trim()));
        let name = name.trim().trim_start_matches("- ").replace("\\#", "#");
        (if name.is_empty() { self.number.into() } else { name }, directive)
    }

    fn detail(&self, key: &str) -> Option<&str> {
        self.details.iter().find_map(|line| {
            Some(line.trim().strip_prefix(key)?.strip_prefix(':')?.trim().trim_matches('\''))
        })
    }

    fn message(&self) -> String {
        const NOISE: [&str; 5] =
            ["duration_ms:", "location:", "failureType:", "type:", "operator:"];
        let lines = self.details.iter().map(|line| line.trim());
        let relevant =
            lines.take_while(|line| !["stack:", "code:"].iter().any(|key| line.starts_with(key)));
        relevant
            .filter(|line| !NOISE.iter().any(|key| line.starts_with(key)))
            .collect::<Vec<_>>()
            .join(" ")
            .replace("error: |-", "")
    }

    /// Converts the point to a record. Returns nothing for a suite that has no failure of its own.
    fn record(&self) -> Option<ReportedTest> {
        let (name, directive) = self.name_and_directive();
        let is_skip_or_todo = !directive.is_empty() && !directive.starts_with("time=");
        if self.detail("type") == Some("suite") {
            let has_own_failure = !self.is_ok
                && !is_skip_or_todo
                && self.detail("failureType") != Some("subtestsFailed");
            return has_own_failure.then(|| ReportedTest::error_outside(&name, &self.message()));
        }
        Some(match (is_skip_or_todo, self.is_ok) {
            (true, _) => {
                ReportedTest::test(name, Status::Skipped, directive.get(4..).unwrap_or_default())
            }
            (_, true) => ReportedTest::test(name, Status::Passed, ""),
            (_, false) => ReportedTest::test(name, Status::Failed, &self.message()),
        })
    }
}

fn plan(line: &str) -> Option<usize> {
    line.strip_prefix("1..")?.split([' ', '#']).next()?.parse().ok()
}

pub fn read(text: &str) -> Option<Vec<ReportedTest>> {
    let has_version = text.lines().any(|line| line.starts_with("TAP version "));
    if !has_version && text.lines().all(|line| plan(line).is_none()) {
        return None;
    }
    // Each record is kept with its depth, so that its parent, which comes later, can prefix its
    // name.
    let mut records: Vec<(usize, ReportedTest)> = Vec::new();
    let mut planned = None;
    let mut seen = 0;
    let mut heading = None;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(mut point) = TestPoint::of(line) else {
            planned = plan(line).map(|count| count + planned.unwrap_or(0)).or(planned);
            heading = line.strip_prefix("# ").or(heading);
            records.extend(
                line.trim_start()
                    .starts_with("Bail out!")
                    .then(|| (0, ReportedTest::error_outside("", line))),
            );
            continue;
        };
        if let Some(opening) = lines.next_if(|line| line.trim() == "---") {
            let closing = opening.replace("---", "...");
            point.details = lines.by_ref().take_while(|line| *line != closing).collect();
        }
        let parent = point.name_and_directive().0;
        for (depth, child) in records.iter_mut().rev().take_while(|(depth, _)| *depth > point.depth)
        {
            (*depth, child.name) = (point.depth, format!("{parent}::{}", child.name));
        }
        // tape names a test in a comment, before its plan, and its assertions with no dash.
        let is_tape =
            has_version && planned.is_none() && !point.rest.trim_start().starts_with("- ");
        let named = |record: ReportedTest| match heading.filter(|_| is_tape) {
            Some(test) => ReportedTest { name: format!("{test}::{}", record.name), ..record },
            None => record,
        };
        records.extend(point.record().map(|record| (point.depth, named(record))));
        seen += usize::from(point.depth == 0);
    }
    let mut records: Vec<_> = records.into_iter().map(|(_, record)| record).collect();
    match planned {
        Some(planned) if planned == seen => {}
        Some(planned) => records.push(ReportedTest::error_outside(
            "",
            &format!("{planned} tests were planned, and {seen} ran"),
        )),
        None => records.push(ReportedTest::error_outside("", "the output stops before its plan")),
    }
    Some(records)
}
