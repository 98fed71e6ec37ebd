//! Uploaded files, written to the data folder as they arrive, until they are imported.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use futures_util::{Stream, StreamExt};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use turnproof_domain::Error;
use turnproof_formats::import::Upload;

use super::parameters::Parameters;
use super::{Problem, Result};

/// How long an upload waits for someone to import or discard it.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const NAMES: &str = "names.json";
const MAX_PARTS: usize = 110;
const MAX_FIELD_BYTES: u64 = 4096;

/// One request's uploaded files. They are deleted when this is dropped, unless `keep` is called.
pub struct Spool {
    folder: TempDir,
    names: Vec<String>,
    /// The form's fields that are not files.
    pub fields: Parameters,
}

fn root(data_dir: &Path) -> PathBuf {
    data_dir.join("uploads")
}

fn disk(source: std::io::Error) -> Problem {
    Error::io("the folder for uploads", source).into()
}

fn too_large(max_bytes: u64) -> Problem {
    Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("the upload is over the limit of {} MiB", max_bytes >> 20),
    )
}

fn broken(error: impl Display) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, format!("the upload did not arrive whole: {error}"))
}

impl Spool {
    /// Saves the files of a multipart form, or else the whole body as one file called `name`.
    pub async fn receive(
        data_dir: &Path,
        request: Request,
        name: Option<String>,
        max_bytes: u64,
    ) -> Result<Self> {
        let headers = request.headers().clone();
        let header =
            |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if header(CONTENT_LENGTH).parse().is_ok_and(|length: u64| length > max_bytes) {
            return Err(too_large(max_bytes));
        }
        let is_form = header(CONTENT_TYPE).starts_with("multipart/form-data");
        std::fs::create_dir_all(root(data_dir)).map_err(disk)?;
        forget_old(data_dir);
        let folder = tempfile::Builder::new()
            .prefix("")
            .rand_bytes(20)
            .tempdir_in(root(data_dir))
            .map_err(disk)?;
        let mut spool = Self { folder, names: Vec::new(), fields: Parameters::default() };
        if !is_form {
            spool.write(request.into_body().into_data_stream(), 0, max_bytes).await?;
            spool.names.push(name.unwrap_or_else(|| Upload::UNNAMED.into()));
            return Ok(spool);
        }

        let (mut form, mut size) =
            (Multipart::from_request(request, &()).await.map_err(broken)?, 0);
        for _ in 0..MAX_PARTS {
            let Some(field) = form.next_field().await.map_err(broken)? else { return Ok(spool) };
            let (key, file) =
                (field.name().unwrap_or_default().to_owned(), field.file_name().map(str::to_owned));
            match file {
                // This is what a form sends when no file was chosen.
                Some(file) if file.is_empty() => {}
                Some(file) => {
                    size = spool.write(field, size, max_bytes).await?;
                    spool.names.push(file.chars().take(200).collect());
                }
                None => {
                    spool
                        .write(field, 0, MAX_FIELD_BYTES)
                        .await
                        .map_err(|_| broken("a field is too long"))?;
                    spool
                        .fields
                        .0
                        .push((key, std::fs::read_to_string(spool.next_path()).map_err(broken)?));
                }
            }
        }
        Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the upload has over 100 files"))
    }

    fn next_path(&self) -> PathBuf {
        self.folder.path().join(self.names.len().to_string())
    }

    /// Writes a stream to the next file, and returns `size` plus the bytes written.
    async fn write<E: Display>(
        &self,
        chunks: impl Stream<Item = std::result::Result<Bytes, E>>,
        mut size: u64,
        max_bytes: u64,
    ) -> Result<u64> {
        let mut file = tokio::fs::File::create(self.next_path()).await.map_err(disk)?;
        let mut chunks = std::pin::pin!(chunks.map(|chunk| chunk.map_err(broken)));
        while let Some(chunk) = chunks.next().await.transpose()? {
            size += chunk.len() as u64;
            if size > max_bytes {
                return Err(too_large(max_bytes));
            }
            file.write_all(&chunk).await.map_err(disk)?;
        }
        file.flush().await.map_err(disk)?;
        Ok(size)
    }

    pub fn files(&self) -> Result<Vec<Upload>> {
        files_in(self.folder.path(), &self.names)
    }

    /// Returns where the first file lies, if one was sent.
    pub fn first_path(&self) -> Option<PathBuf> {
        self.names.first().map(|_| self.folder.path().join("0"))
    }

    pub fn only_file(&self) -> Result<Upload> {
        let [file] = self
            .files()?
            .try_into()
            .map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "choose one file"))?;
        Ok(file)
    }

    /// Keeps the files on disk after the request, and returns the token that finds them again.
    pub fn keep(self) -> Result<String> {
        std::fs::write(self.folder.path().join(NAMES), serde_json::json!(self.names).to_string())
            .map_err(disk)?;
        Ok(self.folder.keep().file_name().unwrap_or_default().to_string_lossy().into_owned())
    }
}

fn files_in(folder: &Path, names: &[String]) -> Result<Vec<Upload>> {
    let file = |(position, name): (usize, &String)| {
        Ok(Upload::of_file(name, &folder.join(position.to_string()))?)
    };
    names.iter().enumerate().map(file).collect()
}

fn kept_folder(data_dir: &Path, token: &str) -> Result<PathBuf> {
    let folder = root(data_dir).join(token);
    let is_kept = token.chars().all(|c| c.is_ascii_alphanumeric()) && folder.join(NAMES).exists();
    is_kept.then_some(folder).ok_or_else(|| {
        Problem::not_found(
            "this upload has been imported, discarded or left for over a day; upload it again",
        )
    })
}

pub fn kept_files(data_dir: &Path, token: &str) -> Result<Vec<Upload>> {
    let folder = kept_folder(data_dir, token)?;
    let names: Vec<String> =
        serde_json::from_slice(&std::fs::read(folder.join(NAMES)).map_err(disk)?)
            .map_err(broken)?;
    files_in(&folder, &names)
}

pub fn discard(data_dir: &Path, token: &str) -> Result<()> {
    std::fs::remove_dir_all(kept_folder(data_dir, token)?).map_err(disk)
}

fn forget_old(data_dir: &Path) {
    for entry in std::fs::read_dir(root(data_dir)).into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|about| about.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            drop(std::fs::remove_dir_all(entry.path()));
        }
    }
}
