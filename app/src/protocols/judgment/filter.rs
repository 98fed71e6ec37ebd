//! Filters that choose turns by their kind of request and the response to it.

use std::sync::Arc;

use turnproof_domain::protocols::judgment::{RequestKind, Response, responses};

use super::words;
use crate::panels::{Filter, OwnFilter};

pub fn turns(kind: Option<RequestKind>, response: Response) -> Filter {
    let of_kind = kind.map(|kind| format!(" · {}", words::kind(kind)[0])).unwrap_or_default();
    Filter::Own(OwnFilter {
        name: format!(
            "response:{response}:{}",
            kind.map(|kind| kind.to_string()).unwrap_or_default()
        ),
        label: format!("{}{of_kind}", response.in_words()),
        turns: Arc::new(move |trace, k| {
            let all = (1..).zip(responses(trace, k)?);
            let matching =
                all.filter(|(_, one)| one.1 == response && kind.is_none_or(|kind| kind == one.0));
            Some(matching.map(|(turn, _)| turn).collect::<Vec<_>>())
                .filter(|turns| !turns.is_empty())
        }),
    })
}

/// Parses a name such as `response:right:risky`. The kind can be empty.
pub fn named(name: &str) -> Option<Filter> {
    let (response, kind) = name.strip_prefix("response:")?.split_once(':')?;
    Some(turns(kind.parse().ok(), response.parse().ok()?))
}
