"""Times conversations with an instant model: Turnproof with grading, and Inspect AI without."""

import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

import alternation
import mock_model
import trivial_suite
from commands import require
from config import BenchConfig, Turnproof
from figures import figure, ratio

CONCURRENCY = 16
ROUNDS = 3


def _ours(turnproof: Turnproof, tasks: int) -> float:
    with mock_model.serve() as mock:
        with trivial_suite.start_run(turnproof, mock, CONCURRENCY) as command:
            seconds = command.finish()
        work = trivial_suite.check_run(turnproof, command, mock, tasks)
    figure("Turnproof, with sandboxed grading", f"{seconds:.1f} s ({work})")
    return seconds


def _inspect(config: BenchConfig, tasks: int, turns: int, label: str = "with no scorer") -> float:
    # Inspect AI accepts a task file only by a relative path.
    file = Path(shutil.copy(Path(__file__).with_name("inspect_task.py"), config.folder))
    logs = Path(tempfile.mkdtemp(dir=config.folder))
    arguments = ["eval", file.name, "-T", f"tasks={tasks}", "-T", f"turns={turns}"]
    arguments += ["--model", "openai-api/mock/m", "--max-connections", str(CONCURRENCY)]
    arguments += ["--display", "none", "--log-dir", str(logs)]
    with (
        mock_model.serve() as mock,
        config.peer("inspect", *arguments, MOCK_API_KEY="none", MOCK_BASE_URL=mock.url) as command,
    ):
        seconds = command.finish()
    require(mock.calls == tasks * turns, f"Inspect AI made {mock.calls} of {tasks * turns} calls")
    # Inspect AI exits with 0 even when its task fails, so the log must be checked.
    with config.peer("inspect", "log", "dump", "--header-only", *logs.glob("*.eval")) as dump:
        dump.finish()
    log = json.loads(dump.output())
    require(log["status"] == "success", f"Inspect AI's log has the status {log['status']}")
    require(log["results"]["completed_samples"] == tasks, "Inspect AI left samples unfinished")
    figure(f"Inspect AI, {label}", f"{seconds:.1f} s ({tasks * turns:,} calls)")
    return seconds


def measure(config: BenchConfig) -> None:
    tasks = 3 if config.small else 100
    turnproof = config.turnproof()
    trivial_suite.add(turnproof, tasks)
    # This warm-up keeps Inspect AI from being charged for compiling its modules.
    _inspect(config, 1, 1, "warming up")
    sides = partial(_ours, turnproof, tasks), partial(_inspect, config, tasks, trivial_suite.TURNS)
    ours, theirs = alternation.medians(ROUNDS, sides)
    figure("medians", f"Turnproof {ours:.1f} s, Inspect AI {theirs:.1f} s")
    ratio("time, Turnproof / Inspect AI", ours / theirs, maximum=0.5)
