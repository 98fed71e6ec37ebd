"""One request from the server, answered in a fork of its own. No foreign code runs in this fork."""

import contextlib
import json
import resource
import socket
import struct
import traceback
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from . import rules
from .extraction import extract
from .extraction.substance import substance
from .grading import keywords, scripts
from .grading.cases import BrokenTask, prepare
from .grading.examiner import examine
from .isolation.jail import JailFactory
from .projects import self_check, trial

LENGTH = struct.Struct("<I")
MEMORY_BYTES = 8 << 30
CPU_SECONDS = 300

Request = dict[str, Any]


def _extract(request: Request) -> dict[str, object]:
    found = extract(request["reply"], request["entry_point"])
    return asdict(found) | {"substance": found.code and substance(found.code)}


ANALYSES: dict[str, Callable[[Request], object]] = {
    "extract": _extract,
    "applicable": lambda r: rules.applicable(r["code"], r["entry_point"], dict(r["rules"])),
    "followed": lambda r: rules.followed(r["before"], r["after"], r["entry_point"], r["rule"]),
}


def run(server: socket.socket, jails: JailFactory) -> None:
    """Read a job's name, request and attachment, and send back an answer and an attachment."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    attachment = b""
    answer: dict[str, object]
    try:
        value, attachment = _answer(server, jails)
        answer = {"ok": value}
    except (BrokenTask, rules.RuleError) as error:
        answer = {"rejected": str(error)}
    except Exception:
        answer = {"fault": traceback.format_exc(limit=-2)}
    # A lone surrogate is legal in Python's strings and not in the server's.
    text = json.dumps(answer, ensure_ascii=False).encode(errors="replace")
    for part in (text, attachment):
        server.sendall(LENGTH.pack(len(part)) + part)


def _answer(server: socket.socket, jails: JailFactory) -> tuple[object, bytes]:
    job = _read(server).decode()
    if job in ANALYSES:
        request, _ = json.loads(_read(server)), _read(server)
        return ANALYSES[job](request), b""
    # Forked before more is read: the request holds the reference, and the attachment its results.
    with contextlib.closing(jails.start(server)) as jail:
        request, cases = json.loads(_read(server)), _read(server)
        jail.modules = request.pop("modules", {})
        if job == "examine":
            program, test = request["program"], request["test"]
            return examine(program, test, cases, jail, lambda: jails.start(server)), b""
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
            return self_check.vet(test, lambda: jails.start(server), request["kind"]), b""
        if job == "vet_tests":
            scripts.vet_tests(jail, **request)
        if job == "vet_keywords":
            keywords.vet(jail, **request)
        return None, b""


def _read(server: socket.socket) -> bytes:
    """Read one part, and not a byte of the next."""
    (length,) = LENGTH.unpack(server.recv(LENGTH.size, socket.MSG_WAITALL))
    return server.recv(length, socket.MSG_WAITALL) if length else b""
