//! Guessing which tasks will be slow to grade. Only the order of work hangs on it.

use turnproof_domain::{Check, Task, Test};
use turnproof_sandbox::Sandbox;

use super::cases;
use super::checks::io_spec;

/// Lists and texts bound the work by their length. A short number can keep a brute-force answer
/// busy until its limit, however quick the reference is.
const SECONDS_ON_NUMBERS: f64 = 0.5;

/// Goes by what the task's reference took when it was last run here. One that never was may be slow, too.
pub fn expected_seconds(sandbox: &Sandbox, task: &Task) -> f64 {
    let seconds = |check: &Check| match &check.test {
        Test::Io(test) => {
            let took = cases::seconds(sandbox, io_spec(task, test));
            let risk = if takes_only_numbers(&test.inputs) { SECONDS_ON_NUMBERS } else { 0.0 };
            took.unwrap_or(f64::INFINITY) + risk
        }
        _ => 0.0,
    };
    task.checks.iter().map(seconds).sum()
}

/// `inputs` is the JSON text of a list of argument lists.
fn takes_only_numbers(inputs: &str) -> bool {
    let mut depth = 0;
    inputs.bytes().all(|byte| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        depth <= 2 && !matches!(byte, b'"' | b'{')
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_told_from_lists_texts_and_maps() {
        let inputs = ["[[1, 2.5], [-3, 4]]", "[[1], [[2]]]", r#"[["1"]]"#, "[[{}]]"];
        assert_eq!(inputs.map(super::takes_only_numbers), [true, false, false, false]);
    }
}
