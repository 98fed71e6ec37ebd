"""Times the pages as the store grows tenfold, and then under many readers while it is written."""

import math
from dataclasses import dataclass
from functools import partial

import alternation
import mock_model
import trivial_suite
from commands import require
from config import BenchConfig
from figures import figure, ratio
from readers import LoadResult, Reader, in_turn, run_readers
from store import MAX_MODELS_PER_IMPORT, Store, serve

GROWTH = 10
REQUESTS = 30
READERS = 50
# Each value is the largest slowdown allowed as the store grows.
TARGETS = {"run page": 1.5, "conversation page": 1.5, "leaderboard": 3}


@dataclass(frozen=True)
class Size:
    runs: int
    tasks: int
    live_tasks: int
    reading_seconds: float


FULL = Size(runs=20, tasks=542, live_tasks=40, reading_seconds=15)
SMALL = Size(runs=1, tasks=10, live_tasks=4, reading_seconds=1)


def _time_pages(store: Store, small: Reader, large: Reader) -> None:
    for name, page in store.pages().items():
        requests = [partial(reader.get, *page) for reader in (small, large)]
        first = [request() for request in requests]
        before, after = alternation.medians(REQUESTS, requests)
        warm_up = f"(warm-up: {first[0]:.0f} and {first[1]:.0f} ms)"
        figure(f"{name}, small and large", f"{before:.2f} and {after:.2f} ms {warm_up}")
        ratio("  large / small", after / before, maximum=TARGETS[name])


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

            reading = run_readers(port, in_turn(paths, READERS), is_done)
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
    small = store.copy()
    store.grow_to(GROWTH * size.runs)
    with serve(small.turnproof) as small_reader, serve(store.turnproof) as reader:
        _time_pages(store, small_reader, reader)
        port = reader.port
        paths = [path for path, _ in store.pages().values()]
        _show(
            "idle",
            run_readers(
                port, in_turn(paths, READERS), lambda seconds: seconds > size.reading_seconds
            ),
        )
        _read_while_writing(store, port, paths, size)
