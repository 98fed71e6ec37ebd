"""Drives Gemini CLI, which uses Google's Gemini API."""

import json
from pathlib import Path

from agents.base import FINAL_ANSWER, PLACEHOLDER_KEY, PROMPT, Json, Launch, ToolCall, tokens

THOUGHT = {"role": "model", "parts": [{"text": "Still thinking.", "thought": True}]}
USER_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}


class Gemini:
    name = "gemini"
    provider = "gemini"
    model = "gemini-2.5-pro"
    thinking = f"data: {json.dumps({'candidates': [{'content': THOUGHT}]})}\n\n"

    def configure(self, home: Path, repository: Path, origin: str) -> Launch:
        (home / ".gemini").mkdir()
        (home / ".gemini/settings.json").write_text(json.dumps(USER_SETTINGS))
        # Gemini CLI reads a project's hooks only if the folder is trusted.
        trusted = {str(repository): "TRUST_FOLDER"}
        (home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))
        return Launch(
            ["--prompt", PROMPT, "--model=gemini-2.5-pro", "--approval-mode=yolo"],
            {
                "GOOGLE_GEMINI_BASE_URL": origin,
                "GEMINI_API_KEY": PLACEHOLDER_KEY,
                "GEMINI_CLI_NO_RELAUNCH": "true",
            },
        )

    def edit(self, file: Path, old: str, new: str) -> list[ToolCall]:
        change = {"old_string": old, "new_string": new, "instruction": PROMPT}
        return [ToolCall("replace", {"file_path": str(file), **change})]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("run_shell_command", {"command": command})

    def is_turn(self, path: str, request: Json) -> bool:
        return path.endswith(":streamGenerateContent")

    def reply(self, call: ToolCall | None, number: int) -> str:
        part: Json = {"text": FINAL_ANSWER}
        if call:
            part = {"functionCall": {"name": call.name, "args": call.arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = dict(zip(("promptTokenCount", "candidatesTokenCount"), tokens(number), strict=True))
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"
