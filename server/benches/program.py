"""Parses a program, and edits its text in place so that its comments and layout are kept.

Nothing here runs a program.
"""

import ast
import itertools
import re
import textwrap
from collections.abc import Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=ast.AST)
Located = ast.stmt | ast.expr | ast.arg
# A splice is a start and an end in bytes, and the text that replaces what lies between them.
Splice = tuple[int, int, str]


def parses(code: str) -> bool:
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True


def find(root: ast.AST, kind: type[Node]) -> Iterator[Node]:
    """Yields the nodes of a kind, except in f-strings, where Python 3.11 can misplace them."""
    if isinstance(root, kind):
        yield root
    if not isinstance(root, ast.JoinedStr):
        for child in ast.iter_child_nodes(root):
            yield from find(child, kind)


def statements(function: ast.FunctionDef) -> list[ast.stmt]:
    """Returns the function's body without its docstring."""
    return function.body if ast.get_docstring(function) is None else function.body[1:]


def names(root: ast.AST) -> list[ast.Name]:
    return [node for node in ast.walk(root) if isinstance(node, ast.Name)]


def local_variables(function: ast.FunctionDef) -> list[str]:
    """Lists the names that a function assigns, other than parameters and globals."""
    others = {argument.arg for argument in find(function, ast.arg)}
    others.update(name for node in find(function, ast.Global) for name in node.names)
    assigned = (node.id for node in names(function) if isinstance(node.ctx, ast.Store))
    return [name for name in dict.fromkeys(assigned) if name not in others]


def syntax_tree(code: str) -> str:
    """Returns the dump of the syntax tree, or the text itself if it does not parse."""
    return ast.dump(ast.parse(code)) if parses(code) else code


def normalised_tree(code: str) -> str:
    """Is like `syntax_tree`, with docstrings dropped and local variables renamed canonically."""
    if not parses(code):
        return code
    program = Program(code)
    for node in list(ast.walk(program.tree)):
        can_have_docstring = (ast.Module, ast.ClassDef, ast.FunctionDef)
        if isinstance(node, can_have_docstring) and ast.get_docstring(node) is not None:
            del node.body[0]
    for function in program.functions:
        canonical = {name: f"<{n}>" for n, name in enumerate(local_variables(function))}
        for name in names(function):
            name.id = canonical.get(name.id, name.id)
    return ast.dump(program.tree)


class Program:
    def __init__(self, code: str) -> None:
        self.tree = ast.parse(code)
        self.functions = [node for node in self.tree.body if isinstance(node, ast.FunctionDef)]
        self._words = set(re.findall(r"\w+", code))
        # The parser counts columns in bytes.
        self._bytes = code.encode()
        lengths = map(len, self._bytes.splitlines(keepends=True))
        self._line_starts = list(itertools.accumulate(lengths, initial=0))

    def find(self, kind: type[Node]) -> list[Node]:
        """Lists the nodes of a kind in the top-level functions."""
        return [node for function in self.functions for node in find(function, kind)]

    def unused_name(self, wanted: str) -> str:
        numbered = (f"{wanted}_{number}" for number in itertools.count(2))
        return next(name for name in itertools.chain([wanted], numbered) if name not in self._words)

    def start(self, node: Located) -> int:
        return self._line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: Located) -> int:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._line_starts[node.end_lineno - 1] + node.end_col_offset

    def text(self, start: int, end: int) -> str:
        return self._bytes[start:end].decode()

    def block(self, body: list[ast.stmt]) -> str:
        """Returns the text of consecutive statements, without their common indentation."""
        lines = self.text(self.start(body[0]), self.end(body[-1])).split("\n")
        return "\n".join(line.removeprefix(" " * body[0].col_offset) for line in lines)

    def replace(self, node: Located, text: str, *, through: Located | None = None) -> Splice:
        """Replaces a node or a range of nodes. Later lines of `text` are indented to match."""
        indented = textwrap.indent(text, " " * node.col_offset)[node.col_offset :]
        return (self.start(node), self.end(through or node), indented)

    def insert_above(self, node: ast.stmt, text: str) -> Splice:
        decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
        at = self._line_starts[(decorators[0] if decorators else node).lineno - 1]
        return (at, at, textwrap.indent(text, " " * node.col_offset) + "\n")

    def spliced(self, splices: list[Splice]) -> str:
        edited = self._bytes
        for start, end, text in sorted(splices, reverse=True):
            edited = edited[:start] + text.encode() + edited[end:]
        return edited.decode()
