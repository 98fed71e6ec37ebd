//! One module per page. Each declares the data that it needs, and the server supplies it.

mod accounts;
mod compare;
mod conversation;
mod leaderboard;
mod new_run;
mod prices;
mod problem;
mod record;
mod run;
mod runs;
mod shares;
mod shell;
mod suite;
mod suites;
mod task;
mod upload;
mod workers;

pub use crate::components::form::Typed;
pub use accounts::{AccountPage, AuditPage, PeoplePage, SignInPage};
pub use compare::ComparePage;
pub use conversation::{ConversationPage, SideBySidePage};
pub use leaderboard::LeaderboardPage;
pub use new_run::{FormState, NewRunPage, SuiteChoice};
pub use prices::PricesPage;
pub use problem::ProblemPage;
pub use record::{RecordPage, render_shared};
pub use run::{Regrading, RunPage, RunQuery};
pub use runs::RunsPage;
pub use shares::{NewSharePage, SharesPage};
pub use shell::{Page, Visit, render};
pub use suite::SuitePage;
pub use suites::SuitesPage;
pub use task::TaskPage;
pub use upload::{ImportingPage, PreviewPage, UploadPage};
pub use workers::WorkersPage;
