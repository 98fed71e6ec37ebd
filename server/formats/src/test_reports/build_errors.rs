//! Finds a compiler's errors, or an interpreter's, in a test command's output.

use super::without_colours;

/// Words that only a failure to compile or to load prints.
const SIGNS: [&str; 11] = [
    "could not compile",
    "[build failed]",
    "[setup failed]",
    "COMPILATION ERROR",
    "error TS",
    "TypeCheckError",
    "SyntaxError",
    "IndentationError",
    "TabError",
    "Transform failed",
    "PARSE_ERROR",
];
/// How the first line about an error begins, where that is long before the sign.
const OPENINGS: [&str; 3] = ["error[", "error: ", "# "];
const LINES_BEFORE: usize = 4;
const MAX_LINES: usize = 30;

/// Returns the lines about the first errors, if the output shows that the code could not be built.
pub fn build_errors(output: &str) -> Option<String> {
    let text = readable(output);
    let lines: Vec<&str> = text.lines().collect();
    let sign = lines.iter().position(|line| SIGNS.iter().any(|sign| line.contains(sign)))?;
    let is_compiled = SIGNS[..3].iter().any(|one| lines[sign].contains(one));
    let opening = lines[..sign]
        .iter()
        .position(|line| is_compiled && OPENINGS.iter().any(|one| line.starts_with(one)));
    let start = opening.unwrap_or(sign.saturating_sub(LINES_BEFORE));
    let end = if is_compiled { sign + 1 } else { lines.len() };
    Some(lines[start..end.min(start + MAX_LINES)].join("\n").trim().into())
}

/// Returns the output as a person would have seen it: without colours, and without Go's JSON.
pub fn readable(output: &str) -> String {
    let line = |line: &str| {
        let event =
            line.starts_with('{').then(|| serde_json::from_str::<serde_json::Value>(line).ok());
        match event.flatten().filter(|event| event["Action"].is_string()) {
            Some(event) => event["Output"].as_str().unwrap_or_default().to_owned(),
            None => line.to_owned(),
        }
    };
    without_colours(&output.split_inclusive('\n').map(line).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_start_at_the_first_one_and_a_failing_test_is_none() {
        let cargo = "   Compiling a\nwarning: unused\nerror[E0425]: no `y`\n --> src/lib.rs:1:9\n\nerror: could not compile `a`\nmore\n";
        assert_eq!(
            build_errors(cargo).unwrap(),
            "error[E0425]: no `y`\n --> src/lib.rs:1:9\n\nerror: could not compile `a`"
        );
        let go = ["# a\n", "./a.go:3:1: undefined: y\n", "FAIL\ta [build failed]\n"]
            .map(|line| format!("{}\n", serde_json::json!({"Action": "output", "Output": line})));
        assert_eq!(
            build_errors(&go.concat()).unwrap(),
            "# a\n./a.go:3:1: undefined: y\nFAIL\ta [build failed]"
        );
        assert_eq!(
            build_errors("test a ... FAILED\nerror: test failed, to rerun pass `--lib`"),
            None
        );
    }
}
