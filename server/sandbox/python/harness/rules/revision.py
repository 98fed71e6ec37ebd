"""Tells a revision of earlier dead code from other dead code pasted in its place."""

import ast
from collections import defaultdict

from .pruning import LiveProgram
from .syntax import DEFS, blocks_of, is_string_statement

# A revision may bring in this many new names, or a third of its names if that is more.
_MAX_NEW_NAMES = 3
# A revised block and its original have at least this share of their contents in common.
_MIN_OVERLAP = 0.5


def is_revision(before: LiveProgram, after: LiveProgram) -> bool:
    """Returns whether a follow-up's dead code is the earlier dead code, edited or cut down."""
    known = _names(before.file.nodes) | {"print"}
    # Code of the same shape has at most been renamed, documented or annotated.
    shapes = {_shape(node) for node in before.dead}
    changed = [node for node in after.dead if _shape(node) not in shapes]
    mentioned = {name.id for name in after.file.find(ast.Name)}
    defined = {node.name for node in changed if isinstance(node, (*DEFS, ast.ClassDef))}
    if defined - known - mentioned:
        return False
    old = _contents(before.dead)
    new = _contents(after.dead)
    for key in old.keys() & _contents(changed).keys():
        if len(old[key] & new[key]) < _MIN_OVERLAP * len(old[key] | new[key]):
            return False
    names = _names([part for node in changed for part in ast.walk(node)])
    return len(names - known) <= max(_MAX_NEW_NAMES, len(names) // 3)


def _contents(statements: list[ast.stmt]) -> dict[object, set[object]]:
    """Maps each block's name, or else its kind, to the names and kinds of statement in it."""
    found: dict[object, set[object]] = defaultdict(set)
    for node in filter(blocks_of, statements):
        parts = [part for block in blocks_of(node) for each in block for part in ast.walk(each)]
        kinds = {type(part) for part in parts if isinstance(part, ast.stmt)}
        found[getattr(node, "name", type(node))].update(kinds, _names(parts))
    return found


def _names(nodes: list[ast.AST]) -> set[str]:
    names = (getattr(node, field, None) for node in nodes for field in ("id", "attr", "name"))
    return {name for name in names if isinstance(name, str)}


def _shape(statement: ast.stmt) -> tuple[type, ...]:
    """Returns the kinds of a statement's nodes, leaving out docstrings and annotations."""
    kinds: list[type] = []
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        kinds.append(ast.Assign if isinstance(node, ast.AnnAssign) else type(node))
        hints = (getattr(node, "annotation", None), getattr(node, "returns", None))
        children = ast.iter_child_nodes(node)
        pending += [each for each in children if not (each in hints or is_string_statement(each))]
    return tuple(kinds)
