"""Starts an agent, holds it to its limits, and relays its calls to the host's Unix socket.

This is process 1 of its own namespace, so the agent can neither signal it nor outlive it.
"""

import contextlib
import ctypes
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from resource_use import tasks_and_memory

MAX_FILE_BYTES = 256 << 20
MAX_MEMORY_BYTES = 4 << 30
MAX_TASKS = 1024
POLL_SECONDS = 0.025
# What is written in these folders is held in memory.
MEMORY_FOLDERS = ("/", "/tmp", "/dev")
PR_SET_DUMPABLE = 4


def copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def relay(inside: socket.socket, path: str) -> None:
    with inside, socket.socket(socket.AF_UNIX) as outside:
        outside.connect(path)
        threading.Thread(target=copy, args=(inside, outside), daemon=True).start()
        copy(outside, inside)


def serve(listener: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=relay, args=(listener.accept()[0], path), daemon=True).start()


def lower_limit(name: int, most: int) -> None:
    hard = resource.getrlimit(name)[1]
    limit = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(name, (limit, limit))


def give_way() -> None:
    """Lets the launcher run however many processes the agent starts, and spares the server."""
    os.nice(10)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def passed_limit() -> str | None:
    tasks, memory = tasks_and_memory(MAX_TASKS, MAX_MEMORY_BYTES)
    for room in map(os.statvfs, MEMORY_FOLDERS):
        memory += (room.f_blocks - room.f_bfree) * room.f_frsize
    if tasks >= MAX_TASKS:
        return f"it had over {MAX_TASKS} processes and threads"
    if memory > MAX_MEMORY_BYTES:
        return f"it used over {MAX_MEMORY_BYTES >> 30} GiB of memory"
    return None


def supervise(agent: int) -> int:
    """Returns the agent's exit code, or ends everything once it has passed a limit."""
    while not (limit := passed_limit()):
        # Only so many are reaped at a time, since orphans can come faster than that.
        for _ in range(MAX_TASKS):
            process, status = os.waitpid(-1, os.WNOHANG)
            if process == agent:
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
            if process == 0:
                break
        time.sleep(POLL_SECONDS)
    os.kill(-1, signal.SIGKILL)
    print(f"\n{limit}", file=sys.stderr, flush=True)
    return 128 + signal.SIGKILL


def main() -> int:
    port, path, *command = sys.argv[1:]
    lower_limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
    lower_limit(resource.RLIMIT_CORE, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    listener = socket.create_server(("127.0.0.1", int(port)))
    agent = subprocess.Popen(command, preexec_fn=give_way)
    # This keeps the agent from tracing the launcher, or writing to its memory.
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    # This tells the server that the agent started. If it never arrives, the server blames a failure
    # on the host and not on the agent.
    with socket.socket(socket.AF_UNIX) as outside:
        outside.connect(path)
        outside.sendall(b"GET /started HTTP/1.0\r\n\r\n")
        outside.recv(1024)
    threading.Thread(target=serve, args=(listener, path), daemon=True).start()
    return supervise(agent.pid)


if __name__ == "__main__":
    os._exit(main())
