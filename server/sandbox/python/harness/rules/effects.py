"""Decides whether evaluating an expression can matter when its value is thrown away."""

import ast

from .program import Program
from .scopes import Binding
from .syntax import DEFS, MUTATORS, changed_by

_EFFECTFUL_BUILTINS = {"print", "next", "exec", "eval", "input", "open", "setattr", "delattr"}
_PURE_MODULES = {
    *("collections", "concurrent", "copy", "decimal", "fractions", "functools", "itertools"),
    *("math", "operator", "queue", "re", "statistics", "string", "threading", "typing"),
}
_PURE_METHODS = {*dir(str), *dir(int), *dir(frozenset), "get", "items", "keys", "values"}
# These callables store a function without calling it.
_DEFERRING = {
    *("map", "filter", "threading.Thread"),
    *("functools.partial", "functools.cache", "functools.lru_cache"),
}


class Effects:
    """Analyses one program's side effects. Anything not known to be pure is taken to have one."""

    def __init__(self, p: Program) -> None:
        self.p = p
        self.generators = {p.scopes.enclosing[node] for node in p.find(ast.Yield, ast.YieldFrom)}
        self._effectful: dict[ast.AST, bool] = {}
        self._changed: dict[ast.AST, set[Binding | None]] = {}

    def is_deferred(self, value: ast.AST) -> bool:
        """Returns whether a value is a lambda, generator or thread, which is idle until used."""
        if isinstance(value, ast.Call):
            callee = self.p.scopes.function(value.func)
            return callee in self.generators or self.p.scopes.full_name(value.func) in _DEFERRING
        return isinstance(value, ast.Lambda | ast.GeneratorExp)

    def has_effect(self, value: ast.AST) -> bool:
        """Returns whether an expression may change, print or check anything."""
        if self.is_deferred(value):
            return False
        for node in ast.walk(value):
            if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr):
                return True
            if isinstance(node, ast.Call) and self._is_external_effect(node):
                return True
            if (definition := self.definition(node)) and self._is_effectful(definition):
                return True
        return False

    def definition(self, node: ast.AST) -> ast.AST | None:
        """Returns the program's own function or class that a node names."""
        binding = self.p.scopes.binding(node) if isinstance(node, ast.Name) else None
        return (self.p.scopes.function(node) or self.p.classes.get(binding)) if binding else None

    def changed_in(self, definition: ast.AST) -> set[Binding | None]:
        """Returns the variables that a function assigns to or changes in place."""
        if definition not in self._changed:
            names = [name for node in ast.walk(definition) for name in changed_by(node)]
            self._changed[definition] = {self.p.scopes.binding(name) for name in names}
        return self._changed[definition]

    def _is_external_effect(self, call: ast.Call) -> bool:
        """Returns whether a call has an effect, ignoring the program's functions and classes."""
        if name := self.p.scopes.full_name(call.func):
            module, dot, _ = name.partition(".")
            if not dot:
                return name in _EFFECTFUL_BUILTINS
            return module not in _PURE_MODULES and name != "logging.getLogger"
        if isinstance(call.func, ast.Attribute):
            # `text.join(parts)` builds a string, whereas `thread.join()` waits.
            if call.func.attr == "join":
                return not isinstance(call.func.value, ast.Constant)
            return call.func.attr in MUTATORS or call.func.attr not in _PURE_METHODS
        return self.definition(call.func) is None

    def _is_effectful(self, definition: ast.AST) -> bool:
        if definition not in self._effectful:
            self._effectful[definition] = any(
                self._is_effect_in(definition, node) for node in ast.walk(definition)
            )
        return self._effectful[definition]

    def _is_effect_in(self, definition: ast.AST, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            callee = self.definition(node.func)
            return self._is_external_effect(node) or callee not in (None, definition)
        if isinstance(node, ast.Attribute | ast.Subscript):
            return type(node.ctx) is not ast.Load and isinstance(definition, (*DEFS, ast.Lambda))
        return isinstance(node, ast.Assert | ast.Raise | ast.Global | ast.Nonlocal)
