"""Measures whitespace, line breaks and punctuation."""

import ast
import tokenize
from itertools import pairwise

from ..program import Program
from ..registry import measure

_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
_UPDATES = {f"{op}=" for op in ("+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>")}
_LINE_ENDS = (tokenize.NEWLINE, tokenize.NL, tokenize.COMMENT)


@measure
def longest_line(p: Program) -> int:
    """Returns the length of the longest line, without trailing whitespace."""
    return max(len(line.rstrip()) for line in p.lines)


@measure
def irregular_indents(p: Program) -> int:
    """Counts blocks not indented by four spaces a level."""
    depth = found = 0
    for token in p.tokens:
        if token.type == tokenize.INDENT:
            depth += 1
            found += token.string != "    " * depth
        elif token.type == tokenize.DEDENT:
            depth -= 1
    return found


@measure
def inline_statements(p: Program) -> int:
    """Counts statements that follow a colon or a semicolon on the same line."""
    # `col_offset` counts UTF-8 bytes.
    prefixes = (p.lines[node.lineno - 1].encode()[: node.col_offset] for node in p.find(ast.stmt))
    return sum(bool(prefix.strip()) for prefix in prefixes)


@measure
def blank_lines_in_functions(p: Program) -> int:
    """Counts blank lines inside functions, except within strings."""
    rows = [t.start[0] for t in p.tokens if t.type == tokenize.NL and not t.line.strip()]
    return sum(any(f.lineno < row < (f.end_lineno or 0) for f in p.defs) for row in rows)


@measure
def cramped_returns(p: Program) -> int:
    """Counts functions whose closing `return` follows other code with no blank line between."""
    found = 0
    for function in p.defs:
        code = function.body[1:] if ast.get_docstring(function) else function.body
        if len(code) > 1 and isinstance(code[-1], ast.Return):
            found += all(map(str.strip, p.lines[code[-2].end_lineno : code[-1].lineno - 1]))
    return found


@measure
def missing_spaces(p: Program) -> int:
    """Counts spaces missing after a comma, or beside an assignment or comparison operator."""
    depth = found = 0
    for left, right in pairwise(p.tokens):
        depth += _NESTING.get(left.string, 0)
        if left.end != right.start or right.type in _LINE_ENDS:
            continue
        texts = {left.string, right.string}
        found += (
            (left.string == "," and _NESTING.get(right.string) != -1)
            or not (_COMPARISONS.isdisjoint(texts) and _UPDATES.isdisjoint(texts))
            # Within brackets, `=` marks a keyword argument or a default.
            or ("=" in texts and depth == 0)
        )
    return found


@measure
def redundant_parentheses(p: Program) -> int:
    """Counts needless parentheses around a whole one-line condition or return value."""
    return sum(
        keyword.string in ("if", "elif", "while", "return")
        and opening.string == "("
        and _wraps_needlessly(p.tokens, index + 1)
        for index, (keyword, opening) in enumerate(pairwise(p.tokens))
    )


def _wraps_needlessly(tokens: list[tokenize.TokenInfo], opening: int) -> bool:
    depth = 0
    for index in range(opening, len(tokens) - 1):
        token, following = tokens[index : index + 2]
        depth += _NESTING.get(token.string, 0)
        if token.type == tokenize.NL or (
            depth == 1 and token.string in (",", "for", "yield", ":=")
        ):
            return False
        if depth == 0:
            ends = following.string in (":", ";") or following.type in _LINE_ENDS
            return ends and index > opening + 1
    return False
