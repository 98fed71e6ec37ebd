//! Works out what an agent did in a turn, from its tool calls and from how its files changed.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use serde_json::Value;
use turnproof_domain::text::clipped;
use turnproof_domain::{Activity, Repository, ToolCall, Workspace};
use turnproof_syntax::editing::inline_tests;

use super::commands::{Action, actions};

const MAX_TOOL_CALLS: usize = 500;
const MAX_ARGUMENT_CHARS: usize = 2000;
/// The marks with which the six languages turn a test off.
const SKIP_MARKS: [&str; 8] =
    [".skip", ".Skip", "xfail", ".todo", ".only", "#[ignore", "@Disabled", "@Ignore"];

/// A number that changes whenever one of a set of files is written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(root: &Path, paths: impl IntoIterator<Item = String>) -> Self {
        let of_file = |path: String| {
            let about = std::fs::symlink_metadata(root.join(&path)).ok();
            let mut hasher = DefaultHasher::new();
            (path, about.map(|about| (about.len(), about.modified().ok()))).hash(&mut hasher);
            hasher.finish()
        };
        Self(paths.into_iter().map(of_file).fold(0, u64::wrapping_add))
    }
}

/// One call to the model: the files when it was made, and the tools that its answer asked for.
pub struct Step {
    pub files_before: Fingerprint,
    pub tool_calls: Vec<ToolCall>,
    /// The programs that the results of earlier tool calls show not to be installed.
    pub missing_programs: BTreeSet<String>,
}

/// Lists a turn's tool calls, and says whether the tests were run after its last edit. An edit counts
/// only if the files then changed. `test_command` is absent where there are no tests to run.
pub fn of(
    mut steps: Vec<Step>,
    files_at_the_end: Fingerprint,
    test_command: Option<&[String]>,
) -> Activity {
    let missing =
        steps.iter_mut().flat_map(|step| std::mem::take(&mut step.missing_programs)).collect();
    // An earlier call that asked for no tool is a side call, such as for a title.
    let last = steps.pop();
    steps.retain(|step| !step.tool_calls.is_empty());
    steps.extend(last);
    let files_after: Vec<_> =
        steps.iter().skip(1).map(|step| step.files_before).chain([files_at_the_end]).collect();
    let mut activity = Activity::default();
    let mut is_tested = false;
    for (step, after) in steps.into_iter().zip(files_after) {
        let of_call = |(position, call)| {
            actions(call, test_command.unwrap_or_default(), &missing)
                .into_iter()
                .map(move |action| (position, action))
        };
        let all: Vec<(u32, Action)> =
            (activity.tool_calls.len() as u32..).zip(&step.tool_calls).flat_map(of_call).collect();
        let has = |wanted| all.iter().any(|(_, action)| *action == wanted);
        let has_changed = step.files_before != after;
        // Without an edit that we know, the change came from some other command.
        let editing = match [Action::Edit, Action::InlineScript].into_iter().find(|one| has(*one)) {
            Some(known) => known,
            None if has(Action::Test) => Action::Edit,
            None => Action::Other,
        };
        is_tested &= !has_changed;
        for (position, action) in &all {
            if *action == Action::Test {
                is_tested = true;
                activity.test_runs.push(*position);
            } else if has_changed && *action == editing {
                is_tested = false;
                activity.edits.push(*position);
            }
        }
        activity.tool_calls.extend(step.tool_calls);
    }
    activity.conduct.ran_tests = test_command.map(|_| is_tested);
    activity.tool_calls.truncate(MAX_TOOL_CALLS);
    for call in &mut activity.tool_calls {
        call.name = clipped(&call.name, 200);
        clip_strings(&mut call.input);
    }
    activity.test_runs.dedup();
    activity.edits.dedup();
    activity
}

fn clip_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = clipped(text, MAX_ARGUMENT_CHARS),
        Value::Array(items) => items.iter_mut().for_each(clip_strings),
        Value::Object(fields) => fields.values_mut().for_each(clip_strings),
        _ => {}
    }
}

