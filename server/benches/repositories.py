"""Times the grading of a turn in a real repository, beside that project's own warm test command."""

import contextlib
import itertools
import json
import os
import sqlite3
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import figures
from commands import require, start
from config import BenchConfig, Turnproof, complete_runs, folder_from_env

FOLLOW_UPS = 9
FACTOR, ALLOWANCE = 1.3, 0.2


@dataclass(frozen=True)
class Project:
    """Each turn puts a new comment above the function's line, so that no verdict is reused."""

    name: str
    path: str
    line: str
    comment: str
    bare: tuple[str, ...]
    install: tuple[tuple[str, ...], ...] = ()


PROJECTS = (
    Project(
        "toolz",
        "toolz/itertoolz.py",
        "def last(seq):",
        "#",
        (".venv/bin/python", "-m", "pytest"),
        (
            (sys.executable, "-m", "venv", ".venv"),
            (".venv/bin/pip", "install", "pytest", "-e", "."),
        ),
    ),
    Project(
        "go-humanize",
        "ordinals.go",
        "func Ordinal(x int) string {",
        "//",
        ("go", "test", "-count=1", "./..."),
    ),
)


@contextlib.contextmanager
def commenting_model(project: Project, calls: list[float]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            calls.append(time.perf_counter())
            new = f"{project.comment} Call {len(calls)}.\n{project.line}"
            edit = f"<<<<<<< SEARCH\n{project.line}\n=======\n{new}\n>>>>>>> REPLACE\n"
            body = json.dumps({"choices": [{"message": {"content": edit}}]}).encode()
            self.send_response(200)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def run(arguments: tuple[object, ...], folder: Path) -> float:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with start(arguments, env, folder) as command:
        return command.finish()


def stored_bytes(turnproof: Turnproof) -> int:
    with contextlib.closing(sqlite3.connect(turnproof.folder / "data/turnproof.db")) as database:
        query = "SELECT sum(payload) FROM dbstat"
        return int(database.execute(query).fetchone()[0])


def measure_project(config: BenchConfig, project: Project) -> None:
    folder = config.folder / project.name
    folder.mkdir()
    archive = next((folder_from_env("TURNPROOF_DATASETS") / "projects").glob(f"{project.name}*"))
    for command in (("tar", "xzf", archive, "--strip-components=1"), *project.install):
        run(command, folder)
    turnproof = config.turnproof(f"{project.name}-turnproof")
    only = ("--tasks", 1, "--only", project.path)
    turnproof.output("suite", "from-repo", folder, "--name", project.name, *only)

    calls: list[float] = []
    sizes = []
    with commenting_model(project, calls) as url:
        for _ in range(2):
            options = ("--suite", project.name, "--model", "commenter", "--base-url", url, "--json")
            with turnproof.start("run", *options) as conversation:
                conversation.finish()
                report = turnproof.report(complete_runs(conversation)[0]["id"])
            require(report["mst"]["value"] == FOLLOW_UPS + 1, "a harmless comment broke the tests")
            sizes.append(stored_bytes(turnproof))
    # The time from one call to the next holds all that is done with a turn.
    graded = statistics.median(b - a for a, b in itertools.pairwise(calls[-FOLLOW_UPS:]))

    file = folder / project.path
    bare_times = []
    for number in range(FOLLOW_UPS):
        comment = f"{project.comment} Edit {number}.\n{project.line}"
        file.write_text(file.read_text().replace(project.line, comment))
        bare_times.append(run(project.bare, folder))
    bare = statistics.median(bare_times[1:])
    figures.figure(f"{project.name}: a turn, and the bare tests", f"{graded:.2f} s, {bare:.2f} s")
    allowed = f"{project.name}: against {FACTOR} times the bare tests plus {ALLOWANCE} s"
    figures.ratio(allowed, graded / (FACTOR * bare + ALLOWANCE), maximum=1)
    each = (sizes[1] - sizes[0]) / (FOLLOW_UPS + 1)
    stored = f"{each:,.0f} bytes, {file.stat().st_size:,} bytes"
    figures.figure(f"{project.name}: stored for a turn, and the edited file", stored)


def measure(config: BenchConfig) -> None:
    for project in PROJECTS:
        measure_project(config, project)
