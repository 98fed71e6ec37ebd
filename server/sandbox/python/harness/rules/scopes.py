"""Resolves names, so that a variable called `sum` is not mistaken for the builtin."""

import ast
from collections import defaultdict

from .syntax import DEFS, FUNCTIONS, Function, parameters_of

Binding = tuple[ast.AST, str]


class Scopes:
    """Records the names that a program's module, classes and functions each bind.

    A comprehension's variables count as those of the enclosing scope.
    """

    def __init__(self, tree: ast.Module) -> None:
        self.module = tree
        self.enclosing: dict[ast.AST, ast.AST] = {}
        self.bound: dict[ast.AST, set[str]] = defaultdict(set)
        self.imported: dict[Binding, str] = {}
        self.functions: dict[Binding, Function] = {}
        self._declared_outer: set[Binding] = set()
        # Nodes are visited in source order, so that the last definition of a name wins, as it does
        # at run time.
        pending: list[tuple[ast.AST, ast.AST]] = [(node, tree) for node in reversed(tree.body)]
        while pending:
            node, scope = pending.pop()
            self.enclosing[node] = scope
            self._bind(node, scope)
            body = _own_body(node)
            children = reversed(list(ast.iter_child_nodes(node)))
            pending.extend((child, node if child in body else scope) for child in children)

    def binding(self, name: ast.Name) -> Binding | None:
        """Returns the scope that binds a name, with the name, or None for a builtin."""
        scope = start = self.enclosing[name]
        while True:
            visible = scope is start or not isinstance(scope, ast.ClassDef)
            if visible and name.id in self.bound[scope]:
                return scope, name.id
            if scope is self.module:
                return None
            scope = self.enclosing[scope]

    def function(self, node: ast.AST) -> Function | None:
        """Returns the program's own function that a node names, if it names one."""
        binding = self.binding(node) if isinstance(node, ast.Name) else None
        return self.functions.get(binding) if binding else None

    def full_name(self, node: ast.expr) -> str | None:
        """Returns the dotted name of a builtin or an import, or None for anything else."""
        path: list[str] = []
        while isinstance(node, ast.Attribute):
            path.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        binding = self.binding(node)
        root = self.imported.get(binding) if binding else node.id
        return ".".join([root, *reversed(path)]) if root else None

    def _bind(self, node: ast.AST, scope: ast.AST) -> None:
        if isinstance(node, FUNCTIONS):
            self.bound[node].update(parameter.arg for parameter in parameters_of(node))
        if isinstance(node, DEFS):
            self.bound[scope].add(node.name)
            self.functions[scope, node.name] = node
        match node:
            case ast.Global(names) | ast.Nonlocal(names) if scope is not self.module:
                self._declared_outer.update((scope, name) for name in names)
            case ast.Name(id=name, ctx=ast.Store()) if (scope, name) not in self._declared_outer:
                self.bound[scope].add(name)
            case (
                ast.ClassDef(name=name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
            ):
                self.bound[scope].add(name)
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as function)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.Lambda() as function)
            ):
                self.functions[scope, name] = function
            case ast.Import():
                for alias in node.names:
                    name = alias.asname or alias.name.partition(".")[0]
                    self._import(scope, name, alias.name if alias.asname else name)
            case ast.ImportFrom():
                for alias in node.names:
                    self._import(scope, alias.asname or alias.name, f"{node.module}.{alias.name}")

    def _import(self, scope: ast.AST, name: str, full_name: str) -> None:
        self.bound[scope].add(name)
        self.imported[scope, name] = full_name


def _own_body(node: ast.AST) -> set[ast.AST]:
    """Returns the children evaluated in a node's own scope, unlike its decorators or defaults."""
    if isinstance(node, ast.Lambda):
        return {node.body}
    return set(node.body) if isinstance(node, (*DEFS, ast.ClassDef)) else set()
