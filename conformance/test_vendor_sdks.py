"""Checks each API format against its vendor's official SDK.

A loopback server validates every request with the SDK's own request types, refusing unknown fields,
and answers with what the SDK's response types build. Set TURNPROOF_BIN to the program to check.
"""

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

import pytest
from anthropic import types as anthropic
from google.genai import types as gemini
from openai.types import chat, responses
from pydantic import BaseModel, TypeAdapter, ValidationError

Json = dict[str, Any]

CODE = "def clamp_all(values, low, high):\n    return [max(low, min(high, v)) for v in values]\n"
HALVES = (CODE[:20], CODE[20:])


def exhaust(value: object) -> None:
    """Pydantic validates the items of an iterable field only as they are read."""
    if isinstance(value, Iterator | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            exhaust(item)


def validate(kind: Any, body: Json) -> None:
    adapter = TypeAdapter(kind)
    exhaust(adapter.validate_python(body, extra="forbid"))


def built(kind: Any, fields: Json) -> Json:
    model: BaseModel = TypeAdapter(kind).validate_python(fields)
    return model.model_dump(
        mode="json", by_alias=True, exclude_none=kind.__module__ == "google.genai.types"
    )


def chat_completions(body: Json, streams: bool) -> list[Json]:
    params = chat.completion_create_params
    kinds = (params.CompletionCreateParamsNonStreaming, params.CompletionCreateParamsStreaming)
    validate(kinds[streams], body)
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "total_tokens": 130,
        "prompt_tokens_details": {"cached_tokens": 80},
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
    head = {"id": "a", "created": 0, "model": "served"}
    if not streams:
        message = {"role": "assistant", "content": CODE}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        whole = {"object": "chat.completion", "choices": choices, "usage": usage}
        return [built(chat.ChatCompletion, head | whole)]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": {"content": text}}]} for text in HALVES
    ]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    if body["stream_options"]["include_usage"]:
        chunks.append({"choices": [], "usage": usage})
    head["object"] = "chat.completion.chunk"
    return [built(chat.ChatCompletionChunk, head | chunk) for chunk in chunks]


def responses_api(body: Json, streams: bool) -> list[Json]:
    params = responses.response_create_params
    kinds = (params.ResponseCreateParamsNonStreaming, params.ResponseCreateParamsStreaming)
    validate(kinds[streams], body)
    content = [{"type": "output_text", "text": text, "annotations": []} for text in HALVES]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    response = {
        "id": "a",
        "object": "response",
        "created_at": 0,
        "model": "served",
        "status": "completed",
        "output": [{"type": "reasoning", "id": "r", "summary": []}, message | {"content": content}],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 100,
            "output_tokens": 30,
            "total_tokens": 130,
            "input_tokens_details": {"cached_tokens": 80, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 20},
        },
    }
    if not streams:
        return [built(responses.Response, response)]
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    created = {"type": "response.created", "sequence_number": 0, "response": begun}
    completed = {"type": "response.completed", "sequence_number": 1, "response": response}
    return [
        built(responses.ResponseCreatedEvent, created),
        built(responses.ResponseCompletedEvent, completed),
    ]


