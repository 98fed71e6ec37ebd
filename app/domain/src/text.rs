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

/// Writes an amount that a user set, such as a budget, with its cents and any finer digits.
pub fn exact_dollars(amount: f64) -> String {
    money(amount, 6)
}

/// Writes dollars with their cents, and with any finer digits up to `decimals` places.
pub fn money(amount: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", amount.abs());
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    format!("${}.{:0<2}", count(whole.parse().unwrap_or(u64::MAX)), fraction.trim_end_matches('0'))
}

/// Joins names as a sentence does, as in "a, b and c".
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names: Vec<_> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
