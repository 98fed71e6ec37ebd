//! Catches the stray quote that a CSV parser would let swallow the rows after it.

use std::io::{self, Read};

use super::json::MOST_LINE_BYTES;
use super::upload::too_large;

#[derive(Clone, Copy, PartialEq)]
enum State {
    CellStart,
    Plain,
    Quoted,
    /// Just past a quote inside quotes: the closing one, or half of a doubled one.
    Closing,
}

/// Passes text through, and fails at a quote that is not properly closed or a row that is too long.
pub struct Guarded<R> {
    text: R,
    separator: u8,
    state: State,
    line: usize,
    opened_on: usize,
    row_bytes: usize,
}

impl<R> Guarded<R> {
    pub fn new(text: R, separator: u8) -> Self {
        Self { text, separator, state: State::CellStart, line: 1, opened_on: 1, row_bytes: 0 }
    }

    fn unclosed(&self) -> io::Error {
        io::Error::other(format!("line {} opens a quote that is never closed", self.opened_on))
    }

    fn step(&mut self, byte: u8) -> io::Result<()> {
        let ends_row = matches!(byte, b'\n' | b'\r');
        self.state = match (self.state, byte) {
            (State::Quoted, b'"') => State::Closing,
            (State::Quoted, _) | (State::Closing, b'"') => State::Quoted,
            _ if ends_row || byte == self.separator => State::CellStart,
            (State::CellStart, b'"') => {
                self.opened_on = self.line;
                State::Quoted
            }
            // What seemed to close it, lines later, was another cell's quote.
            (State::Closing, _) if self.line > self.opened_on => return Err(self.unclosed()),
            _ => State::Plain,
        };
        self.line += usize::from(byte == b'\n');
        self.row_bytes =
            if ends_row && self.state != State::Quoted { 0 } else { self.row_bytes + 1 };
        if self.row_bytes > MOST_LINE_BYTES {
            return Err(too_large(
                &format!("the row at line {} is", self.line),
                MOST_LINE_BYTES as u64,
            ));
        }
        Ok(())
    }
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.text.read(buffer)?;
        if read == 0 && self.state == State::Quoted {
            return Err(self.unclosed());
        }
        buffer[..read].iter().try_for_each(|byte| self.step(*byte))?;
        Ok(read)
    }
}
