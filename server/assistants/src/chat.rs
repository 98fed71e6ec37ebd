//! A model that is asked directly.

use async_trait::async_trait;
use turnproof_domain::{Result, Usage};

use crate::model::Model;
use crate::{Answer, Assistant, AssistantIdentity, Fault, Request};

/// This stands for an empty reply in a history, which Anthropic and Gemini would refuse.
const NO_REPLY: &str = "(no reply)";

pub struct Chat(pub Model);

#[async_trait]
impl Assistant for Chat {
    fn identity(&self) -> AssistantIdentity {
        AssistantIdentity { model: self.0.settings().clone(), agent_digest: None }
    }

    async fn test_connection(&self) -> Result<Usage> {
        self.0.test().await
    }

    async fn answer(&self, request: Request<'_>) -> Result<Answer, Fault> {
        let mut messages = request.messages;
        for message in messages.iter_mut().filter(|message| message.content.trim().is_empty()) {
            message.content = NO_REPLY.into();
        }
        let asking = async {
            let reply = self.0.ask(&messages, &request.origin, false).await?;
            Ok(Answer {
                text: reply.error.is_none().then_some(reply.text),
                reasoning: reply.reasoning,
                ending: reply.ending,
                finish_reason: reply.finish_reason,
                error: reply.error,
                calls: reply.calls,
                latency: reply.latency,
                ..Answer::default()
            })
        };
        self.0.watching_for_outage(asking, &request.origin, request.may_have_failed_before).await
    }

    async fn is_down(&self) -> bool {
        self.0.is_down().await
    }
}
