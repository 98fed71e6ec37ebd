//! Reading runs, and writing them out.

use std::io::Write;
use std::sync::Arc;

use turnproof_domain::metrics::Spend;
use turnproof_domain::{
    Conversation, ConversationKey, Error, Metrics, Report, Result, Role, Run, RunId, Trace,
};
use turnproof_formats::export::{ExportFormat, RunTable, TableRow, Texts, TurnFileWriter};

use super::Runs;

impl Runs<'_> {
    /// Returns the run that has this id or label, or whose id begins with it.
    pub async fn get(&self, name: &RunId) -> Result<Run> {
        self.engine.require(Role::Viewer)?;
        let run = match self.engine.store.run(name).await? {
            Some(run) => run,
            None => self.engine.store.existing_run(&self.resolve(name).await?).await?,
        };
        self.engine.notice_stopped(run).await
    }

    /// Returns the id of the run that [`Self::get`] would find. A name that fits no run comes back as it is.
    pub(crate) async fn resolve(&self, name: &RunId) -> Result<RunId> {
        let ids = self.engine.store.runs_named(&name.0).await?;
        match &ids[..] {
            _ if ids.is_empty() || name.0.is_empty() || ids.contains(name) => Ok(name.clone()),
            [only] => Ok(only.clone()),
            _ => Err(Error::Input(format!(
                "{:?} could be any of {} runs, such as {} or {}; give more of its id",
                name.0,
                ids.len(),
                ids[0],
                ids[1]
            ))),
        }
    }

    pub async fn report(&self, run: Run) -> Result<Report> {
        self.engine.require(Role::Viewer)?;

        let metrics = self.engine.store.summary(&run).await?.metrics;
        let judge_usage = self.engine.store.judge_usage(&run).await?;
        Ok(Report::new(run, metrics, judge_usage))
    }

    /// Lists the runs, newest first.
    pub async fn list(&self) -> Result<Vec<Run>> {
        self.engine.require(Role::Viewer)?;
        self.engine.all_runs().await
    }

    pub async fn metrics(&self, run: &Run) -> Result<Metrics> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.summary(run).await?.metrics)
    }

    /// Returns a run's conversations without their texts, in reading order.
    pub async fn traces(&self, run: &Run) -> Result<Arc<[Trace]>> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.traces(run).await?)
    }

    /// Like [`Self::traces`], but returns only the conversations about one task id.
    pub async fn task_traces(&self, run: &Run, task_id: &str) -> Result<Vec<Trace>> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.task_traces(run, task_id).await?)
    }

    pub async fn conversation(
        &self,
        run: &Run,
        key: &ConversationKey,
    ) -> Result<Option<Conversation>> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.conversation(run, key).await?)
    }

    pub async fn judge_usage(&self, run: &Run) -> Result<Spend> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.judge_usage(run).await?)
    }

    /// Says whether any turn has text that could be graded.
    pub async fn has_replies(&self, run: &Run) -> Result<bool> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.has_replies(run).await?)
    }

    pub async fn table(&self, run: &Run, table: RunTable) -> Result<Vec<TableRow>> {
        self.engine.require(Role::Viewer)?;

        let traces = if table.needs_traces() { self.traces(run).await? } else { Arc::default() };
        Ok(table.rows(run, &self.metrics(run).await?, &traces))
    }

    pub async fn export(
        &self,
        run: &Run,
        format: ExportFormat,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        self.engine.require(Role::Viewer)?;

        self.export_with(run, format, Texts::Included, out).await
    }

    pub(crate) async fn export_with(
        &self,
        run: &Run,
        format: ExportFormat,
        texts: Texts,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        let unwritable = |source| Error::io("the output", source);
        let grading = self.engine.store.current_grading(run).await?;
        let traces = self.engine.store.traces(run).await?;
        let mut writer =
            TurnFileWriter::start(out, run, format, texts, &traces).map_err(unwritable)?;
        for trace in traces.iter().filter(|trace| !trace.steps.is_empty()) {
            if let Some(conversation) = self.engine.store.conversation(run, &trace.key).await? {
                writer.write(&conversation).map_err(unwritable)?;
            }
        }
        // The export holds no snapshot, which would block checkpoints, so check for a regrading.
        if self.engine.store.current_grading(run).await? != grading {
            return Err(Error::Conflict(format!(
                "run {} was regraded meanwhile, so this export mixes two gradings; make it again",
                run.id
            )));
        }
        out.flush().map_err(unwritable)
    }
}
