//! JSON as Python and people write it.

use std::borrow::Cow;
use std::io::{self, BufRead};

use serde::de::DeserializeOwned;

use super::upload::too_large;

pub const MOST_LINE_BYTES: usize = 64 << 20;

/// Parses strictly, and failing that after a repair.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&repaired(bytes)))
}

/// Turns Python's bare `NaN` and `Infinity` into `null`, replaces half a surrogate pair, and drops
/// remarks and a comma before a closing bracket.
pub fn repaired(text: &[u8]) -> Vec<u8> {
    let text = without_remarks(text);
    let mut rest = &text[..];
    let (mut out, mut in_string) = (Vec::with_capacity(rest.len()), false);
    let half = |bytes: &[u8], second: &[u8]| matches!(bytes, [b'\\', b'u', b'd' | b'D', next, _, _, ..] if second.contains(next));
    let (high, low) = (b"89abAB", b"cdefCDEF");
    while let [first, after @ ..] = rest {
        let word = [&b"NaN"[..], b"Infinity", b"-Infinity"]
            .into_iter()
            .find(|word| !in_string && rest.starts_with(word));
        let (length, replacement): (usize, Option<&[u8]>) = match (*first, word) {
            (_, Some(word)) => (word.len(), Some(b"null")),
            (b'\\', _) if half(rest, high) && half(&rest[6..], low) => (12, None),
            (b'\\', _) if half(rest, high) || half(rest, low) => (6, Some(b"\\ufffd")),
            (b'\\', _) => (rest.len().min(2), None),
            (b',', _) if !in_string && matches!(after.trim_ascii_start(), [b'}' | b']', ..]) => {
                (1, Some(b" "))
            }
            _ => (1, None),
        };
        in_string ^= *first == b'"';
        out.extend_from_slice(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}

/// Each leaves an empty line, so that an error's line number holds.
pub fn without_remarks(text: &[u8]) -> Cow<'_, [u8]> {
    let lines = || text.split(|byte| *byte == b'\n');
    if !lines().any(is_remark) {
        return text.into();
    }
    let kept: Vec<_> = lines().map(|line| if is_remark(line) { &[] } else { line }).collect();
    kept.join(&b'\n').into()
}

/// A comment, or a Markdown fence.
fn is_remark(line: &[u8]) -> bool {
    [&b"#"[..], b"//", b"```"].iter().any(|mark| line.trim_ascii_start().starts_with(mark))
}

/// The lines that are neither blank nor remarks, with their numbers.
pub struct Lines<R> {
    text: R,
    number: usize,
    most_bytes: usize,
}

impl<R: BufRead> Lines<R> {
    pub fn new(text: R, most_bytes: usize) -> Self {
        Self { text, number: 0, most_bytes }
    }

    pub fn next(&mut self) -> io::Result<Option<(usize, Vec<u8>)>> {
        while let Some(line) = self.line()? {
            if !line.trim_ascii().is_empty() && !is_remark(&line) {
                return Ok(Some((self.number, line)));
            }
        }
        Ok(None)
    }

    /// Ends at LF, CRLF or CR.
    fn line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        self.number += 1;
        loop {
            let buffer = self.text.fill_buf()?;
            if buffer.is_empty() {
                return Ok((!line.is_empty()).then_some(line));
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (taken, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
            line.extend_from_slice(&buffer[..taken]);
            self.text.consume(taken + usize::from(end.is_some()));
            if line.len() > self.most_bytes {
                return Err(too_large(&format!("line {} is", self.number), self.most_bytes as u64));
            }
            if ending == Some(b'\r') && self.text.fill_buf()?.starts_with(b"\n") {
                self.text.read_exact(&mut [0])?;
            }
            if ending.is_some() {
                return Ok(Some(line));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn a_repair_touches_nothing_inside_a_sound_string() {
        let text =
            br#"{"a": [NaN, -Infinity,], "b": "NaN,] \" \\ud83d \ud83d\ude00", "c": "\ud83d!",}"#;
        let expected = json!({"a": [null, null], "b": "NaN,] \" \\ud83d 😀", "c": "\u{fffd}!"});
        assert_eq!(super::parse::<Value>(text).unwrap(), expected);
    }

    #[test]
    fn a_document_may_be_fenced_and_commented() {
        let text = b"# From a chat\n```json\n[\n  // one\n  \"# kept\"\n]\n```";
        assert_eq!(super::parse::<Value>(text).unwrap(), json!(["# kept"]));
    }

    #[test]
    fn a_line_past_the_limit_is_refused_by_its_number() {
        let mut lines = super::Lines::new(&b"a\r\n\rb\ntoo long"[..], 4);
        assert_eq!(
            [lines.next().unwrap(), lines.next().unwrap()],
            [Some((1, b"a".into())), Some((3, b"b".into()))]
        );
        assert!(lines.next().unwrap_err().to_string().starts_with("line 4 is over the limit"));
    }
}
