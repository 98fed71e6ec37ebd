//! Calls that an agent words for itself. It retries them itself, too.

use std::time::Duration;

use hyper::{HeaderMap, Response, Uri};
use serde_json::{Map, Value};
use turnproof_domain::{Ending, Provider, Usage};

use super::answer::{self, Answer};
use super::{Fault, MOST_ANSWER_BYTES, Model, Reply, http, wire};
use crate::error::root_cause;

const HEADERS_SENT: [&str; 4] = ["accept", "anthropic-version", "anthropic-beta", "openai-beta"];
const HEADERS_RETURNED: [&str; 3] = ["content-type", "retry-after", "retry-after-ms"];

pub enum Trouble {
    Fault(Fault),
    Ended(Ending, String),
    /// The request itself was at fault.
    OwnDoing(String),
}

impl Model {
    /// Absent for any route but those that make a reply, so that the key opens nothing else.
    pub fn address_for(&self, asked: &Uri) -> Option<String> {
        let settings = self.settings();
        let (base, (_version, route)) =
            (&settings.endpoint.base_url, asked.path().strip_prefix('/')?.split_once('/')?);
        match (settings.endpoint.provider, route) {
            (Provider::Openai | Provider::Azure, "chat/completions" | "responses")
            | (Provider::Anthropic, "messages") => Some(format!("{base}/{route}")),
            (Provider::Gemini, _) => match route.rsplit_once(':')?.1 {
                "generateContent" => Some(wire::gemini::url(&settings)),
                "streamGenerateContent" => Some(
                    wire::gemini::url(&settings)
                        .replace(":generateContent", ":streamGenerateContent?alt=sse"),
                ),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whichever model it names, it gets the run's. A streamed answer is handed over whole.
    pub async fn pass_on(
        &self,
        address: &str,
        headers: &HeaderMap,
        mut body: Map<String, Value>,
    ) -> (Option<Response<String>>, Result<Usage, Trouble>) {
        let (mut sent, key) = (self.settings().clone(), self.key.as_ref());
        if sent.endpoint.provider != Provider::Gemini {
            body.insert("model".into(), sent.model.clone().into());
        }
        let request = wire::authorised(self.client.post(address), sent.endpoint.provider, key);
        let request = request
            .headers(only(&HEADERS_SENT, headers))
            .json(&body)
            .timeout(Duration::from_secs(sent.timeout_seconds.into()));
        let exchange = async {
            let response = request.send().await.map_err(|error| root_cause(&error))?;
            Ok::<_, String>((
                response.status(),
                response.headers().clone(),
                http::body(response, MOST_ANSWER_BYTES).await?,
            ))
        };
        let (status, headers, body) = match exchange.await {
            Ok(answer) => answer,
            Err(why) => {
                return (
                    None,
                    Err(Trouble::Fault(Fault::Passing(format!(
                        "no answer from {}: {why}",
                        sent.endpoint.base_url
                    )))),
                );
            }
        };
        let mut body = String::from_utf8_lossy(&body).into_owned();
        key.inspect(|key| key.blank_text(&mut body));
        // These are the agent's to set, so no complaint about them is ours to act on.
        (sent.temperature, sent.max_tokens, sent.asks_for_caching) = (None, None, false);
        let used =
            match wire::account(sent.endpoint.provider, &body).filter(|_| status.is_success()) {
                Some((usage, served)) => {
                    self.note_served(served.as_deref());
                    Ok(usage)
                }
                None => Err(trouble(answer::read(status.as_u16(), &headers, &body, &sent, key))),
            };
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) =
            (status, only(&HEADERS_RETURNED, &headers));
        (Some(response), used)
    }
}

fn only(names: &[&str], headers: &HeaderMap) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| names.contains(&name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn trouble(answer: Answer) -> Trouble {
    match answer {
        Answer::Reply(Reply { ending: Some(ending), error: Some(why), .. }) => {
            Trouble::Ended(ending, why)
        }
        Answer::Blocked(why) | Answer::Forbidden(why) => Trouble::Fault(Fault::Lasting(why)),
        Answer::Retry { why, .. } => Trouble::Fault(Fault::Passing(why)),
        Answer::Rejected(why) | Answer::NoRoom(why) => Trouble::OwnDoing(why),
        Answer::Reply(_) | Answer::Adapt(_) => {
            Trouble::Fault(Fault::Passing("the answer could not be read".into()))
        }
    }
}
