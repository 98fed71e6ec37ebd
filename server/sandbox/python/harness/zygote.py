"""Runs the zygote, a preloaded Python process that forks the supervisors.

It never reads a job's data, so no supervisor inherits any.
"""

import gc
import os
import signal
import socket
import sys
from importlib import import_module

from . import jobs
from .isolation import namespaces
from .isolation.confine import LARGE_SCRATCH, SCRATCH, IsolationConfig

# Candidates often import these modules. Loading them once makes them free in every fork.
PRELOADED_MODULES = (
    "bisect", "cmath", "collections", "concurrent.futures.thread", "copy", "dataclasses", "decimal",
    "enum", "fractions", "functools", "hashlib", "heapq", "itertools", "logging", "math",
    "operator", "re", "string", "typing",
)  # fmt: skip


def serve(
    control: socket.socket, filters: list[str], packages: str | None, for_projects: bool
) -> None:
    """Forks a supervisor for each socket that arrives on `control`, until `control` closes."""
    namespaces.leave_root()
    jailer_filter, jail_filter = map(bytes.fromhex, filters)
    scratch = LARGE_SCRATCH if for_projects else SCRATCH
    isolation = IsolationConfig(jailer_filter, jail_filter, namespaces.become_init(), scratch)
    if packages and not for_projects:
        sys.path.append(packages)
    for name in PRELOADED_MODULES:
        import_module(name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # Without this, the garbage collector touches, and so copies, every inherited page in a fork.
    gc.freeze()
    control.sendall(b"ready\n")

    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        if os.fork() == 0:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                jobs.supervise(socket.socket(fileno=descriptors[0]), isolation)
            finally:
                os._exit(0)
        os.close(descriptors[0])
