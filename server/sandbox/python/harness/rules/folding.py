"""Removes from a syntax tree the code that can never run, whatever the input."""

import ast
import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

from .program import Program
from .syntax import assignment, blocks_of, is_main_guard

_UNKNOWN = object()
_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def fold(p: Program) -> None:
    """Removes, in place, branches under a constant condition and statements after a jump."""
    _Folder(p).run()


class _Folder:
    def __init__(self, p: Program) -> None:
        self.p = p
        # `values` holds expressions of known value, and `truths` those known to be true or false.
        self.values: dict[ast.AST, object] = {}
        self.truths: dict[ast.AST, bool] = {}
        # These statements never pass control to the next one.
        self.jumps: set[ast.AST] = set()
        self.broken_loops = {p.enclosing_loop(node) for node in p.find(ast.Break)}
        stores = Counter(
            p.scopes.binding(name) for name in p.find(ast.Name) if type(name.ctx) is not ast.Load
        )
        self.constants = {
            binding: value.value
            for target, value in filter(None, map(assignment, p.find(ast.stmt)))
            if isinstance(target, ast.Name) and isinstance(value, ast.Constant)
            if stores[binding := p.scopes.binding(target)] == 1 and binding not in p.parameters
            if binding not in p.scopes.imported and binding not in p.scopes.functions
        }

    def run(self) -> None:
        # Children come before their parents, so that no depth of nesting needs recursion.
        for node in reversed(self.p.nodes):
            if isinstance(node, ast.expr):
                self._evaluate(node)
                continue
            for block in blocks_of(node):
                block[:] = self._runnable(block)
            if self._is_jump(node):
                self.jumps.add(node)

    def _evaluate(self, node: ast.expr) -> None:
        value = self._value(node)
        if value is not _UNKNOWN:
            self.values[node] = value
            self.truths[node] = bool(value)
        match node:
            case ast.BoolOp(op, values):
                decisive = isinstance(op, ast.Or)
                truths = [self.truths.get(each) for each in values]
                if decisive in truths:
                    self.truths[node] = decisive
                    del values[truths.index(decisive) + 1 :]
                elif None not in truths:
                    self.truths[node] = not decisive
            case ast.IfExp(test) if test in self.truths:
                unused = "orelse" if self.truths[test] else "body"
                setattr(node, unused, ast.copy_location(ast.Constant(None), node))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) if items:
                if not any(isinstance(item, ast.Starred) for item in items):
                    self.truths[node] = True

    def _value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(ctx=ast.Load()):
                return self.constants.get(self.p.scopes.binding(node), _UNKNOWN)
            case ast.List([]) | ast.Tuple([]) | ast.Dict([]):
                return ()
            case ast.UnaryOp(ast.Not(), operand) if operand in self.truths:
                return not self.truths[operand]
            case ast.Call(function, [ast.Constant(0)]) if self._is_builtin(function, "range"):
                return ()
            case ast.Compare() if is_main_guard(node):
                return False
            case ast.Compare(ast.Call(function), [ast.Lt() | ast.GtE() as op], [ast.Constant(0)]):
                return type(op) is ast.GtE if self._is_builtin(function, "len") else _UNKNOWN
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                a = self.values.get(left)
                b = self.values.get(right)
                if type(a) is type(b) and isinstance(a, int | float | str):
                    return _COMPARISONS[type(op)](a, b)
        return _UNKNOWN

    def _is_builtin(self, node: ast.expr, name: str) -> bool:
        return isinstance(node, ast.Name) and self.p.scopes.full_name(node) == name

    def _runnable(self, block: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in block:
            match statement:
                case ast.If(test) if test in self.truths:
                    kept += statement.body if self.truths[test] else statement.orelse
                case ast.While(test) | ast.For(iter=test) if self.truths.get(test) is False:
                    kept += statement.orelse
                case ast.Assert(test) if self.truths.get(test):
                    pass
                case _:
                    kept.append(statement)
            if self._ends_in_jump(kept):
                break
        return kept

    def _ends_in_jump(self, block: list[ast.stmt]) -> bool:
        return bool(block) and block[-1] in self.jumps

    def _is_jump(self, node: ast.AST) -> bool:
        match node:
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                return True
            case ast.If(_, body, orelse):
                return self._ends_in_jump(body) and self._ends_in_jump(orelse)
            case ast.While(test):
                return bool(self.truths.get(test)) and node not in self.broken_loops
            case ast.With(body=[*_, ast.Return()]):
                managers = [getattr(item.context_expr, "func", None) for item in node.items]
                return all(
                    manager is None or self.p.scopes.full_name(manager) != "contextlib.suppress"
                    for manager in managers
                )
            case ast.Try(body, handlers, orelse):
                paths = [body + orelse, *(handler.body for handler in handlers)]
                return all(map(self._ends_in_jump, paths))
        return False
