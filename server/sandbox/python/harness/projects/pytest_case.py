"""Runs pytest on a private copy of a project, inside a jail."""

import builtins
import dis
import importlib
import inspect
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

PROJECT_COPY = Path("/tmp/project")
# These override a project's own options, which require plugins that are not installed and turn
# warnings into errors.
OPTIONS = [
    "-q",
    "--tb=no",
    "--capture=sys",
    "--rootdir=.",
    "-o",
    "addopts=",
    "-o",
    "filterwarnings=",
    "-o",
    "asyncio_mode=auto",
]
DISABLED_PLUGINS = ["cacheprovider", "faulthandler"]
MAX_CHARS = 400

Event = dict[str, Any]


def run(
    folder: str, roots: list[str], edits: dict[str, str], ids: list[str], watched: list[str] | None
) -> list[Event]:
    """Runs the tests, and returns events that give each one's outcome.

    If `watched` names a file and a function, the events also show whether a test may be unsound.
    """
    tree = Path(folder, "tree")
    for source in tree.rglob("*"):
        copy = PROJECT_COPY / source.relative_to(tree)
        if source.is_file():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())
    for name, text in edits.items():
        (PROJECT_COPY / name).write_text(text, encoding="utf-8", errors="replace")
    os.chdir(PROJECT_COPY)
    os.environ.update(HOME="/tmp", USER="tester", LANG="C.UTF-8")
    sys.path[:0] = [*(str(PROJECT_COPY / root) for root in roots), f"{folder}/packages"]
    recorder = _Recorder(watched)
    plugin_options = [part for name in DISABLED_PLUGINS for part in ("-p", f"no:{name}")]
    status = importlib.import_module("pytest").main(
        [*OPTIONS, *plugin_options, *ids], plugins=[recorder]
    )
    sys.settrace(None)
    return [*recorder.events, {"when": "exit", "status": int(status)}]


class _Recorder:
    """This pytest plugin records an event for each outcome."""

    def __init__(self, watched: list[str] | None) -> None:
        self.events: list[Event] = []
        self._watched = (str(PROJECT_COPY / watched[0]), watched[1]) if watched else None
        self._called = False
        self._details: Event = {}

    def _trace(self, frame: FrameType, _event: str, _argument: object) -> None:
        self._called |= (frame.f_code.co_filename, frame.f_code.co_name) == self._watched

    def pytest_collection_finish(self, session: Any) -> None:
        self.events.append({"when": "collected", "count": len(session.items)})
        if self._watched:
            sys.settrace(self._trace)
            threading.settrace(self._trace)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            message = str(report.longrepr).strip().splitlines()[-1][:MAX_CHARS]
            self.events.append(
                {"when": "collect", "id": report.nodeid, "outcome": report.outcome, "said": message}
            )

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        self._details = {"called": self._called}
        if call.excinfo:
            frames = traceback.extract_tb(call.excinfo.tb)
            error = call.excinfo.value
            own = [frame.line or "" for frame in frames if frame.filename == str(item.path)]
            self._details |= {
                "error": call.excinfo.typename,
                "said": f"{call.excinfo.typename}: {error}"[:MAX_CHARS],
                "line": "".join(own[-1:])[:MAX_CHARS],
                "inside": any((frame.filename, frame.name) == self._watched for frame in frames),
                "on_self": item.cls is not None and type(getattr(error, "obj", None)) is item.cls,
            }
        if self._watched and call.when == "call":
            function = inspect.unwrap(item.function)
            self._details["missing"] = sorted(
                set(_missing(function.__code__, function.__globals__))
            )

    def pytest_runtest_logreport(self, report: Any) -> None:
        outcome = "skipped" if hasattr(report, "wasxfail") else report.outcome
        if report.when == "call" or outcome != "passed":
            # unittest's failures reach pytest wrapped, and only the report has the original
            # message.
            crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", None)
            message = {"said": crash[:MAX_CHARS]} if crash else {}
            self.events.append(
                {"when": report.when, "id": report.nodeid, "outcome": outcome}
                | self._details
                | message
            )


def _missing(code: CodeType, names: dict[str, object]) -> Iterator[str]:
    """Yields the globals and modules that a test uses on any path, but that do not exist."""
    module = ""
    for step in dis.get_instructions(code):
        name = str(step.argval)
        if step.opname == "LOAD_GLOBAL" and name not in names and not hasattr(builtins, name):
            yield name
        elif step.opname == "IMPORT_NAME":
            module = name
            yield from _unimportable(name)
        elif (
            step.opname == "IMPORT_FROM"
            and module in sys.modules
            and not hasattr(sys.modules[module], name)
        ):
            yield from _unimportable(f"{module}.{name}")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _missing(constant, names)


def _unimportable(name: str) -> Iterator[str]:
    try:
        importlib.import_module(name)
    except Exception:
        yield name
