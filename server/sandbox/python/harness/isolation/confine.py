"""The restrictions that a process takes on before it runs untrusted code."""

import os
import resource
from dataclasses import dataclass

from . import namespaces
from .limits import cap

LIMITS = {
    resource.RLIMIT_AS: 4 << 30,
    # The CPU limit is a backstop. The supervisor enforces the limits that decide verdicts.
    resource.RLIMIT_CPU: 300,
    # This counts only threads: the system-call filter refuses new processes, so one process's
    # limits bound the whole jail.
    resource.RLIMIT_NPROC: 64,
    resource.RLIMIT_NOFILE: 64,
    resource.RLIMIT_FSIZE: 16 << 20,
    resource.RLIMIT_SIGPENDING: 256,
    resource.RLIMIT_CORE: 0,
}
SCRATCH = "size=16m,nr_inodes=1024"
# These tmpfs options leave room for a copy of a project.
LARGE_SCRATCH = "size=256m,nr_inodes=32768"


@dataclass(frozen=True)
class IsolationConfig:
    # The two seccomp programs; `seccomp.rs` says why there are two.
    jailer_filter: bytes
    jail_filter: bytes
    pid_namespace: int
    scratch: str


def confine_jailer(isolation: IsolationConfig) -> None:
    """Apply the restrictions that every jail can inherit, so that they are paid for once."""
    os.environ.clear()
    # Left alone, numpy starts a thread for every core.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    namespaces.forgo_new_privileges()
    namespaces.install_filter(isolation.jailer_filter)


def confine_jail(isolation: IsolationConfig, channel: int) -> None:
    """Leave this process with `channel`, an empty /tmp, and nothing shared with any other."""
    namespaces.unshare(namespaces.NEWNS | namespaces.NEWIPC)
    namespaces.mount_empty("/tmp", isolation.scratch, writable=True)
    namespaces.mount_empty("/proc", "size=4k", writable=False)
    os.chdir("/tmp")
    os.setsid()
    # The kernel counts processes per user namespace, so a new one gives this jail its own count.
    namespaces.unshare(namespaces.NEWUSER)
    namespaces.drop_capabilities()
    namespaces.die_with_parent()

    discard = os.open("/dev/null", os.O_WRONLY)
    # Standard input is write-only too, so that reading it raises.
    for standard in (0, 1, 2):
        os.dup2(discard, standard)
    os.closerange(3, channel)
    os.closerange(channel + 1, 1 << 16)
    for kind, most in LIMITS.items():
        cap(kind, most)
    namespaces.install_filter(isolation.jail_filter)
