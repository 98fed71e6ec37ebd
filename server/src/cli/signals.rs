//! Handling Ctrl-C and SIGTERM.

use std::io::{self, IsTerminal, stderr};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// How long to wait for replies in flight when there is no terminal to send a second interrupt.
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

    /// Waits for work to wind down, until another signal comes or, with no terminal, `GRACE` ends.
    pub async fn allow(&mut self, winding_down: impl Future) {
        tokio::select! {
            _ = winding_down => {}
            () = self.next() => {}
            () = tokio::time::sleep(GRACE), if !stderr().is_terminal() => {}
        }
    }
}
