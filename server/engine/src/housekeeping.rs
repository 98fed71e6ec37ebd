//! Labelling, archiving and deleting runs.

use serde::Deserialize;
use turnproof_domain::{Run, RunId, check_name};
use utoipa::ToSchema;

use crate::{Engine, Error, Result};

const MOST_NOTE_CHARS: usize = 10_000;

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
        let kept =
            |text: String| Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty());
        run.label = change.label.map_or(run.label, kept);
        run.notes = change.notes.map_or(run.notes, kept);
        run.archived = change.archived.unwrap_or(run.archived);
        run.label
            .as_deref()
            .map_or(Ok(()), check_name)
            .map_err(|why| Error::Input(format!("the label {why}")))?;
        if run.notes.as_ref().is_some_and(|notes| notes.chars().count() > MOST_NOTE_CHARS) {
            return Err(Error::Input(format!(
                "the notes are longer than {MOST_NOTE_CHARS} characters"
            )));
        }
        self.store.annotate(&run).await?;
        Ok(run)
    }

    /// Removes a run for good, with its replies.
    pub async fn delete(&self, id: &RunId) -> Result<()> {
        self.stored_run(id).await?;
        let _lock = self.lock(id).await?;
        Ok(self.store.delete_runs(std::slice::from_ref(id)).await?)
    }

    /// Removes what a failed or killed import had stored.
    pub(crate) async fn sweep(&self) -> Result<()> {
        let mut held = Vec::new();
        for id in self.store.unpublished().await? {
            held.extend(self.try_lock(&id)?.map(|lock| (id, lock)));
        }
        // One may have been published just before its lock was freed.
        let mut abandoned = self.store.unpublished().await?;
        abandoned.retain(|id| held.iter().any(|(locked, _)| locked == id));
        if !abandoned.is_empty() {
            self.store.delete_runs(&abandoned).await?;
        }
        Ok(())
    }
}
