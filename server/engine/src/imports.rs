//! Importing results. The files are checked first, and stored only if they have no errors.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::sync::Arc;

use tokio::sync::mpsc;
use turnproof_domain::{
    Digest, Error, NewRun, OnProgress, Preview, Provenance, Result, Role, Run, RunId, Suite,
};
use turnproof_formats::import::{
    ImportOptions, ImportedTurn, Prompts, Survey, Upload, passed_over_notices, prompt_key,
    read_again,
};
use turnproof_store::new_run_id;
use turnproof_suites::KnownSuite;

use crate::Engine;

const ERRORS_IN_A_MESSAGE: usize = 5;
/// How many turns one transaction stores: few enough that a live run never waits long to write.
const BATCH: usize = 256;

/// The suites that an upload's runs use. A suite can be large, so runs that use the same share them.
type LoadedSuites = HashMap<Vec<(String, Option<Digest>)>, Vec<Suite>>;

#[derive(Debug)]
pub struct Imported {
    pub runs: Vec<Run>,
    /// Warnings and remarks for the user about how the files were interpreted.
    pub notices: Vec<String>,
    /// Whether every run had been made by an earlier import.
    pub was_known: bool,
}

/// Turns uploaded files into runs.
#[derive(Clone, Copy)]
pub struct Imports<'a> {
    pub(crate) engine: &'a Engine,
}

