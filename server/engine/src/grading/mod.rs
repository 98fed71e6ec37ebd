//! Reaching a verdict on one turn: on correctness by the runtime, and on adherence by a test, a rule
//! or a judge. A run under way and a regrading both come here.

mod adherence_checker;
mod program;
mod turn;

pub use adherence_checker::{AdherenceChecker, Choice, Judge};
pub use turn::{TurnGrader, Ungradable};
