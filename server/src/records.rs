//! Making a record, for the command line and the web app alike.

use serde::Serialize;
use turnproof_app::links;
use turnproof_app::pages::RecordPage;
use turnproof_domain::{Result, Share};
use turnproof_engine::{Engine, NewShare, Rendered};
use utoipa::ToSchema;

use crate::web::STYLE;

pub async fn freeze(engine: &Engine, new: NewShare) -> Result<Share> {
    engine
        .shares()
        .create(new, |share, notes, findings| {
            let [page, file] = [true, false]
                .map(|is_online| RecordPage { share, notes, findings, is_online }.render(STYLE));
            Rendered { page, file }
        })
        .await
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
    pub fn of(share: Share, origin: &str) -> Self {
        Self {
            url: format!("{}{}", origin.trim_end_matches('/'), links::shared(&share.token)),
            share,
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
