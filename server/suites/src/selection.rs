//! Which of a suite's tasks a user asks for.

use turnproof_domain::{Error, Result, Suite};

#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// The first tasks of each suite.
    First(u32),
    Tasks(Vec<String>),
}

impl Selection {
    /// Fails if the selection names a task that none of the suites has.
    pub fn check(&self, suites: &[Suite]) -> Result<()> {
        let Self::Tasks(ids) = self else { return Ok(()) };
        let Some(id) = ids.iter().find(|id| suites.iter().all(|suite| suite.task(id).is_none()))
        else {
            return Ok(());
        };
        let example =
            suites.iter().flat_map(|suite| &suite.tasks).next().map_or("", |task| &task.id);
        Err(Error::Input(format!("the chosen suites have no task {id:?}; ids look like {example}")))
    }
}
