"""Times ranking and comparing at ten times the size, and the leaderboard while others search it."""

import json
import os
import random
import statistics
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import alternation
import searchers
from commands import require, start
from config import BenchConfig
from figures import figure, ratio
from readers import LoadResult, Reader
from store import Store, serve
from synthetic_turns import MODEL_PREFIX, TURNS

GROWTH = 10
REQUESTS = 7
INTERVAL_SECONDS = 0.05
MAX_SLOWDOWN_FROM_GROWTH = 12
MAX_SLOWDOWN_FROM_LOAD = 3


@dataclass(frozen=True)
class Size:
    runs: int
    tasks: int
    compared_tasks: int
    idle_seconds: float
    loaded_seconds: float


FULL = Size(runs=50, tasks=164, compared_tasks=542, idle_seconds=5, loaded_seconds=20)
SMALL = Size(runs=3, tasks=10, compared_tasks=10, idle_seconds=0.5, loaded_seconds=2)


def _rank_after_a_change(store: Store, reader: Reader) -> float:
    store.turnproof.output("edit", store.runs[0]["id"], "--notes", uuid.uuid4())
    return reader.get("/", MODEL_PREFIX)


def _compare(store: Store, reader: Reader) -> float:
    a, b = store.runs[:2]
    return reader.get(f"/compare?a={a['id']}&b={b['id']}", b["model"])


def _time_growth(
    name: str, request: Callable[[Store, Reader], float], small: Store, large: Store
) -> None:
    with serve(small.turnproof) as small_reader, serve(large.turnproof) as large_reader:
        requests = [partial(request, large, large_reader), partial(request, small, small_reader)]
        # The first request stores any summary that is missing, so that the others do not time that.
        for warm_up in requests:
            warm_up()
        after, before = alternation.medians(REQUESTS, requests)
    figure(name, f"{before:.1f} and {after:.1f} ms")
    ratio("  large / small", after / before, maximum=MAX_SLOWDOWN_FROM_GROWTH)


def _two_runs(config: BenchConfig, tasks: int) -> Store:
    store = Store(config.turnproof(f"{tasks}-tasks"), tasks)
    store.grow_to(2)
    return store


def _time_each_k(port: int) -> None:
    with closing(Reader(port)) as reader:
        first, *later = (reader.get(f"/?k={k}", MODEL_PREFIX) for k in range(1, TURNS + 1))
    figure("  each k once: the first", f"{first:.0f} ms (no target)")
    spread = f"from {min(later):.0f} to {max(later):.0f} ms"
    figure("  the later ones", f"median {statistics.median(later):.0f} ms, {spread} (no target)")


def _check_searches(port: int, runs: int) -> None:
    """Fails unless each kind of search leaves out as many runs as it is meant to."""
    with closing(Reader(port)) as reader:
        for search, matches in searchers.searches(runs, random.Random("check")):
            showing = f">{runs - matches} runs left out" if matches < runs else f">{MODEL_PREFIX}"
            reader.get(searchers.path(TURNS, search), showing)


def _read_plain_page(port: int, seconds: float) -> LoadResult:
    """Requests the leaderboard once in each interval, or at once if the last reply took longer."""
    reading = LoadResult(seconds=seconds)
    end = time.perf_counter() + seconds
    with closing(Reader(port)) as reader:
        while (began := time.perf_counter()) < end:
            reading.milliseconds.append(reader.get("/", MODEL_PREFIX))
            time.sleep(max(0, began + INTERVAL_SECONDS - time.perf_counter()))
    return reading


def _read_while_searching(store: Store, port: int, size: Size) -> None:
    runs = len(store.runs)
    figure(f"The leaderboard of {runs} runs, while {searchers.READERS} readers search it", "")
    _time_each_k(port)
    _check_searches(port, runs)
    idle = statistics.median(_read_plain_page(port, size.idle_seconds).milliseconds)
    # The searchers have a process of their own, so that they do not hold this one's interpreter
    # lock. They go on for a little longer, so that the load lasts for the whole of the timing.
    arguments = (sys.executable, searchers.__file__, port, runs, size.loaded_seconds + 0.5)
    with start(arguments, os.environ, store.turnproof.folder) as command:
        command.wait_until(command.output)
        plain = _read_plain_page(port, size.loaded_seconds)
        command.finish()
    searching = LoadResult(**json.loads(command.output().splitlines()[-1]))
    require(not searching.failures, f"searches failed: {sorted(set(searching.failures))[:5]}")
    require(searching.milliseconds, "the readers completed no search")

    loaded = statistics.median(plain.milliseconds)
    figure("  plain page, idle", f"median {idle:.2f} ms")
    figure(
        "  plain page, loaded",
        f"median {loaded:.2f} ms, 95th percentile {plain.percentile_95():.2f} ms, "
        f"{len(plain.milliseconds)} requests",
    )
    figure(
        "  searches",
        f"{len(searching.milliseconds):,} in {searching.seconds:.0f} s, "
        f"median {statistics.median(searching.milliseconds):.0f} ms",
    )
    ratio("plain page, loaded / idle", loaded / idle, maximum=MAX_SLOWDOWN_FROM_LOAD)


def measure(config: BenchConfig) -> None:
    size = SMALL if config.small else FULL
    store = Store(config.turnproof(), size.tasks)
    store.grow_to(size.runs)
    small = store.copy()
    store.grow_to(GROWTH * size.runs)
    sizes = f"with {len(small.runs)} and {len(store.runs)} runs"
    _time_growth(f"Ranking after a change, {sizes}", _rank_after_a_change, small, store)
    _time_growth(f"Compare, {sizes}", _compare, small, store)
    with serve(store.turnproof) as reader:
        _read_while_searching(store, reader.port, size)

    few, many = size.compared_tasks, GROWTH * size.compared_tasks
    stores = _two_runs(config, few), _two_runs(config, many)
    _time_growth(f"Compare, of {few:,} and {many:,} tasks", _compare, *stores)
