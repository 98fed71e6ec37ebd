"""Holds a jail to its limits on memory and time."""

import contextlib
import glob
import os
import select
import signal
import sys
import time

from service import jail

MEMORY_INTERVAL, CLOCK_INTERVAL = 0.025, 0.25
# After this many times a limit, a jail that has still not had its time is given up on.
MAX_STRETCH = 10


class HostTooBusy(Exception):
    """The jail has had too little of the machine for its slowness to be its own."""


def memory_by_process() -> dict[int, int]:
    """Returns the bytes in use by each process of the jail, which has an id there and one here."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{name}/status", "rb") as status:
            fields = {key: value for key, _, value in (line.partition(b":") for line in status)}
            if len(fields.get(b"NSpid", b"").split()) > 1:
                sizes = (fields.get(key, b"0") for key in (b"RssAnon", b"RssShmem", b"VmSwap"))
                found[int(name)] = sum(int(size.split()[0]) for size in sizes) << 10
    return found


def disk_in_use() -> int:
    room = os.statvfs(jail.OWN)
    return (room.f_blocks - room.f_bfree) * room.f_frsize


def own_seconds(elapsed: float, running: float, queued: float) -> float:
    """Returns the time that a jail answers for: all of it but what it spent waiting for a core.

    Its own threads can keep each other waiting, so what they ran for always counts.
    """
    return max(elapsed - queued, min(running, elapsed))


class Watch:
    """Watches a jail through one phase, such as its start."""

    def __init__(self, seconds: float, memory_bytes: int) -> None:
        self.seconds, self.memory_bytes = seconds, memory_bytes
        self.started = self.measured = self.clocked = time.monotonic()
        self.has_run_out_of_memory = self.has_run_out_of_time = False
        # The nanoseconds for which each thread has run and has been queued.
        self.threads: dict[str, list[int]] = {}
        self.before = self.read_clocks()

    def read_clocks(self) -> list[float]:
        for path in glob.glob("/proc/[0-9]*/task/*/schedstat"):
            with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
                running, queued, _ = map(int, file.read().split())
                if not path.startswith("/proc/1/"):
                    self.threads[path] = [running, queued]
        return [sum(times[kind] for times in self.threads.values()) / 1e9 for kind in (0, 1)]

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def limit_memory(self) -> None:
        """Ends the largest processes until the rest fit, as the kernel does in a container."""
        sizes = memory_by_process()
        while sum(sizes.values()) > self.memory_bytes:
            largest = max(sizes, key=sizes.__getitem__)
            del sizes[largest]
            self.has_run_out_of_memory = True
            with contextlib.suppress(ProcessLookupError):
                os.kill(largest, signal.SIGKILL)

    def has_time_left(self) -> bool:
        now = time.monotonic()
        if now > self.measured + MEMORY_INTERVAL:
            self.limit_memory()
            self.measured = time.monotonic()
        if now < self.clocked + CLOCK_INTERVAL:
            return True
        running, queued = (a - b for a, b in zip(self.read_clocks(), self.before, strict=True))
        self.clocked = time.monotonic()
        if own_seconds(self.elapsed(), running, queued) > self.seconds:
            self.has_run_out_of_time = True
            return False
        if self.elapsed() > MAX_STRETCH * self.seconds:
            raise HostTooBusy("the machine is too busy to give the app its time")
        return True

    def wait_for(self, descriptor: int, at_most: float = float("inf")) -> bool:
        """Waits until the descriptor can be read. Returns false if the time runs out first."""
        until = time.monotonic() + at_most
        while self.has_time_left() and (left := until - time.monotonic()) > 0:
            ready = select.select([sys.stdin, descriptor], [], [], min(left, MEMORY_INTERVAL))[0]
            if sys.stdin in ready:
                os._exit(1)
            if ready:
                return True
        return False
