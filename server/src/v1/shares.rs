//! Shared records, and the request that makes one.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use turnproof_app::links;
use turnproof_domain::{self as domain, BoardChoice, Result, RunId, ShareKind, ShareState};
use turnproof_engine::Engine;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewShare {
    /// One run, or two to compare.
    #[serde(default)]
    runs: Vec<RunId>,
    /// In place of `runs`.
    leaderboard: Option<BoardChoice>,
    title: String,
    notes: Option<String>,
    /// Whether readers get the prompts, replies, code and failing tests too.
    #[serde(default)]
    transcripts: bool,
    /// Never, if left out.
    expires_in_days: Option<u32>,
}

impl From<NewShare> for turnproof_engine::NewShare {
    fn from(
        NewShare { runs, leaderboard, title, notes, transcripts, expires_in_days }: NewShare,
    ) -> Self {
        Self { runs, leaderboard, title, notes, transcripts, expires_in_days, ..Self::default() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Share {
    /// The id names the record within the team. It opens nothing.
    pub id: String,
    /// Whoever has this can read the record at `/s/{token}`.
    pub token: String,
    pub kind: ShareKind,
    pub title: String,
    pub state: ShareState,
    pub transcripts: bool,
    pub created_by: String,
    #[schema(value_type=String, format=DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type=Option<String>, format=DateTime)]
    pub expires_at: Option<Timestamp>,
}

impl From<domain::Share> for Share {
    fn from(from: domain::Share) -> Self {
        Self {
            id: from.id,
            token: from.token,
            kind: from.kind,
            title: from.title,
            state: from.state,
            transcripts: from.transcripts,
            created_by: from.created_by,
            created_at: from.created_at,
            expires_at: from.expires_at,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ShareBrief {
    #[serde(flatten)]
    pub share: Share,
    /// From the command line, only its path, unless a public URL is set.
    pub url: String,
}

#[derive(Serialize, ToSchema)]
pub struct ShareList {
    /// Newest first.
    pub shares: Vec<ShareBrief>,
}

impl ShareBrief {
    pub fn of(share: domain::Share, origin: &str) -> Self {
        Self {
            url: format!("{}{}", origin.trim_end_matches('/'), links::shared(&share.token)),
            share: share.into(),
        }
    }
}

impl ShareList {
    pub async fn of(engine: &Engine, origin: &str) -> Result<Self> {
        Ok(Self {
            shares: engine
                .shares()
                .list()
                .await?
                .into_iter()
                .map(|share| ShareBrief::of(share, origin))
                .collect(),
        })
    }
}
