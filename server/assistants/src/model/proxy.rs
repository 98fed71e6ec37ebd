//! Forwards the requests that an agent builds for itself. Retrying them is left to the agent.

use std::time::Duration;

use hyper::{HeaderMap, Uri};
use serde_json::{Map, Value};
use turnproof_domain::{Ending, Provider, Usage};

use super::response::{self, Response};
use super::{MAX_ANSWER_BYTES, Model, Reply, wire};
use crate::http::root_cause;
use crate::{Fault, http};

const HEADERS_SENT: [&str; 4] = ["accept", "anthropic-version", "anthropic-beta", "openai-beta"];
const HEADERS_RETURNED: [&str; 3] = ["content-type", "retry-after", "retry-after-ms"];

pub enum RelayError {
    Fault(Fault),
    Ended(Ending, String),
    /// The request itself was at fault.
    BadRequest(String),
}

impl Model {
    /// Maps the URI that an agent asked for to the endpoint's address. Returns `None` for any route
    /// that does not generate a reply, so that the key gives access to nothing else.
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

    /// Forwards a request to the run's model, whichever model it names. A streamed answer is
    /// buffered and returned whole.
    pub async fn proxy(
        &self,
        address: &str,
        headers: &HeaderMap,
        mut body: Map<String, Value>,
    ) -> (Option<hyper::Response<String>>, Result<Usage, RelayError>) {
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
                http::body(response, MAX_ANSWER_BYTES).await?,
            ))
        };
        let (status, headers, body) = match exchange.await {
            Ok(answer) => answer,
            Err(why) => {
                return (
                    None,
                    Err(RelayError::Fault(Fault::Transient(format!(
                        "no answer from {}: {why}",
                        sent.endpoint.base_url
                    )))),
                );
            }
        };
        let mut body = String::from_utf8_lossy(&body).into_owned();
        key.inspect(|key| key.blank_text(&mut body));
        // The agent chooses these settings, so we must not adapt them if the server objects.
        (sent.temperature, sent.max_tokens, sent.asks_for_caching) = (None, None, false);
        let used = match wire::account(sent.endpoint.provider, &body)
            .filter(|_| status.is_success())
        {
            Some((usage, served)) => {
                self.note_served(served.as_deref());
                Ok(usage)
            }
            None => Err(relay_error(response::read(status.as_u16(), &headers, &body, &sent, key))),
        };
        let mut response = hyper::Response::new(body);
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

fn relay_error(answer: Response) -> RelayError {
    match answer {
        Response::Reply(Reply { ending: Some(ending), error: Some(why), .. }) => {
            RelayError::Ended(ending, why)
        }
        Response::Blocked(why) | Response::Forbidden(why) => RelayError::Fault(Fault::Fatal(why)),
        Response::Retry { why, .. } => RelayError::Fault(Fault::Transient(why)),
        Response::Rejected(why) | Response::NoRoom(why) => RelayError::BadRequest(why),
        Response::Reply(_) | Response::Adapt(_) => {
            RelayError::Fault(Fault::Transient("the answer could not be read".into()))
        }
    }
}
