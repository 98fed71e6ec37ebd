//! Classifies a server's response. Vendors' error phrases do not conflict with each other, and
//! gateways pass them all on, so one classifier serves every wire format.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use turnproof_domain::text::clipped;
use turnproof_domain::{Ending, ModelSettings, Provider, TokenLimitField};

use super::key::Key;
use super::{Reply, wire};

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
const POLICY_CODES: [&str; 5] =
    ["content_filter", "content_policy_violation", "invalid_prompt", "cyber_policy", "bio_policy"];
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
    Adapt(Change),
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
    /// The server is too busy for anyone.
    Overloaded,
    Unreachable,
    TimedOut,
    Failed,
}

/// A change to a setting that the server refused. Once it is applied, the same error cannot lead to
/// the same change again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    DropTemperature,
    DropCaching,
    RenameTokenLimit,
    LowerTokenLimit(u32),
}

impl Change {
    fn for_complaint(sent: &ModelSettings, complaint: &str) -> Option<Self> {
        let limit = sent.max_tokens.filter(|_| complaint.contains("max_tokens"));
        if sent.temperature.is_some() && complaint.contains("temperature") {
            Some(Self::DropTemperature)
        } else if sent.asks_for_caching && complaint.contains("cache_control") {
            Some(Self::DropCaching)
        } else if sent.endpoint.provider == Provider::Anthropic {
            // Anthropic's error may state the maximum, as in "max_tokens: 16384 > 8192".
            let stated = complaint.split_once(&format!("{} > ", limit?)).and_then(|(_, rest)| {
                rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
            });
            let stated = stated.filter(|most| Some(*most) < limit && *most > 0);
            stated.map(Self::LowerTokenLimit).or_else(|| Self::halving_default_limit(sent))
        } else {
            // Do not rename the field if the server objects to its value: the server would ignore
            // the new name, and apply no limit.
            let is_about_the_number = ["range", "too large", "at most", "less than"]
                .iter()
                .any(|words| complaint.contains(words));
            limit
                .filter(|_| {
                    sent.token_limit_field == TokenLimitField::MaxTokens && !is_about_the_number
                })
                .map(|_| Self::RenameTokenLimit)
        }
    }

    /// Halves the default token limit, for a server that refuses it without stating a maximum.
    pub fn halving_default_limit(sent: &ModelSettings) -> Option<Self> {
        const MIN_TOKENS: u32 = 4000;
        let half = sent.max_tokens.filter(|_| sent.is_default_limit)? / 2;
        (half >= MIN_TOKENS).then_some(Self::LowerTokenLimit(half))
    }

    pub fn apply(self, settings: &mut ModelSettings) {
        match self {
            Self::DropTemperature => settings.temperature = None,
            Self::DropCaching => settings.asks_for_caching = false,
            Self::RenameTokenLimit => {
                settings.token_limit_field = TokenLimitField::MaxCompletionTokens
            }
            Self::LowerTokenLimit(most) => {
                settings.max_tokens = settings.max_tokens.min(Some(most))
            }
        }
    }
}

pub fn read(
    status: u16,
    headers: &HeaderMap,
    body: &str,
    sent: &ModelSettings,
    key: Option<&Key>,
) -> Response {
    let mut json = wire::parse(sent.endpoint.provider, body);
    key.inspect(|key| key.blank_answer(&mut json));
    if status == 200
        && json["error"].is_null()
        && let Some(reply) = wire::reply(sent.endpoint.provider, &json)
    {
        return Response::Reply(reply);
    }
    // Drop the text of a reply that was broken off, so that it is not searched for error phrases.
    if let Some(choice) = json.pointer("/choices/0") {
        let error = if json["error"].is_null() { &choice["error"] } else { &json["error"] };
        json = json!({"error": error, "finish_reason": choice["finish_reason"]});
    } else if let Some(reason) =
        json.pointer("/candidates/0/finishReason").or(json.get("stop_reason"))
    {
        json = json!({"error": json["error"], "finish_reason": reason});
    }
    let whole = if json.is_null() { body.to_owned() } else { json.to_string() };
    let said = [&json["error"]["message"], &json["error"], &json["message"]]
        .into_iter()
        .find_map(Value::as_str);
    let said = said.unwrap_or(&whole).trim();
    let why = format!(
        "status {status}: {}",
        clipped(&key.map_or_else(|| said.into(), |key| key.blank_error(said)), 400)
    );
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
    let names_the_limit =
        sent.max_tokens.is_some() && has(&["max_tokens", "max_completion_tokens"]);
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
        403 => Response::Forbidden(why),
        401 => Response::Blocked(format!("{why} (check the API key)")),
        400 if has(&BAD_KEY) => Response::Blocked(format!("{why} (check the API key)")),
        404 | 405 => Response::Blocked(format!("{why} (check the model's name and the base URL)")),
        429 if should_retry == Some(false) => Response::Blocked(why),
        429 => retry(why, Cause::Throttled),
        408 | 409 | 500.. | ..300 if should_retry == Some(false) => Response::Rejected(why),
        503 | 529 => retry(why, Cause::Overloaded),
        408 | 409 | 500.. | ..300 => retry(why, Cause::Failed),
        _ => match Change::for_complaint(sent, &lower) {
            Some(change) => Response::Adapt(change),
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
