//! Ctrl-C and SIGTERM.

use std::io::{self, IsTerminal, stderr};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// How long paid replies are waited for when nobody is there to interrupt again.
const GRACE: Duration = Duration::from_secs(10);

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }

    /// Lets work wind down, unless another signal comes.
    pub async fn allow(&mut self, winding_down: impl Future) {
        tokio::select! {
            _ = winding_down => {}
            () = self.next() => {}
            () = tokio::time::sleep(GRACE), if !stderr().is_terminal() => {}
        }
    }
}
