"""The inside of a jail: load a program, call it, and report what it returned.

It is given inputs and never expected values. The program can say anything in its place, and so
can pass only by producing the right values.

Each input comes with a manner of reporting:
    VALUE    ["returned", seconds, encoded], or if large ["returned", seconds], ["value", encoded]
    DIGEST   ["returned", seconds], ["digest", hex], then the value if asked, then ["ready"]
    EITHER   as VALUE when the value is small, and otherwise as DIGEST
A call that raises gives ["raised", exception name, message].
"""

import json
import marshal
import os
import random
import socket
import sys
from collections.abc import Callable
from time import process_time
from types import ModuleType
from typing import Any

from .values import TooLarge, clip, encode, fingerprint

VALUE, DIGEST, EITHER = range(3)
SMALL_ITEMS = 500
# Room for a wrong result to be shown, or a right one to have duplicates where sets are compared.
ROOMY_ITEMS = 200_000
MOST_ITEMS = 50_000_000
MODULES = "/tmp/modules"

# Bound now, since the program may patch the json module.
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _Channel:
    def __init__(self, channel: socket.socket) -> None:
        self._socket = channel

    def say(self, *message: object) -> None:
        self._socket.sendall(_to_json(message).encode() + b"\n")

    def hear(self) -> Any:
        length = int.from_bytes(self._socket.recv(4, socket.MSG_WAITALL), "little")
        return marshal.loads(self._socket.recv(length, socket.MSG_WAITALL))

    def say_raised(self, error: BaseException) -> None:
        try:
            message = clip(str(error))
        except Exception:
            message = ""
        self.say("raised", type(error).__name__, message)

    def say_value(self, value: object, most_items: int) -> None:
        try:
            self.say("value", encode(value, most_items))
        except (TooLarge, RecursionError, MemoryError):
            self.say(
                "value", {"opaque": f"<a {type(value).__name__} too large or deep to compare>"}
            )
        except Exception:
            self.say("value", {"opaque": f"<{type(value).__name__} object>"})


def serve_calls(connection: socket.socket) -> None:
    channel = _Channel(connection)
    program, entry_point, calls, modules = channel.hear()
    try:
        if modules:
            _install(modules)
        function = _load(program, entry_point)
    except BaseException as error:
        channel.say_raised(error)
        return
    channel.say("ready")
    for arguments, manner in calls:
        if _call(channel, function, marshal.loads(arguments), manner) == DIGEST:
            # Only now has the large value been freed, which must not count against the next call.
            channel.say("ready")


def _install(modules: dict[str, str]) -> None:
    os.mkdir(MODULES)
    for name, source in modules.items():
        with open(f"{MODULES}/{os.path.basename(name)}", "w", encoding="utf-8") as file:
            file.write(source)
    # Last, so that none can stand in for a module of the standard library.
    sys.path.append(MODULES)


def _load(program: str, entry_point: str) -> Callable[..., object]:
    random.seed(0)
    # A real module, because dataclasses and pickle look a class's module up by name.
    module = sys.modules["candidate"] = ModuleType("candidate")
    exec(compile(program, "<candidate>", "exec", dont_inherit=True), module.__dict__)
    function: Callable[..., object] = getattr(module, entry_point)
    return function


def _call(channel: _Channel, function: Callable[..., object], arguments: Any, manner: int) -> int:
    """Make one call, and return the manner in which it was reported."""
    started = process_time()
    try:
        value = function(*arguments)
    except BaseException as error:
        channel.say_raised(error)
        return VALUE
    seconds = process_time() - started

    if manner != DIGEST:
        try:
            channel.say("returned", seconds, encode(value, SMALL_ITEMS))
        except Exception:
            # Too large, or odd. Not `suppress`, which would cost more than many a call.
            pass
        else:
            return VALUE
    # Said first, since reporting a large value is not the program's own time.
    channel.say("returned", seconds)
    if manner == VALUE:
        channel.say_value(value, ROOMY_ITEMS)
        return VALUE
    channel.say("digest", fingerprint(value))
    if channel.hear():
        channel.say_value(value, MOST_ITEMS)
    return DIGEST
