//! The types of `/api/v1`, which the command line's `--json` shares. They are frozen: a field may be
//! added, and none may change. What is stored is converted into them, and so is free to change.
//!
//! A run's report, its manifest and a comparison are released formats of their own. They are served
//! as the domain defines them, and the snapshot of the OpenAPI document guards them.

mod accounts;
mod conversation;
mod lists;
mod reviews;
mod runs;
mod shares;

pub use accounts::{Event, EventList, Token, TokenList, User, UserList};
pub use conversation::Conversation;
pub use lists::{
    AddedInstructions, AgentList, EndpointList, InstructionSetList, PriceList, SuiteDetail,
    SuiteList,
};
pub use reviews::{Amount, NewBenchmark, NewCandidate, NewReview, ReviewList, suite_protocols};
pub use runs::{Annotation, RunBrief, RunList};
pub use shares::{NewShare, ShareBrief, ShareList};
