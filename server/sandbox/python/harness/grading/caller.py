"""Runs inside a jail, where it loads a program, calls it, and reports what it returned.

The jail receives inputs and never expected values. The program can forge any message, but it can
still pass only by producing the right values.

Each input comes with a reporting mode:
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

from .values import TooLarge, clip, encode, value_digest

VALUE, DIGEST, EITHER = range(3)
MAX_INLINE_ITEMS = 500
# This limit is large enough to show a wrong result, and to let a right one hold duplicates when
# results are compared as sets.
MAX_VALUE_ITEMS = 200_000
MAX_REQUESTED_ITEMS = 50_000_000
MODULES_DIR = "/tmp/modules"

# The encoder is bound at import time, since the program may patch the json module.
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _Channel:
    def __init__(self, channel: socket.socket) -> None:
        self._socket = channel

    def send(self, *message: object) -> None:
        self._socket.sendall(_to_json(message).encode() + b"\n")

    def receive(self) -> Any:
        length = int.from_bytes(self._socket.recv(4, socket.MSG_WAITALL), "little")
        return marshal.loads(self._socket.recv(length, socket.MSG_WAITALL))

    def send_raised(self, error: BaseException) -> None:
        try:
            message = clip(str(error))
        except Exception:
            message = ""
        self.send("raised", type(error).__name__, message)

    def send_value(self, value: object, max_items: int) -> None:
        try:
            self.send("value", encode(value, max_items))
        except (TooLarge, RecursionError, MemoryError):
            self.send(
                "value", {"opaque": f"<a {type(value).__name__} too large or deep to compare>"}
            )
        except Exception:
            self.send("value", {"opaque": f"<{type(value).__name__} object>"})


def serve_calls(connection: socket.socket) -> None:
    channel = _Channel(connection)
    program, entry_point, calls, modules = channel.receive()
    try:
        if modules:
            _install(modules)
        function = _load(program, entry_point)
    except BaseException as error:
        channel.send_raised(error)
        return
    channel.send("ready")
    for arguments, mode in calls:
        if _call(channel, function, marshal.loads(arguments), mode) == DIGEST:
            # The large value is freed only now, and that time must not count against the next call.
            channel.send("ready")


def _install(modules: dict[str, str]) -> None:
    for name, source in modules.items():
        path = os.path.normpath(os.path.join(MODULES_DIR, name))
        if not path.startswith(f"{MODULES_DIR}/"):
            # An upload can name any path.
            path = os.path.join(MODULES_DIR, os.path.basename(name))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(source)
    # The folder goes last on the path, so that it cannot shadow the standard library.
    sys.path.append(MODULES_DIR)


def _load(program: str, entry_point: str) -> Callable[..., object]:
    random.seed(0)
    # This must be a real module, because dataclasses and pickle look a class's module up by name.
    module = sys.modules["candidate"] = ModuleType("candidate")
    exec(compile(program, "<candidate>", "exec", dont_inherit=True), module.__dict__)
    function: Callable[..., object] = getattr(module, entry_point)
    return function


def _call(channel: _Channel, function: Callable[..., object], arguments: Any, mode: int) -> int:
    """Makes one call, and returns the mode in which it was reported."""
    started = process_time()
    try:
        value = function(*arguments)
    except BaseException as error:
        channel.send_raised(error)
        return VALUE
    seconds = process_time() - started

    if mode != DIGEST:
        try:
            channel.send("returned", seconds, encode(value, MAX_INLINE_ITEMS))
        except Exception:
            # The value is too large or cannot be encoded. `contextlib.suppress` is avoided because
            # it would cost more than many calls do.
            pass
        else:
            return VALUE
    # The time is sent first, since reporting a large value must not count as the program's time.
    channel.send("returned", seconds)
    if mode == VALUE:
        channel.send_value(value, MAX_VALUE_ITEMS)
        return VALUE
    channel.send("digest", value_digest(value))
    if channel.receive():
        channel.send_value(value, MAX_REQUESTED_ITEMS)
    return DIGEST
