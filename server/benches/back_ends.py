"""Measures what a test of a back end costs beyond the app's own start and the test's own time."""

import json
import os
import statistics
from pathlib import Path

import figures
from commands import require, start
from config import BenchConfig

APPS = 6
TESTS = 5
ALLOWANCE = 0.3
CALCULATOR = Path(__file__).parent.parent / "tests/data/calculators/python"


def measure(config: BenchConfig) -> None:
    code = "".join((CALCULATOR / name).read_text() for name in ("safe.py", "Flask.py"))
    row = {"model": "m", "task_id": "Calculator/Python-Flask", "turn": 0, "code": code}
    upload = config.folder / "turns.jsonl"
    upload.write_text("".join(json.dumps(row | {"sample": n}) + "\n" for n in range(APPS)))
    # Flask may have to be installed, so this keeps the user's settings for pip, and their cache.
    logging = {"TURNPROOF_LOG": "turnproof_runtimes=debug", "TURNPROOF_LOG_FORMAT": "json"}
    arguments = (config.binary, "--data-dir", config.folder / "data", "import", upload, "--regrade")
    with start(arguments, os.environ | logging, config.folder) as command:
        command.finish()
        lines = (command.logs / "err").read_text().splitlines()
    events = [json.loads(line) for line in lines if "own_seconds" in line]
    apps = [event.get("fields", event) for event in events]
    require([app["tests"] for app in apps] == [TESTS] * APPS, "not every test was run")
    own = statistics.median(app["own_seconds"] / TESTS for app in apps)
    beyond = statistics.median((app["seconds"] - app["own_seconds"]) / TESTS for app in apps)
    figures.figure(
        "A test: the app's and the test's own time, and the rest", f"{own:.2f} s, {beyond:.2f} s"
    )
    figures.ratio(f"The rest, against {ALLOWANCE} s", beyond / ALLOWANCE, maximum=1)
