"""Starts, times and ends the programs that are measured."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


class BenchError(Exception):
    """Some work was not really done, so its measurement would mislead."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise BenchError(otherwise)


@dataclass(frozen=True)
class Command:
    process: subprocess.Popen[bytes]
    logs: Path
    began: float

    def seconds(self) -> float:
        return time.perf_counter() - self.began

    def running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        return (self.logs / "out").read_text(errors="replace")

    def finish(self) -> float:
        """Waits for the command and returns its wall time. Raises `BenchError` if it fails."""
        if self.process.wait() != 0:
            raise self._failure("failed")
        return self.seconds()

    def wait_until(self, ready: Callable[[], object]) -> float:
        """Polls `ready`, and returns the wall time at the start of the poll that succeeds."""
        while True:
            running = self.running()
            seconds = self.seconds()
            if ready():
                return seconds
            if not running:
                raise self._failure("ended early")
            time.sleep(0.05)

    def _failure(self, how: str) -> BenchError:
        errors = (self.logs / "err").read_text(errors="replace")
        return BenchError(
            f"{self.process.args!r} {how}, with status {self.process.returncode}:\n"
            f"{self.output()[-2000:]}{errors[-2000:]}"
        )


@contextlib.contextmanager
def start(arguments: Sequence[object], env: Mapping[str, str], folder: Path) -> Iterator[Command]:
    # Output goes to files, not pipes, so that no command blocks until its output is read.
    logs = Path(tempfile.mkdtemp(prefix="logs-", dir=folder))
    with (logs / "out").open("wb") as out, (logs / "err").open("wb") as err:
        began = time.perf_counter()
        process = subprocess.Popen(
            [str(argument) for argument in arguments],
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            env=env,
            cwd=folder,
            start_new_session=True,
        )
    try:
        yield Command(process, logs, began)
    finally:
        # Once a process has been waited for, its id may belong to another process.
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
