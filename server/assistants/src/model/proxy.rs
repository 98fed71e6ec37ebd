//! Forwards the requests that an agent builds for itself. Retrying them is left to the agent.

use hyper::{HeaderMap, Uri};
use serde_json::Value;
use turnproof_domain::{Ending, ToolCall};

use super::connection::{Listener, Outgoing};
use super::response::{self, Response};
use super::wire::{self, Format};
use super::{Model, Reply, client_tools};
use crate::{Fault, Origin, PaidCall};

/// The beginnings of the names of the agent's headers that reach the vendor. Any other could choose
/// who pays, or steer a gateway.
const HEADERS_SENT: [&str; 11] = [
    "anthropic-version",
    "anthropic-beta",
    "openai-beta",
    "user-agent",
    "originator",
    "session-id",
    "thread-id",
    "x-app",
    "x-claude-code-",
    "x-codex-",
    "x-openai-internal-codex-",
];

pub enum RelayError {
    Fault(Fault),
    Ended(Ending, String),
    /// The request itself was at fault.
    BadRequest(String),
}

/// An agent's request that may be passed on.
pub struct ProxyRequest {
    format: Format,
    address: String,
    headers: HeaderMap,
    body: Value,
}

/// The result of a request that was passed on.
pub struct Forwarded {
    pub paid: Option<PaidCall>,
    pub tool_calls: Result<Vec<ToolCall>, RelayError>,
    /// Whether the connection failed before the answer's end.
    pub is_broken: bool,
}

impl Model {
    /// Makes an agent's request one to the run's model, whichever model it names. The error is a
    /// status and a reason. Only routes that generate a reply exist, so that the key gives access to
    /// nothing else.
    pub fn check_request(
        &self,
        asked: &Uri,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<ProxyRequest, (u16, &'static str)> {
        let settings = self.settings().clone();
        let route = asked.path().splitn(3, '/').nth(2).unwrap_or_default();
        let streams = route.ends_with(":streamGenerateContent");
        let format = match (Format::of(&settings), route) {
            (Format::ChatCompletions | Format::Responses, "chat/completions") => {
                Format::ChatCompletions
            }
            (Format::ChatCompletions | Format::Responses, "responses") => Format::Responses,
            (Format::Anthropic, "messages") => Format::Anthropic,
            (Format::Gemini, _) if streams || route.ends_with(":generateContent") => Format::Gemini,
            _ => return Err((404, "only calls to the model are passed on")),
        };
        let body = wire::json(&String::from_utf8_lossy(body)).filter(Value::is_object);
        let mut body = body.ok_or((400, "the request must be a JSON object"))?;
        client_tools::restrict(&mut body).map_err(|why| (400, why))?;
        format.apply_settings(&mut body, &settings);
        let sent = headers
            .iter()
            .filter(|(name, _)| HEADERS_SENT.iter().any(|start| name.as_str().starts_with(start)));
        Ok(ProxyRequest {
            format,
            address: format.address(&settings, streams),
            headers: sent.map(|(name, value)| (name.clone(), value.clone())).collect(),
            body,
        })
    }

    /// Passes a request through the meter, and its answer to the listener as that arrives. Nothing is
    /// sent once `hung_up` is ready, and an answer is read on for `grace` to learn what it cost.
    pub async fn forward(
        &self,
        request: ProxyRequest,
        origin: &Origin,
        listener: &mut dyn Listener,
        hung_up: impl Future<Output = ()>,
        grace: std::time::Duration,
    ) -> Result<Forwarded, Fault> {
        let mut hung_up = std::pin::pin!(hung_up);
        let reservation = tokio::select! {
            biased;
            () = &mut hung_up => return Err(Fault::Transient("the agent gave up waiting for the model".into())),
            reserved = self.meter.reserve() => reserved?,
        };
        let permit = self.meter.admit(reservation, origin).await?;
        let sent = self.settings().clone();
        let ProxyRequest { format, address, headers, body } = request;
        let outgoing =
            Outgoing { format, address, headers, body: &body, seconds: sent.timeout_seconds };
        let give_up = async {
            hung_up.await;
            tokio::time::sleep(grace).await;
        };
        let received = self.connection.send(outgoing, listener, give_up).await;
        let paid = permit.settle(received.bill()).await;
        // The agent chooses its own limit on a reply, so we have none to lower.
        let sent = turnproof_domain::ModelSettings { max_tokens: None, ..sent };
        let tool_calls = match response::read(&received, &sent, &self.connection) {
            Response::Reply(Reply { ending: Some(ending), error: Some(why), .. }) => {
                Err(RelayError::Ended(ending, why))
            }
            Response::Reply(reply) => {
                self.note_served(reply.served.as_deref());
                Ok(format.tool_calls(&received.body.json))
            }
            Response::Blocked(why) | Response::Forbidden(why) => {
                Err(RelayError::Fault(Fault::Fatal(why)))
            }
            Response::Retry { why, .. } => Err(RelayError::Fault(Fault::Transient(why))),
            Response::Rejected(why) | Response::NoRoom(why) | Response::Adapt(_, why) => {
                Err(RelayError::BadRequest(why))
            }
        };
        Ok(Forwarded { paid, tool_calls, is_broken: received.failure.is_some() })
    }
}
