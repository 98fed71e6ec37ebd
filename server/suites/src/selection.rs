//! Which of a suite's tasks a user asks for.

use turnproof_domain::{Error, Result, Suite, Task};

#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// The first tasks of each suite.
    First(u32),
    Tasks(Vec<String>),
}

/// Says whether a task has this id. A `*` at either end of the id stands for any text.
fn matches(id: &str, task: &Task) -> bool {
    task.id == id
        || id.strip_prefix('*').is_some_and(|end| task.id.ends_with(end))
        || id.strip_suffix('*').is_some_and(|start| task.id.starts_with(start))
}

impl Selection {
    /// Says whether the task at this position in its suite is chosen.
    pub fn includes(&self, position: usize, task: &Task) -> bool {
        match self {
            Self::All => true,
            Self::First(count) => position < *count as usize,
            Self::Tasks(ids) => ids.iter().any(|id| matches(id, task)),
        }
    }

    /// Fails if the selection names a task that none of the suites has.
    pub fn check(&self, suites: &[Suite]) -> Result<()> {
        let Self::Tasks(ids) = self else { return Ok(()) };
        let Some(id) = ids
            .iter()
            .find(|id| !suites.iter().flat_map(|suite| &suite.tasks).any(|task| matches(id, task)))
        else {
            return Ok(());
        };
        let example =
            suites.iter().flat_map(|suite| &suite.tasks).next().map_or("", |task| &task.id);
        Err(Error::Input(format!("the chosen suites have no task {id:?}; ids look like {example}")))
    }
}
