//! How a turn's files differ from a repository's snapshot. Each original is stored once, and each
//! new text as its changes to that, so a turn takes room in proportion to its diff.

use std::collections::HashMap;

use similar::{DiffTag, TextDiff};
use sqlx::types::Json;
use sqlx::{FromRow, Result, SqliteConnection};
use turnproof_domain::{Digest, FileEdit, Overlay, Workspace};

use crate::columns::intern;

const DIFF_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(1);

/// The first and the past-the-end line of the original that a text replaces, and that text.
type Splice = (usize, usize, String);

/// Stores a workspace's overlay and returns its id, if the workspace has one.
pub async fn insert(
    db: &mut SqliteConnection,
    conversation: i64,
    workspace: &Workspace,
) -> Result<Option<i64>> {
    let Some(overlay) = workspace.overlay() else { return Ok(None) };
    let (id, has_files): (i64, bool) = sqlx::query_as(
        "INSERT INTO overlays (conversation, digest) VALUES (?, ?)
         ON CONFLICT DO UPDATE SET digest = excluded.digest
         RETURNING id, EXISTS (SELECT 1 FROM overlay_files WHERE overlay = overlays.id)",
    )
    .bind(conversation)
    .bind(Digest::of_json(overlay))
    .fetch_one(&mut *db)
    .await?;
    for (path, FileEdit { original, text }) in overlay.iter().filter(|_| !has_files) {
        let changes =
            text.as_ref().map(|text| splices(original.as_deref().unwrap_or_default(), text));
        let changes = changes.map(|changes| Json(changes).encode_to_string()).transpose();
        let changes = changes.map_err(|error| sqlx::Error::Encode(error.into()))?;
        sqlx::query(
            "INSERT INTO overlay_files (overlay, path, original, splices) VALUES (?, ?, ?, ?)",
        )
        .bind(id)
        .bind(path)
        .bind(intern(db, original.as_deref()).await?)
        .bind(intern(db, changes.as_deref()).await?)
        .execute(&mut *db)
        .await?;
    }
    Ok(Some(id))
}

/// Reads a conversation's overlays by their ids. One that changes nothing is not among them.
pub async fn read(db: &mut SqliteConnection, conversation: i64) -> Result<HashMap<i64, Overlay>> {
    #[derive(FromRow)]
    struct Row {
        overlay: i64,
        path: String,
        original: Option<String>,
        splices: Option<Json<Vec<Splice>>>,
    }
    let query = sqlx::query_as::<_, Row>(
        "SELECT overlay, path,
                (SELECT body FROM texts WHERE id = f.original) AS original,
                (SELECT body FROM texts WHERE id = f.splices) AS splices
         FROM overlays JOIN overlay_files AS f ON overlay = overlays.id WHERE conversation = ?",
    );
    let mut overlays = HashMap::<i64, Overlay>::new();
    for Row { overlay, path, original, splices } in query.bind(conversation).fetch_all(db).await? {
        let text =
            splices.map(|splices| spliced(original.as_deref().unwrap_or_default(), &splices));
        overlays.entry(overlay).or_default().insert(path, FileEdit { original, text });
    }
    Ok(overlays)
}

fn splices(original: &str, text: &str) -> Vec<Splice> {
    let [old, new] = [original, text].map(|side| side.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    let mut splices = Vec::new();
    // An insertion's own position in the original is not always exact, so the lines are counted here.
    let mut line = 0;
    for change in diff.ops() {
        let end = line + change.old_range().len();
        if change.tag() != DiffTag::Equal {
            splices.push((line, end, new[change.new_range()].concat()));
        }
        line = end;
    }
    splices
}

fn spliced(original: &str, splices: &[Splice]) -> String {
    let mut lines = original.split_inclusive('\n');
    let mut text = String::new();
    let mut done = 0;
    for (start, end, replacement) in splices {
        text.extend(lines.by_ref().take(start - done));
        text += replacement;
        lines.by_ref().take(end - start).for_each(drop);
        done = *end;
    }
    text.extend(lines);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_short_texts_comes_back_exactly() {
        let pieces = ["", "a\n", "b\r\n", "\n", "a"];
        let texts: Vec<String> = (0..625)
            .map(|n| [n, n / 5, n / 25, n / 125].map(|at| pieces[at % 5]).concat())
            .collect();
        for original in texts.iter().step_by(7) {
            for text in texts.iter().step_by(3) {
                assert_eq!(spliced(original, &splices(original, text)), *text, "{original:?}");
            }
        }
    }

    #[test]
    fn one_changed_line_of_a_long_file_is_all_that_is_kept() {
        let original: String = (0..1000).map(|line| format!("line {line}\n")).collect();
        let changed = original.replace("line 500\n", "new\n");
        assert_eq!(splices(&original, &changed), [(500, 501, "new\n".to_owned())]);
    }
}
