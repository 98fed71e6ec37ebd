"""The Linux calls that Python 3.10 has no functions for."""

import ctypes
import os
import struct

NEWNS, NEWIPC, NEWUSER, NEWPID = 0x20000, 0x8000000, 0x10000000, 0x20000000
_RDONLY, _NOSUID, _NODEV, _NOEXEC = 1, 2, 4, 8
_SET_PDEATHSIG, _SET_DUMPABLE, _SET_SECCOMP, _SET_NO_NEW_PRIVS = 1, 4, 22, 38
_CAPABILITY_VERSION_3 = 0x20080522
_NOBODY = 65534

_libc = ctypes.CDLL(None, use_errno=True)
# The functions are looked up once here, and not again in every jail.
_FUNCTIONS = {name: _libc[name] for name in ("capset", "mount", "prctl", "setns", "unshare")}
_fork = ctypes.PyDLL(None, use_errno=True).fork
_CAPABILITY_HEADER = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))


def _call(name: str, *arguments: object) -> None:
    words = [ctypes.c_ulong(a) if isinstance(a, int) else a for a in arguments]
    if _FUNCTIONS[name](*words) != 0:
        raise _failure(name)


def _failure(name: str) -> OSError:
    number = ctypes.get_errno()
    return OSError(number, f"{name}: {os.strerror(number)}")


def leave_root() -> None:
    """Switch from root to nobody. Root is exempt from the process limit, even in a namespace."""
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(_NOBODY)
        os.setuid(_NOBODY)
        # Changing user made /proc/self root's, and the id maps are written there.
        _call("prctl", _SET_DUMPABLE, 1, 0, 0, 0)


def become_init() -> int:
    """Go on as process 1 of new user and PID namespaces, and return a handle on the latter.

    Owning both is what lets a job put each of its children in a PID namespace of its own.
    """
    user, group = os.getuid(), os.getgid()
    unshare(NEWUSER | NEWPID)
    maps = {"setgroups": "deny", "uid_map": f"1000 {user} 1", "gid_map": f"1000 {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    if child := os.fork():
        os.waitpid(child, 0)
        os._exit(0)
    return os.open("/proc/self/ns/pid", os.O_RDONLY)


def bare_fork() -> int:
    """Fork without running Python's at-fork hooks. The process must have only one thread.

    `os.fork` would run the hooks with which Python's modules recover from having had other
    threads, and those hooks copy as many pages as a small check does.
    """
    pid: int = _fork()
    if pid < 0:
        raise _failure("fork")
    return pid


def unshare(kinds: int) -> None:
    _call("unshare", kinds)


def return_to(pid_namespace: int) -> None:
    _call("setns", pid_namespace, NEWPID)


def mount_empty(path: str, options: str, *, writable: bool) -> None:
    flags = _NOSUID | _NODEV | _NOEXEC | (0 if writable else _RDONLY)
    _call("mount", b"tmpfs", path.encode(), b"tmpfs", flags, options.encode())


def die_with_parent() -> None:
    _call("prctl", _SET_PDEATHSIG, 9, 0, 0, 0)


def drop_capabilities() -> None:
    _call("capset", _CAPABILITY_HEADER, bytes(24))


def forgo_new_privileges() -> None:
    _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def install_filter(program: bytes) -> None:
    """Apply a seccomp program, given as its 8-byte instructions, on top of any earlier one."""
    _call("prctl", _SET_SECCOMP, 2, ctypes.byref(_Filter(len(program) // 8, program)), 0, 0)


def cpu_clock(pid: int) -> int:
    """Return the id of the clock that counts a process's CPU time, over all its threads."""
    clock = ctypes.c_int()
    if number := _libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(number, f"clock_getcpuclockid: {os.strerror(number)}")
    return clock.value
