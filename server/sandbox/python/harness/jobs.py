"""The supervisor answers the server's requests, one at a time. No untrusted code runs in it."""

import contextlib
import json
import resource
import socket
import struct
import traceback
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from . import rules, visible_tests
from .extraction import extract
from .extraction.ast_digest import ast_digest
from .grading import keywords, scripts
from .grading.cases import InvalidTaskError, prepare
from .grading.examiner import examine
from .isolation.confine import IsolationConfig
from .isolation.jail import Jail
from .isolation.jailer import Jailer
from .isolation.limits import cap
from .projects import self_check, trial

LENGTH = struct.Struct("<I")
MEMORY_BYTES = 8 << 30
CPU_SECONDS = 300
# A supervisor takes no further job once its CPU time or its peak memory passes these limits.
RECYCLE_SECONDS, RECYCLE_KIB = 30, 100 << 10

Request = dict[str, Any]


def _extract(request: Request) -> dict[str, object]:
    found = extract(request["reply"], request["entry_point"])
    return asdict(found) | {"ast_digest": found.code and ast_digest(found.code)}


ANALYSES: dict[str, Callable[[Request], object]] = {
    "extract": _extract,
    "applicable": lambda r: rules.applicable(r["code"], r["entry_point"], dict(r["rules"])),
    "visible_script": lambda r: visible_tests.of_script(**r),
    "followed": lambda r: rules.followed(r["before"], r["after"], r["entry_point"], r["rule"]),
}


def supervise(server: socket.socket, isolation: IsolationConfig) -> None:
    """Read a job's name, request and attachment, and send back an answer and an attachment.

    Most jobs cost less than a fork, so one process takes jobs until it is due for recycling.
    """
    jailer = Jailer(isolation, server)
    cap(resource.RLIMIT_AS, MEMORY_BYTES)
    cap(resource.RLIMIT_CPU, CPU_SECONDS)
    while not _should_recycle():
        job = partial(_do, _read(server).decode(), _read(server), _read(server), jailer)
        # A fault may lie in this process or in its jailer, and would then spoil every later job.
        if "fault" in _send(server, job):
            return


def _should_recycle() -> bool:
    used = resource.getrusage(resource.RUSAGE_SELF)
    return used.ru_utime + used.ru_stime > RECYCLE_SECONDS or used.ru_maxrss > RECYCLE_KIB


def _send(server: socket.socket, work: Callable[[], tuple[object, bytes]]) -> dict[str, object]:
    attachment = b""
    answer: dict[str, object]
    try:
        value, attachment = work()
        answer = {"ok": value}
    except (InvalidTaskError, rules.RuleError) as error:
        answer = {"rejected": str(error)}
    except Exception:
        answer = {"fault": traceback.format_exc(limit=-2)}
    # A lone surrogate is legal in Python's strings and not in the server's.
    text = json.dumps(answer, ensure_ascii=False).encode(errors="replace")
    server.sendall(LENGTH.pack(len(text)) + text + LENGTH.pack(len(attachment)) + attachment)
    return answer


def _do(job: str, text: bytes, attachment: bytes, jailer: Jailer) -> tuple[object, bytes]:
    request = json.loads(text)
    if job in ANALYSES:
        return ANALYSES[job](request), b""
    if job == "visible_cases":
        return visible_tests.of_cases(packed=attachment, **request), b""
    with contextlib.closing(jailer.start()) as jail:
        return _in_a_jail(job, request, attachment, jail, jailer)


def _in_a_jail(
    job: str, request: Request, cases: bytes, jail: Jail, jailer: Jailer
) -> tuple[object, bytes]:
    jail.modules = request.pop("modules", {})
    if job == "examine":
        program, test = request["program"], request["test"]
        return examine(program, test, cases, jail, jailer.start), b""
    if job == "prepare":
        return prepare(request["test"], jail)
    if job == "run_tests":
        return scripts.run_tests(jail, **request), b""
    if job == "run_appended":
        return scripts.run_appended(jail, **request), b""
    if job == "run_keywords":
        return keywords.run(jail, **request), b""
    if job == "run_project":
        return trial.examine(trial.Trial(**request["test"]), jail, request["program"]), b""
    if job == "vet_project":
        test = trial.Trial(**request["test"])
        return self_check.vet(test, jailer.start, request["kind"]), b""
    if job == "vet_tests":
        scripts.vet_tests(jail, **request)
    elif job == "vet_keywords":
        keywords.vet(jail, **request)
    elif job != "probe":
        raise ValueError(f"there is no job named {job!r}")
    return None, b""


def _read(server: socket.socket) -> bytes:
    """Read one length-prefixed part of a request, and not a byte of the next."""
    (length,) = LENGTH.unpack(server.recv(LENGTH.size, socket.MSG_WAITALL))
    return server.recv(length, socket.MSG_WAITALL) if length else b""
