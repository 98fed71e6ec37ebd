"""Creates and runs a suite whose tasks the mock model always solves."""

from contextlib import AbstractContextManager

from commands import Command, require
from config import Turnproof, complete_runs
from mock_model import ENTRY_POINT, MockModel

NAME = "trivial"
TURNS = 10


def add(turnproof: Turnproof, tasks: int) -> None:
    file = turnproof.folder / f"{NAME}.toml"
    file.write_text(
        "\n".join(
            "[[task]]\n"
            f'task_id = "{NAME}/{task}"\n'
            f'entry_point = "{ENTRY_POINT}"\n'
            f'prompt = "Return twice the integer n, such as {2 * task} for {task}."\n'
            f'reference = "def {ENTRY_POINT}(n): return 2 * n"\n'
            f"inputs = [[0], [-1], [{task + 1}]]\n"
            for task in range(tasks)
        )
    )
    turnproof.output("suite", "add", file)


def start_run(
    turnproof: Turnproof, mock: MockModel, concurrency: int
) -> AbstractContextManager[Command]:
    arguments = [
        "--suite",
        NAME,
        "--model",
        "m",
        "--base-url",
        mock.url,
        "--concurrency",
        concurrency,
    ]
    return turnproof.start("run", *arguments, "--yes", "--json")


def check_run(turnproof: Turnproof, command: Command, mock: MockModel, tasks: int) -> str:
    """Fails unless every turn was graded and passed. Returns a summary of the run."""
    [run] = complete_runs(command)
    report = turnproof.report(run["id"])
    turns = tasks * TURNS
    graded, passed = (sum(turn[key] for turn in report["turns"]) for key in ("graded", "passed"))
    require(graded == passed == turns, f"of {turns} turns, {graded} were graded, {passed} passed")
    skipped = report["skipped"]
    # A run may try its endpoint with one call before it starts.
    extra = mock.calls - (turns - skipped)
    require(extra in (0, 1), f"{mock.calls} calls were made for {turns - skipped} turns")
    return f"{turns:,} turns passed, {skipped} skipped, {mock.calls:,} calls"
