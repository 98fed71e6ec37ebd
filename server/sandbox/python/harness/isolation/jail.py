"""A confined process, as seen and timed from outside it."""

import json
import marshal
import select
import socket
import struct
import time
from collections.abc import Callable
from typing import Any

from . import namespaces

POLL_SECONDS = 0.05
# Sleeping and deadlock use no CPU time, so they have a limit of their own, over a jail's life.
ASLEEP_SECONDS = 10.0
# Only a jail that has stopped reading makes a send wait this long.
SEND_SECONDS = 60
# Waking for each of a thousand quick calls costs more than the calls, so they are read in batches.
STREAM_READS, BATCH_SECONDS = 8, 0.001

_from_json = json.JSONDecoder().raw_decode


class Stopped(Exception):
    """The process in the jail will send nothing more. `cause` names the kind of failure."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class Jail:
    """A handle on a confined process.

    After its greeting, all that a jail sends is untrusted: lines of JSON, of bounded length.
    """

    def __init__(
        self, pid: int, channel: socket.socket, server: socket.socket, end: Callable[[], None]
    ) -> None:
        # These are the Python files, by name, that the program may import.
        self.modules: dict[str, str] = {}
        self._end = end
        self._channel = channel
        self._server = server
        self._clock = namespaces.cpu_clock(pid)
        self._unread = bytearray()
        self._asleep = 0.0
        self._short_reads = 0
        greeting = channel.recv(4096).decode()
        if not greeting.isdigit():
            self.close()
            raise OSError(f"a process could not be isolated: {greeting or 'it ended'}")
        self._stat = f"/proc/{greeting}/stat"
        send_timeout = struct.pack("ll", SEND_SECONDS, 0)
        channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, send_timeout)

    def send(self, message: Any) -> None:
        data = marshal.dumps(message)
        self._short_reads = 0
        try:
            self._channel.sendall(len(data).to_bytes(4, "little") + data)
        except BlockingIOError:
            raise Stopped("crash", "interfered with the grader") from None
        except OSError:
            # The process has gone, and the next receive says so.
            pass

    def receive(self, cpu_seconds: float, max_bytes: int) -> list[Any]:
        """Return the next message, or raise `Stopped`. The limit is CPU time, not wall time."""
        searched = 0
        started: float | None = None
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            if searched > max_bytes:
                raise Stopped("crash", "flooded the grader with output")
            used = time.clock_gettime(self._clock)
            started = used if started is None else started
            if used - started > cpu_seconds:
                raise Stopped("timeout", "ran past its limit of CPU time")
            self._wait(used)
        line = self._unread[:end]
        del self._unread[: end + 1]
        try:
            # Much of `json.loads`'s time goes on allowing for spaces, which a jail never sends.
            message, length = _from_json(text := line.decode())
        except (ValueError, RecursionError):
            pass
        else:
            if type(message) is list and message and length == len(text):
                return message
        raise Stopped("crash", "interfered with the grader")

    def _wait(self, used: float) -> None:
        if self._short_reads >= STREAM_READS:
            time.sleep(BATCH_SECONDS)
        ready = select.select([self._channel, self._server], [], [], POLL_SECONDS)[0]
        if self._server in ready:
            raise ConnectionAbortedError("the server no longer wants this answer")
        if ready:
            try:
                received = self._channel.recv(1 << 18)
            except ConnectionError:
                received = b""
            if not received:
                raise Stopped("crash", "ended its own process")
            self._unread += received
            self._short_reads = self._short_reads + 1 if len(received) < 1 << 14 else 0
        elif time.clock_gettime(self._clock) - used < POLL_SECONDS / 50 and not self._runnable():
            self._asleep += POLL_SECONDS
            if self._asleep > ASLEEP_SECONDS:
                raise Stopped("timeout", f"slept or waited for over {ASLEEP_SECONDS:g} s")

    def _runnable(self) -> bool:
        """Return whether the process is awake, which includes waiting for a core or for disk."""
        with open(self._stat, "rb") as file:
            return file.read().rpartition(b")")[2].split()[0] in (b"R", b"D")

    def close(self) -> None:
        self._end()
        self._channel.close()
