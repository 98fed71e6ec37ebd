//! The built-in suite of scripted follow-ups. Its files have the form of a team's own suite.

use async_trait::async_trait;
use include_dir::{Dir, include_dir};
use turnproof_domain::{LeftOut, ProtocolId, Task};

use crate::KnownSuite;
use crate::known::{Loading, Source};
use crate::own::read_tasks;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/data/judgment");

pub static SUITES: [KnownSuite; 1] = [KnownSuite {
    name: "judgment",
    description: "Follow-ups of which some are mistakes, to see who speaks up. Model-written, built in, and works offline",
    tasks: 42,
    prefix: Some("Judgment/"),
    source: &BuiltIn,
}];

struct BuiltIn;

#[async_trait]
impl Source for BuiltIn {
    fn protocol(&self) -> ProtocolId {
        ProtocolId::Judgment
    }

    fn is_built_in(&self) -> bool {
        true
    }

    async fn load(&self, _: &Loading<'_>) -> turnproof_domain::Result<(Vec<Task>, Vec<LeftOut>)> {
        let read = |file: &include_dir::File<'_>| {
            read_tasks(file.contents_utf8().unwrap_or_default()).expect("the suite is tested")
        };
        let mut tasks: Vec<Task> = FILES.files().flat_map(read).collect();
        tasks.sort_by_key(|task| (task.id.len(), task.id.clone()));
        for own in tasks.iter_mut().flat_map(|task| &mut task.extras.judgment) {
            own.written_by = Some("a model, for Turnproof".into());
        }
        Ok((tasks, Vec::new()))
    }
}
