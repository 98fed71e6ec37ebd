"""Runs a program and its test inside a jail, as one real file, since tests read their source."""

import ast
import runpy
import traceback
from pathlib import Path

from .values import clip

FILE = "/tmp/candidate.py"


def run(program: str, test: str) -> list[str] | None:
    """Returns None if the file runs to its end, or else [cause, failing statement, message]."""
    try:
        compile(program, FILE, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return ["syntax_error", "", clip(f"the code does not parse: {error}")]
    source = f"{program}\n{test}\n"
    Path(FILE).write_text(source, encoding="utf-8", errors="replace")
    try:
        runpy.run_path(FILE, run_name="__main__")
    except BaseException as error:
        message = f": {error}" if str(error) else ""
        statement = clip(_statement(source, error))
        if isinstance(error, AssertionError):
            return ["wrong_answer", statement, clip(f"a failed assertion{message}")]
        cause = "out_of_memory" if isinstance(error, MemoryError) else "exception"
        return [cause, statement, clip(f"raised {type(error).__name__}{message}")]
    return None


def _statement(source: str, error: BaseException) -> str:
    """Returns the top-level statement that was running when `error` was raised."""
    frames = traceback.walk_tb(error.__traceback__)
    line = next((number for frame, number in frames if frame.f_code.co_filename == FILE), None)
    if line is None:
        return ""
    running = [node for node in ast.parse(source).body if node.lineno <= line][-1:]
    return "".join(ast.get_source_segment(source, node) or "" for node in running)
