"""Times conversations with an instant model: Turnproof with grading, and Inspect AI without."""

import json
import shutil
from pathlib import Path

import mock_model
import trivial_suite
from commands import require
from config import BenchConfig
from figures import figure, ratio

CONCURRENCY = 16


def _ours(config: BenchConfig, tasks: int) -> float:
    turnproof = config.turnproof()
    trivial_suite.add(turnproof, tasks)
    with mock_model.serve() as mock:
        with trivial_suite.start_run(turnproof, mock, CONCURRENCY) as command:
            seconds = command.finish()
        work = trivial_suite.check_run(turnproof, command, mock, tasks)
    figure("Turnproof, with sandboxed grading", f"{seconds:.1f} s ({work})")
    return seconds


def _inspect(config: BenchConfig, tasks: int, turns: int) -> float:
    # Inspect AI accepts a task file only by a relative path.
    file = Path(shutil.copy(Path(__file__).with_name("inspect_task.py"), config.folder))
    logs = config.folder / f"inspect-{tasks}-{turns}"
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
    return seconds


def measure(config: BenchConfig) -> None:
    tasks = 3 if config.small else 100
    turns = trivial_suite.TURNS
    ours = _ours(config, tasks)
    # The warm-up comes first, so that the timed run is not charged for compiling modules.
    figure("Inspect AI, warming up with one call", f"{_inspect(config, 1, 1):.1f} s")
    theirs = _inspect(config, tasks, turns)
    figure("Inspect AI, with no scorer", f"{theirs:.1f} s ({tasks * turns:,} calls)")
    ratio("time, Turnproof / Inspect AI", ours / theirs, maximum=0.5)
