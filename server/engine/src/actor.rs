//! The actor on whose behalf the engine works, and the audit log of what they do.

use turnproof_domain::{Error, Role, Run, User};

use crate::{Engine, Result};

#[derive(Clone, Debug)]
pub enum Actor {
    /// Whoever can run commands on the data folder, and so may do anything.
    CommandLine,
    /// A browser or a script, on a server that has no accounts.
    ThisMachine,
    Server,
    Stranger,
    Account(User),
}

impl Actor {
    /// Returns the actor's name. Built-in names contain a space, so no account can have one.
    pub fn name(&self) -> &str {
        match self {
            Self::CommandLine => "the command line",
            Self::ThisMachine => "this machine",
            Self::Server => "the server",
            Self::Stranger => "a stranger",
            Self::Account(user) => &user.name,
        }
    }

    fn role(&self) -> Option<Role> {
        match self {
            Self::Account(user) => Some(user.role),
            Self::Stranger => None,
            Self::CommandLine | Self::ThisMachine | Self::Server => Some(Role::Admin),
        }
    }

    pub fn account(&self) -> Option<&User> {
        if let Self::Account(user) = self { Some(user) } else { None }
    }

    /// Says whether the actor is `owner` or has an admin's rights.
    pub fn has_rights_of(&self, owner: Option<&str>) -> bool {
        match self {
            Self::Account(user) => user.role == Role::Admin || owner == Some(&user.name),
            Self::Stranger => false,
            Self::CommandLine | Self::ThisMachine | Self::Server => true,
        }
    }
}

impl Engine {
    pub fn acting_as(&self, actor: Actor) -> Self {
        Self { actor, ..self.clone() }
    }

    /// Fails unless the actor has at least this role. The server's routes have rules of their own,
    /// so this stops only a caller that forgot one.
    pub(crate) fn require(&self, needed: Role) -> Result<()> {
        if self.actor.role() >= Some(needed) {
            return Ok(());
        }
        Err(Error::Forbidden(format!("this needs the role of {needed}")))
    }

    pub(crate) fn owner(&self) -> Option<&str> {
        self.actor.account().map(|user| &*user.name)
    }

    pub(crate) async fn record(&self, action: &str, subject: String) -> Result<()> {
        Ok(self.store.add_event(self.actor.name(), action, &subject).await?)
    }

    /// Logs a deletion. Deleting frees space, so this uses the reserve if the disk is full.
    pub(crate) async fn record_deletion(&self, subject: String) -> Result<()> {
        let add = || self.store.add_event(self.actor.name(), "deleted", &subject);
        Ok(turnproof_store::disk::with_reserve(&self.data_dir, add).await?)
    }

    pub(crate) async fn record_run(&self, action: &str, run: &Run, detail: &str) -> Result<()> {
        self.record(action, format!("run {} of {}{detail}", run.id, run.model)).await
    }
}
