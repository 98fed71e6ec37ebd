"""Finds the statements that the entry point reaches.

This is the marking half of a garbage collector. In a reached function, a statement with an effect
is reached at once. Any other statement waits until reached code reads a name that it binds or
changes. Nothing at module level is reached for its effect alone, so example calls are not.
"""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable

from .effects import Effects
from .program import Program
from .scopes import Binding
from .syntax import (
    DEFS,
    MUTATORS,
    assignment,
    blocks_of,
    changed_by,
    header_of,
    is_docstring,
    root_name,
)

# Reading this key stands for looking up an attribute whose name is computed.
_ANY_ATTRIBUTE = "*"
_FRESH_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
# A base class from these modules calls no ordinary method of its subclasses.
_PASSIVE_BASES = ("object", "abc", "enum", "typing")


def reached_nodes(p: Program) -> set[ast.AST]:
    """Returns the reached statements, import aliases and targets of `a, b = x, y`."""
    return _Marker(p).run()


class _Marker:
    def __init__(self, p: Program) -> None:
        self.p = p
        self.scopes = p.scopes
        self.effects = Effects(p)
        self.reached: set[ast.AST] = set()
        self.pending: list[ast.AST] = []
        # A key is a binding, an attribute's name, or a loop that a `break` belongs to.
        self.read: set[Hashable] = set()
        self.waiting: dict[Hashable, list[ast.AST]] = defaultdict(list)
        self.paired_values: dict[ast.AST, ast.expr] = {}
        self.last_definitions = {
            node.name: node for node in p.tree.body if isinstance(node, (*DEFS, ast.ClassDef))
        }
        self.private_containers = {
            binding
            for binding, values in p.values.items()
            if binding not in p.parameters
            and all(isinstance(value, _FRESH_CONTAINERS) for value in values)
        }

    def run(self) -> set[ast.AST]:
        self._read((self.p.tree, self.p.entry_point))
        self.pending.append(self.p.tree)
        while self.pending:
            node = self.pending.pop()
            if node not in self.reached:
                self.reached.add(node)
                self._visit(node)
        return self.reached

    def _read(self, key: Hashable) -> None:
        self.read.add(key)
        self.pending += self.waiting.pop(key, [])

    def _wait(self, node: ast.AST, keys: Iterable[Hashable]) -> None:
        for key in keys:
            if key in self.read:
                self.pending.append(node)
            else:
                self.waiting[key].append(node)

    def _visit(self, node: ast.AST) -> None:
        self._read(node)
        if node in self.p.parents:
            self.pending.append(self.p.parents[node])
        if isinstance(node, (ast.Module, ast.ClassDef, *DEFS)):
            self._enter(node)
        # A target of a parallel assignment brings in its own value, and not its siblings'.
        if node in self.paired_values:
            self._read_all([self.paired_values[node]])
        elif not (isinstance(node, ast.Tuple) or self._parallel_pairs(node)):
            self._read_all(header_of(node))
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self._read(self.scopes.binding(node.target))
        # Once a `try` or `match` is reached, so are all of its clauses.
        self.pending += [*getattr(node, "handlers", []), *getattr(node, "cases", [])]

    def _read_all(self, expressions: Iterable[ast.AST]) -> None:
        for node in (part for each in expressions for part in ast.walk(each)):
            match node:
                case ast.Name(id=name, ctx=ast.Load() | ast.Del()) if node in self.scopes.enclosing:
                    self._read(self.scopes.binding(node))
                    last = self.last_definitions.get(name)
                    at_top = self.scopes.enclosing[node] is self.p.tree
                    if last and at_top and node.lineno < last.lineno:
                        self._read(("replaced", name))
                case ast.Attribute(attr=name):
                    self._read(name)
                case ast.Call():
                    self._read_reflectively(node)

    def _read_reflectively(self, call: ast.Call) -> None:
        match self.scopes.full_name(call.func), call.args:
            case ("getattr", [_, name, *_]) | ("operator.methodcaller", [name, *_]):
                self._read(name.value if isinstance(name, ast.Constant) else _ANY_ATTRIBUTE)
            case ("globals" | "locals" | "vars") as function, []:
                scope = self.p.tree if function == "globals" else self.scopes.enclosing[call]
                if (function, scope) not in self.read:
                    self.read.add((function, scope))
                    for variable in self.scopes.bound[scope]:
                        self._read((scope, variable))

    def _enter(self, scope: ast.AST) -> None:
        """Decides what each statement of a newly reached scope waits for."""
        pending: list[tuple[ast.AST, bool]] = [(node, False) for node in blocks_of(scope)[0]]
        while pending:
            node, guarded = pending.pop()
            if isinstance(node, (*DEFS, ast.ClassDef)):
                self._wait(node, self._definition_keys(node, scope))
                continue
            self._schedule(node, scope, guarded)
            handlers = getattr(node, "handlers", [])
            for index, block in enumerate(blocks_of(node)):
                pending += [(each, guarded or bool(handlers and index == 0)) for each in block]
            pending += [(each, guarded) for each in [*handlers, *getattr(node, "cases", [])]]

    def _definition_keys(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, scope: ast.AST
    ) -> list[Hashable]:
        if self.p.parents[node] is self.p.tree and self.last_definitions[node.name] is not node:
            keys: list[Hashable] = [("replaced", node.name)]
        else:
            keys = [(scope, node.name)]
        if isinstance(scope, ast.ClassDef):
            keys += [node.name, _ANY_ATTRIBUTE]
            bases = filter(None, map(self.scopes.full_name, scope.bases))
            called_by_base = any(name.partition(".")[0] not in _PASSIVE_BASES for name in bases)
            if called_by_base or _is_dunder(node.name):
                keys.append(scope)
        # A decorator can add a function to a registry, through which it is then called.
        for decorator in node.decorator_list:
            applied = decorator.func if isinstance(decorator, ast.Call) else decorator
            if own := self.effects.definition(applied):
                keys += self.effects.changed_in(own) & self.private_containers
            elif isinstance(applied, ast.Attribute) and not self.scopes.full_name(applied):
                keys += self._bindings([root_name(applied)])
        return keys

    def _schedule(self, node: ast.AST, scope: ast.AST, guarded: bool) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                always = name == "*" or getattr(node, "module", "") == "__future__"
                self._wait(alias, [scope if always else (scope, name)])
        elif isinstance(node, ast.Break | ast.Continue):
            self._wait(node, [self.p.enclosing_loop(node)])
        elif isinstance(node, ast.Pass | ast.Global | ast.Nonlocal):
            return
        elif is_docstring(node, scope) or isinstance(scope, ast.ClassDef):
            self.pending.append(node)
        elif pairs := self._parallel_pairs(node):
            self.paired_values.update(pairs)
            for target, _ in pairs:
                self._wait(target, self._bindings([root_name(target)]))
        elif scope is self.p.tree:
            self._wait(node, self._module_keys(node))
        elif self._is_always_live(node, scope, guarded):
            self.pending.append(node)
        else:
            self._wait(node, self._bindings(changed_by(node)))

    def _parallel_pairs(self, node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
        """Returns the targets and values of `a, b = x, y`, if each pair can be dropped alone."""
        match assignment(node):
            case (ast.Tuple(targets), ast.Tuple(values) as value) if len(targets) == len(values):
                scope = self.scopes.enclosing[node]
                local = isinstance(scope, DEFS) and all(
                    isinstance(each, ast.Name) and self.scopes.binding(each) == (scope, each.id)
                    for each in targets
                )
                if local and not self.effects.has_effect(value):
                    return list(zip(targets, values, strict=True))
        return []

    def _module_keys(self, node: ast.AST) -> list[Hashable]:
        names: list[ast.Name | None] = [*changed_by(node)]
        if any(name and _is_dunder(name.id) for name in names):
            return [self.p.tree]
        keys: list[Hashable] = []
        if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            external = self.scopes.full_name(call.func)
            own = self.effects.definition(call.func)
            if external and "." in external and _configures(external):
                return [*self._bindings([root_name(call.func)])]
            if own is self.p.entry and own:
                return []
            if own:
                keys += self.effects.changed_in(own)
            if own or (external or "").startswith(("heapq.", "bisect.", "random.", "setattr")):
                arguments = [each for each in call.args if not self.effects.definition(each)]
                names += [each for each in arguments if isinstance(each, ast.Name)]
            elif not external:
                names.append(root_name(call.func))
        return [key for key in keys if key] + self._bindings(names)

    def _is_always_live(self, node: ast.AST, scope: ast.AST, guarded: bool) -> bool:
        if isinstance(node, ast.Return | ast.Raise | ast.Assert | ast.Delete):
            return True
        values = header_of(node)
        bindings = self._bindings(changed_by(node))
        if any(binding[0] is not scope for binding in bindings):
            return True
        private = bool(bindings) and self.private_containers.issuperset(bindings)
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), method), arguments)) if private:
                values = [*arguments] if method in MUTATORS else values
            case ast.AugAssign(target=ast.Name()) if bindings[0] in self.p.parameters:
                return True
        parts = (part for value in values for part in ast.walk(value))
        places = [part for part in parts if isinstance(part, ast.Attribute | ast.Subscript)]
        owners = [place.value for place in places if type(place.ctx) is ast.Store]
        # A change to a nested item can affect an object that other code also holds.
        if not all(private and isinstance(owner, ast.Name) for owner in owners):
            return True
        # Under `try`, an expression may be evaluated only to see whether it raises.
        if guarded and isinstance(node, ast.Expr | ast.Assign):
            return not (self.effects.is_deferred(node.value) or type(node.value) is ast.Constant)
        return any(map(self.effects.has_effect, values))

    def _bindings(self, names: Iterable[ast.Name | None]) -> list[Binding]:
        return [binding for name in names if name and (binding := self.scopes.binding(name))]


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _configures(full_name: str) -> bool:
    """Returns whether a library function sets the library up, as `logging.basicConfig` does."""
    return full_name.rpartition(".")[2].startswith(("set", "basicConfig", "seed"))
