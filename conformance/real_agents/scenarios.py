"""Defines how the scripted model breaks the sample project, and what it must then be told."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agents.base import Agent, ToolCall

SOURCE_FILE = "calc.js"
GOOD_LINE = "exports.add = (a, b) => a + b;"
BROKEN_LINE = "exports.add = (a, b) => a - b;"
BROKEN_TEST = "adds_two_numbers"


@dataclass(frozen=True)
class Scenario:
    name: str
    calls: Callable[[Agent, Path], list[ToolCall]]
    # With this set, the gate must stay silent after the edit and speak when the agent stops.
    on_stop: bool = False
    # This is the command's own output, which the gate's report must not replace.
    kept_output: str | None = None


def edit_with_tool(agent: Agent, repository: Path) -> list[ToolCall]:
    return agent.edit(repository / SOURCE_FILE, GOOD_LINE, BROKEN_LINE)


def edit_and_fail(agent: Agent, repository: Path) -> list[ToolCall]:
    # The output is put together by printf, since later requests repeat the command's text too.
    command = f"echo '{BROKEN_LINE}' > {SOURCE_FILE}; printf '%s_%s' own output; exit 1"
    return [agent.shell(command)]


SCENARIOS = [
    Scenario("edit-tool", edit_with_tool),
    Scenario("failing-command", edit_and_fail, kept_output="own_output"),
    Scenario("stop-only", edit_with_tool, on_stop=True),
]


def find_fault(scenario: Scenario, requests: list[str], call_count: int) -> str | None:
    """Says what is wrong with the requests that the model received, if anything is.

    The report must come in one particular request. Otherwise a stop hook would hide a tool hook
    that never ran, and a tool hook would pass for a stop hook.
    """
    due = call_count + 1 if scenario.on_stop else call_count
    first = next((index for index, body in enumerate(requests) if BROKEN_TEST in body), None)
    if first is None:
        return f"the model never heard of {BROKEN_TEST}"
    if first != due:
        return f"the model heard of {BROKEN_TEST} in request {first + 1}, not in request {due + 1}"
    if scenario.kept_output and scenario.kept_output not in requests[due]:
        return "the gate's report replaced the command's own output"
    # The model never repairs the code, so the gate must let it stop after one reminder at most.
    reminders = len(requests) - call_count - 1
    if reminders > 1:
        return f"the agent was sent back {reminders} times for the same code"
    return None
