"""Drives Claude Code, which uses Anthropic's Messages API."""

import json
from pathlib import Path

from agents.base import (
    COMMENT,
    FINAL_ANSWER,
    PLACEHOLDER_KEY,
    PROMPT,
    Json,
    Launch,
    ToolCall,
    named_events,
    tokens,
)

MODEL = "sonnet"


class Claude:
    name = "claude"
    provider = "anthropic"
    model = "claude-sonnet-4-6"
    thinking = COMMENT

    def configure(self, home: Path, repository: Path, origin: str) -> Launch:
        return Launch(
            ["--print", PROMPT, f"--model={MODEL}", "--allowedTools=Read,Edit,Bash"],
            {
                "ANTHROPIC_BASE_URL": origin,
                "ANTHROPIC_API_KEY": PLACEHOLDER_KEY,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "DISABLE_AUTOUPDATER": "1",
                "DISABLE_TELEMETRY": "1",
            },
        )

    def edit(self, file: Path, old: str, new: str) -> list[ToolCall]:
        # Claude Code edits only a file that the model has read.
        return [
            ToolCall("Read", {"file_path": str(file)}),
            ToolCall("Edit", {"file_path": str(file), "old_string": old, "new_string": new}),
        ]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("Bash", {"command": command})

    def is_turn(self, path: str, request: Json) -> bool:
        return path == "/v1/messages" and bool(request.get("tools"))

    def reply(self, call: ToolCall | None, number: int) -> str:
        block: Json
        if call:
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": FINAL_ANSWER}
        usage = dict(zip(("input_tokens", "output_tokens"), tokens(number), strict=True))
        message = {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": MODEL,
            "content": [],
            "usage": usage,
        }
        ending = {"stop_reason": "tool_use" if call else "end_turn"}
        return named_events(
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": ending, "usage": usage},
                {"type": "message_stop"},
            ]
        )
