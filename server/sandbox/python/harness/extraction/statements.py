"""Parses source into top-level statements, each with its exact text."""

import ast
import re
from dataclasses import dataclass
from itertools import accumulate

from .names import DEFINITIONS, Names, names_of
from .syntax import parse

_LEAD = re.compile(rb"(?:[\s;]|#[^\n]*|\\\n)*")
# This matches the rest of a statement's last line, and the indented comments that end a body.
_TAIL = re.compile(rb"[ \t;]*(?:#[^\n]*)?(?=\n|\Z)(?:\n(?:[ \t]*\n)*[ \t]+#[^\n]*)*")
_BROKEN_LEAD = re.compile(r"(?:\s|#[^\n]*)*")
_BROKEN_DEFINITION = re.compile(r"^[ \t]*(?:(?:async +)?def|class) +(\w+)", re.MULTILINE)
_BROKEN_ASSIGNMENT = re.compile(r"(\w+) *(?::[^=\n]*)?=(?!=)")
_BROKEN_IMPORT = re.compile(r"(?:from +[\w.]+ +)?import\b(.*)")
_WORD = re.compile(r"\w+")


@dataclass(eq=False, slots=True)
class Statement:
    # The lead is the text since the previous statement: line breaks and comments, or a semicolon.
    lead: str
    text: str
    node: ast.stmt | None  # This is None if the text does not parse; `names` is then a guess.
    names: Names

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_future_import(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.module == "__future__"

    @property
    def is_definition(self) -> bool:
        """Returns whether the statement is a `def` or a `class`, even one that does not parse."""
        if self.node is None:
            return self.text.startswith("@") or bool(_BROKEN_DEFINITION.match(self.text))
        return isinstance(self.node, DEFINITIONS)

    @property
    def is_string(self) -> bool:
        value = self.node.value if isinstance(self.node, ast.Expr) else None
        return isinstance(value, ast.Constant) and isinstance(value.value, str)


def parse_statements(source: str) -> tuple[list[Statement], str] | None:
    """Returns the statements and the comments after the last, or None if parsing fails."""
    nodes = parse(source)
    if nodes is None:
        return None
    # The tree counts columns in bytes. The extra newline gives the first statement a lead too.
    data = b"\n" + source.encode()
    line_starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    statements = []
    position = 0
    for node in nodes:
        lead = _LEAD.match(data, position)
        start = lead.end() if lead else position
        end = line_starts[node.end_lineno or node.lineno] + (node.end_col_offset or 0)
        if tail := _TAIL.match(data, end):
            end = tail.end()
        lead_text = data[position:start].decode()
        text = data[start:end].decode()
        statements.append(Statement(lead_text, text, node, names_of(node)))
        position = end
    return statements, data[position:].decode()


def broken_statement(source: str) -> Statement:
    lead = _BROKEN_LEAD.match(source)
    start = lead.end() if lead else 0
    text = source[start:]
    names = Names(reads=set(_WORD.findall(text)))
    if match := _BROKEN_ASSIGNMENT.match(text):
        names.binds.add(match[1])
    elif match := _BROKEN_IMPORT.match(text):
        names.binds.update(_WORD.findall(match[1]))
    if match := _BROKEN_DEFINITION.search(text):
        names.binds.add(match[1])
    return Statement("\n" + source[:start], text, None, names)
