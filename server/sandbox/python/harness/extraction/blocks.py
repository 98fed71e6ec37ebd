"""Reads a reply as blocks: runs of statements that the model wrote together."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .chunks import split_chunks
from .names import DEFINITIONS
from .regions import Kind, Region, split_regions
from .statements import Statement, broken_statement, parse_statements

_DETACHED_LINES = re.compile(r"\A.*\n[ \t]*\n", re.DOTALL)
_SIGNATURE_START = re.compile(r"(?:async +)?def +\w+ *\(")


@dataclass(eq=False)
class Block:
    statements: list[Statement]
    closing_comments: str
    kind: Kind
    closed: bool

    @property
    def source(self) -> str:
        body = "".join(statement.lead + statement.text for statement in self.statements)
        return (body + self.closing_comments).strip() + "\n"

    @property
    def defined_names(self) -> list[str]:
        nodes = (statement.node for statement in self.statements)
        return list(dict.fromkeys(node.name for node in nodes if isinstance(node, DEFINITIONS)))

    @property
    def is_attempt(self) -> bool:
        """Returns whether the block is meant as Python, unlike output or prose that parses."""
        if self.kind is Kind.PYTHON:
            return True
        return self.kind is not Kind.OTHER_LANGUAGE and any(
            isinstance(s.node, (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Return))
            or _SIGNATURE_START.match(s.text)
            or (self.kind is Kind.UNLABELLED and s.node and (s.names.binds or s.names.calls))
            for s in self.statements
        )


def read_blocks(text: str, entry_point: str) -> list[Block]:
    # A reply that is only a program is taken whole, even if its strings or comments look like
    # markup.
    whole = parse_statements(text)
    if whole and any(entry_point in statement.names.binds for statement in whole[0]):
        return [Block(*whole, Kind.PYTHON, closed=True)]
    blocks = (block for region in split_regions(text) for block in _read_region(region))
    return [block for block in blocks if block.statements]


def _read_region(region: Region) -> Iterator[Block]:
    if whole := parse_statements(region.text):
        yield Block(*whole, region.kind, region.closed)
        return
    block = Block([], "", region.kind, region.closed)
    for chunk in split_chunks(region.text):
        if not chunk.is_code and not region.closed:
            # Without a closing fence, the code ends at the first line of prose.
            if block.statements:
                yield block
                block = Block([], "", Kind.PROSE, closed=False)
            continue
        parsed = parse_statements(chunk.text) if chunk.is_code else None
        statements, block.closing_comments = parsed or ([broken_statement(chunk.text)], "")
        if statements and not block.statements and block.kind is Kind.PROSE:
            # A Markdown heading looks like a comment, but a blank line separates it from the code.
            statements[0].lead = _DETACHED_LINES.sub("\n", statements[0].lead)
        block.statements += statements
    yield block
