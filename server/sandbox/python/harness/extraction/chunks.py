"""Cuts text that does not parse into top-level pieces, so that one error spoils only one piece."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .regions import dedent
from .scanner import CODE_START, Scanner

_BLANK_LINES = re.compile(r"(?:[ \t]*(?:#[^\n]*)?(?:\n|\Z))*")
_INDENT = re.compile(r"[ \t]*")
_CLAUSE = re.compile(r"(?:else|finally)[ \t]*:|(?:elif|except)\b")
_NEVER_IN_BRACKETS = re.compile(r"(?:def|class|import) |if __name__")
_SENTENCE = re.compile(r"[A-Z][a-z']* [a-z]|[-*] \w|\d+\. ")
_TRANSCRIPT = re.compile(r">>>[^\n]*(?:\n(?!def |class )[^\n]+)*")


class Chunk(NamedTuple):
    text: str  # The text includes the comments and blank lines before it.
    is_code: bool


def split_chunks(text: str) -> Iterator[Chunk]:
    scanner = Scanner(text)
    position = 0
    while position < len(text):
        start = _skip(_BLANK_LINES, text, position)
        first = _skip(_INDENT, text, start)
        is_code = start == len(text) or bool(CODE_START.match(text, start))
        if is_code:
            end = _statement_end(scanner, start, first - start)
        else:
            end = max(_skip(_TRANSCRIPT, text, first), scanner.line_end(first))
        yield Chunk(dedent(text[position:end], first - start), is_code)
        position = end + 1


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _statement_end(scanner: Scanner, start: int, indent: int) -> int:
    text = scanner.text
    depth = 0
    decorator = False
    body_indent = 0
    while True:
        if depth == 0:
            decorator = text.startswith("@", start + indent)
        line = scanner.code_line(start)
        end = scanner.line_end(line.end)
        depth = max(0, depth + line.brackets)
        start = _skip(_BLANK_LINES, text, end)
        first = _skip(_INDENT, text, start)
        if start == len(text):
            return end
        if depth == 0:
            body_indent = body_indent or first - start
            if first - start < body_indent and _SENTENCE.match(text, first):
                return end
        if first - start > indent or text[end - 1] == "\\" or (decorator and depth == 0):
            continue
        if _NEVER_IN_BRACKETS.match(text, first) if depth else not _CLAUSE.match(text, first):
            return end
