//! The snapshots of teams' own projects.

use sqlx::types::Json;
use sqlx::{Result, SqliteConnection};
use turnproof_domain::{Digest, FileKind, Repository, Snapshot, SnapshotFile};

/// Stores a repository and returns its id. One that is stored already takes the new toolchain.
pub async fn insert(db: &mut SqliteConnection, repository: &Repository) -> Result<i64> {
    let (id, has_files): (i64, bool) = sqlx::query_as(
        "INSERT INTO repositories (digest, about) VALUES (?, ?)
         ON CONFLICT DO UPDATE SET about = excluded.about
         RETURNING id, EXISTS (SELECT 1 FROM repository_files WHERE repository = repositories.id)",
    )
    .bind(&repository.digest)
    .bind(Json(repository))
    .fetch_one(&mut *db)
    .await?;
    for (path, file) in repository.snapshot.0.iter().filter(|_| !has_files) {
        let digest = Digest::of(&file.content);
        let blob = sqlx::query("INSERT OR IGNORE INTO blobs (digest, body) VALUES (?, ?)");
        blob.bind(&digest).bind(&file.content).execute(&mut *db).await?;
        sqlx::query(
            "INSERT INTO repository_files (repository, path, kind, content)
             SELECT ?, ?, ?, id FROM blobs WHERE digest = ?",
        )
        .bind(id)
        .bind(path)
        .bind(file.kind)
        .bind(&digest)
        .execute(&mut *db)
        .await?;
    }
    Ok(id)
}

pub async fn read(db: &mut SqliteConnection, id: i64) -> Result<Repository> {
    let about = sqlx::query_scalar("SELECT about FROM repositories WHERE id = ?");
    let Json(repository): Json<Repository> = about.bind(id).fetch_one(&mut *db).await?;
    let files = sqlx::query_as::<_, (String, FileKind, Vec<u8>)>(
        "SELECT path, kind, body FROM repository_files JOIN blobs ON blobs.id = content
         WHERE repository = ?",
    );
    let files = files.bind(id).fetch_all(db).await?.into_iter();
    let files = files.map(|(path, kind, content)| (path, SnapshotFile { kind, content }));
    Ok(Repository { snapshot: Snapshot(files.collect()), ..repository })
}
