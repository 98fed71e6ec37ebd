//! Counts and clipped text, as pages, messages and commands all write them.

pub fn count(number: impl Into<u64>) -> String {
    let mut digits = number.into().to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// Writes a count with its noun, adding an s unless the count is 1.
pub fn counted(number: u32, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Returns the first `max_chars` characters of a text, and whether anything was cut off.
pub fn clip(text: &str, max_chars: usize) -> (&str, bool) {
    text.char_indices().nth(max_chars).map_or((text, false), |(end, _)| (&text[..end], true))
}

pub fn clipped(text: &str, max_chars: usize) -> String {
    let (start, cut) = clip(text, max_chars);
    format!("{start}{}", if cut { "…" } else { "" })
}
