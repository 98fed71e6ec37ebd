//! Classifies a server's response. Vendors' error phrases do not conflict with each other, and
//! gateways pass them all on, so one classifier serves every wire format.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use turnproof_domain::text::clipped;
use turnproof_domain::{Ending, ModelSettings};

use super::Reply;
use super::adaptation::Change;
use super::connection::{Connection, Received};

/// The phrases with which servers say that the history no longer fits the context window.
const OVERFLOW: [&str; 15] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "context limit",
    "exceed_context_size",
    "maximum model length",
    "prompt is too long",
    "input is too long",
    "exceeds the maximum number of tokens",
    "context_window_exceeded",
    "maximum prompt length",
    "exceeded model token limit",
    "range of input length",
    "request_too_large",
];

/// llama.cpp says this when concurrent calls have filled the cache that they share, which is not
/// the fault of any one conversation.
const SHARED_CACHE_FULL: &str = "context size has been exceeded";

/// The codes and types of error with which vendors refuse a request on grounds of policy.
const POLICY_CODES: [&str; 6] = [
    "content_filter",
    "misalignment_policy_violation",
    "content_policy_violation",
    "invalid_prompt",
    "cyber_policy",
    "bio_policy",
];
/// The phrases that mark a policy refusal from Anthropic, which has no error code for one.
const POLICY_WORDS: [&str; 1] = ["content filtering policy"];

/// The phrases with which servers report a quota that waiting will not restore. "Exceeded your
/// current quota" is not among them: Gemini says that of its limit per minute.
const SPENT: [&str; 12] = [
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "spend_limit",
    "spend limit",
    "spend cap",
    "spending cap",
    "usage_limit",
    "usage limit",
    "organization_on_hold",
    "perday",
    "pup_limited_disabled",
];

const BAD_KEY: [&str; 3] = ["api_key_invalid", "api key not valid", "api key expired"];

