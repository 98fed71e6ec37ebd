//! Freezing a review, a leaderboard, a comparison or a run as a record, with a link that needs no account.

mod findings;

use jiff::Timestamp;
use turnproof_domain::{
    BoardChoice, Findings, Role, RunId, Share, ShareState, Transcript, check_name,
};
use turnproof_formats::bundle::BundleWriter;
use turnproof_formats::export::{ExportFormat, Texts};

use crate::notes::checked_notes;
use crate::secrets::{expiry, random_text};
use crate::{Engine, Error, Result};

pub use turnproof_formats::bundle::RECORD;

/// The names of a record's files.
pub const PAGE: &str = "page.html";

pub const BUNDLE: &str = "bundle.zip";
pub const PREVIEW: &str = "preview.png";
const TRANSCRIPTS_TO_A_TRANSACTION: usize = 50;

#[derive(Debug, Default)]
pub struct NewShare {
    /// The run to share, or two runs to compare.
    pub runs: Vec<RunId>,
    /// The leaderboard to share, instead of `runs`.
    pub leaderboard: Option<BoardChoice>,
    /// The review to freeze, instead of either.
    pub review: Option<ReviewRecord>,
    /// Two runs are compared on only this many turns, if it is given.
    pub k: Option<u32>,
    pub title: String,
    pub notes: Option<String>,
    /// Whether readers get the prompts, replies, code and failing tests too.
    pub transcripts: bool,
    /// Days until the link expires. With `None`, it never does.
    pub expires_in_days: Option<u32>,
}

#[derive(Debug)]
pub struct ReviewRecord {
    pub id: String,
    /// Whether readers see one turn at which each candidate broke the code.
    pub breakages: bool,
}

/// A record's HTML. It is stored rendered, so that a later version of Turnproof cannot change it.
pub struct Rendered {
    /// The page that the record's link opens.
    pub page: String,
    /// The standalone page for downloading, with no link back to the server.
    pub file: String,
    /// The PNG image that chat and mail programs show beside the link.
    pub preview: Vec<u8>,
}

/// Makes and opens records.
#[derive(Clone, Copy)]
pub struct Shares<'a> {
    pub(crate) engine: &'a Engine,
}

impl Shares<'_> {
    pub async fn create(
        &self,
        new: NewShare,
        render: impl FnOnce(&Share, Option<&str>, &Findings) -> Rendered,
    ) -> Result<Share> {
        self.engine.require(Role::Member)?;

        let title = new.title.trim();
        check_name(title).map_err(|why| Error::Input(format!("the title {why}")))?;
        let (notes, expires_at) = (checked_notes(new.notes.clone())?, expiry(new.expires_in_days)?);
        let (findings, _locks) = self.findings(&new).await?;
        let share = Share {
            id: random_text::<6>(),
            token: random_text::<20>(),
            kind: findings.kind(),
            title: title.into(),
            state: ShareState::Open,
            transcripts: new.transcripts,
            created_by: self.engine.actor.name().into(),
            created_at: Timestamp::now(),
            expires_at,
        };
        let Rendered { page, file, preview } = render(&share, notes.as_deref(), &findings);
        let bundle = self.bundle(&share, &findings, &file).await?;
        let lock = self.engine.store.try_lock(&share.id)?;
        let stored = async {
            self.engine.store.draft_share(&share).await?;
            if share.transcripts {
                self.copy_transcripts(&share, &findings).await?;
            }
            let files = [
                (PAGE, page.as_bytes()),
                (RECORD, file.as_bytes()),
                (BUNDLE, &bundle),
                (PREVIEW, &preview),
            ];
            let review = new.review.as_ref().map(|review| &*review.id);
            Ok::<_, Error>(self.engine.store.publish_share(&share, &files, review).await?)
        };
        let stored = stored.await;
        drop(lock);
        let swept = self.engine.sweep().await;
        stored.and(swept)?;
        let runs: Vec<_> = findings.runs.iter().map(|one| &*one.run.id.0).collect();
        let with = if share.transcripts { "with" } else { "without" };
        self.engine
            .record(
                "shared",
                format!("{}: runs {}, {with} transcripts", described(&share), runs.join(", ")),
            )
            .await?;
        Ok(share)
    }

    async fn bundle(&self, share: &Share, findings: &Findings, record: &str) -> Result<Vec<u8>> {
        let failed = |source| Error::io("the bundle", source);
        let mut bundle = BundleWriter::start(share, findings, record).map_err(failed)?;
        let texts = if share.transcripts { Texts::Included } else { Texts::LeftOut };
        for one in &findings.runs {
            let mut file = bundle.run_file(&one.run.id).map_err(failed)?;
            self.engine.runs().export_with(&one.run, ExportFormat::Jsonl, texts, &mut file).await?;
        }
        bundle.finish().map_err(failed)
    }

    async fn copy_transcripts(&self, share: &Share, findings: &Findings) -> Result<()> {
        for one in &findings.runs {
            for keys in one.conversations.chunks(TRANSCRIPTS_TO_A_TRANSACTION) {
                let mut batch = Vec::new();
                for key in keys {
                    batch.extend(
                        self.engine
                            .store
                            .conversation(&one.run, key)
                            .await?
                            .map(|conversation| Transcript::of(&one.run, conversation)),
                    );
                }
                self.engine.store.add_transcripts(share, &batch).await?;
            }
        }
        Ok(())
    }

    /// Lists every record, newest first.
    pub async fn list(&self) -> Result<Vec<Share>> {
        self.engine.require(Role::Member)?;

        Ok(self.engine.store.shares().await?)
    }

    /// Returns the record that a link opens, unless it has expired or been revoked. The token is all
    /// the permission that is needed, here and for the record's files and transcripts.
    pub async fn open(&self, token: &str) -> Result<Option<Share>> {
        Ok(self.engine.store.open_share(token).await?)
    }

    pub async fn file(&self, share: &Share, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.engine.store.share_file(share, name).await?)
    }

    pub async fn transcripts(&self, share: &Share, task_id: &str) -> Result<Vec<Transcript>> {
        Ok(self.engine.store.transcripts(share, task_id).await?)
    }

    pub async fn get(&self, id: &str) -> Result<Share> {
        self.engine.require(Role::Member)?;

        let found = self.engine.store.shares().await?.into_iter().find(|share| share.id == id);
        found.ok_or_else(|| Error::NotFound(format!("there is no record with the id {id:?}")))
    }

    /// Closes the link for good. The team keeps the record.
    pub async fn revoke(&self, id: &str) -> Result<Share> {
        self.engine.require(Role::Member)?;

        let share = self.get(id).await?;
        self.engine.store.revoke_share(&share).await?;
        self.engine.record("revoked", described(&share)).await?;
        self.get(id).await
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        self.engine.require(Role::Member)?;

        let share = self.get(id).await?;
        if !self.engine.actor.has_rights_of(Some(&share.created_by)) {
            return Err(Error::Forbidden(
                "only an admin or whoever made a record can delete it; any member can revoke its \
                 link"
                    .into(),
            ));
        }
        turnproof_store::disk::with_reserve(&self.engine.data_dir, || {
            self.engine.store.delete_share(&share)
        })
        .await?;
        self.engine.record_deletion(described(&share)).await
    }
}

fn described(share: &Share) -> String {
    format!("record {}, “{}”", share.id, share.title)
}
