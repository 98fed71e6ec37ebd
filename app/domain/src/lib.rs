//! Turnproof's vocabulary: records, metrics and statistics. No I/O, clock or async.

mod access;
mod activity;
mod board;
mod cohort;
mod comparison;
mod error;
mod filter;
mod forecast;
mod gate;
mod grade;
mod grader;
mod history;
mod ids;
mod instruction;
pub mod metrics;
mod model;
mod model_history;
mod new_run;
mod outcome;
mod preview;
mod price;
pub mod protocols;
mod public;
mod ranking;
mod report;
mod repository;
pub mod review;
mod run;
mod security;
mod setup;
mod share;
pub mod stats;
mod subject;
mod suite;
mod summary;
pub mod text;
mod trace;
mod turn;
mod usage;
mod workers;
mod workspace;

pub use access::{Event, Role, Token, User};
pub use activity::{Activity, Conduct, ToolCall, VisibleTests};
pub use board::{Board, BoardChoice};
pub use cohort::Cohort;
pub use comparison::{Comparison, Missing, Remedy, Side, SolvedByBoth};
pub use error::{Error, Result};
pub use filter::RunFilter;
pub use forecast::{Estimate, Forecast};
pub use gate::{CaseChanges, Gate, GateMove, GateTests};
pub use grade::{
    Adherence, BASE, CaseFailure, CaseId, CaseLogs, CheckResult, Decider, FoundCode, Measure,
    TaskFacets, TurnGrade,
};
pub use grader::{Extraction, GraderInfo};
pub use history::History;
pub use ids::{ConversationKey, Digest, RunId, check_name, natural_order};
pub use instruction::{Instruction, Rules};
pub use metrics::{Divergence, Split, SplitRate, Winner};
pub use model::{
    Effort, Endpoint, JudgeScope, JudgeSettings, ModelSettings, Provider, TokenLimitField,
};
pub use model_history::{HistoryPoint, ModelHistory, RunSeries};
pub use new_run::NewRun;
pub use outcome::{Failure, Outcome, Reason, Verdict};
pub use preview::{
    ColumnPreview, FilePreview, PassedOver, Preview, Remark, RowId, RunPreview, SheetPreview,
    Target,
};
pub use price::{Price, PriceTier};
pub use protocols::ProtocolId;
pub use public::PublicResults;
pub use ranking::{Rank, Ranking, RunCounts, RunEver, Standing};
pub use report::Report;
pub use repository::{
    Excerpt, FileKind, Repository, Snapshot, SnapshotFile, Survivor, TargetFunction, TestSuite,
    Toolchain, is_plain_path,
};
pub use run::{Manifest, Progress, Provenance, Run, RunState, SuiteRef};
pub use security::{
    CAPABILITY, EXPLOITS_FINISHED, Finding, SAFETY, weakness_check, weakness_of_check,
};
pub use setup::{Setting, SetupDifference};
pub use share::{Findings, Frozen, Share, ShareKind, ShareState, Subject, Transcript};
pub use subject::{AgentSettings, ReplyMode};
pub use suite::{
    Check, IoTest, KeywordTest, LeftOut, ProjectTest, PythonEnv, ScriptTest, Suite, Task, TaskKind,
    Test,
};
pub use summary::{Metrics, Summary};
pub use trace::{Step, Trace};
pub use turn::{Claim, Conversation, Ending, GradedTurn, Labels, Operation, Scope, Turn, TurnKind};
pub use usage::{LostCall, PlacedCall, Usage};
pub use workers::{Environment, Worker, WorkerState, Workers};
pub use workspace::{FileChange, FileEdit, Files, Overlay, SOLUTION, Workspace};

/// A callback that is told how many items are done, and out of how many.
pub type OnProgress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Declares an enum whose variants have one spelling in JSON, SQL, URLs and on the command line.
macro_rules! word_enum {
    ($case:literal, $(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize, utoipa::ToSchema,
            strum::Display, strum::EnumString,
        )]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        #[cfg_attr(feature = "sqlx", derive(sqlx::Type), sqlx(rename_all = $case))]
        $(#[$meta])*
        pub enum $name { $($variants)* }
    };
}
pub(crate) use word_enum;
