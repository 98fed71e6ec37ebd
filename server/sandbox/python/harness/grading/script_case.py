"""Runs one case of a test script inside a jail."""

import sys
import traceback
import unittest
from types import ModuleType
from typing import Any

from .values import clip

CHECK = "check"
WHOLE_SCRIPT = ""
_SCRIPT = "<tests>"


def run(program: str, entry_point: str, tests: str, case: str) -> list[str] | None:
    """Returns None for a pass, or else [cause, the script's failing line, message]."""
    # The cases are run one by one, so a script's own call of `unittest.main` must do nothing.
    vars(unittest)["main"] = lambda *_arguments, **_options: None
    try:
        function = _load("candidate", program, "<candidate>", {})[entry_point]
        # The script sees only the entry point, so the candidate cannot replace the script's names.
        script = _load(
            "__main__" if case == WHOLE_SCRIPT else "tests", tests, _SCRIPT, {entry_point: function}
        )
        owner, _, name = case.rpartition(".")
        if owner:
            _run_method(script[owner], name)
        elif name == CHECK:
            script[name](function)
        elif name != WHOLE_SCRIPT:
            script[name]()
    except BaseException as error:
        return _describe(error, tests)
    return None


def _load(name: str, source: str, filename: str, given: dict[str, Any]) -> dict[str, Any]:
    module = sys.modules[name] = ModuleType(name)
    module.__dict__.update(given)
    exec(compile(source, filename, "exec", dont_inherit=True), module.__dict__)
    return module.__dict__


def _run_method(owner: Any, name: str) -> None:
    if not issubclass(owner, unittest.TestCase):
        instance = owner()
        if set_up := getattr(instance, "setup_method", None):
            set_up(*[getattr(instance, name)][: set_up.__code__.co_argcount - 1])
        getattr(instance, name)()
        return
    owner.setUpClass()
    try:
        owner(name).debug()
    except unittest.SkipTest:
        return


def _describe(error: BaseException, tests: str) -> list[str]:
    frames = list(traceback.walk_tb(error.__traceback__))
    numbers = [number for frame, number in frames if frame.f_code.co_filename == _SCRIPT]
    line = tests.split("\n")[numbers[-1] - 1].strip() if numbers else ""
    message = f": {error}" if str(error) else ""
    if isinstance(error, AssertionError):
        return ["wrong_answer", clip(line), clip(f"a failed assertion{message}")]
    cause = "out_of_memory" if isinstance(error, MemoryError) else "exception"
    return [cause, clip(line), clip(f"raised {type(error).__name__}{message}")]
