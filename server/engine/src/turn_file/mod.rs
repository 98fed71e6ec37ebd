//! The turn file: one row per turn. `docs/commands.md` describes its fields.

mod assemble;
mod export;
mod json_lines;
mod row;

use serde::{Deserialize, Serialize};
use turnproof_domain::{ConversationKey, Digest, GraderInfo, Manifest, Provenance, Run, RunState};
use turnproof_store::NewRun;

use crate::grading::task_of;
use crate::{Engine, Error, OnProgress, Result};
pub use export::ExportFormat;

pub const MOST_FILE_BYTES: usize = 512 << 20;
const FORMAT: &str = "turnproof-run";
const VERSION: u32 = 1;

/// An export's first line.
#[derive(Debug, Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    #[serde(default)]
    id: String,
    model: String,
    state: RunState,
    provenance: Provenance,
    manifest: Manifest,
    grader: Option<GraderInfo>,
    /// The conversations that have no rows, which count as missing.
    #[serde(default)]
    unstarted: Vec<ConversationKey>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ImportOptions {
    /// For rows that name none.
    pub suite: Option<String>,
    /// For rows that name none.
    pub model: Option<String>,
    pub regrade: bool,
    /// Marks the runs as the ones that ship with Turnproof.
    pub example: bool,
}

#[derive(Debug)]
pub struct Imported {
    pub runs: Vec<Run>,
    /// What was understood in a way that the user should know of.
    pub notices: Vec<String>,
}

impl Engine {
    /// Imports pairs of file name and content as one run per model. If any row is wrong, nothing
    /// is stored. Importing the same content in the same way again gives the same runs.
    pub async fn import(
        &self,
        files: &[(&str, &[u8])],
        options: &ImportOptions,
        on_progress: OnProgress<'_>,
    ) -> Result<Imported> {
        let mut assembly = assemble::Assembly::new(options);
        for (name, content) in files {
            json_lines::read(name, content, &mut assembly)?;
        }
        let mut contents: Vec<String> =
            files.iter().map(|(_, content)| Digest::of(content).0).collect();
        contents.sort();
        let (new, mut notices) = assembly.finish(&Digest::of_json(&(contents, options)))?;
        if options.regrade {
            for run in &new {
                self.check_gradable(run).await?;
            }
        }

        let mut runs = Vec::new();
        for (id, new) in self.store.add_runs(&new).await?.iter().zip(&new) {
            let mut run = self.run(id).await?;
            if *id != new.id {
                notices.push(format!("{} had been imported before, as run {id}", run.model));
            }
            if options.regrade && run.provenance == Provenance::SelfReported {
                run = self.grade_stored(id, on_progress).await?;
            }
            runs.push(run);
        }
        Ok(Imported { runs, notices })
    }

    /// Finds out before anything is stored whether regrading can work.
    async fn check_gradable(&self, run: &NewRun) -> Result<()> {
        let mut turns = run.conversations.iter().flat_map(|conversation| &conversation.turns);
        if !turns.any(|one| one.turn.reply.is_some() || one.turn.code.is_some()) {
            let model = &run.model;
            return Err(Error::Input(format!(
                "no row of {model} has a \"reply\" or \"code\" to regrade"
            )));
        }
        let mut suites = Vec::new();
        for used in &run.manifest.suites {
            suites.push(self.suite_for(used).await?);
        }
        run.conversations.iter().try_for_each(|one| task_of(&suites, &one.key).map(drop))?;
        self.grader_info(&suites).await.map(drop)
    }
}
