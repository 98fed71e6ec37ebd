//! One module per page. Each declares the data that it needs, and the server supplies it.

mod conversation;
mod leaderboard;
mod new_run;
mod prices;
mod problem;
mod run;
mod runs;
mod shell;
mod suites;
mod task;
mod upload;

pub use crate::components::form::Typed;
pub use conversation::ConversationPage;
pub use leaderboard::{LeaderboardPage, LeaderboardQuery};
pub use new_run::{FormState, NewRunPage, SuiteChoice};
pub use prices::PricesPage;
pub use problem::ProblemPage;
pub use run::{RunPage, RunQuery};
pub use runs::RunsPage;
pub use shell::{Page, render};
pub use suites::SuitesPage;
pub use task::TaskPage;
pub use upload::{ImportingPage, PreviewPage, UploadPage};
