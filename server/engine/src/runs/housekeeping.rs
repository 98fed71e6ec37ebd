//! Labelling, archiving and deleting runs.

use turnproof_domain::{Role, Run, RunId, check_name};
use turnproof_store::disk;

use super::Runs;
use crate::notes::{checked_notes, trimmed};
use crate::{Error, Result};

/// A change to a run. A `None` field is left unchanged; empty text removes the label or notes.
#[derive(Debug, Default)]
pub struct Annotation {
    pub label: Option<String>,
    pub notes: Option<String>,
    pub archived: Option<bool>,
}

impl Runs<'_> {
    pub async fn annotate(&self, id: &RunId, change: Annotation) -> Result<Run> {
        self.engine.require(Role::Member)?;
        let id = &self.resolve(id).await?;

        let mut run = self.get(id).await?;
        let before = run.clone();
        run.label = change.label.map_or(run.label, trimmed);
        run.notes = checked_notes(change.notes.or(run.notes))?;
        run.archived = change.archived.unwrap_or(run.archived);
        run.label
            .as_deref()
            .map_or(Ok(()), check_name)
            .map_err(|why| Error::Input(format!("the label {why}")))?;
        // An archived run is in no list, so it must not go on spending.
        if run.archived && !before.archived {
            self.pause(id).await?;
        }
        self.engine.store.annotate(&before, &run).await?;
        let changes = [
            (run.label != before.label)
                .then(|| format!(": the label, to {:?}", run.label.as_deref().unwrap_or_default())),
            (run.notes != before.notes).then(|| ": the notes".into()),
            (run.archived != before.archived)
                .then(|| if run.archived { ": archived" } else { ": restored" }.into()),
        ];
        for change in changes.into_iter().flatten() {
            self.engine.record_run("changed", &run, &change).await?;
        }
        self.get(id).await
    }

    /// Removes a run for good, with its replies. Records that were shared keep their own copies.
    pub async fn delete(&self, id: &RunId) -> Result<()> {
        self.engine.require(Role::Member)?;
        let id = &self.resolve(id).await?;

        let run = self.engine.store.existing_run(id).await?;
        if !self.engine.actor.has_rights_of(run.owner.as_deref()) {
            return Err(Error::Forbidden(
                "only an admin or its owner can delete a run; any member can archive it".into(),
            ));
        }
        let _lock = self.engine.store.lock(id).await?;
        disk::with_reserve(&self.engine.data_dir, || self.engine.store.delete_run(&run)).await?;
        turnproof_assistants::remove_agent_folders(&self.engine.data_dir, id);
        self.engine.record_deletion(format!("run {} of {}", run.id, run.model)).await
    }
}
