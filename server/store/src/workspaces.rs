//! The files beside a turn's program. Each content is stored once, by its digest, and each workspace
//! as its changes from the conversation's last one.

use std::collections::{BTreeMap, HashMap};

use sqlx::{FromRow, Result, SqliteConnection};
use turnproof_domain::{Digest, Files, Overlay, Workspace};

use crate::columns::intern;
use crate::overlays;

/// Stores the files beside the program, and returns the revision that has them, if there are any.
pub async fn insert(
    db: &mut SqliteConnection,
    conversation: i64,
    workspace: &Workspace,
) -> Result<Option<i64>> {
    let files = workspace.other_files();
    if files.is_empty() {
        return Ok(None);
    }
    let wanted: BTreeMap<_, _> =
        files.iter().map(|(path, text)| (path.clone(), Digest::of(text).0)).collect();
    let stored: Vec<Change> = sqlx::query_as(
        "SELECT revision, path, digest AS value FROM workspace_files
         LEFT JOIN texts ON texts.id = content WHERE conversation = ? ORDER BY revision",
    )
    .bind(conversation)
    .fetch_all(&mut *db)
    .await?;

    // Reuse an earlier revision with the same files, as grades, rollbacks and regradings have.
    let mut latest = BTreeMap::new();
    for changes in stored.chunk_by(|a, b| a.revision == b.revision) {
        apply(changes, &mut latest);
        if latest == wanted {
            return Ok(Some(changes[0].revision));
        }
    }
    let revision = stored.last().map_or(0, |change| change.revision + 1);
    let written = wanted.iter().filter(|(path, digest)| latest.get(*path) != Some(digest));
    let deleted = latest.iter().filter(|(path, _)| !wanted.contains_key(*path));
    let paths: Vec<&String> = written.chain(deleted).map(|(path, _)| path).collect();
    for path in paths {
        let content = intern(db, files.get(path).map(String::as_str)).await?;
        sqlx::query(
            "INSERT INTO workspace_files (conversation, revision, path, content) VALUES (?, ?, ?, ?)",
        )
        .bind(conversation)
        .bind(revision)
        .bind(path)
        .bind(content)
        .execute(&mut *db)
        .await?;
    }
    Ok(Some(revision))
}

/// All the revisions of one conversation's files.
#[derive(Default)]
pub struct Revisions {
    changes: Vec<Change>,
    overlays: HashMap<i64, Overlay>,
}

impl Revisions {
    pub async fn read(db: &mut SqliteConnection, conversation: i64) -> Result<Self> {
        let query = sqlx::query_as(
            "SELECT revision, path, body AS value FROM workspace_files
             LEFT JOIN texts ON texts.id = content WHERE conversation = ? ORDER BY revision",
        );
        let changes = query.bind(conversation).fetch_all(&mut *db).await?;
        Ok(Self { changes, overlays: overlays::read(db, conversation).await? })
    }

    pub fn overlay(&self, id: Option<i64>) -> Option<Overlay> {
        id.map(|id| self.overlays.get(&id).cloned().unwrap_or_default())
    }

    pub fn files_at(&self, revision: i64) -> Files {
        let mut files = Files::new();
        apply(
            &self.changes[..self.changes.partition_point(|change| change.revision <= revision)],
            &mut files,
        );
        files
    }
}

#[derive(FromRow)]
struct Change {
    revision: i64,
    path: String,
    /// The file's text or its digest, whichever was selected. It is absent for a deleted file.
    value: Option<String>,
}

fn apply(changes: &[Change], files: &mut BTreeMap<String, String>) {
    for Change { path, value, .. } in changes {
        match value {
            Some(value) => files.insert(path.clone(), value.clone()),
            None => files.remove(path),
        };
    }
}
