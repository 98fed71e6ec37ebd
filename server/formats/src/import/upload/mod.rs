//! Reads an uploaded file's bytes and text, whatever its compression and encoding.

pub mod harbor_job;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;
use turnproof_domain::Digest;

use harbor_job::pack_job;
use turnproof_domain::{Error, Result};

pub const MAX_FILE_BYTES: u64 = 1 << 30;
pub const MAX_UNPACKED_BYTES: u64 = 2 << 30;
/// The size limit for anything held whole: a JSON document, a line, a row or an archive's entry.
pub const MAX_PIECE_BYTES: usize = 256 << 20;
/// How much of the text that is not plain ASCII is used to detect the encoding.
const TELLING_BYTES: usize = 1 << 20;
/// A few accented names tell the detector little, and this hint makes it lean to Windows-1252.
const WESTERN_DOMAIN: &[u8] = b"fr";

pub trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

#[derive(Clone, Debug)]
pub struct Upload {
    /// The file's name, which is only for messages. A format is recognised by content.
    pub name: String,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    File(PathBuf),
    Memory(Arc<[u8]>),
    /// An archive that was made of a folder.
    Packed(Arc<NamedTempFile>),
}

/// An upload that has been scanned once for its compression, encoding and digest.
#[derive(Clone, Debug)]
pub struct Input {
    pub upload: Upload,
    pub gzipped: bool,
    /// The digest of the unpacked bytes.
    pub digest: Digest,
    /// The first 64 KiB of the unpacked bytes.
    pub start: Vec<u8>,
    pub encoding: &'static Encoding,
}

impl Upload {
    /// The name of an upload that came without one.
    pub const UNNAMED: &str = "upload";

    pub fn of_bytes(name: &str, bytes: &[u8]) -> Self {
        Self { name: name.into(), content: Content::Memory(bytes.into()) }
    }

    /// Opens a file, a Harbor job's folder or a pipe. A pipe cannot be read twice, so it is held in
    /// memory.
    pub fn of_file(name: &str, path: &Path) -> Result<Self> {
        let content = || {
            let file = File::open(path)?;
            match file.metadata()? {
                about if about.len() > MAX_FILE_BYTES => Err(too_large("it is", MAX_FILE_BYTES)),
                about if about.is_dir() => Ok(Content::Packed(pack_job(path)?.into())),
                about if about.is_file() => Ok(Content::File(path.into())),
                _ => Ok(Content::Memory(whole(file, MAX_PIECE_BYTES)?.into())),
            }
        };
        let content = content()
            .map_err(|error| Error::Input(format!("{name} could not be read: {error}")))?;
        Ok(Self { name: name.into(), content })
    }

    pub fn whole_text(&self, max_bytes: usize) -> Result<String> {
        let bytes = Input::inspect(self).and_then(|input| whole(input.text()?, max_bytes));
        let bytes = bytes
            .map_err(|error| Error::Input(format!("{} could not be read: {error}", self.name)))?;
        Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
    }

    pub fn whole_bytes(&self, max_bytes: usize) -> Result<Vec<u8>> {
        let bytes = self.open().and_then(|file| whole(file, max_bytes));
        bytes.map_err(|error| Error::Input(format!("{} could not be read: {error}", self.name)))
    }

    fn open(&self) -> io::Result<Box<dyn Seekable>> {
        Ok(match &self.content {
            Content::File(path) => Box::new(BufReader::new(File::open(path)?)),
            Content::Packed(file) => Box::new(BufReader::new(file.reopen()?)),
            Content::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
        })
    }

    fn unpacked(&self, gzipped: bool) -> io::Result<Box<dyn Read>> {
        Ok(if gzipped { Box::new(MultiGzDecoder::new(self.open()?)) } else { self.open()? })
    }
}

impl Input {
    pub fn inspect(upload: &Upload) -> io::Result<Self> {
        let mut magic = Vec::new();
        upload.open()?.take(2).read_to_end(&mut magic)?;
        let gzipped = magic == [0x1f, 0x8b];
        let mut bytes = upload.unpacked(gzipped)?;
        let (mut hasher, mut detector) =
            (Sha256::new(), EncodingDetector::new(Iso2022JpDetection::Deny));
        let (mut start, mut chunk, mut size, mut judged) = (None, Vec::new(), 0, 0);
        loop {
            chunk.clear();
            size += bytes.by_ref().take(1 << 16).read_to_end(&mut chunk)? as u64;
            if size > MAX_UNPACKED_BYTES {
                return Err(too_large("it unpacks to", MAX_UNPACKED_BYTES));
            }
            start.get_or_insert_with(|| chunk.clone());
            hasher.update(&chunk);
            if judged < TELLING_BYTES {
                detector.feed(&chunk, chunk.is_empty());
                judged += if chunk.is_ascii() { 0 } else { chunk.len() };
            }
            if chunk.is_empty() {
                break;
            }
        }
        let start = start.unwrap_or_default();
        // A byte-order mark overrides this guess. The detector does not recognise UTF-16 without
        // one.
        let encoding = match start[..] {
            [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
            [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
            _ => detector.guess(Some(WESTERN_DOMAIN), Utf8Detection::Allow),
        };
        let digest = Digest::of(hasher.finalize());
        Ok(Self { upload: upload.clone(), gzipped, digest, start, encoding })
    }

    /// Returns a reader of the text as UTF-8, with no byte-order mark.
    pub fn text(&self) -> io::Result<impl BufRead + use<>> {
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(Some(self.encoding)).bom_override(true).strip_bom(true);
        Ok(BufReader::with_capacity(1 << 16, builder.build(self.upload.unpacked(self.gzipped)?)))
    }

    pub fn seekable(&self) -> io::Result<Box<dyn Seekable>> {
        if self.gzipped {
            return Ok(Box::new(Cursor::new(whole(self.upload.unpacked(true)?, MAX_PIECE_BYTES)?)));
        }
        self.upload.open()
    }
}

pub fn whole(reader: impl Read, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > max_bytes {
        Err(too_large("what has to be read at once is", max_bytes as u64))
    } else {
        Ok(bytes)
    }
}

pub fn too_large(what: &str, max_bytes: u64) -> io::Error {
    io::Error::other(format!("{what} over the limit of {} MiB", max_bytes >> 20))
}
