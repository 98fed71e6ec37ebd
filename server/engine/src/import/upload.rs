//! A file's bytes, whatever they are packed in, and its text, whatever that is encoded in.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use sha2::{Digest as _, Sha256};
use turnproof_domain::Digest;

use crate::{Error, Result};

pub const MOST_FILE_BYTES: u64 = 1 << 30;
pub const MOST_UNPACKED_BYTES: u64 = 2 << 30;
/// Of what has to be held whole: a JSON document, a line, a row or a part of an archive.
pub const MOST_PIECE_BYTES: usize = 256 << 20;

pub trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

#[derive(Clone, Debug)]
pub struct Upload {
    /// For messages only. A format is recognised by content.
    pub name: String,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

/// An upload that has been looked through once.
#[derive(Clone, Debug)]
pub struct Input {
    pub upload: Upload,
    pub gzipped: bool,
    /// Of the unpacked bytes.
    pub digest: Digest,
    /// The first of those.
    pub start: Vec<u8>,
    pub encoding: &'static Encoding,
    /// Whether some of its bytes are not text in that encoding.
    pub damaged: bool,
}

impl Upload {
    /// What to call one that came without a name.
    pub const UNNAMED: &str = "upload";

    pub fn of_bytes(name: &str, bytes: &[u8]) -> Self {
        Self { name: name.into(), content: Content::Memory(bytes.into()) }
    }

    /// A pipe cannot be read twice, so it is held in memory.
    pub fn of_file(name: &str, path: &Path) -> Result<Self> {
        let content = || {
            let file = File::open(path)?;
            match file.metadata()? {
                about if about.len() > MOST_FILE_BYTES => Err(too_large("it is", MOST_FILE_BYTES)),
                about if about.is_file() => Ok(Content::File(path.into())),
                _ => Ok(Content::Memory(whole(file, MOST_PIECE_BYTES)?.into())),
            }
        };
        let content = content()
            .map_err(|error| Error::Input(format!("{name} could not be read: {error}")))?;
        Ok(Self { name: name.into(), content })
    }

    pub(crate) fn whole_text(&self, most_bytes: usize) -> Result<String> {
        let bytes = Input::inspect(self).and_then(|input| whole(input.text()?, most_bytes));
        let bytes = bytes
            .map_err(|error| Error::Input(format!("{} could not be read: {error}", self.name)))?;
        Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
    }

    pub(crate) fn whole_bytes(&self, most_bytes: usize) -> Result<Vec<u8>> {
        let bytes = self.open().and_then(|file| whole(file, most_bytes));
        bytes.map_err(|error| Error::Input(format!("{} could not be read: {error}", self.name)))
    }

    fn open(&self) -> io::Result<Box<dyn Seekable>> {
        Ok(match &self.content {
            Content::File(path) => Box::new(BufReader::new(File::open(path)?)),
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
        let (mut hasher, mut decoder) = (Sha256::new(), UTF_8.new_decoder_without_bom_handling());
        let (mut start, mut size, mut good, mut bad) = (None, 0, 0, 0);
        let (mut chunk, mut text) = (Vec::new(), String::with_capacity(4 << 16));
        loop {
            chunk.clear();
            size += bytes.by_ref().take(1 << 16).read_to_end(&mut chunk)? as u64;
            if size > MOST_UNPACKED_BYTES {
                return Err(too_large("it unpacks to", MOST_UNPACKED_BYTES));
            }
            start.get_or_insert_with(|| chunk.clone());
            hasher.update(&chunk);
            text.clear();
            let (_, _, had_errors) = decoder.decode_to_string(&chunk, &mut text, chunk.is_empty());
            if !text.is_ascii() {
                let replaced =
                    if had_errors { text.matches(char::REPLACEMENT_CHARACTER).count() } else { 0 };
                (good, bad) = (
                    good + text.chars().filter(|c| !c.is_ascii()).count() - replaced,
                    bad + replaced,
                );
            }
            if chunk.is_empty() {
                break;
            }
        }
        let start = start.unwrap_or_default();
        let unmarked = match start[..] {
            [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
            [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
            _ if bad > good => WINDOWS_1252,
            _ => UTF_8,
        };
        let encoding = Encoding::for_bom(&start).map_or(unmarked, |(marked, _)| marked);
        let digest = Digest::of(hasher.finalize());
        Ok(Self {
            upload: upload.clone(),
            gzipped,
            digest,
            start,
            encoding,
            damaged: encoding == UTF_8 && bad > 0,
        })
    }

    /// As UTF-8, with no byte-order mark.
    pub fn text(&self) -> io::Result<impl BufRead + use<>> {
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(Some(self.encoding)).strip_bom(true);
        Ok(BufReader::with_capacity(1 << 16, builder.build(self.upload.unpacked(self.gzipped)?)))
    }

    pub fn seekable(&self) -> io::Result<Box<dyn Seekable>> {
        if self.gzipped {
            return Ok(Box::new(Cursor::new(whole(
                self.upload.unpacked(true)?,
                MOST_PIECE_BYTES,
            )?)));
        }
        self.upload.open()
    }
}

pub fn whole(reader: impl Read, most_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most_bytes {
        Err(too_large("what has to be read at once is", most_bytes as u64))
    } else {
        Ok(bytes)
    }
}

pub fn too_large(what: &str, most_bytes: u64) -> io::Error {
    io::Error::other(format!("{what} over the limit of {} MiB", most_bytes >> 20))
}
