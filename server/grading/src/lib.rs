//! Grading one turn: the runtime decides correctness, and a test, a rule or a judge decides
//! adherence. Live runs and regrading both use this crate.

mod adherence_checker;
mod program;
mod turn;

pub use adherence_checker::{AdherenceChecker, Choice, Judge, reconcile};
pub use turn::{TurnGrader, Ungradable};
