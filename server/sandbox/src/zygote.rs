//! Starts the sandbox's long-lived Python process, and asks it for forks.

use std::collections::BTreeMap;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use include_dir::{Dir, include_dir};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;

use crate::{Error, Packages, Python, bubblewrap, seccomp};

static HARNESS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python/harness");

/// Returns the source of the harness's modules, by path.
pub fn sources() -> BTreeMap<String, &'static str> {
    let mut sources = BTreeMap::new();
    let mut folders = vec![&HARNESS];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        for file in folder.files().filter(|file| file.path().extension() == Some("py".as_ref())) {
            let path = format!("harness/{}", file.path().display());
            sources.extend(file.contents_utf8().map(|source| (path, source)));
        }
    }
    sources
}

/// The long-lived Python process. It ends, with everything under it, when `control` closes. That
/// works however this process ends, unlike a parent-death signal, which follows the spawning
/// thread.
pub struct Zygote {
    control: UnixStream,
    /// The inode of the packages' folder when it was mounted. Reinstalling changes the inode.
    pub mounted: Option<u64>,
}

pub fn inode(packages: Option<&Packages>) -> Option<u64> {
    Some(packages?.folder.metadata().ok()?.ino())
}

impl Zygote {
    pub async fn start(python: &Python, packages: Option<&Packages>) -> Result<Self, Error> {
        let fault = |error: io::Error| Error::Fault(error.to_string());
        let filters = seccomp::programs().map_err(|error| Error::NoIsolation(error.to_string()))?;
        let setup = serde_json::json!({
            "sources": sources(),
            "filters": filters.map(hex::encode),
            "packages": packages.map(|_| bubblewrap::PACKAGES_PATH),
            "for_projects": packages.is_some_and(|packages| packages.are_projects),
        });
        let (mut control, theirs) = pair().map_err(fault)?;
        let mounted = inode(packages);
        let child = bubblewrap::command(python, packages)
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            // A separate process group does not get the terminal's Ctrl-C; the server handles that.
            .process_group(0)
            .spawn()
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Error::NoBubblewrap,
                _ => fault(error),
            })?;

        let greeting = async {
            control.write_all(format!("{setup}\n").as_bytes()).await?;
            control.read_exact(&mut [0; b"ready\n".len()]).await
        };
        if greeting.await.is_ok() {
            return Ok(Self { control, mounted });
        }
        let output = child.wait_with_output().await.map_err(fault)?;
        let said = String::from_utf8_lossy(&output.stderr);
        Err(Error::NoIsolation(said.lines().last().unwrap_or("bwrap gave no reason").to_owned()))
    }

    /// Returns a socket with a fresh fork at its other end.
    pub async fn fork(&mut self) -> io::Result<UnixStream> {
        let (ours, theirs) = pair()?;
        let send = || {
            let descriptors = [theirs.as_fd()];
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut rights = SendAncillaryBuffer::new(&mut space);
            rights.push(SendAncillaryMessage::ScmRights(&descriptors));
            Ok(sendmsg(&self.control, &[IoSlice::new(b"j")], &mut rights, SendFlags::NOSIGNAL)?)
        };
        self.control.async_io(Interest::WRITABLE, send).await?;
        Ok(ours)
    }
}

/// Returns two connected sockets: an asynchronous one for us and a blocking one for Python.
fn pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}