pub enum Response {
    Reply(Reply),
    /// The same request may work later.
    Retry {
        why: String,
        cause: Cause,
        hint: Option<Duration>,
    },
    /// The request may work with this change to its settings.
    Adapt(Change, String),
    /// The history and the limit on the reply do not fit together.
    NoRoom(String),
    /// The key may be bad, or a gateway may object to this one request.
    Forbidden(String),
    /// This request will never work.
    Rejected(String),
    /// No request will work until someone acts.
    Blocked(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// We have reached a rate limit.
    Throttled,
    /// The vendor says that it is too busy for anyone, which can last minutes.
    Overloaded,
    /// The server may be busy, or may be down.
    Unavailable,
    Unreachable,
    TimedOut,
    Failed,
}

pub fn read(received: &Received, sent: &ModelSettings, connection: &Connection) -> Response {
    let Received { format, text: body, .. } = received;
    let (status, headers) = match (&received.failure, &received.head) {
        (None, Some((status, headers))) => (status.as_u16(), headers),
        (failure, _) => {
            let (cause, why) = failure.clone().unwrap_or((Cause::Failed, "no answer".into()));
            return Response::Retry { why, cause, hint: None };
        }
    };
    if status == 200
        && let Some(reply) = format.reply(&received.body)
    {
        return Response::Reply(reply);
    }
    let mut json = received.body.json.clone();
    // Drop the text of a reply that was broken off, so that it is not searched for error phrases.
    if received.body.is_cut {
        let error = json.get("error").cloned().unwrap_or("the stream broke off".into());
        json = json!({"error": error});
    } else if let Some(choice) = json.pointer("/choices/0") {
        let error = if json["error"].is_null() { &choice["error"] } else { &json["error"] };
        json = json!({"error": error, "finish_reason": choice["finish_reason"]});
    } else if let Some(reason) = json
        .pointer("/candidates/0/finishReason")
        .or(json.get("stop_reason"))
        .or(json.get("output").map(|_| &json["status"]))
    {
        json = json!({"error": json["error"], "finish_reason": reason});
    }
    let whole = if json.is_null() { body.to_owned() } else { json.to_string() };
    let said = [&json["error"]["message"], &json["error"], &json["message"]]
        .into_iter()
        .find_map(Value::as_str);
    let said = said.unwrap_or(&whole).trim();
    let why = format!("status {status}: {}", clipped(&connection.blank_error(said), 400));
    let lower = whole.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let should_retry = headers.get("x-should-retry").map(|value| value == "true");
    let retry = |why, cause| Response::Retry { why, cause, hint: hint(headers, &json) };
    let ended =
        |ending, error| Response::Reply(Reply { ending: Some(ending), error, ..Reply::default() });
    // OpenRouter gives the real status in the body, having already sent 200.
    let within = json["error"]["code"]
        .as_u64()
        .filter(|code| status == 200 && matches!(code, 401 | 402 | 429));
    let is_policy = has(&POLICY_WORDS)
        || [&json["error"]["code"], &json["error"]["type"], &json["code"]]
            .iter()
            .any(|code| code.as_str().is_some_and(|code| POLICY_CODES.contains(&code)));
    let names_the_limit = sent.max_tokens.is_some()
        && has(&["max_tokens", "max_completion_tokens", "max_output_tokens"]);
    match within.unwrap_or(status.into()) {
        300..=399 => Response::Blocked(format!(
            "status {status}: a redirect, which is never followed; check the base URL"
        )),
        402 => Response::Blocked(format!("{why} (the credit is spent)")),
        ..500 if has(&SPENT) => Response::Blocked(format!("{why} (the quota is spent)")),
        500 if has(&[SHARED_CACHE_FULL]) => retry(why, Cause::Failed),
        // A refusal or an overflow counts against the model, whichever status it comes with.
        200 | 400 | 403 | 413 | 422 | 451 | 500 if is_policy => ended(Ending::Refusal, Some(why)),
        200 | 400 | 413..=424 | 500 | 502 if has(&OVERFLOW) && names_the_limit => {
            Response::NoRoom(why)
        }
        200 | 400 | 413..=424 | 500 | 502 if has(&OVERFLOW) => {
            ended(Ending::ContextOverflow, Some(why))
        }
        400 | 404 | 422 | 500 if let Some(change) = Change::of_form(sent, &lower) => {
            Response::Adapt(change, why)
        }
        403 => Response::Forbidden(why),
        401 => Response::Blocked(format!("{why} (check the API key)")),
        400 if has(&BAD_KEY) => Response::Blocked(format!("{why} (check the API key)")),
        404 | 405 => Response::Blocked(format!("{why} (check the model's name and the base URL)")),
        429 if should_retry == Some(false) => Response::Blocked(why),
        429 => retry(why, Cause::Throttled),
        408 | 409 | 500.. | ..300 if should_retry == Some(false) => Response::Rejected(why),
        200 if has(&["rate_limit"]) => retry(why, Cause::Throttled),
        529 => retry(why, Cause::Overloaded),
        200 | 500.. if has(&["overloaded", "high demand"]) => retry(why, Cause::Overloaded),
        503 => retry(why, Cause::Unavailable),
        408 | 409 | 500.. | ..300 => retry(why, Cause::Failed),
        _ => match Change::for_complaint(sent, &lower) {
            Some(change) => Response::Adapt(change, why),
            None if should_retry == Some(true) => retry(why, Cause::Failed),
            None => Response::Rejected(why),
        },
    }
}

/// Returns how long the server asks us to wait before retrying.
fn hint(headers: &HeaderMap, json: &Value) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| text.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let until = |text| {
        Some(
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .ok()?
                .as_secs_f64(),
        )
    };
    let mut details = json["error"]["details"].as_array().into_iter().flatten();
    let wait = (header("retry-after-ms").and_then(seconds).map(|ms| ms / 1000.0))
        .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
        .or_else(|| {
            details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
        })?;
    Some(Duration::try_from_secs_f64(wait).unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_form_that_servers_give_it() {
        let seconds = |name: &'static str, value: &str, body| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            hint(&headers, &body).map(|wait| wait.as_secs_f64())
        };
        assert_eq!(seconds("retry-after", "2", json!(null)), Some(2.0));
        assert_eq!(seconds("retry-after-ms", "1500", json!(null)), Some(1.5));
        assert_eq!(
            seconds(
                "retry-after",
                "soon",
                json!({"error": {"details": [{}, {"retryDelay": "36s"}]}})
            ),
            Some(36.0)
        );
        assert!(seconds("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT", json!(null)) > Some(1e9));
        assert!(seconds("retry-after", "1e99", json!(null)) > Some(1e9));
        assert_eq!(seconds("retry-after", "-1", json!(null)), None);
    }
}
