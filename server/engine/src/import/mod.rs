//! Bringing results in. `docs/imports.md` describes the formats and the limits.
//!
//! Files are read twice and never held whole. The first reading finds every problem and is the
//! preview. The second stores the turns.

mod columns;
mod fields;
mod formats;
mod json;
mod lazy_json;
mod mapping;
mod passed_over;
mod reading;
mod row;
mod survey;
mod table;
mod upload;
mod write;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use turnproof_domain::{
    Digest, Extraction, OnProgress, Preview, Provenance, RowId, Run, Suite, Target,
};
use turnproof_store::NewRun;

use crate::{Engine, Error, KNOWN_SUITES, KnownSuite, Result};
use reading::{Prompts, prompt_key};
use survey::Survey;

pub(crate) use json::without_remarks;
pub use upload::{MAX_FILE_BYTES, Upload};

const ERRORS_IN_A_MESSAGE: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// For rows that name none.
    pub suite: Option<String>,
    /// For rows that name none.
    pub model: Option<String>,
    /// What to read columns as, where their names do not say.
    pub mapping: BTreeMap<String, Target>,
    pub table: TableChoices,
    /// The least of Harbor's rewards that is a pass, if that is not 1.
    pub pass_reward: Option<f64>,
    pub regrade: bool,
    /// For regrading. An export keeps its own unless another is given.
    pub extraction: Option<Extraction>,
    /// Marks the runs as the ones that ship with Turnproof.
    pub example: bool,
}

/// What the user says of a table, in place of what the importer would find.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableChoices {
    pub sheets: BTreeSet<String>,
    pub header_row: Option<u32>,
    pub keep_rows: BTreeSet<RowId>,
    pub skip_rows: BTreeSet<RowId>,
}

#[derive(Debug)]
pub struct Imported {
    pub runs: Vec<Run>,
    /// What was understood in a way that the user should know of.
    pub notices: Vec<String>,
    /// Whether every run had been made by an earlier import.
    pub was_known: bool,
}

impl Engine {
    /// What importing would do. Problems with the files are part of the answer.
    pub async fn preview(&self, files: &[Upload], options: &ImportOptions) -> Result<Preview> {
        Ok(self.survey(files, options).await?.preview)
    }

    /// Makes one run per model, or if anything is wrong, none. The same upload again gives the
    /// same runs.
    pub async fn import(
        &self,
        files: &[Upload],
        options: &ImportOptions,
        on_progress: OnProgress<'_>,
    ) -> Result<Imported> {
        let survey = Arc::new(self.survey(files, options).await?);
        let Preview { errors, warnings, warning_count, .. } = &survey.preview;
        if !errors.is_empty() {
            let first: Vec<_> =
                errors.iter().take(ERRORS_IN_A_MESSAGE).map(ToString::to_string).collect();
            return Err(Error::Input(first.join("\n")));
        }
        let mut notices: Vec<String> = warnings.iter().map(ToString::to_string).collect();
        if *warning_count as usize > warnings.len() {
            notices.push(format!("and {} more warnings", *warning_count as usize - warnings.len()));
        }
        for run in survey.runs.iter().filter(|_| options.example) {
            if self.store.is_deleted_example(&run.source).await? {
                return Ok(Imported { runs: Vec::new(), notices, was_known: true });
            }
        }
        notices.extend(passed_over::notices(&survey.preview));
        if options.regrade {
            for (run, has_replies) in survey.runs.iter().map(|one| (&one.new, one.has_replies)) {
                self.check_gradable(run, has_replies).await?;
            }
        }

        let stored = self.write(&survey, options, on_progress).await;
        self.sweep().await?;
        let (mut runs, mut was_known) = (Vec::new(), true);
        for (id, surveyed) in stored?.iter().zip(&survey.runs) {
            let run = self.run(id).await?;
            was_known &= *id != surveyed.new.id;
            if *id != surveyed.new.id {
                let is_regraded = run.provenance == Provenance::Regraded && !options.regrade;
                let since = if is_regraded { ", which has been regraded since" } else { "" };
                notices.push(format!("{} had been imported before, as run {id}{since}", run.model));
            } else if !run.example {
                self.record_run("imported", &run, "").await?;
            }
            notices.extend(run.how_collected().map(String::from));
            runs.push(run);
        }
        notices.dedup();
        Ok(Imported { runs, notices, was_known })
    }

    /// A suite is loaded for its prompts only when a file turns out to need them.
    async fn survey(&self, files: &[Upload], options: &ImportOptions) -> Result<Survey> {
        let survey = self.survey_with(files, options, Prompts::default()).await?;
        let Some(task_id) = &survey.wants_prompts_of else { return Ok(survey) };
        let Some(name) =
            options.suite.as_deref().or(KnownSuite::of_task(task_id).map(|known| known.name))
        else {
            return Ok(survey);
        };
        let mut prompts = HashMap::new();
        for task in self.suite(name).await?.tasks {
            let keyed =
                |(kind, text): (&str, &str)| (prompt_key(&task.id, Some(kind)), text.to_owned());
            prompts.extend(task.extras.instructions().map(keyed));
            prompts.insert(task.id, task.prompt);
        }
        self.survey_with(files, options, Arc::new(prompts)).await
    }

    async fn survey_with(
        &self,
        files: &[Upload],
        options: &ImportOptions,
        prompts: Prompts,
    ) -> Result<Survey> {
        let known = KNOWN_SUITES
            .iter()
            .filter(|known| known.tasks > 0)
            .map(|known| (known.name.to_owned(), known.tasks));
        let sizes = known
            .chain(self.store.suites().await?.into_iter().map(|suite| (suite.name, suite.tasks)))
            .collect();
        let (files, options) = (files.to_vec(), options.clone());
        tokio::task::spawn_blocking(move || Survey::of(&files, &options, &sizes, prompts))
            .await
            .map_err(reader_stopped)
    }

    /// Finds out before anything is stored whether regrading can work.
    async fn check_gradable(&self, run: &NewRun, has_replies: bool) -> Result<()> {
        if !has_replies {
            return Err(Error::Input(format!(
                "no row of {} has a \"reply\" or \"code\" to regrade",
                run.model
            )));
        }
        let suites = self.suites_for(&run.manifest.suites).await?;
        run.conversations.iter().try_for_each(|key| Suite::task_of(&suites, key).map(drop))?;
        self.runtimes.start_for(&suites).await.map(drop)
    }
}

fn reader_stopped(error: tokio::task::JoinError) -> Error {
    Error::io("the upload", std::io::Error::other(error))
}

/// The same for the same content read in the same way, whatever the files are called.
fn source(contents: &[&Digest], preview: &Preview, options: &ImportOptions) -> Digest {
    let columns: Vec<_> =
        preview.columns.iter().map(|column| (&column.name, column.target)).collect();
    let source = Digest::of_json(&(contents, columns, options.regrade, options.example));
    // Stored runs hold this digest, so an option that was added later changes it only when it is used.
    let source = (options.extraction)
        .map_or(source.clone(), |extraction| Digest::of_json(&(source, extraction)));
    if options.table == TableChoices::default() && options.pass_reward.is_none() {
        return source;
    }
    let sheets: Vec<_> = preview.sheets.iter().map(|sheet| sheet.is_read).collect();
    let rows: Vec<_> = preview.passed_over.iter().map(|row| row.id.row).collect();
    Digest::of_json(&(source, sheets, rows, options.pass_reward))
}
