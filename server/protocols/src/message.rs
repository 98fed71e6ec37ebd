//! Chat messages, and the templates that they are made from.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

/// Fills each `{name}` in one pass, so that braces within a value stay as they are.
pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.trim_end().split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').expect("a template closes its braces");
        let (_, value) = values.iter().find(|(key, _)| *key == name).expect("a known placeholder");
        text.push_str(value);
        text.push_str(rest);
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_placeholder_inside_a_value_is_left_alone() {
        assert_eq!(super::fill("{a} and {b}\n", &[("a", "{b}"), ("b", "2")]), "{b} and 2");
    }
}