impl Imports<'_> {
    /// Reports what an import would do. Problems in the files are listed in the preview.
    pub async fn preview(&self, files: &[Upload], options: &ImportOptions) -> Result<Preview> {
        self.engine.require(Role::Member)?;

        Ok(self.survey(files, &with_known_suites(options)).await?.preview)
    }

    /// Makes one run per model, or if anything is wrong, none. The same upload again gives the
    /// same runs.
    pub async fn import(
        &self,
        files: &[Upload],
        options: &ImportOptions,
        on_progress: OnProgress<'_>,
    ) -> Result<Imported> {
        self.engine.require(Role::Member)?;

        let options = &with_known_suites(options);
        let mut survey = self.survey(files, options).await?;
        for run in &mut survey.runs {
            run.new.id = new_run_id();
        }
        let survey = Arc::new(survey);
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
        for run in survey.runs.iter().filter(|_| options.keeps_deletions) {
            if self.engine.store.is_deleted_example(&run.source).await? {
                return Ok(Imported { runs: Vec::new(), notices, was_known: true });
            }
        }
        notices.extend(passed_over_notices(&survey.preview));
        let mut suites = LoadedSuites::new();
        for run in survey.runs.iter().filter(|_| options.regrade) {
            self.check_gradable(&run.new, run.has_replies, &mut suites).await?;
        }

        let stored = self.write(&survey, options, &suites, on_progress).await;
        self.engine.sweep().await?;
        let (mut runs, mut was_known) = (Vec::new(), true);
        for (id, surveyed) in stored?.iter().zip(&survey.runs) {
            let run = self.engine.runs().get(id).await?;
            was_known &= *id != surveyed.new.id;
            if *id != surveyed.new.id {
                let is_regraded = run.provenance == Provenance::Regraded && !options.regrade;
                let since = if is_regraded { ", which has been regraded since" } else { "" };
                notices.push(format!("{} had been imported before, as run {id}{since}", run.model));
            } else if !options.keeps_deletions {
                self.engine.record_run("imported", &run, "").await?;
            }
            notices.extend(run.how_collected().map(String::from));
            runs.push(run);
        }
        notices.dedup();
        Ok(Imported { runs, notices, was_known })
    }

    /// Scans the files without storing them. Loads a suite's prompts only if a file needs them.
    async fn survey(&self, files: &[Upload], options: &ImportOptions) -> Result<Survey> {
        let survey = self.survey_with(files, options, Prompts::default()).await?;
        let Some(task_id) = &survey.wants_prompts_of else { return Ok(survey) };
        let Some(name) = options.suite.as_deref().or(options.suite_of_task(task_id)) else {
            return Ok(survey);
        };
        let mut prompts = HashMap::new();
        for task in self.engine.suites().get(name).await?.tasks {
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
        let known = KnownSuite::all()
            .filter(|known| known.tasks > 0)
            .map(|known| (known.name.to_owned(), known.tasks));
        let sizes = known
            .chain(
                self.engine
                    .store
                    .suites()
                    .await?
                    .into_iter()
                    .map(|suite| (suite.name, suite.tasks)),
            )
            .collect();
        let (files, options) = (files.to_vec(), options.clone());
        tokio::task::spawn_blocking(move || Survey::of(&files, &options, &sizes, prompts))
            .await
            .map_err(reader_stopped)
    }

    /// Checks that an upload can be regraded, before anything is stored, and loads its suites.
    async fn check_gradable(
        &self,
        run: &NewRun,
        has_replies: bool,
        loaded: &mut LoadedSuites,
    ) -> Result<()> {
        if !has_replies {
            return Err(Error::Input(format!(
                "no row of {} has a \"reply\" or \"code\" to regrade",
                run.model
            )));
        }
        let suites = match loaded.entry(suite_versions(run)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.engine.suites().used_by(&run.manifest.suites).await?)
            }
        };
        run.conversations.iter().try_for_each(|key| Suite::task_of(suites, key).map(drop))?;
        self.engine.runtimes.start_for(suites).await.map(drop)
    }

    /// Stores the surveyed runs and returns their ids; a run imported before keeps its earlier id.
    /// Drafts left by an error or a crash stay hidden, and `sweep` removes them.
    async fn write(
        &self,
        survey: &Arc<Survey>,
        options: &ImportOptions,
        suites: &LoadedSuites,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<RunId>> {
        let mut earlier = Vec::new();
        for run in &survey.runs {
            earlier.extend(self.engine.store.run_from(&run.source).await?);
        }
        if earlier.len() == survey.runs.len() {
            return Ok(earlier);
        }
        let (mut drafts, mut locks) = (Vec::new(), Vec::new());
        for run in &survey.runs {
            locks.push(self.engine.store.lock(&run.new.id).await?);
            drafts.push(self.engine.store.draft_run(&run.new, self.engine.owner()).await?);
        }

        let extraction = options.extraction;
        let (sender, mut receiver) = mpsc::channel(BATCH);
        let (shared, regrade, options) = (survey.clone(), options.regrade, options.clone());
        let reader = tokio::task::spawn_blocking(move || {
            read_again(&shared, &options, |turn| {
                sender.blocking_send(turn).map_err(|_| io::ErrorKind::BrokenPipe.into())
            })
        });
        let total = survey.runs.iter().flat_map(|run| run.turns.values()).map(Vec::len).sum();
        let (mut batch, mut done): (Vec<ImportedTurn>, usize) = (Vec::new(), 0);
        loop {
            while batch.len() < BATCH && receiver.recv_many(&mut batch, BATCH).await > 0 {}
            if batch.is_empty() {
                break;
            }
            let turns: Vec<_> =
                batch.iter().map(|(run, key, turn)| (&drafts[*run], key, turn)).collect();
            self.engine.store.fill_drafts(&turns).await?;
            done += std::mem::take(&mut batch).len();
            on_progress(done, total);
        }
        if reader.await.map_err(reader_stopped)?.is_err() || done != total {
            return Err(Error::Conflict(
                "a file changed while it was being imported; try again".into(),
            ));
        }
        for run in survey.runs.iter().filter(|_| regrade) {
            let stored = self.engine.store.existing_run(&run.new.id).await?;
            let suites = &suites[&suite_versions(&run.new)];
            self.engine.runs().grade_stored(stored, suites, extraction, on_progress).await?;
        }
        let whole: Vec<_> = drafts
            .iter()
            .zip(&survey.runs)
            .map(|(draft, run)| (draft, Some(&run.source)))
            .collect();
        Ok(self.engine.store.publish(&whole).await?)
    }
}

fn suite_versions(run: &NewRun) -> Vec<(String, Option<Digest>)> {
    run.manifest.suites.iter().map(|used| (used.name.clone(), used.digest.clone())).collect()
}

fn reader_stopped(error: tokio::task::JoinError) -> Error {
    Error::io("the upload", std::io::Error::other(error))
}

fn with_known_suites(options: &ImportOptions) -> ImportOptions {
    ImportOptions {
        known_suites: KnownSuite::all().map(KnownSuite::hint).collect(),
        ..options.clone()
    }
}
