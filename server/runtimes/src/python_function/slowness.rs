//! Estimates which tasks will be slow to grade. Only the order of work depends on the estimate.

use turnproof_domain::{Check, Task, Test};
use turnproof_sandbox::Sandbox;

use super::cases;
use super::checks::io_spec;

/// The time added for a test whose inputs are all numbers. A list or string bounds the work by its
/// length, but a short number can keep a brute-force answer busy until its time limit.
const SECONDS_ON_NUMBERS: f64 = 0.5;

/// Estimates grading time from the reference solution's cached running time. A task whose reference
/// has never run on this machine is assumed to be slow.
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

/// Says whether every argument is a scalar. `inputs` is the JSON text of a list of argument lists.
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
