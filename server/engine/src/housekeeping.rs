//! Labelling, archiving and deleting runs.

use serde::Deserialize;
use turnproof_domain::{Run, RunId, check_name};
use utoipa::ToSchema;

use crate::{Engine, Error, Result, disk};

const MAX_NOTE_CHARS: usize = 10_000;

/// What is left out stays as it is. Empty text removes a label or the notes.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Annotation {
    pub label: Option<String>,
    pub notes: Option<String>,
    pub archived: Option<bool>,
}

impl Engine {
    pub async fn annotate(&self, id: &RunId, change: Annotation) -> Result<Run> {
        let mut run = self.run(id).await?;
        let before = run.clone();
        run.label = change.label.map_or(run.label, trimmed);
        run.notes = checked_notes(change.notes.or(run.notes))?;
        run.archived = change.archived.unwrap_or(run.archived);
        run.label
            .as_deref()
            .map_or(Ok(()), check_name)
            .map_err(|why| Error::Input(format!("the label {why}")))?;
        self.store.annotate(&before, &run).await?;
        let changes = [
            (run.label != before.label)
                .then(|| format!(": the label, to {:?}", run.label.as_deref().unwrap_or_default())),
            (run.notes != before.notes).then(|| ": the notes".into()),
            (run.archived != before.archived)
                .then(|| if run.archived { ": archived" } else { ": restored" }.into()),
        ];
        for change in changes.into_iter().flatten() {
            self.record_run("changed", &run, &change).await?;
        }
        self.run(id).await
    }

    /// Removes a run for good, with its replies. Records that were shared keep their own copies.
    pub async fn delete(&self, id: &RunId) -> Result<()> {
        let run = self.store.existing_run(id).await?;
        if !self.actor.has_rights_of(run.owner.as_deref()) {
            return Err(Error::Forbidden(
                "only an admin or its owner can delete a run; any member can archive it".into(),
            ));
        }
        let _lock = self.lock(id).await?;
        disk::with_reserve(&self.data_dir, || self.store.delete_run(&run)).await?;
        turnproof_assistants::remove_agent_folders(&self.data_dir, id);
        self.record_deletion(format!("run {} of {}", run.id, run.model)).await
    }

    /// Removes what a failed or killed import or record had stored.
    pub(crate) async fn sweep(&self) -> Result<()> {
        for id in self.store.draft_shares().await? {
            if let Some(_lock) = self.try_lock(&id)? {
                self.store.delete_draft_share(&id).await?;
            }
        }
        let mut held = Vec::new();
        for id in self.store.unpublished().await? {
            held.extend(self.try_lock(&id.0)?.map(|lock| (id, lock)));
        }
        // One may have been published just before its lock was freed.
        let mut abandoned = self.store.unpublished().await?;
        abandoned.retain(|id| held.iter().any(|(locked, _)| locked == id));
        if !abandoned.is_empty() {
            self.store.delete_drafts(&abandoned).await?;
        }
        Ok(())
    }
}

fn trimmed(text: String) -> Option<String> {
    Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())
}

pub(crate) fn checked_notes(notes: Option<String>) -> Result<Option<String>> {
    match notes.and_then(trimmed) {
        Some(notes) if notes.chars().count() > MAX_NOTE_CHARS => {
            Err(Error::Input(format!("the notes are longer than {MAX_NOTE_CHARS} characters")))
        }
        notes => Ok(notes),
    }
}
