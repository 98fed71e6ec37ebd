"""Checks that a project's test can tell a right answer from a wrong one."""

import ast
import contextlib
import re
from collections.abc import Callable

from ..grading.cases import InvalidTaskError
from ..isolation.jail import Jail, Stopped
from .pytest_case import Event
from .trial import Trial, passes

# An empty body can rightly pass tests of these kinds.
STYLE_KINDS = ("Code Standard", "Code Complexity")
SIGNATURE_KIND = "Annotation Coverage"
# A test that matches this can rightly fail without ever calling the function.
INTROSPECTION = re.compile(
    "__annotations__|get_type_hints|signature|getsource|getdoc|__doc__|__code__|argspec|pycodestyle|radon|mccabe"
)


def vet(trial: Trial, new_jail: Callable[[], Jail], kind: str) -> str:
    """Returns the reference, or raises InvalidTaskError with the reason."""

    def attempt(code: str, *, watch: bool = False) -> list[Event]:
        with contextlib.closing(new_jail()) as jail:
            return trial.run(jail, code, watch=watch)

    def passes_with(body: str, *, any_arguments: bool = False) -> bool:
        stub = trial.original()
        stub.body = ast.parse(body).body
        stub.decorator_list = []
        text = f"def {trial.name}(*a, **k):\n    {body}" if any_arguments else ast.unparse(stub)
        try:
            return passes(attempt(text))
        except Stopped:
            return False

    node = trial.original()
    reference = (
        "\n".join(trial.read(trial.file).split("\n")[node.lineno - 1 : node.end_lineno]) + "\n"
    )
    try:
        events = attempt(reference, watch=trial.added is not None)
    except (Stopped, ValueError) as error:
        raise InvalidTaskError(
            f"it cannot be run with the project's own function: {error}"
        ) from None
    if trial.added is None:
        if not passes(events):
            message = next(
                (str(one["said"]) for one in events if "said" in one), "its tests do not all run"
            )
            raise InvalidTaskError(
                f"the project's own function fails its tests in the sandbox: {message}"
            )
    elif reason := _unsound_reason(events, trial.name, trial.added):
        raise InvalidTaskError(reason)
    if kind in STYLE_KINDS:
        if not (
            passes(events)
            or passes_with("pass")
            or passes_with('"""Do nothing."""', any_arguments=True)
        ):
            raise InvalidTaskError("it fails even the simplest function")
    elif kind != SIGNATURE_KIND and passes_with("pass"):
        raise InvalidTaskError("it passes with an empty body")
    return reference


def _unsound_reason(events: list[Event], name: str, text: str) -> str | None:
    """Returns why an added test is unsound, or None if no flaw is found.

    The project's own function need not meet an instruction, so a failure alone proves nothing.
    """
    ran = [one for one in events if "outcome" in one]
    if not ran:
        return "pytest does not find it"
    for one in ran:
        message = str(one.get("said", ""))
        error = one.get("error", "Failed")
        if one["outcome"] == "skipped":
            return "it is skipped"
        if one["when"] != "call":
            return f"it cannot start: {message}"
        if one.get("missing"):
            return f"it uses names that do not exist: {', '.join(one['missing'])}"
        if one["outcome"] == "passed" or one.get("inside"):
            continue
        if one.get("on_self") or error in ("NameError", "ImportError", "ModuleNotFoundError"):
            return f"it uses a name that does not exist: {message}"
        is_about_signature = error == "TypeError" and f"{name}()" in message
        has_inspected = INTROSPECTION.search(text) and error in (
            "AssertionError",
            "KeyError",
            "Failed",
        )
        lacks_docstring = "doc" in one.get("line", "") and "NoneType" in message
        if not (one["called"] or is_about_signature or has_inspected or lacks_docstring):
            return f"it fails before it reaches the function: {message}"
    return None
