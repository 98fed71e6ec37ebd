//! Each vendor's side of its wire format.

use axum::response::Response;
use serde_json::{Value, json};

use super::mock::answer;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Openai,
    Responses,
    Anthropic,
    Gemini,
}

pub const WIRES: [Wire; 4] = [Wire::Openai, Wire::Responses, Wire::Anthropic, Wire::Gemini];

#[derive(Clone, Copy, Default)]
pub struct Said<'a> {
    pub text: Option<&'a str>,
    pub reasoning: Option<&'a str>,
    pub is_truncated: bool,
    pub is_refused: bool,
    /// With the cached tokens.
    pub input: u64,
    pub cached: u64,
    /// With the reasoning tokens.
    pub output: u64,
    pub thought: u64,
}

impl<'a> Said<'a> {
    pub fn whole(text: &'a str) -> Self {
        Self { text: Some(text), input: 100, output: 10, ..Self::default() }
    }
}

impl Wire {
    pub fn at(path: &str) -> Self {
        let path = path.split('?').next().unwrap();
        match path {
            "/v1/responses" => Self::Responses,
            "/v1/chat/completions" | "/openai/v1/chat/completions" => Self::Openai,
            "/v1/messages" => Self::Anthropic,
            _ if path.contains("/models/") && path.ends_with("enerateContent") => Self::Gemini,
            _ => panic!("no vendor has the route {path}"),
        }
    }

    pub fn option(self) -> String {
        format!("--provider {self:?}").to_lowercase().replace("responses", "openai-responses")
    }

    pub fn messages<'a>(self, body: &'a Value, role: &str) -> Vec<&'a str> {
        let (list, role) = match (self, role) {
            (Self::Gemini, "assistant") => ("contents", "model"),
            (Self::Gemini, _) => ("contents", role),
            (Self::Responses, _) => ("input", role),
            _ => ("messages", role),
        };
        let text = |message: &'a Value| {
            [&message["content"], &message["content"][0]["text"], &message["parts"][0]["text"]]
                .into_iter()
                .find_map(Value::as_str)
                .unwrap()
        };
        body[list]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == role)
            .map(text)
            .collect()
    }

    pub fn answer(self, said: Said<'_>) -> Response {
        let ending =
            |[stop, length, refusal]: [&'static str; 3]| match (said.is_truncated, said.is_refused)
            {
                (true, _) => length,
                (_, true) => refusal,
                _ => stop,
            };
        let parts = |thought: fn(&str) -> Value, text: fn(&str) -> Value| {
            said.reasoning.map(thought).into_iter().chain(said.text.map(text)).collect::<Value>()
        };
        let body = match self {
            Self::Openai => json!({
                "model": "mock-served",
                "choices": [{
                    "message": {"content": said.text, "reasoning_content": said.reasoning},
                    "finish_reason": ending(["stop", "length", "content_filter"]),
                }],
                "usage": {
                    "prompt_tokens": said.input,
                    "completion_tokens": said.output,
                    "prompt_tokens_details": {"cached_tokens": said.cached},
                    "completion_tokens_details": {"reasoning_tokens": said.thought},
                },
            }),
            Self::Responses => json!({
                "model": "mock-served",
                "status": ending(["completed", "incomplete", "incomplete"]),
                "incomplete_details": {"reason": ending(["", "max_output_tokens", "content_filter"])},
                "output": parts(|text| json!({"type": "reasoning", "summary": [{"text": text}]}), |text| json!({"type": "message", "content": [{"text": text}]})),
                "usage": {
                    "input_tokens": said.input,
                    "output_tokens": said.output,
                    "input_tokens_details": {"cached_tokens": said.cached},
                    "output_tokens_details": {"reasoning_tokens": said.thought},
                },
            }),
            Self::Anthropic => json!({
                "model": "mock-served",
                "content": parts(|text| json!({"type": "thinking", "thinking": text}), |text| json!({"type": "text", "text": text})),
                "stop_reason": ending(["end_turn", "max_tokens", "refusal"]),
                "usage": {
                    "input_tokens": said.input - said.cached,
                    "cache_read_input_tokens": said.cached,
                    "cache_creation_input_tokens": null,
                    "output_tokens": said.output,
                    "output_tokens_details": {"thinking_tokens": said.thought},
                },
            }),
            Self::Gemini => json!({
                "modelVersion": "mock-served",
                "candidates": [{
                    "content": {"role": "model", "parts": parts(|text| json!({"text": text, "thought": true}), |text| json!({"text": text}))},
                    "finishReason": ending(["STOP", "MAX_TOKENS", "SAFETY"]),
                }],
                "usageMetadata": {
                    "promptTokenCount": said.input,
                    "cachedContentTokenCount": said.cached,
                    "candidatesTokenCount": said.output - said.thought,
                    "thoughtsTokenCount": said.thought,
                },
            }),
        };
        answer(200, &[], body)
    }

    pub fn wait(self, seconds: u32) -> Response {
        match self {
            Self::Gemini => answer(
                429,
                &[],
                json!({"error": {
                    "message": "You exceeded your current quota, please check your plan and billing details.",
                    "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{seconds}s")}],
                }}),
            ),
            _ => answer(
                429,
                &[("retry-after", &seconds.to_string())],
                json!({"error": {"message": "Rate limit reached"}}),
            ),
        }
    }

    pub fn spent_quota(self) -> Response {
        let error = match self {
            Self::Openai | Self::Responses => {
                json!({"message": "No more", "type": "insufficient_quota"})
            }
            Self::Anthropic => {
                json!({"message": "No more", "type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}})
            }
            Self::Gemini => json!({"message": "No more", "details": [
                {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]},
                {"retryDelay": "1s"},
            ]}),
        };
        answer(429, &[], json!({"error": error}))
    }

    pub fn bad_key(self, message: &str) -> Response {
        match self {
            Self::Gemini => answer(
                400,
                &[],
                json!({"error": {"message": message, "details": [{"reason": "API_KEY_INVALID"}]}}),
            ),
            _ => answer(401, &[], json!({"error": {"message": message}})),
        }
    }

    pub fn overflow(self) -> Response {
        let message = match self {
            Self::Openai | Self::Responses => "the request exceeds the available context size",
            Self::Anthropic => "prompt is too long: 200001 tokens > 200000 maximum",
            Self::Gemini => {
                "The input token count (2000000) exceeds the maximum number of tokens allowed \
                 (1048576)."
            }
        };
        answer(400, &[], json!({"error": {"message": message}}))
    }
}