def messages_api(body: Json, streams: bool) -> list[Json]:
    params = anthropic.message_create_params
    kinds = (params.MessageCreateParamsNonStreaming, params.MessageCreateParamsStreaming)
    validate(kinds[streams], body)
    counts = {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 1}
    output = {"output_tokens": 30, "output_tokens_details": {"thinking_tokens": 20}}
    message = {"id": "a", "type": "message", "role": "assistant", "model": "served"}
    if not streams:
        content = [{"type": "text", "text": CODE}]
        whole = {"content": content, "stop_reason": "end_turn", "usage": counts | output}
        return [built(anthropic.Message, message | whole)]
    deltas = [{"type": "text_delta", "text": text} for text in HALVES]
    events: list[Json] = [
        {"type": "message_start", "message": message | {"content": [], "usage": counts}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": output},
        {"type": "message_stop"},
    ]
    return [built(anthropic.RawMessageStreamEvent, event) for event in events]


def generate_content(body: Json, streams: bool) -> list[Json]:
    """Gives each reply in two parts, of which the second is asked for with a continuation token."""
    rest = dict(body)
    for content in [*rest.pop("contents"), rest.pop("systemInstruction")]:
        gemini.Content.model_validate(content)
    gemini.GenerationConfig.model_validate(rest.pop("generationConfig"))
    token = rest.pop("continuationToken", None)
    assert not rest, rest
    is_second = token is not None
    if is_second:
        config = gemini.GenerateContentConfig.model_validate_json(
            json.dumps({"continuationToken": token})
        )
        assert config.continuation_token == b"\xffgo on"
    ending: Json = {"finishReason": "STOP"}
    if not is_second:
        ending = {"finishReason": "CONTINUATION", "continuationToken": b"\xffgo on"}
    content = {"role": "model", "parts": [{"text": HALVES[is_second]}]}
    usage = {
        "promptTokenCount": 50,
        "cachedContentTokenCount": 40,
        "candidatesTokenCount": 5,
        "thoughtsTokenCount": 10,
    }
    candidates: list[Json] = (
        [{"content": content}, ending] if streams else [{"content": content, **ending}]
    )
    answers = [
        {"candidates": [one], "usageMetadata": usage, "modelVersion": "served"}
        for one in candidates
    ]
    return [built(gemini.GenerateContentResponse, answer) for answer in answers]


FORMATS: dict[str, Callable[[Json, bool], list[Json]]] = {
    "openai": chat_completions,
    "openai-responses": responses_api,
    "anthropic": messages_api,
    "gemini": generate_content,
}


def server_for(provider: str, streamed: list[bool]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            streams = body.get("stream", False) or self.path.endswith("?alt=sse")
            streamed.append(streams)
            try:
                parts = [json.dumps(part) for part in FORMATS[provider](body, streams)]
                text = "".join(f"data: {part}\n\n" for part in parts) if streams else parts[0]
                status = 200
            except (ValidationError, AssertionError) as error:
                # On this status a run stops, where on a 400 it might drop the field and go on.
                status, text = 405, json.dumps({"error": {"message": str(error)}})
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            """Keeps the access log out of the output."""

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def turnproof(data: Path, arguments: str) -> subprocess.CompletedProcess[str]:
    command = [os.environ["TURNPROOF_BIN"], "--data-dir", str(data), *arguments.split()]
    keyless = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    return subprocess.run(command, capture_output=True, text=True, env=keyless)


def run(
    data: Path, provider: str, options: str
) -> tuple[subprocess.CompletedProcess[str], list[bool]]:
    streamed: list[bool] = []
    with server_for(provider, streamed) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"--provider {provider} --base-url http://127.0.0.1:{server.server_port}"
        settings = "--max-tokens 900 --reasoning-effort high"
        # Anthropic's newest types have no temperature. The API version that we send takes one.
        settings += " --temperature none" if provider == "anthropic" else ""
        ran = turnproof(
            data, f"run --suite starter --limit 1 --model m --json {address} {settings} {options}"
        )
        server.shutdown()
    return ran, streamed


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("provider", FORMATS)
def test_the_sdk_accepts_our_requests_and_we_read_its_answers(
    tmp_path: Path, provider: str, streams: bool
) -> None:
    ran, streamed = run(tmp_path, provider, "--stream" if streams else "")
    assert ran.returncode == 0, ran.stderr
    assert set(streamed) == {streams}
    export = turnproof(tmp_path, f"export {json.loads(ran.stdout)['runs'][0]['id']}").stdout
    header, *rows = map(json.loads, export.splitlines())
    assert header["manifest"]["subject"]["served"] == ["served"]
    fields = (
        "reply",
        "passed",
        "input_tokens",
        "cached_tokens",
        "output_tokens",
        "reasoning_tokens",
    )
    assert [tuple(row[name] for name in fields) for row in rows] == [
        (CODE, True, 100, 80, 30, 20)
    ] * 10


@pytest.mark.parametrize("provider", FORMATS)
def test_the_sdk_refuses_a_field_that_it_does_not_know(tmp_path: Path, provider: str) -> None:
    ran, _ = run(tmp_path, provider, '--parameters {"unheard_of":1}')
    assert ran.returncode != 0
    assert "unheard_of" in ran.stderr
