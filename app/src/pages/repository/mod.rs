//! A team's own repository: adding it, and the suite that was made from it.

mod adding;
pub(super) mod suite;

pub use adding::{AddRepositoryPage, Adding, AddingRepositoryPage};
