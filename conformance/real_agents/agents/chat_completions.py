"""Drives OpenCode and Qwen Code, which use OpenAI's Chat Completions API."""

import json
from pathlib import Path

from agents.base import COMMENT, FINAL_ANSWER, Json, ToolCall, tokens


class ChatCompletions:
    provider = "openai"
    model = "scripted"
    thinking = COMMENT

    def is_turn(self, path: str, request: Json) -> bool:
        # Qwen Code's side requests have a few tools of their own, but no shell.
        names = {tool["function"]["name"] for tool in request.get("tools", [])}
        return bool(names & {"bash", "run_shell_command"})

    def reply(self, call: ToolCall | None, number: int) -> str:
        delta: Json = {"role": "assistant", "content": FINAL_ANSWER}
        if call:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            asked = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [asked]}
        ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
        usage = dict(zip(("prompt_tokens", "completion_tokens"), tokens(number), strict=True))
        chunks: list[Json] = [
            {"choices": [{"index": 0, "delta": delta}]},
            {"choices": [ending]},
            {"choices": [], "usage": usage},
        ]
        data = [json.dumps({"id": f"chat_{number}", **chunk}) for chunk in chunks]
        return "".join(f"data: {text}\n\n" for text in [*data, "[DONE]"])


class OpenCode(ChatCompletions):
    name = "opencode"

    def edit(self, file: Path, old: str, new: str) -> list[ToolCall]:
        return [
            ToolCall("read", {"filePath": str(file)}),
            ToolCall("edit", {"filePath": str(file), "oldString": old, "newString": new}),
        ]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("bash", {"command": command})


class Qwen(ChatCompletions):
    name = "qwen"

    def edit(self, file: Path, old: str, new: str) -> list[ToolCall]:
        return [
            ToolCall("read_file", {"file_path": str(file)}),
            ToolCall("edit", {"file_path": str(file), "old_string": old, "new_string": new}),
        ]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("run_shell_command", {"command": command, "is_background": False})
