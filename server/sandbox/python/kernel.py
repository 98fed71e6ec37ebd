"""The calls to the kernel with which a launcher sets up a jail."""

import contextlib
import ctypes
import os
import resource
import signal

NOBODY = 65534
SYS_PIDFD_OPEN = 434
CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWUSER = 0x20000, 0x8000000, 0x10000000
CLONE_NEWPID, CLONE_NEWNET = 0x20000000, 0x40000000
MS_NOSUID_NODEV, MS_BIND_RECURSIVE = 0x6, 0x5000
PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 4, 22, 24, 38

libc = ctypes.CDLL(None, use_errno=True)


class Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def prctl(option: int, value: int, pointer: int = 0) -> None:
    checked(libc.prctl(*map(ctypes.c_ulong, (option, value, pointer, 0, 0))), "prctl")


def mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    names = map(os.fsencode, (source, target, kind))
    checked(libc.mount(*names, ctypes.c_ulong(flags), options.encode()), f"mounting {target}")


def pidfd_open(process: int) -> int:
    """Returns a descriptor that can be read once the process has ended. Some Pythons lack this."""
    return checked(libc.syscall(SYS_PIDFD_OPEN, process, 0), "watching a process")


def become_unprivileged(user: int) -> None:
    """Root is exempt from the limit on processes, which is counted in each user namespace."""
    # Whatever started the server may have left it descriptors, which no jail is to have.
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2}:
        with contextlib.suppress(OSError):
            os.close(descriptor)
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        prctl(PR_SET_DUMPABLE, 1)
    maps = {
        "setgroups": "deny",
        "uid_map": f"{user} {os.getuid()} 1",
        "gid_map": f"{user} {os.getgid()} 1",
    }
    checked(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS), "making a user namespace")
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    prctl(PR_SET_DUMPABLE, 0)


def give_way_for_memory() -> None:
    """If the machine runs out of memory first, the kernel is to end this and not the server."""
    prctl(PR_SET_DUMPABLE, 1)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def restrict(max_tasks: int, seccomp_filter: str) -> None:
    """Limits this process and all that it starts. The filter is a BPF program in hexadecimal."""
    for name in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(name, signal.SIG_DFL)
    hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    most = max_tasks if hard == resource.RLIM_INFINITY else min(max_tasks, hard)
    resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    instructions = bytes.fromhex(seccomp_filter)
    program = Filter(len(instructions) // 8, instructions)
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, 2, ctypes.addressof(program))


def end_everything() -> None:
    """Ends every other process of the namespace. Only its process 1 may call this."""
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()
