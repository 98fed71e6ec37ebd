"""Times the pages as the store grows tenfold, and then under many readers while it is written."""

import contextlib
import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import mock_model
import synthetic_turns
import trivial_suite
from commands import Command, require
from config import BenchConfig, Turnproof, complete_runs
from figures import figure, ratio
from readers import LoadResult, Reader, run_readers

GROWTH = 10
REQUESTS = 30
READERS = 50
MAX_MODELS_PER_IMPORT = 200
AFTER_A_CHANGE = "leaderboard, first after a change"
# Each value is the largest slowdown allowed as the store grows. Zero means no target.
TARGETS = {"run page": 1.5, "conversation page": 1.5, "leaderboard": 3, AFTER_A_CHANGE: 0}


@dataclass(frozen=True)
class Size:
    runs: int
    tasks: int
    live_tasks: int
    reading_seconds: float


FULL = Size(runs=20, tasks=542, live_tasks=40, reading_seconds=15)
SMALL = Size(runs=1, tasks=10, live_tasks=4, reading_seconds=1)


class Store:
    def __init__(self, turnproof: Turnproof, tasks: int) -> None:
        self.turnproof = turnproof
        self.runs: list[Any] = []
        self.seconds_per_run = 0.0
        self._tasks = tasks

    def turns(self) -> int:
        return len(self.runs) * self._tasks * synthetic_turns.TURNS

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
        with self.start_import(runs) as command:
            seconds = self.finish_import(command, runs)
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
def _serve(turnproof: Turnproof) -> Iterator[int]:
    address = re.compile(r"http://127\.0\.0\.1:(\d+)\s")
    with turnproof.start("serve", "--listen", "127.0.0.1:0") as server:
        server.wait_until(lambda: address.search(server.output()))
        yield int(address.findall(server.output())[0])


def _time_pages(store: Store, port: int) -> dict[str, float]:
    times = {}
    with contextlib.closing(Reader(port)) as reader:
        for name, page in store.pages().items():
            first = reader.get(*page)
            times[name] = statistics.median(reader.get(*page) for _ in range(REQUESTS))
            figure(f"  {name}", f"{times[name]:.2f} ms (warm-up: {first:.0f} ms)")
        store.turnproof.output("edit", store.runs[0]["id"], "--notes", len(store.runs))
        times[AFTER_A_CHANGE] = reader.get(*store.pages()["leaderboard"])
        figure(f"  {AFTER_A_CHANGE}", f"{times[AFTER_A_CHANGE]:.2f} ms")
    return times


def _show(name: str, reading: LoadResult) -> None:
    failed = len(reading.failures)
    figure(
        f"{READERS} readers, {name}",
        f"{len(reading.milliseconds) + failed:,} requests in {reading.seconds:.0f} s, "
        f"{failed} failed (target 0), 95th percentile {reading.percentile_95():.0f} ms",
    )
    require(not failed, f"requests failed: {sorted(set(reading.failures))[:5]}")


def _read_while_writing(store: Store, port: int, paths: list[str], size: Size) -> None:
    turnproof = store.turnproof
    min_seconds = size.reading_seconds
    # The import must be large enough to outlast the readers, even with the cores to itself.
    runs = min(math.ceil(1.2 * min_seconds / store.seconds_per_run), MAX_MODELS_PER_IMPORT)
    trivial_suite.add(turnproof, size.live_tasks)
    with (
        mock_model.serve(delay_seconds=0.5) as mock,
        trivial_suite.start_run(turnproof, mock, concurrency=2) as live,
    ):
        live.wait_until(lambda: mock.calls > 1)
        with store.start_import(runs) as importing:
            calls = mock.calls
            import_seen = 0.0

            def is_done(seconds: float) -> bool:
                nonlocal import_seen
                if importing.running():
                    import_seen = seconds
                    # An import reads before it writes, so the readers stay for its end if they can.
                    return seconds > 4 * min_seconds
                return seconds > min_seconds

            reading = run_readers(port, paths, READERS, is_done)
            calls = mock.calls - calls
            run_lasted = live.running()
            _show("during a run and an import", reading)
            mock.delay_seconds = 0
            store.finish_import(importing, runs)
        live.finish()
    require(run_lasted and calls, "the run was not going on throughout the reading")
    require(
        import_seen > 0.9 * min_seconds,
        f"the import lasted only {import_seen:.1f} s of the reading",
    )
    work = trivial_suite.check_run(turnproof, live, mock, size.live_tasks)
    figure("  the run", f"{work}, {calls} of them during the reading")
    figure("  the import", f"{runs} runs, going on for {import_seen:.0f} s of the reading")


def measure(config: BenchConfig) -> None:
    size = SMALL if config.small else FULL
    store = Store(config.turnproof(), size.tasks)
    store.grow_to(size.runs)
    # Each store size gets a new server, so that both measurements start alike.
    with _serve(store.turnproof) as port:
        before = _time_pages(store, port)
    store.grow_to(GROWTH * size.runs)
    with _serve(store.turnproof) as port:
        after = _time_pages(store, port)
        for name, maximum in TARGETS.items():
            ratio(f"{name}, large / small", after[name] / before[name], maximum=maximum)
        paths = [path for path, _ in store.pages().values()]
        _show(
            "idle",
            run_readers(port, paths, READERS, lambda seconds: seconds > size.reading_seconds),
        )
        _read_while_writing(store, port, paths, size)
