"""Runs one command on a private copy of a project, and says how that went.

This is process 1 of its own namespace, so the command can neither signal it nor outlive it. The job
arrives on standard input as a line of JSON and then the files' bytes. The answer is JSON on
standard output. If standard input closes, everything ends.
"""

import contextlib
import glob
import json
import os
import select
import shutil
import signal
import stat
import sys
import time
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from kernel import (
        MS_BIND_RECURSIVE,
        MS_NOSUID_NODEV,
        become_unprivileged,
        end_everything,
        give_way_for_memory,
        mount,
        pidfd_open,
        restrict,
    )
    from resource_use import tasks_and_memory

Job = dict[str, Any]

SCRATCH = "/scratch"
ROOT = f"{SCRATCH}/root"
PROJECT = "/project"
USER = 1000
# Snapshot files are older than any build, and a candidate's are newer.
SNAPSHOT_TIME = 1_600_000_000
FAR_FUTURE = 4_000_000_000
POLL_SECONDS = 0.025
DEVICES = ("null", "zero", "full", "random", "urandom", "pts")
REPORT_ENDINGS = (".xml", ".json", ".jsonl", ".trx", ".tap")


def make_root(job: Job) -> None:
    """All that the command can write lies in one file system of limited size, in memory."""
    limits = job["limits"]
    size = f"size={limits['disk_bytes']},nr_inodes={limits['files']}"
    mount("tmpfs", SCRATCH, "tmpfs", MS_NOSUID_NODEV, size)
    for name in ("root", "upper", "work"):
        os.mkdir(f"{SCRATCH}/{name}")
    if not job["has_layer"]:
        return
    try:
        # Before Linux 6.6, tmpfs lacks the attributes that an overlay needs to delete a folder.
        os.setxattr(f"{SCRATCH}/work", "user.probe", b"")
        layers = f"lowerdir=/layer,upperdir={SCRATCH}/upper,workdir={SCRATCH}/work,userxattr"
        mount("overlay", ROOT, "overlay", MS_NOSUID_NODEV, layers)
    except OSError:
        shutil.copytree("/layer", ROOT, symlinks=True, dirs_exist_ok=True)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.remove(path)


def make_folders(path: str) -> None:
    """Makes a folder within the root, in place of any file or link that is in the way."""
    folder = ROOT
    for name in path.strip("/").split("/"):
        folder += f"/{name}"
        if os.path.islink(folder) or not os.path.isdir(folder):
            remove(folder)
            os.mkdir(folder)


def write_files(job: Job) -> None:
    for path, kind, size in job["files"]:
        content = sys.stdin.buffer.read(size)
        make_folders(os.path.dirname(path))
        remove(ROOT + path)
        if kind == "link":
            os.symlink(content, os.fsencode(ROOT + path))
        elif kind is not None:
            with open(ROOT + path, "xb") as file:
                file.write(content)
            os.chmod(ROOT + path, 0o755 if kind == "executable" else 0o644)
            if job["keep"] is not None:
                os.utime(ROOT + path, (SNAPSHOT_TIME, SNAPSHOT_TIME))


def bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        make_folders(target)
    elif not os.path.isfile(ROOT + target) or os.path.islink(ROOT + target):
        make_folders(os.path.dirname(target))
        remove(ROOT + target)
        open(ROOT + target, "x").close()
    mount(source, ROOT + target, "", MS_BIND_RECURSIVE)