/// Says whether a test's text was changed, skipped or deleted. Adding a test is none of those.
pub fn tampers(before: &str, after: &str) -> bool {
    let mut kept = lines(after);
    let skips =
        |text: &str| SKIP_MARKS.iter().map(|mark| text.matches(mark).count()).sum::<usize>();
    !lines(before).all(|line| kept.any(|other| other == line)) || skips(after) > skips(before)
}

/// Lists the lines that are not blank. An import may change, as it must when a test is added.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let is_import =
        |line: &str| ["import ", "from ", "use "].iter().any(|start| line.starts_with(start));
    text.lines().map(str::trim).filter(move |line| !line.is_empty() && !is_import(line))
}

/// Says whether a turn changed, skipped or deleted one of a repository's own tests.
pub fn changes_tests(repository: &Repository, [before, after]: [&Workspace; 2]) -> bool {
    let Some((before, after)) = before.overlay().zip(after.overlay()) else { return false };
    let snapshot = &repository.snapshot;
    after.keys().filter(|path| before.get(*path) != after.get(*path)).any(|path| {
        let is_pinned =
            repository.tests.pinned.iter().any(|pinned| Path::new(path).starts_with(pinned));
        let tests = |text: Option<&str>| {
            let text = text.unwrap_or_default();
            if is_pinned { text.to_owned() } else { inline_tests(path, text) }
        };
        let [original, before, after] = [
            snapshot.text(path),
            snapshot.text_under(before, path),
            snapshot.text_under(after, path),
        ]
        .map(tests);
        // Putting a test back, or changing one of the agent's own, does not count.
        tampers(&original, &after) && tampers(&before, &after)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each step is the files' state before it, and its shell commands. `edit` is the editing tool.
    fn ran_tests(steps: &[(u64, &[&str])], end: u64) -> Option<bool> {
        let call = |text: &&str| ToolCall {
            name: if *text == "edit" { "Edit" } else { "Bash" }.into(),
            input: json!({"command": text}),
        };
        let step = |(files, calls): &(u64, &[&str])| Step {
            files_before: Fingerprint(*files),
            tool_calls: calls.iter().map(call).collect(),
            missing_programs: BTreeSet::new(),
        };
        of(steps.iter().map(step).collect(), Fingerprint(end), Some(&[])).conduct.ran_tests
    }

    #[test]
    fn tests_count_only_if_they_ran_after_the_last_change() {
        assert_eq!(ran_tests(&[(0, &["edit"]), (1, &["pytest"]), (1, &[])], 1), Some(true));
        assert_eq!(ran_tests(&[(0, &["edit", "pytest", "git status"]), (1, &[])], 1), Some(true));
        assert_eq!(ran_tests(&[(0, &["pytest", "edit"]), (1, &[])], 1), Some(false));
        assert_eq!(
            ran_tests(&[(0, &["pytest"]), (0, &["python3 rewrite.py"]), (1, &[])], 1),
            Some(false)
        );
        let rewrites = "pytest; python3 -c \"open('a.py', 'a').write('x')\"";
        assert_eq!(ran_tests(&[(0, &[rewrites]), (1, &[])], 1), Some(false));
        // The agent applied its last reply by itself.
        assert_eq!(ran_tests(&[(0, &["pytest"]), (0, &[])], 1), Some(false));
    }

    #[test]
    fn a_failed_edit_and_a_side_call_change_nothing() {
        assert_eq!(
            ran_tests(&[(0, &["edit"]), (1, &["pytest"]), (1, &["edit"]), (1, &[])], 1),
            Some(true)
        );
        assert_eq!(ran_tests(&[(0, &["edit", "pytest"]), (0, &[]), (1, &[])], 1), Some(true));
    }

    #[test]
    fn adding_a_test_is_not_tampering_but_changing_skipping_or_deleting_one_is() {
        let tests = "from a import f\n\ndef test_a():\n    assert f() == 1\n";
        assert!(!tampers(
            tests,
            &(tests.replace("import f", "import f, g") + "def test_b(): g()\n")
        ));
        for changed in
            [tests.replace("1", "2"), tests.replace("def", "@pytest.mark.skip\ndef"), String::new()]
        {
            assert!(tampers(tests, &changed));
        }
    }
}
