"""Picks the statement that defines the entry point."""

import ast
import re
from dataclasses import dataclass
from enum import IntEnum

from .blocks import Block
from .names import BUILTINS, DEFINITIONS, FUNCTIONS
from .regions import Kind
from .statements import Statement

_FILLER_LINE = re.compile(r"^[ \t]*(?:#.*|@.*|\.\.\.|pass)$", re.MULTILINE)
_SIGNATURE = re.compile(r"(?:async +)?def +\w+ *(?:\(.*\))?(?: *->[^:\n]{0,200})?:?", re.DOTALL)
_BODY = re.compile(r":[ \t]*(?:#.*)?\n\s*[^\s#]|\) *: *return\b")
_MAIN_GUARD = re.compile(r"""if[ (]*(?:__name__ *==|["']__main__["'] *==|__name__ +in\b)""")
# This matches a comment that replaces code: `# ...`, `# rest of the code unchanged` or `# same as
# before`.
_ELISION = re.compile(
    r"""\#[ \t(\[<]*(?:
        (?:\.\.\.|\u2026) | [^\n]*(?:
            \b(?:rest|remainder)[ ]of\b | \b(?:unchanged|omitted|elided)\b
            | \b(?:same[ ]as|as)[ ](?:before|above|previously)\b
            | \b(?:remains?|stays?)[ ]the[ ]same\b
            | \b(?:existing|previous|other|remaining)[ ](?:code|logic|implementation|lines)\b
        )
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_COMMENT_LINE = re.compile(r"^[ \t]+(#.*)", re.MULTILINE)
_CALLABLE_VALUES = (ast.Lambda, ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.IfExp)


@dataclass(frozen=True)
class Definition:
    name: str
    statement: Statement
    block: Block


class _Rank(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    STUB = 2
    MISLABELLED = 3
    REAL = 4


def find_definition(blocks: list[Block], name: str) -> Definition | None:
    """Returns the last real definition, even if it does not parse, or else the best-ranked one."""
    known = BUILTINS.union(*(s.names.binds for block in blocks for s in block.statements))
    best = None
    best_rank = _Rank.DOUBTFUL
    for block in blocks:
        for statement in block.statements:
            if name not in statement.names.binds:
                continue
            if statement.node is None:
                rank = _rank_broken(statement, block, block is blocks[-1])
            else:
                rank = _rank(statement, name, known)
            if best and is_recap_of(statement, best.statement):
                rank = min(rank, _Rank.STUB)
            if block.kind is Kind.OTHER_LANGUAGE:
                rank = min(rank, _Rank.MISLABELLED if statement.node else _Rank.NONE)
            if rank >= best_rank:
                best = Definition(name, statement, block)
                best_rank = rank
    return best


def is_recap_of(statement: Statement, whole: Statement) -> bool:
    """Returns whether `statement` repeats part of `whole`, with a comment in place of the rest."""
    is_elided = any(map(_ELISION.match, _COMMENT_LINE.findall(statement.text)))
    return is_elided and _code_lines(statement) < _code_lines(whole)


def _code_lines(statement: Statement) -> int:
    lines = (line.strip() for line in statement.text.split("\n"))
    return sum(bool(line) and not line.startswith("#") for line in lines)


def is_main_guard(statement: Statement) -> bool:
    return bool(_MAIN_GUARD.match(statement.text))


def is_stub(node: ast.stmt | None) -> bool:
    """Returns whether a definition has no real body, or is an excerpt with `...` for the rest."""
    if not isinstance(node, DEFINITIONS):
        return False
    is_excerpt = isinstance(node, FUNCTIONS) and any(map(_is_ellipsis, node.body))
    return is_excerpt or all(map(_is_filler, node.body))


def _is_ellipsis(node: ast.stmt) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(value, ast.Constant) and value.value is Ellipsis


def _is_filler(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        error = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        return isinstance(error, ast.Name) and error.id == "NotImplementedError"
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def _rank(statement: Statement, name: str, known: frozenset[str]) -> _Rank:
    node = statement.node
    if isinstance(node, DEFINITIONS):
        return _Rank.STUB if is_stub(node) else _Rank.REAL
    if isinstance(node, ast.Assign | ast.AnnAssign):
        # `f = cache(f)` wraps a definition, and `f = 0` quotes a variable of the same name.
        if name in statement.names.loads or not isinstance(node.value, _CALLABLE_VALUES):
            return _Rank.NONE
        return _Rank.REAL if statement.names.loads <= known else _Rank.DOUBTFUL
    if node is None or is_main_guard(statement):
        return _Rank.NONE
    nested = any(isinstance(inner, DEFINITIONS) and inner.name == name for inner in ast.walk(node))
    return _Rank.REAL if nested else _Rank.NONE


def _rank_broken(statement: Statement, block: Block, in_last_block: bool) -> _Rank:
    text = statement.text
    if not statement.is_definition:
        return _Rank.REAL if "lambda" in text or "def " in text else _Rank.NONE
    ends_reply = in_last_block and statement is block.statements[-1] and not block.closed
    if ends_reply and block.kind is not Kind.PROSE:
        return _Rank.REAL
    code = _FILLER_LINE.sub("", text).strip()
    if _BODY.search(code):
        return _Rank.REAL
    # The text may be only a quoted signature, or a sentence that starts with one.
    is_quote = _SIGNATURE.fullmatch(code) and code.count("\n") <= code.count(",") + 1
    is_sentence = "\n" not in code and block.kind is Kind.PROSE
    # A body that lost its indentation leaves the signature on its own too.
    has_loose_body = block.statements[-1].names.returns
    return _Rank.DOUBTFUL if (is_quote or is_sentence) and not has_loose_body else _Rank.REAL
