"""Measures comments and docstrings."""

import ast
import re
import tokenize

from ..program import Program
from ..registry import measure
from ..syntax import DEFS, LOOPS


def comment_tokens(p: Program) -> list[tokenize.TokenInfo]:
    return [token for token in p.tokens if token.type == tokenize.COMMENT]


def is_trailing(comment: tokenize.TokenInfo) -> bool:
    return bool(comment.line[: comment.start[1]].strip())


def docstring_texts(p: Program) -> list[str]:
    texts = [ast.get_docstring(p.tree), *map(ast.get_docstring, [*p.defs, *p.find(ast.ClassDef)])]
    return [text for text in texts if text]


def entry_docstring(p: Program) -> str:
    return (ast.get_docstring(p.entry) or "") if isinstance(p.entry, DEFS) else ""


@measure
def comments(p: Program) -> int:
    """Counts `#` comments."""
    return len(comment_tokens(p))


@measure
def function_comments(p: Program) -> int:
    """Counts `#` comments inside a function."""
    rows = [comment.start[0] for comment in comment_tokens(p)]
    return sum(any(f.lineno <= row <= (f.end_lineno or 0) for f in p.defs) for row in rows)


@measure
def trailing_comments(p: Program) -> int:
    """Counts comments that share a line with code."""
    return sum(map(is_trailing, comment_tokens(p)))


@measure
def uncommented_loops(p: Program) -> int:
    """Counts loop statements without a comment on a line of its own directly above."""
    rows = {comment.start[0] for comment in comment_tokens(p) if not is_trailing(comment)}
    return sum(loop.lineno - 1 not in rows for loop in p.find(*LOOPS))


@measure
def docstrings(p: Program) -> int:
    """Counts docstrings of the module, classes and functions."""
    return len(docstring_texts(p))


@measure
def module_docstrings(p: Program) -> int:
    """Returns 1 if the module has a docstring, and otherwise 0."""
    return int(bool(ast.get_docstring(p.tree)))


@measure
def undocumented_functions(p: Program) -> int:
    """Counts `def`s without a docstring, nested functions and methods included."""
    return sum(not ast.get_docstring(function) for function in p.defs)


@measure
def entry_docstring_lines(p: Program) -> int:
    """Counts lines of text in the entry point's docstring."""
    return sum(bool(line.strip()) for line in entry_docstring(p).split("\n"))


@measure
def entry_docstring_sections(p: Program) -> int:
    """Counts which of the headings `Args:` and `Returns:` the entry point's docstring has."""
    return len(set(re.findall(r"^[ \t]*(Args|Returns):", entry_docstring(p), re.MULTILINE)))


@measure
def doctest_examples(p: Program) -> int:
    """Counts `>>>` prompts in docstrings."""
    return sum(len(re.findall(r"^[ \t]*>>>", text, re.MULTILINE)) for text in docstring_texts(p))


@measure
def complexity_notes(p: Program) -> int:
    """Counts comments and docstrings that use big-O notation."""
    texts = [*docstring_texts(p), *(comment.string for comment in comment_tokens(p))]
    return sum(bool(re.search(r"\bO ?\(", text)) for text in texts)
