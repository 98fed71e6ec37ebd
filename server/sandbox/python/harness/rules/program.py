"""Parses a program, and provides the views of it that measures share."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from tokenize import TokenInfo
from typing import Any, TypeVar

from .scopes import Binding, Scopes
from .syntax import DEFS, LOOPS, Def, Function, assignment, is_constant, parameters_of
from .tokens import read_tokens

Node = TypeVar("Node", bound=ast.AST)


class Program:
    """Holds a program's source and syntax tree. Every other view is built on first use."""

    def __init__(self, source: str, tree: ast.Module, entry_point: str) -> None:
        self.source = source
        # `splitlines` is avoided because it also breaks at characters that do not end a line of
        # Python.
        self.lines = source.split("\n")
        self.tree = tree
        self.entry_point = entry_point
        self.measured: dict[str, int] = {}
        self._found: dict[tuple[type, ...], list[Any]] = {}
        # `file` is the program as written. It differs from this one when dead code is pruned.
        self.file = self

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def tokens(self) -> list[TokenInfo]:
        return read_tokens(self.source)

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree)

    @cached_property
    def defs(self) -> list[Def]:
        """Returns every `def`, including nested functions and methods."""
        return [node for node in self.nodes if isinstance(node, DEFS)]

    @cached_property
    def references(self) -> dict[ast.expr, str]:
        """Maps each use of a builtin or an import to its full name, such as `math.sqrt`."""
        uses = (node for node in self.find(ast.expr) if isinstance(node, ast.Name | ast.Attribute))
        return {node: name for node in uses if (name := self.scopes.full_name(node))}

    @cached_property
    def parameters(self) -> set[Binding]:
        functions: list[Function] = [*self.defs, *self.find(ast.Lambda)]
        return {(function, each.arg) for function in functions for each in parameters_of(function)}

    @cached_property
    def values(self) -> dict[Binding, list[ast.expr | None]]:
        """Maps each variable to its assigned values. None means a loop, unpacking or the like."""
        found: dict[Binding, list[ast.expr | None]] = defaultdict(list)
        for name in self.find(ast.Name):
            if type(name.ctx) is ast.Store and (binding := self.scopes.binding(name)):
                pair = assignment(self.parents[name])
                found[binding].append(pair[1] if pair else None)
        return dict(found)

    @cached_property
    def classes(self) -> dict[Binding, ast.ClassDef]:
        return {(self.scopes.enclosing[node], node.name): node for node in self.find(ast.ClassDef)}

    @cached_property
    def methods(self) -> dict[str, Def]:
        """Returns the methods of the program's own classes, by name."""
        return {f.name: f for f in self.defs if isinstance(self.scopes.enclosing[f], ast.ClassDef)}

    @property
    def entry(self) -> Function | None:
        """Returns the entry point, if it is a `def` or a lambda."""
        return self.scopes.functions.get((self.tree, self.entry_point))

    @property
    def defines_entry_point(self) -> bool:
        return self.entry_point in self.scopes.bound[self.tree]

    @property
    def trimmed(self) -> str:
        """Returns the source without trailing whitespace or surrounding blank lines."""
        return "\n".join(line.rstrip() for line in self.lines).strip("\n")

    def find(self, *kinds: type[Node]) -> list[Node]:
        if kinds not in self._found:
            self._found[kinds] = [node for node in self.nodes if isinstance(node, kinds)]
        return list(self._found[kinds])

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def inside(self, node: ast.AST, *kinds: type[ast.AST]) -> bool:
        return any(isinstance(ancestor, kinds) for ancestor in self.ancestors(node))

    def enclosing_loop(self, node: ast.AST) -> ast.AST | None:
        """Returns the innermost loop statement that holds a node in its body, not its `else`."""
        for ancestor in self.ancestors(node):
            if isinstance(ancestor, LOOPS) and node not in ancestor.orelse:
                return ancestor
            node = ancestor
        return None

    def statement(self, node: ast.AST) -> ast.stmt:
        """Returns the innermost statement that is, or holds, a node."""
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def following(self, statement: ast.stmt) -> list[ast.stmt]:
        """Returns the statements after this one in its block."""
        for field in ("body", "orelse", "finalbody"):
            block: list[ast.stmt] = getattr(self.parents[statement], field, [])
            if statement in block:
                return block[block.index(statement) + 1 :]
        return []

    def starts_as(self, variable: ast.expr, *types: type) -> bool:
        """Returns whether a variable is somewhere assigned a literal of one of these types."""
        return isinstance(variable, ast.Name) and any(
            isinstance(target, ast.Name)
            and is_constant(value, *types)
            and self.scopes.binding(target) == self.scopes.binding(variable)
            for target, value in filter(None, map(assignment, self.find(ast.stmt)))
        )

    def uses(self, *names: str) -> int:
        """Counts the uses of these builtins or imported names, under any alias."""
        return sum(name in names for name in self.references.values())

    def calls(self, *names: str) -> list[ast.Call]:
        """Returns the calls of these builtins or imported names, under any alias."""
        return [call for call in self.find(ast.Call) if self.references.get(call.func) in names]

    def method_calls(self, *names: str) -> list[ast.Call]:
        """Returns the calls of methods with these names: `text.split()`, but not `re.split()`."""
        return [
            call
            for call in self.find(ast.Call)
            if isinstance(call.func, ast.Attribute)
            and call.func.attr in names
            and self.references.get(call.func.value, "str") == "str"
        ]


def parse(source: str, entry_point: str) -> Program | None:
    """Returns the program, or None if it does not parse."""
    source = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    try:
        # A warning about the code, such as an invalid escape, must neither print nor raise.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Program(source, ast.parse(source), entry_point)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The parser reports its own stack overflowing as a MemoryError.
        return None
