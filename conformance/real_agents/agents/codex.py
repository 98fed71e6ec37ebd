"""Drives Codex, which uses OpenAI's Responses API."""

import json
from pathlib import Path
from string import Template

from agents.base import COMMENT, FINAL_ANSWER, PROMPT, Json, Launch, ToolCall, named_events, tokens


class Codex:
    name = "codex"
    provider = "openai-responses"
    model = "gpt-5.5"
    thinking = COMMENT

    def configure(self, home: Path, repository: Path, origin: str) -> Launch:
        template = Template(Path(__file__).with_suffix(".toml").read_text())
        settings = template.substitute(origin=origin, repository=json.dumps(str(repository)))
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(settings)
        # A user approves each hook with /hooks. This flag is Codex's substitute for automation.
        approval = "--dangerously-bypass-hook-trust"
        return Launch(["exec", "--sandbox=workspace-write", approval, PROMPT], {})

    def edit(self, file: Path, old: str, new: str) -> list[ToolCall]:
        patch = f"*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return [ToolCall("apply_patch", patch)]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command, "login": False})

    def is_turn(self, path: str, request: Json) -> bool:
        return path == "/v1/responses"

    def reply(self, call: ToolCall | None, number: int) -> str:
        item: Json
        if call is None:
            content = [{"type": "output_text", "text": FINAL_ANSWER}]
            item = {"type": "message", "role": "assistant", "content": content}
        else:
            item = {"call_id": f"call_{number}", "name": call.name}
            if isinstance(call.arguments, str):
                item |= {"type": "custom_tool_call", "input": call.arguments}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
        read, written = tokens(number)
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        response = {"id": f"resp_{number}", "usage": usage}
        return named_events(
            [
                {"type": "response.created", "response": response},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": response},
            ]
        )
