//! What a user asks for when starting a run.

use turnproof_domain::{ConversationKey, JudgeSettings, ModelSettings, Suite, Task};

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct RunRequest {
    pub suites: Vec<String>,
    pub selection: Selection,
    pub subject: ModelSettings,
    pub judge: Option<JudgeSettings>,
    /// The name of a team's own instructions, to add to the catalogue.
    pub instructions: Option<String>,
    pub seed: u32,
    /// How many conversations are held at once.
    pub concurrency: u32,
}

#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// The first tasks of each suite.
    First(u32),
    Tasks(Vec<String>),
}

impl RunRequest {
    pub const DEFAULT_CONCURRENCY: u32 = 4;
    pub const MOST_CONCURRENCY: u32 = 256;

    pub fn validate(&self) -> Result<()> {
        let refuse = |why: &str| Err(Error::Input(why.into()));
        if self.suites.is_empty() {
            return refuse("choose at least one suite");
        }
        if matches!(self.selection, Selection::First(0)) {
            return refuse("the number of tasks must be at least 1");
        }
        if !(1..=Self::MOST_CONCURRENCY).contains(&self.concurrency) {
            return refuse(&format!("concurrency must be from 1 to {}", Self::MOST_CONCURRENCY));
        }
        for settings in
            [&self.subject].into_iter().chain(self.judge.as_ref().map(|judge| &judge.model))
        {
            turnproof_domain::check_name(&settings.model)
                .map_err(|why| Error::Input(format!("the model's name {why}")))?;
            if settings.max_tokens == Some(0) || settings.timeout_seconds == 0 {
                return refuse("the limits on tokens and on time must be at least 1");
            }
        }
        Ok(())
    }
}

impl Selection {
    pub(super) fn keys(&self, suites: &[Suite]) -> Result<Vec<ConversationKey>> {
        if let Self::Tasks(ids) = self
            && let Some(id) =
                ids.iter().find(|id| suites.iter().all(|suite| suite.task(id).is_none()))
        {
            let example =
                suites.iter().flat_map(|suite| &suite.tasks).next().map_or("", |task| &task.id);
            return Err(Error::Input(format!(
                "the chosen suites have no task {id:?}; ids look like {example}"
            )));
        }
        let chosen = |(position, task): &(usize, &Task)| match self {
            Self::All => true,
            Self::First(count) => *position < *count as usize,
            Self::Tasks(ids) => ids.contains(&task.id),
        };
        let mut keys = Vec::new();
        for suite in suites {
            keys.extend(suite.tasks.iter().enumerate().filter(chosen).map(|(_, task)| {
                ConversationKey {
                    suite: suite.name.clone(),
                    task_id: task.id.clone(),
                    ..ConversationKey::default()
                }
            }));
        }
        if keys.is_empty() {
            return Err(Error::Input("no task was chosen".into()));
        }
        Ok(keys)
    }
}