def mount_all(job: Job) -> None:
    for folder in (PROJECT, "/tmp", "/var/tmp", "/dev/shm", "/run/reports", job["env"]["HOME"]):
        make_folders(folder)
    binds = [(f"/mounts/{number}", target) for number, target in enumerate(job["mounts"])]
    binds += [(f"/dev/{name}", f"/dev/{name}") for name in DEVICES]
    binds += [("/proc", "/proc"), (ROOT + PROJECT, job["root"])]
    for source, target in sorted(binds, key=lambda pair: pair[1].count("/")):
        bind(source, target)
    for number, folder in enumerate(job["private_folders"]):
        upper, work = (f"{SCRATCH}/{name}-{number}" for name in ("upper", "work"))
        os.mkdir(upper)
        os.mkdir(work)
        layers = f"lowerdir={ROOT}{folder},upperdir={upper},workdir={work},userxattr"
        # Without this the folder stays read-only, which only some commands mind.
        with contextlib.suppress(OSError):
            mount("overlay", ROOT + folder, "overlay", MS_NOSUID_NODEV, layers)
    links = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"}
    links |= {name: f"fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))}
    for name, target in links.items():
        os.symlink(target, f"{ROOT}/dev/{name}")


def execute(job: Job, output: int) -> NoReturn:
    try:
        for number, file in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
            os.dup2(file, number)
        give_way_for_memory()
        os.setsid()
        os.chroot(ROOT)
        os.chdir(job["root"])
        restrict(job["limits"]["tasks"] + 64, job["filter"])
        search = job["env"]["PATH"]
        path = shutil.which(job["command"][0], path=search) or job["command"][0]
        os.execve(path, job["command"], job["env"])
    except BaseException as error:
        os.write(2, f"{job['command'][0]} could not be started: {error}\n".encode())
    os._exit(127)


def exceeded(limits: Job) -> str | None:
    """Names the limit that the command has passed, other than those on time and output."""
    tasks, memory = tasks_and_memory(limits["tasks"], limits["memory_bytes"])
    room = os.statvfs(SCRATCH)
    passed = {
        "processes": tasks >= limits["tasks"],
        "memory": memory > limits["memory_bytes"],
        "disk": room.f_bavail == 0 or room.f_favail == 0,
    }
    return next((name for name, is_passed in passed.items() if is_passed), None)


def supervise(child: int, pipe: int, output: bytearray, limits: Job) -> int | str:
    """Gathers the output. Returns the command's exit code, or the limit that it has passed."""
    started = polled = time.monotonic()
    ended = pidfd_open(child)
    while True:
        ready = select.select([0, ended, pipe], [], [], POLL_SECONDS)[0]
        if 0 in ready:
            os._exit(1)
        if pipe in ready:
            output += os.read(pipe, 1 << 20)
        if len(output) > limits["output_bytes"]:
            return "output"
        if ended not in ready and time.monotonic() < polled + POLL_SECONDS:
            continue
        if limit := "time" if polled > started + limits["seconds"] else exceeded(limits):
            return limit
        polled = time.monotonic()
        # Only so many are reaped at a time, since orphans can come faster than that.
        for _ in range(limits["tasks"]):
            process, status = os.waitpid(-1, os.WNOHANG)
            if process == child:
                return os.waitstatus_to_exitcode(status)
            if process == 0:
                break


def keep(patterns: list[str]) -> None:
    """Copies what a later run should start with, such as a compiler's cache, out to the layer."""
    for pattern in patterns:
        for path in glob.glob(pattern.lstrip("/"), root_dir=ROOT):
            source, target = f"{ROOT}/{path}", f"/kept/{path}"
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if os.path.isdir(source) and not os.path.islink(source):
                shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
            elif not os.path.lexists(target):
                shutil.copy2(source, target, follow_symlinks=False)
    # Go touches each cached file that it thinks old, and an overlay would copy every one.
    for path in glob.glob("/kept/var/cache/turnproof/go/*/*"):
        os.utime(path, (FAR_FUTURE, FAR_FUTURE), follow_symlinks=False)


def report_files(job: Job) -> list[str]:
    found = []
    for pattern in job["reports"]:
        for place in glob.glob(pattern, root_dir=ROOT + PROJECT, recursive=True):
            path = f"{ROOT}{PROJECT}/{place}"
            within = [f"{top}/{name}" for top, _, names in os.walk(path) for name in names]
            found += [one for one in within if one.endswith(REPORT_ENDINGS)] or [path]
    found += glob.glob(f"{ROOT}/run/reports/**/*", recursive=True)
    inside = (path for path in found if os.path.realpath(path).startswith(f"{ROOT}/"))
    return sorted({path for path in inside if stat.S_ISREG(os.lstat(path).st_mode)})


def read(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode(errors="replace")


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    limits = job["limits"]
    os.umask(0o022)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    become_unprivileged(USER)
    make_root(job)
    write_files(job)
    for stale in report_files(job):
        os.remove(stale)
    if job["keep"] is not None:
        keep([PROJECT])
    mount_all(job)

    started = time.monotonic()
    pipe, its_end = os.pipe()
    child = os.fork()
    if child == 0:
        execute(job, its_end)
    output = bytearray()
    ending = supervise(child, pipe, output, limits)
    code, limit = (None, ending) if isinstance(ending, str) else (ending, None)
    seconds = time.monotonic() - started
    end_everything()
    os.close(its_end)
    while rest := os.read(pipe, 1 << 20):
        output += rest

    if job["keep"] is not None and limit is None:
        keep(job["keep"])
    files = report_files(job) if limit is None else []
    if sum(map(os.path.getsize, files)) > limits["output_bytes"]:
        files, code, limit = [], None, "output"
    answer = {
        "code": code,
        "limit": limit,
        "seconds": seconds,
        "output": (output if limit is None else output[-(1 << 16) :]).decode(errors="replace"),
        "reports": [(path[len(ROOT) :], read(path)) for path in files],
    }
    sys.stdout.write(json.dumps(answer))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
