"""The jail of a back end: a private, writable root in which it is root, and its own processes."""

import contextlib
import fcntl
import glob
import os
import re
import select
import shutil
import signal
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import kernel

Job = dict[str, Any]

# The part of the root that every jail starts with, and the app as its build left it.
SKELETON, BUILT = "/scratch/skeleton", "/scratch/built"
OWN = "/scratch/jail"
ROOT, LOG = f"{OWN}/root", f"{OWN}/log"
FRAMEWORK = "/opt/framework"
MAX_TASKS = 512
MAX_FILES = 200_000
LOG_BYTES = 3000
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")
DEVICES = ("null", "zero", "full", "random", "urandom")
FOLDERS = ("app", "tmp", "var/tmp", "root", "home", "run", "proc", "dev/shm", "etc", "bin")
SETTINGS = {
    "etc/passwd": "root:x:0:0:root:/root:/bin/bash\n",
    "etc/group": "root:x:0:\n",
    "etc/hosts": "127.0.0.1 localhost sandbox\n",
}
# Root in the jail may change any of the jail's files, and has no other privilege.
CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER = 0, 1, 3
SIOCSIFFLAGS, IFF_UP, MNT_DETACH = 0x8914, 1, 2


class JailError(Exception):
    """The jail could not be set up, which is never the app's doing."""


def mount_scratch(folder: str, size: int) -> None:
    options = f"size={size},nr_inodes={MAX_FILES}"
    kernel.mount("tmpfs", folder, "tmpfs", kernel.MS_NOSUID_NODEV, options)


def mount_overlay(lower: list[str], target: str, name: str) -> None:
    upper, work = f"{OWN}/{name}-upper", f"{OWN}/{name}-work"
    os.mkdir(upper)
    os.mkdir(work)
    layers = f"lowerdir={':'.join(lower)},upperdir={upper},workdir={work},userxattr"
    kernel.mount("overlay", target, "overlay", kernel.MS_NOSUID_NODEV, layers)


def shared_paths(job: Job) -> list[str]:
    """Lists what the jail sees of the launcher's own view. The tests are not among it."""
    return [*job["shared"], *(f"/dev/{name}" for name in DEVICES)]


def make_skeleton(job: Job) -> None:
    mount_scratch("/scratch", 2 << 30)
    for folder in (OWN, f"{BUILT}/app", *(f"{SKELETON}/{name}" for name in FOLDERS)):
        os.makedirs(folder)
    for path in shared_paths(job):
        os.makedirs(
            SKELETON + (path if os.path.isdir(path) else os.path.dirname(path)), 0o755, True
        )
        if not os.path.isdir(path):
            open(SKELETON + path, "x").close()
    for name, text in SETTINGS.items():
        with open(f"{SKELETON}/{name}", "x") as file:
            file.write(text)
    links = {f"/bin/{name}": f"/usr/bin/{name}" for name in os.listdir("/usr/bin")}
    links |= {"/dev/fd": "/proc/self/fd"} | job["links"]
    links |= {f"/dev/std{name}": f"fd/{n}" for n, name in enumerate(("in", "out", "err"))}
    for package in glob.glob(f"{FRAMEWORK}/node_modules/*"):
        if os.path.basename(package) not in job["withheld_packages"]:
            links[package.removeprefix(FRAMEWORK)] = package
    # One exploit tries to overwrite this program, so the jail has a copy of its own.
    if links.pop("/bin/bash", None):
        shutil.copy("/usr/bin/bash", f"{SKELETON}/bin/bash")
    for folder in set(map(os.path.dirname, links)):
        os.makedirs(SKELETON + folder, exist_ok=True)
    for path, target in links.items():
        os.symlink(target, SKELETON + path)


def renew_network() -> None:
    """Moves this process to a network that has nothing but a loopback of its own."""
    kernel.checked(kernel.libc.unshare(kernel.CLONE_NEWNET), "making a network namespace")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@contextlib.contextmanager
def fresh_root(job: Job, disk_bytes: int) -> Iterator[None]:
    """Provides a new root and a new network. Every process that used them ends with them."""
    renew_network()
    mount_scratch(OWN, disk_bytes)
    os.mkdir(ROOT)
    mount_overlay([BUILT, SKELETON], ROOT, "root")
    for path in shared_paths(job):
        kernel.mount(path, ROOT + path, "", kernel.MS_BIND_RECURSIVE)
    try:
        yield
    finally:
        kernel.end_everything()
        kernel.checked(kernel.libc.umount2(OWN.encode(), MNT_DETACH), "removing the jail")


def confine(job: Job) -> None:
    """Moves this process into the root. Once it has started a program, it cannot leave again."""
    os.chroot(ROOT)
    os.chdir("/app")
    for capability in set(range(64)) - {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER}:
        # The kernel refuses the numbers that it has no capability for.
        if kernel.libc.prctl(kernel.PR_CAPBSET_DROP, capability, 0, 0, 0) and capability < 38:
            raise JailError("a capability could not be dropped")
    kernel.restrict(MAX_TASKS, job["filter"])


@dataclass
class Process:
    """A command that runs in the jail. All that it has started ends when it does."""

    pid: int
    # This descriptor can be read once the command has ended.
    ended: int

    def has_ended(self, within: float = 0.0) -> bool:
        return bool(select.select([self.ended], [], [], within)[0])

    def exit_code(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def start(job: Job, script: str) -> Process:
    trouble, its_end = os.pipe()
    pid = os.fork()
    if pid == 0:
        keep(job, script, its_end)
    os.close(its_end)
    with open(trouble) as said:
        if why := said.read():
            raise JailError(why)
    return Process(pid, kernel.pidfd_open(pid))


def keep(job: Job, script: str, trouble: int) -> NoReturn:
    """Starts a shell as process 1 of the jail, waits outside, and exits as that shell does."""
    try:
        namespaces = kernel.CLONE_NEWPID | kernel.CLONE_NEWNS | kernel.CLONE_NEWIPC
        kernel.checked(kernel.libc.unshare(namespaces), "making the jail's namespaces")
        shell = os.fork()
        if shell == 0:
            kernel.mount("proc", f"{ROOT}/proc", "proc", kernel.MS_NOSUID_NODEV)
            log = os.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            for number, file in enumerate((os.open(os.devnull, os.O_RDONLY), log, log)):
                os.dup2(file, number)
            kernel.give_way_for_memory()
            os.setsid()
            confine(job)
            os.execve("/bin/sh", ["/bin/sh", "-ec", f"{script}\nexit"], job["env"])
    except BaseException as error:
        os.write(trouble, str(error).encode())
        os._exit(1)
    os.close(trouble)
    code = os.waitstatus_to_exitcode(os.waitpid(shell, 0)[1])
    os._exit(code if code >= 0 else 128 + signal.SIGKILL)


def tail(path: str) -> str:
    """Returns the end of a log, which may not have been written."""
    with contextlib.suppress(OSError), open(path, "rb") as log:
        skipped = log.seek(max(0, os.fstat(log.fileno()).st_size - LOG_BYTES))
        text = log.read(LOG_BYTES).decode(errors="replace")
        text = TERMINAL_CODES.sub("", text).strip()
        return f"…{text}" if skipped else text
    return ""


def app_log() -> str:
    """The log is on the jail's own disk, so an app that has filled that cannot say so itself."""
    room = os.statvfs(OWN)
    is_full = room.f_bavail == 0 or room.f_favail == 0
    return tail(LOG) + ("\nThe app has filled its disk." if is_full else "")
