//! Working replacements for the published CodeIF-Bench tests that check nothing.

const COMPLEXITY: &str = include_str!("../../checks/complexity.py");
const STYLE: &str = include_str!("../../checks/style.py");
const NOT_RAISED: &str = "else: raise AssertionError(\"the expected exception was not raised\")";

/// Returns the repaired test, or `None` if a complexity instruction states no limit.
pub fn repaired(kind: &str, instruction: &str, test: &str, entry_point: &str) -> Option<String> {
    match kind {
        "Code Complexity" => Some(complexity(entry_point, stated_limit(instruction)?)),
        "Code Standard" => Some(format!("{STYLE}\n\n_turnproof_check_style({entry_point:?})\n")),
        _ => Some(insisting_on_exceptions(test)),
    }
}

pub fn complexity(entry_point: &str, most: u32) -> String {
    format!("{COMPLEXITY}\n\n_turnproof_check_complexity({entry_point:?}, {most})\n")
}

/// Returns the first number in the instruction, minus one if it follows "less than".
fn stated_limit(instruction: &str) -> Option<u32> {
    let (before, rest) = instruction.split_at(instruction.find(|c: char| c.is_ascii_digit())?);
    let number: u32 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    number.checked_sub(before.ends_with("less than ").into())
}

/// Adds a failing `else` to each top-level `try` that has an `except` and no `else`.
fn insisting_on_exceptions(test: &str) -> String {
    let (mut lines, mut in_handler) = (Vec::new(), false);
    for line in test.lines() {
        if line.starts_with(|c: char| !c.is_whitespace() && c != '#') {
            if in_handler && !line.starts_with("except") && !line.starts_with("else") {
                lines.push(NOT_RAISED);
            }
            in_handler = line.starts_with("except");
        }
        lines.push(line);
    }
    lines.extend(in_handler.then_some(NOT_RAISED));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn less_than_leaves_the_number_itself_out() {
        assert_eq!(
            ["less than 5", "no more than 12 (in 2 words)", "low"].map(stated_limit),
            [Some(4), Some(12), None]
        );
    }

    #[test]
    fn only_a_handler_without_an_else_gets_one() {
        let test = "try:\n  f()\nexcept A:\n  pass\nexcept B:\n  pass\ntry:\n  g()\nexcept A:\n  \
                    pass\nelse:\n  assert 0";
        assert_eq!(
            insisting_on_exceptions(test),
            test.replace("pass\ntry", &format!("pass\n{NOT_RAISED}\ntry"))
        );
    }
}
