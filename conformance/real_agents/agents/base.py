"""Defines what the harness needs to know about an agent and about its vendor's API."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

Json = dict[str, Any]

PROMPT = "Change the function in calc.js."
FINAL_ANSWER = "The change is made."
PLACEHOLDER_KEY = "scripted-model"
COMMENT = ": thinking\n\n"


@dataclass(frozen=True)
class ToolCall:
    name: str
    # A string is the input of a tool that takes free text instead of JSON.
    arguments: Json | str


@dataclass(frozen=True)
class Launch:
    """A launch holds the arguments and environment variables for one non-interactive turn."""

    arguments: list[str]
    environment: dict[str, str]


def tokens(number: int) -> tuple[int, int]:
    """Returns the input and output tokens that the scripted model reports for a call."""
    return 1000 + number, 10 + number % 7


class Agent(Protocol):
    # This is the name of the agent's program, and also its name in Turnproof.
    name: str
    # These are the API format that it speaks, and a model that it knows.
    provider: str
    model: str
    # This is what a stream holds while the model is still thinking.
    thinking: str

    def edit(self, file: Path, old: str, new: str) -> list[ToolCall]:
        """Returns the calls that replace one line through the agent's edit tool."""

    def shell(self, command: str) -> ToolCall:
        """Returns the call that runs a shell command."""

    def is_turn(self, path: str, request: Json) -> bool:
        """Tells a request of the main conversation from a side request, such as a token count."""

    def reply(self, call: ToolCall | None, number: int) -> str:
        """Returns the event stream that makes the call, or without one gives the final answer."""


class HookedAgent(Agent, Protocol):
    def configure(self, home: Path, repository: Path, origin: str) -> Launch:
        """Writes user settings that select the model at `origin` and turn telemetry off."""


def named_events(events: list[Json]) -> str:
    """Formats server-sent events that are named after their `type` field."""
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
