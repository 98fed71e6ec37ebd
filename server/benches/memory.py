"""Measures the peak memory of a process tree, excluding the processes that run a candidate."""

import contextlib
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from commands import require

INTERVAL_SECONDS = 0.25


@dataclass
class Peak:
    mib: float = 0
    # The sampler shares the cores with what it measures, so its cost is reported.
    sampler_cpu_seconds: float = 0


def _number(pid: int, file: str, label: str) -> int:
    text = Path(f"/proc/{pid}/{file}").read_text(errors="replace")
    found = re.search(rf"^{label}\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def in_our_jail(pid: int) -> bool:
    """Returns whether a process is a Turnproof jail, judging by its seccomp filters.

    A jailer adds one filter and a jail adds a second, on top of any that a container set.
    """
    own = _number(os.getpid(), "status", "Seccomp_filters:")
    return _number(pid, "status", "Seccomp_filters:") > own + 1


def in_evalplus_guard(pid: int) -> bool:
    """Returns whether a process is the child in which EvalPlus runs a candidate.

    EvalPlus limits the address space of that child, and of no other.
    """
    own = _number(os.getpid(), "limits", "Max address space")
    return _number(pid, "limits", "Max address space") != own


def _tree(root: int) -> list[int]:
    children = defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", 0) as stat:
            children[int(stat.read().rpartition(b")")[2].split()[1])].append(int(name))
    tree = [root]
    for pid in tree:
        tree.extend(children[pid])
    return tree


def _mib(root: int, runs_candidate: Callable[[int], bool]) -> float:
    """Returns the tree's proportional set size (PSS), so pages shared after a fork count once.

    A candidate's share of those pages is not counted.
    """
    kib = 0
    for pid in _tree(root):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if not runs_candidate(pid):
                kib += _number(pid, "smaps_rollup", "Pss:")
    return kib / 1024


@contextlib.contextmanager
def watch(root: int, runs_candidate: Callable[[int], bool]) -> Iterator[Peak]:
    peak = Peak()
    done = threading.Event()

    def sample() -> None:
        while not done.wait(INTERVAL_SECONDS):
            peak.mib = max(peak.mib, _mib(root, runs_candidate))
        peak.sampler_cpu_seconds = time.thread_time()

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()
    require(peak.mib and peak.sampler_cpu_seconds, "memory could not be read from /proc")
