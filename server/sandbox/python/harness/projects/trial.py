"""Runs a project's tests with some code in place of one function."""

import ast
import marshal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..grading.caller import VALUE
from ..grading.cases import InvalidTaskError
from ..grading.examiner import CHECK_SECONDS, MAX_FAILURES_SHOWN
from ..grading.session import Session
from ..grading.values import clip
from ..isolation.jail import Jail, Stopped
from . import pytest_case
from .pytest_case import Event
from .splice import Function, add_test, splice


@dataclass
class Trial:
    folder: str
    roots: list[str]
    file: str
    function: str
    line: int
    node_ids: list[str]
    added: str | None

    @property
    def name(self) -> str:
        return self.function.rpartition(".")[2]

    def read(self, file: str) -> str:
        try:
            return Path(self.folder, "tree", file).read_text(encoding="utf-8")
        except OSError:
            raise InvalidTaskError(f"the project's archive has no file {file}") from None

    def original(self) -> Function:
        """Returns the function from the archive, since the benchmark's copy can be truncated."""
        nodes = ast.walk(ast.parse(self.read(self.file)))
        found = [node for node in nodes if isinstance(node, Function) and node.name == self.name]
        if not found:
            raise InvalidTaskError(f"{self.file} defines no function named {self.name}")
        return min(found, key=lambda node: abs(node.lineno - self.line))

    def run(self, jail: Jail, code: str, *, watch: bool = False) -> list[Event]:
        """Runs the tests with `code` in place of the function, and returns their events.

        Raises ValueError if the code cannot be put in place, and Stopped if the run breaks off.
        """
        edits = {self.file: splice(self.read(self.file), self.function, self.line, code)}
        ids = self.node_ids
        if self.added is not None:
            file = ids[0].strip("'\" ").split("::")[0]
            try:
                edits[file], node = add_test(self.read(file), ids[0], self.added)
            except ValueError as error:
                raise InvalidTaskError(
                    f"it cannot be added to the project's tests: {error}"
                ) from None
            ids = [node]
        arguments = [self.folder, self.roots, edits, ids, [self.file, self.name] if watch else None]
        runner = f"from {pytest_case.__name__} import run"
        session = Session(jail, runner, "run", [(marshal.dumps(arguments), VALUE)])
        events = session.next(CHECK_SECONDS, lambda _digest: True).value()
        if not isinstance(events, list) or not all(isinstance(one, dict) for one in events):
            raise Stopped("crash", "interfered with the grader")
        return events


def passes(events: list[Event]) -> bool:
    """Returns whether every collected test ran and passed. A skipped test does not pass."""
    ran = [one for one in events if "outcome" in one]
    whole = {"when": "collected", "count": len(ran)} in events and {
        "when": "exit",
        "status": 0,
    } in events
    return whole and bool(ran) and all(one["outcome"] == "passed" for one in ran)


def examine(trial: Trial, jail: Jail, program: str) -> dict[str, Any]:
    report: dict[str, Any] = {
        "total": len(trial.node_ids),
        "passed": [],
        "failures": [],
        "detail": None,
    }
    try:
        events = trial.run(jail, program)
    except ValueError as error:
        cause = "missing_entry_point" if "defines no function" in str(error) else "syntax_error"
        return report | {"cause": cause, "detail": clip(str(error))}
    except Stopped as stop:
        return report | {"cause": stop.cause, "detail": str(stop)}
    ran = [one for one in events if "outcome" in one]
    failed = [(index, one) for index, one in enumerate(ran) if one["outcome"] != "passed"]
    for index, one in failed[:MAX_FAILURES_SHOWN]:
        where = "\n".join(str(one[part]) for part in ("id", "line") if one.get(part))
        actual = clip(str(one.get("said", one["outcome"])))
        report["failures"].append(
            {"index": index, "input": clip(where), "expected": "a pass", "actual": actual}
        )
    raised = bool(failed) and failed[0][1].get("error") not in ("AssertionError", "Failed")
    return report | {
        "total": max(len(ran), 1),
        "passed": [one["outcome"] == "passed" for one in ran],
        "cause": None
        if passes(events)
        else "exception"
        if raised or not failed
        else "wrong_answer",
        "detail": None
        if failed or passes(events)
        else "pytest could not run the tests with this code",
    }
