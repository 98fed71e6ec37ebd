//! Reading JSON, and streams of it, as vendors really send them.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::LazyLock;

use eventsource_stream::Eventsource;
use futures_util::{FutureExt, StreamExt, stream};
use regex::{Captures, Regex};
use serde_json::Value;

/// This matches each escape in turn, so that an escaped backslash is never taken to begin one. The
/// group holds half of a surrogate pair that stands alone.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\.")
        .expect("the pattern is fixed")
});

/// Parses JSON. A lone surrogate, which a model can write and Rust's strings cannot hold, becomes
/// the replacement character.
pub fn json(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| {
        let mend =
            |escape: &Captures<'_>| escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned();
        let Cow::Owned(mended) = ESCAPE.replace_all(text, mend) else { return None };
        serde_json::from_str(&mended).ok()
    })
}

/// Returns the data of each server-sent event in a body that has arrived whole.
pub fn event_data(body: &str) -> Vec<String> {
    // The added blank line ends a last event that the server left open.
    let chunks = stream::iter([body, "\n\n"].map(Ok::<_, Infallible>));
    let events = chunks.eventsource().collect::<Vec<_>>().now_or_never().unwrap_or_default();
    events.into_iter().flatten().map(|event| event.data).collect()
}

/// Adds a piece of streamed text to what has arrived of it.
pub fn append(text: &mut Value, piece: &Value) {
    match (text, piece) {
        (Value::String(text), Value::String(piece)) => text.push_str(piece),
        (text, Value::String(_)) => *text = piece.clone(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_surrogate_is_replaced() {
        let read = json(r#""\ud83d a \ud83d\ude00 \\ud83d \uDE00""#).unwrap();
        assert_eq!(read, "\u{fffd} a 😀 \\ud83d \u{fffd}");
    }
}
