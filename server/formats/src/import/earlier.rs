//! What a reader carries from one file of an upload to the next.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;

/// What the files of an upload that have been read so far mean for the next.
#[derive(Default)]
pub struct Earlier {
    /// By benchmark: how many files have stood for one of its turns, and the last one's position.
    pub turn_files: HashMap<String, (u32, usize)>,
    pub harbor: Trials,
}

/// What the Harbor trials so far, in any of an upload's files, have named.
#[derive(Default)]
pub struct Trials {
    /// The agents that used each model.
    pub agents: HashMap<String, BTreeSet<String>>,
    /// The trials' ids for each run and task. A trial's position is its sample.
    pub ids: HashMap<String, IndexSet<String>>,
}
