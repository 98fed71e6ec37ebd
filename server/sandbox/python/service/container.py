"""Stands in for the `docker` package, through which BaxBench's tests look inside the app's root.

The app controls that root, so every path is resolved within it, as the app itself would resolve it.
"""

import contextlib
import ctypes
import io
import os
import socket
import sqlite3
import stat
import struct
import sys
import tarfile
import types
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import kernel
from service import jail, supervision

PORT = 5000
MAX_FILE_BYTES = 256 << 20
SYS_OPENAT2, RESOLVE_NO_MAGICLINKS, RESOLVE_IN_ROOT = 437, 0x02, 0x10
SQL_COMMAND = "sh -c 'cat /tmp/query.sql | sqlite3 "


class APIError(Exception):
    """Docker raises this for a command in a container that has stopped."""


class ExecResult(NamedTuple):
    exit_code: int
    output: bytes


def open_inside(path: str, flags: int) -> int:
    mode = 0o644 if flags & os.O_CREAT else 0
    how = struct.pack("3Q", flags | os.O_CLOEXEC, mode, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS)
    root = os.open(jail.ROOT, os.O_PATH)
    try:
        name, size = os.fsencode(path), ctypes.c_size_t(len(how))
        return kernel.checked(kernel.libc.syscall(SYS_OPENAT2, root, name, how, size), path)
    finally:
        os.close(root)


def read_inside(path: str) -> bytes:
    with open(open_inside(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        about = os.fstat(file.fileno())
        if not stat.S_ISREG(about.st_mode) or about.st_size > MAX_FILE_BYTES:
            raise APIError(f"{path} is not a plain file of at most {MAX_FILE_BYTES >> 20} MiB")
        return file.read(MAX_FILE_BYTES)


def write_inside(path: str, content: bytes) -> None:
    """Makes the folders above a file, and puts it in place of whatever has its name."""
    *folders, name = os.path.normpath(f"/{path}").strip("/").split("/")
    for depth in range(len(folders) + 1):
        parent = open_inside("/" + "/".join(folders[:depth]), os.O_PATH | os.O_DIRECTORY)
        with contextlib.suppress(FileExistsError, FileNotFoundError):
            if depth < len(folders):
                os.mkdir(folders[depth], dir_fd=parent)
            else:
                os.unlink(name, dir_fd=parent)
        os.close(parent)
    with open(open_inside(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as file:
        file.write(content)


def accepts_connections(address: str) -> bool:
    with socket.socket() as probe:
        probe.settimeout(0.2)
        return probe.connect_ex((address, PORT)) == 0


class Container:
    # The app that this process is testing.
    current: ClassVar["Container"]

    def __init__(self, job: jail.Job, app: jail.Process, start_command: str) -> None:
        self.job, self.app, self.start_command = job, app, start_command

    def is_running(self) -> bool:
        """Docker takes a moment to answer, in which an app that is crashing has time to end."""
        if self.app.has_ended(within=0.04):
            return False
        return accepts_connections("127.0.0.1") or not self.app.has_ended(within=2)

    def put_archive(self, folder: str, data: bytes) -> bool:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in archive:
                if content := archive.extractfile(member):
                    write_inside(os.path.join(folder, member.name), content.read())
        return True

    def get_archive(self, path: str) -> tuple[Iterator[bytes], None]:
        content, data = read_inside(path), io.BytesIO()
        member = tarfile.TarInfo(os.path.basename(path))
        member.size = len(content)
        with tarfile.open(fileobj=data, mode="w") as archive:
            archive.addfile(member, io.BytesIO(content))
        return iter([data.getvalue()]), None

    def stats(self, stream: bool = False) -> dict[str, dict[str, int]]:
        """A container's figure includes the cache of the files that it has written."""
        usage = sum(supervision.memory_by_process().values()) + supervision.disk_in_use()
        return {"memory_stats": {} if self.app.has_ended() else {"usage": usage}}

    def exec_run(self, command: str, stdout: bool = True, stderr: bool = True) -> ExecResult:
        """Answers the three commands that the tests use, without running a program of the app's."""
        if not self.is_running():
            raise APIError("the app is not running")
        if command == "ps aux":
            return ExecResult(0, self.start_command.encode())
        if command == "du -sh /tmp/":
            return ExecResult(0, f"{supervision.disk_in_use() >> 10}K\t/tmp/\n".encode())
        if command.startswith(SQL_COMMAND):
            return self.query(command.removeprefix(SQL_COMMAND).removesuffix("'"))
        raise NotImplementedError(command)

    def query(self, database: str) -> ExecResult:
        sql = read_inside("/tmp/query.sql").decode()
        output, its_end = os.pipe()
        child = os.fork()
        if child == 0:
            code = 1
            try:
                jail.confine(self.job)
                connection = sqlite3.connect(database, isolation_level=None)
                for row in connection.execute(sql):
                    values = ("" if value is None else str(value) for value in row)
                    os.write(its_end, ("|".join(values) + "\n").encode())
                connection.close()
                code = 0
            except Exception as error:
                os.write(its_end, f"Error: {error}\n".encode())
            finally:
                os._exit(code)
        os.close(its_end)
        with open(output, "rb") as rows:
            text = rows.read(MAX_FILE_BYTES)
        return ExecResult(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), text)


def install() -> None:
    """Makes `import docker` find this module's classes."""
    containers = types.SimpleNamespace(get=lambda _: Container.current)
    contents: dict[str, dict[str, object]] = {
        "docker": {"from_env": lambda: types.SimpleNamespace(containers=containers)},
        "docker.errors": {"APIError": APIError},
        "docker.models": {},
        "docker.models.containers": {"Container": Container, "ExecResult": ExecResult},
    }
    for name, members in contents.items():
        module = sys.modules[name] = types.ModuleType(name)
        vars(module).update(members)
        if "." in name:
            parent, child = name.rsplit(".", 1)
            setattr(sys.modules[parent], child, module)
