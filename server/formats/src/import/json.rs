//! Lenient JSON parsing, for JSON as Python and people write it.

use std::borrow::Cow;
use std::io::{self, BufRead};

use serde::de::{DeserializeOwned, Error as _};
use serde_json::Error;

use super::upload::too_large;

pub const MAX_LINE_BYTES: usize = 64 << 20;

/// The limit on the weight that `check_weight` counts. Each unit takes up to 130 bytes once parsed.
const MAX_WEIGHT: usize = 3_000_000;
const MAX_DEPTH: usize = 128;

/// Parses JSON, repairing it if strict parsing fails. Input that would take too much memory is
/// refused first.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    check_weight(bytes, MAX_DEPTH)?;
    parse_unweighed(bytes)
}

/// Parses without the memory check, for a type that keeps little of what it reads.
pub fn parse_unweighed<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&repaired(bytes)))
}

/// Refuses JSON that is too deep or too heavy. Its weight is 1 for each key and value and 3 for
/// each list and object, down to `depth` levels.
pub fn check_weight(text: &[u8], depth: usize) -> serde_json::Result<()> {
    let (mut weight, mut level, mut in_string, mut is_escaped) = (0, 0_usize, false, false);
    for byte in text {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            // A comment can hold a lone quote, and no string holds a line break.
            b'\n' | b'\r' => in_string = false,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'[' | b'{' => {
                level += 1;
                weight += if level <= depth { 3 } else { 0 };
            }
            b']' | b'}' => level = level.saturating_sub(1),
            b',' | b':' if level <= depth => weight += 1,
            _ => {}
        }
        if level > MAX_DEPTH {
            return Err(Error::custom(format!(
                "it nests past the recursion limit of {MAX_DEPTH} levels"
            )));
        } else if weight > MAX_WEIGHT {
            return Err(Error::custom(format!(
                "one record is over the limit of {MAX_WEIGHT} keys and values; leave out the fields that are not needed"
            )));
        }
    }
    Ok(())
}

/// Turns Python's bare `NaN` and `Infinity` into `null`, replaces half a surrogate pair, and drops
/// comment lines, Markdown fences and trailing commas.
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

/// Blanks out comment lines and Markdown fences, so that line numbers in errors stay correct.
pub fn without_remarks(text: &[u8]) -> Cow<'_, [u8]> {
    let lines = || text.split(|byte| *byte == b'\n');
    if !lines().any(is_remark) {
        return text.into();
    }
    let mut kept = Vec::with_capacity(text.len() + 1);
    for line in lines() {
        kept.extend_from_slice(if is_remark(line) { &[] } else { line });
        kept.push(b'\n');
    }
    kept.pop();
    kept.into()
}

/// Says whether a line is a comment or a Markdown fence.
fn is_remark(line: &[u8]) -> bool {
    [&b"#"[..], b"//", b"```"].iter().any(|mark| line.trim_ascii_start().starts_with(mark))
}

/// A reader of numbered lines, which skips blank lines, comments and Markdown fences.
pub struct Lines<R> {
    text: R,
    number: usize,
    max_bytes: usize,
}

impl<R: BufRead> Lines<R> {
    pub fn new(text: R, max_bytes: usize) -> Self {
        Self { text, number: 0, max_bytes }
    }

    pub fn next(&mut self) -> io::Result<Option<(usize, Vec<u8>)>> {
        while let Some(line) = self.line()? {
            if !line.trim_ascii().is_empty() && !is_remark(&line) {
                return Ok(Some((self.number, line)));
            }
        }
        Ok(None)
    }

    /// Reads one line, which may end with LF, CRLF or CR.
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
            if line.len() > self.max_bytes {
                return Err(too_large(&format!("line {} is", self.number), self.max_bytes as u64));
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
