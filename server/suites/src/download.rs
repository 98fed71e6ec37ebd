//! Downloads a published task file, and verifies it against its pinned digest.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use turnproof_domain::Digest;

use turnproof_assistants::http;
use turnproof_assistants::http::root_cause;
use turnproof_domain::{Error, Result};

const MAX_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub struct Release {
    pub url: &'static str,
    /// The file's name in the folder that `TURNPROOF_DATASETS` names.
    pub name: &'static str,
    /// The SHA-256 digest of the unpacked text, since the same text can be compressed in many ways.
    pub unpacked_digest: &'static str,
}

impl Release {
    /// Returns the file's text, from the folder `TURNPROOF_DATASETS` or else by downloading it.
    pub async fn fetch(&self) -> Result<String> {
        let name = self.name;
        let local =
            std::env::var_os("TURNPROOF_DATASETS").map(|folder| PathBuf::from(folder).join(name));
        if let Some(path) = local.filter(|path| path.exists()) {
            let place = path.display().to_string();
            let packed =
                tokio::fs::read(&path).await.map_err(|source| Error::io(&place, source))?;
            return self.verified(&packed, &place);
        }
        tracing::info!("downloading {}", self.url);
        let packed = download(self.url).await.map_err(|why| {
            Error::Remote(format!(
                "{} could not be downloaded: {why}. To work offline, put {name} in a folder and \
                 name that folder in TURNPROOF_DATASETS",
                self.url
            ))
        })?;
        self.verified(&packed, self.url)
    }

    fn verified(&self, packed: &[u8], place: &str) -> Result<String> {
        let mut text = String::new();
        let mut reader: Box<dyn Read> = if self.name.ends_with(".gz") {
            Box::new(MultiGzDecoder::new(packed))
        } else {
            Box::new(packed)
        };
        let unpacked = reader.by_ref().take(MAX_BYTES as u64).read_to_string(&mut text);
        if unpacked.is_ok() && Digest::of(&text).0 == self.unpacked_digest {
            return Ok(text);
        }
        Err(Error::Input(format!(
            "{place} is damaged or is another version: the SHA-256 digest of its unpacked text is \
             not {}. Get it again from {}",
            self.unpacked_digest, self.url
        )))
    }
}

pub async fn download(url: &str) -> std::result::Result<Vec<u8>, String> {
    let client = http::client(url)?.timeout(Duration::from_secs(300)).build();
    let response = async { client?.get(url).send().await?.error_for_status() };
    http::body(response.await.map_err(|error| root_cause(&error))?, MAX_BYTES).await
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// Serves `text` once on loopback, and returns a release that expects the text "tasks" there.
    async fn served(text: &str) -> Release {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(text.as_bytes()).unwrap();
        let packed = packer.finish().unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/Unit.jsonl.gz", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
            let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", packed.len());
            stream.write_all(&[head.as_bytes(), &packed].concat()).await.unwrap();
        });
        Release {
            url: url.leak(),
            name: "Unit.jsonl.gz",
            unpacked_digest: Digest::of("tasks").0.leak(),
        }
    }

    #[tokio::test]
    async fn a_download_is_accepted_only_with_the_pinned_digest() {
        assert_eq!(served("tasks").await.fetch().await.unwrap(), "tasks");
        let error = served("other").await.fetch().await.unwrap_err();
        assert!(error.to_string().contains("another version"), "{error}");
    }
}
