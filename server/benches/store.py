"""Fills a store with synthetic runs, and serves it."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import synthetic_turns
from commands import Command, require
from config import Turnproof, complete_runs
from figures import figure
from readers import Reader

MAX_MODELS_PER_IMPORT = 200


class Store:
    def __init__(self, turnproof: Turnproof, tasks: int) -> None:
        self.turnproof = turnproof
        self.runs: list[Any] = []
        self.seconds_per_run = 0.0
        self._tasks = tasks

    def turns(self) -> int:
        return len(self.runs) * self._tasks * synthetic_turns.TURNS

    def copy(self) -> "Store":
        """Returns a store with the same runs, which stays as it is while this one grows."""
        other = Store(self.turnproof.with_data(f"{len(self.runs)}-runs"), self._tasks)
        other.runs = list(self.runs)
        folder = self.turnproof.folder
        shutil.copytree(folder / self.turnproof.data, folder / other.turnproof.data)
        return other

    def start_import(self, runs: int) -> contextlib.AbstractContextManager[Command]:
        file = self.turnproof.folder / "turns.jsonl"
        synthetic_turns.write(file, range(len(self.runs), len(self.runs) + runs), self._tasks)
        return self.turnproof.start("import", file, "--json")

    def finish_import(self, command: Command, runs: int) -> float:
        seconds = command.finish()
        added = complete_runs(command)
        self.runs += added
        stored = sum(run["progress"]["passed"] + run["progress"]["failed"] for run in added)
        require(stored == runs * self._tasks * synthetic_turns.TURNS, f"{stored} turns were stored")
        require(not any(run["partial"] for run in added), "partial runs would not be ranked")
        require(len({run["cohort"] for run in self.runs}) == 1, "the runs are not one cohort")
        return seconds

    def grow_to(self, total: int) -> None:
        runs = total - len(self.runs)
        seconds = 0.0
        while batch := min(total - len(self.runs), MAX_MODELS_PER_IMPORT):
            with self.start_import(batch) as command:
                seconds += self.finish_import(command, batch)
        self.seconds_per_run = seconds / runs
        figure(f"With {self.turns():,} turns in {total} runs", f"(import: {seconds:.1f} s)")

    def pages(self) -> dict[str, tuple[str, str]]:
        """Returns each page's path, and some text that the page must contain."""
        run = self.runs[0]
        path = f"/runs/{run['id']}"
        task = quote(synthetic_turns.task_id(0), safe="")
        return {
            "leaderboard": ("/", synthetic_turns.MODEL_PREFIX),
            "run page": (path, run["model"]),
            "conversation page": (f"{path}/tasks/{task}", "solve"),
        }


@contextlib.contextmanager
def serve(turnproof: Turnproof) -> Iterator[Reader]:
    """Starts a server, and gives one reader of it."""
    address = re.compile(r"http://127\.0\.0\.1:(\d+)\s")
    with turnproof.start("serve", "--listen", "127.0.0.1:0") as server:
        server.wait_until(lambda: address.search(server.output()))
        with contextlib.closing(Reader(int(address.findall(server.output())[0]))) as reader:
            yield reader
