//! The built-in suite. Its tasks are data, in `data/starter/`.

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use turnproof_domain::{IoTest, Task};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/data/starter");

#[derive(Deserialize)]
struct TaskFile {
    task_id: String,
    entry_point: String,
    prompt: String,
    reference: String,
    base_input: String,
    plus_input: String,
}

pub fn tasks() -> Vec<Task> {
    let mut files: Vec<_> = FILES.files().collect();
    files.sort_by_key(|file| file.path());
    let task = |file: &include_dir::File<'_>| {
        let file: TaskFile =
            toml::from_slice(file.contents()).expect("the starter suite is tested");
        let base = IoTest {
            inputs: file.base_input,
            conversion: None,
            oracle: None,
            atol: 0.0,
            exhaustive: true,
        };
        Task {
            id: file.task_id,
            prompt: file.prompt,
            entry_point: file.entry_point,
            reference: file.reference,
            checks: super::base_and_plus(base, file.plus_input),
            ..Task::default()
        }
    };
    files.into_iter().map(task).collect()
}
