//! The free text that people attach to runs and records.

use turnproof_domain::{Error, Result};

const MAX_NOTE_CHARS: usize = 10_000;

pub fn trimmed(text: String) -> Option<String> {
    Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())
}

pub fn checked_notes(notes: Option<String>) -> Result<Option<String>> {
    match notes.and_then(trimmed) {
        Some(notes) if notes.chars().count() > MAX_NOTE_CHARS => {
            Err(Error::Input(format!("the notes are longer than {MAX_NOTE_CHARS} characters")))
        }
        notes => Ok(notes),
    }
}
