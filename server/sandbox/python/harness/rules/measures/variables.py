"""Measures variables, constants and assignments."""

import ast
import re

from ..program import Program
from ..registry import measure, pair_measure
from ..scopes import Binding
from ..syntax import FUNCTIONS, assignment, is_constant, parameters_of, update

# This matches names such as `xxx`, `i_1`, `var2` and `foo`.
_PLACEHOLDER = re.compile(r"_*(([a-z])\2*[_\d]*|(var|variable|name)_?\d+|var_[a-z]|foo|bar|baz)")


def _locals(p: Program) -> set[Binding]:
    stored = {p.scopes.binding(name) for name in p.find(ast.Name) if type(name.ctx) is ast.Store}
    return {
        (scope, name)
        for scope, name in filter(None, stored)
        if isinstance(scope, FUNCTIONS)
        and name.strip("_")
        and all(name != parameter.arg for parameter in parameters_of(scope))
    }


def _local_names(p: Program) -> set[str]:
    return {name for _, name in _locals(p)}


def _module_values(p: Program) -> list[tuple[str, ast.expr]]:
    pairs = filter(None, map(assignment, p.tree.body))
    return [(target.id, value) for target, value in pairs if isinstance(target, ast.Name)]


@measure
def local_variables(p: Program) -> int:
    """Counts variables of functions, loop variables included, other than parameters and `_`."""
    return len(_locals(p))


@measure
def short_locals(p: Program) -> int:
    """Counts local variables with names of one or two characters."""
    return sum(len(name) <= 2 for _, name in _locals(p))


@measure
def mixed_case_locals(p: Program) -> int:
    """Counts local variables with a capital letter in their names."""
    return sum(name != name.lower() for _, name in _locals(p))


@pair_measure
def kept_locals(before: Program, after: Program) -> int:
    """Counts names of local variables found on both sides."""
    return len(_local_names(before) & _local_names(after))


@pair_measure
def renamed_locals(before: Program, after: Program) -> int:
    """Counts names of local variables that went away and can each be matched with a new one."""
    old = _local_names(before)
    new = _local_names(after)
    return min(len(old - new), len(new - old))


@measure
def placeholder_locals(p: Program) -> int:
    """Counts local variables with meaningless names of three or more characters, like `var1`."""
    return sum(len(name) > 2 and bool(_PLACEHOLDER.fullmatch(name)) for _, name in _locals(p))


@pair_measure
def padded_locals(before: Program, after: Program) -> int:
    """Counts new local names that are a removed name with digits or underscores around it."""
    old = _local_names(before)
    new = _local_names(after)
    lost = old - new
    return sum(name.strip("_0123456789") in lost for name in new - old)


@measure
def unused_locals(p: Program) -> int:
    """Counts local variables set by a plain assignment and never read."""
    read = {p.scopes.binding(name) for name in p.find(ast.Name) if type(name.ctx) is ast.Load}
    targets = [target for target, _ in filter(None, map(assignment, p.nodes))]
    assigned = {p.scopes.binding(name) for name in targets if isinstance(name, ast.Name)}
    return len((assigned & _locals(p)) - read)


@measure
def magic_numbers(p: Program) -> int:
    """Counts number literals in function bodies, other than 0, 1 and 2 of either sign."""
    return sum(
        is_constant(node, int, float)
        and node.value not in (0, 1, 2)
        and isinstance(p.scopes.enclosing[node], FUNCTIONS)
        for node in p.find(ast.Constant)
    )


@measure
def module_variables(p: Program) -> int:
    """Counts names assigned at module level."""
    stored = {p.scopes.binding(name) for name in p.find(ast.Name) if type(name.ctx) is ast.Store}
    return sum(scope is p.tree for scope, _ in filter(None, stored))


@measure
def literal_constants(p: Program) -> int:
    """Counts upper-case names assigned a number or a string at module level."""
    return sum(
        name.isupper()
        and is_constant(value.operand if isinstance(value, ast.UnaryOp) else value, int, float, str)
        for name, value in _module_values(p)
    )


@measure
def export_lists(p: Program) -> int:
    """Counts assignments to `__all__`."""
    return sum(name == "__all__" for name, _ in _module_values(p))


@measure
def exports_entry_point(p: Program) -> int:
    """Returns 1 if `__all__` lists the entry point, and otherwise 0."""
    lists = [value for name, value in _module_values(p) if name == "__all__"]
    items = [
        item for value in lists if isinstance(value, ast.List | ast.Tuple) for item in value.elts
    ]
    return int(
        any(isinstance(item, ast.Constant) and item.value == p.entry_point for item in items)
    )


@measure
def assignments(p: Program) -> int:
    """Counts assignment statements, other than augmented ones."""
    return len(p.find(ast.Assign)) + sum(bool(node.value) for node in p.find(ast.AnnAssign))


@measure
def parallel_assignments(p: Program) -> int:
    """Counts assignments of the form `a, b = x, y`."""
    pairs = filter(None, map(assignment, p.nodes))
    return sum(isinstance(a, ast.Tuple) and isinstance(b, ast.Tuple) for a, b in pairs)


@measure
def augmented_assignments(p: Program) -> int:
    """Counts assignments of the form `a += b`, for any operator."""
    return len(p.find(ast.AugAssign))


@measure
def longhand_updates(p: Program) -> int:
    """Counts assignments of the form `a = a + b`, for any operator."""
    return sum(update(node) is not None for node in p.find(ast.Assign))
