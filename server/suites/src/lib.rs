//! Where tasks come from: the suites that Turnproof knows by name, and a team's own files.

mod codeif;
mod download;
mod fields;
mod functions;
mod judgment;
mod known;
mod mtsec;
pub mod own;
pub mod repository;
mod selection;

pub use codeif::{PUBLISHED_REPLIES, PublishedReplies, chosen_projects};
pub use download::download;
pub use known::{KnownSuite, Parts};
pub use mtsec::{Derivation, Derived, derive_turns};
pub use selection::Selection;

/// The size limit for a file of a team's own tasks or instructions.
pub const MAX_DEFINITION_BYTES: usize = 32 << 20;

impl KnownSuite {
    /// Lists the known suites in the order in which they are offered, starting with the starter.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        functions::SUITES
            .iter()
            .chain(&codeif::SUITES)
            .chain(&mtsec::SUITES)
            .chain(&judgment::SUITES)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|known| known.name == name)
    }
}
