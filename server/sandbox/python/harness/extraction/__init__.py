"""Finds the program in a model's reply, without running any of it.

`regions` cuts the reply at its fences and drops the reasoning, `blocks` reads each region as
statements, `definition` picks the entry point, `usage` and `dependencies` decide what stays with
it, and `assembly` joins the source text of what stayed.
"""

import re
from dataclasses import dataclass
from typing import Literal

from .assembly import assemble
from .blocks import Block, read_blocks
from .definition import find_definition
from .dependencies import select
from .syntax import compile_error
from .usage import TEST_NAME

__all__ = ["Extraction", "extract"]

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_PASSES = 4
_MAX_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Extraction:
    """`code` is the program if one was found, and otherwise the best attempt, for display."""

    status: Literal["found", "syntax_error", "missing_entry_point", "no_code"]
    code: str | None
    detail: str | None


def extract(reply: str, entry_point: str) -> Extraction:
    """Returns the program in `reply` that defines `entry_point`, verbatim and without examples."""
    text = _normalise(reply)
    result = _extract_once(text, entry_point)
    # Joining blocks can reveal more usage examples. Repeating until the code stops changing makes
    # extraction idempotent.
    for _ in range(_MAX_PASSES):
        if result.status != "found" or result.code is None or result.code == text:
            break
        text = result.code
        result = _extract_once(text, entry_point)
    return result


def _normalise(reply: str) -> str:
    """Makes the text encodable, and normalises its line breaks as the compiler does."""
    text = reply.replace("\0", "").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _SURROGATE.sub("\ufffd", text)


def _extract_once(text: str, entry_point: str) -> Extraction:
    blocks = read_blocks(text, entry_point)
    definition = find_definition(blocks, entry_point)
    if definition is None:
        return _without_entry_point(blocks, entry_point)
    code = assemble(select(blocks, definition), definition.block)
    if code.strip() == text.strip():
        code = text
    error = compile_error(code)
    return Extraction("syntax_error" if error else "found", code, error)


def _without_entry_point(blocks: list[Block], entry_point: str) -> Extraction:
    attempts = [block for block in blocks if block.is_attempt]
    if not attempts:
        return Extraction("no_code", None, None)
    fallback = find_definition(blocks, _fallback_name(attempts, entry_point) or entry_point)
    best = fallback.block if fallback else attempts[-1]
    if not best.defined_names and (error := compile_error(best.source)):
        return Extraction("syntax_error", best.source, error)
    names = ", ".join(best.defined_names[:_MAX_NAMES_SHOWN])
    detail = f"defines {names}, but not" if names else "does not define"
    code = assemble(select(blocks, fallback), best) if fallback else best.source
    return Extraction("missing_entry_point", code, f"{detail} {entry_point}")


def _fallback_name(attempts: list[Block], entry_point: str) -> str | None:
    """Returns the name to extract when the reply does not define the entry point at top level.

    That is a class with a method of that name, as in a project task. Otherwise it is the first
    definition that is not a test, as when a turn asks for a helper.
    """
    definitions = [s for block in attempts for s in block.statements if s.is_definition]
    method = re.compile(rf"^[ \t]+(?:async +)?def +{re.escape(entry_point)}\b", re.MULTILINE)
    owners = [s for s in definitions if method.search(s.text)]
    names = [name for s in owners[-1:] + definitions for name in sorted(s.names.binds)]
    return min(names, key=lambda name: not owners and bool(TEST_NAME.match(name)), default=None)
