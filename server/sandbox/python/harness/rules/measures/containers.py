"""Measures lists, sets, dictionaries and sorting."""

import ast

from ..program import Program
from ..registry import measure
from ..syntax import parameters_of, same

_MUTATORS = ("append", "extend", "insert", "pop", "remove", "reverse", "sort", "clear", "update")


def _is_whole_slice(node: ast.AST) -> bool:
    return isinstance(node, ast.Slice) and not (node.lower or node.upper or node.step)


@measure
def slices(p: Program) -> int:
    """Counts slices, such as `x[1:]`."""
    return len(p.find(ast.Slice))


@measure
def sorts(p: Program) -> int:
    """Counts uses of `sorted` and calls of a `sort` method."""
    return p.uses("sorted") + len(p.method_calls("sort"))


@measure
def sets(p: Program) -> int:
    """Counts set literals, set comprehensions and calls of `set` or `frozenset`."""
    return len(p.find(ast.Set, ast.SetComp)) + len(p.calls("set", "frozenset"))


@measure
def returned_sets(p: Program) -> int:
    """Counts returnable sets: those outside `len`, `sorted`, `list`, `tuple`, `sum` or a test."""
    consumers = p.calls("len", "sorted", "list", "tuple", "sum")
    return sum(
        not any(isinstance(a, ast.Compare) or a in consumers for a in p.ancestors(node))
        for node in [*p.find(ast.Set, ast.SetComp), *p.calls("set", "frozenset")]
    )


@measure
def dictionaries(p: Program) -> int:
    """Counts dict literals, dict comprehensions and calls of `dict` or `dict.fromkeys`."""
    return len(p.find(ast.Dict, ast.DictComp)) + len(p.calls("dict", "dict.fromkeys"))


@measure
def counters(p: Program) -> int:
    """Counts calls of `collections.Counter`."""
    return len(p.calls("collections.Counter"))


@measure
def manual_tallies(p: Program) -> int:
    """Counts statements of the form `counts[key] = counts.get(key, ...) + 1`."""
    found = 0
    for node in p.find(ast.Assign):
        match node.targets, node.value:
            case (
                [ast.Subscript(value=counts)],
                ast.BinOp(ast.Call(ast.Attribute(source, "get")), ast.Add(), ast.Constant(1)),
            ):
                found += same(counts, source)
    return found


@measure
def count_calls(p: Program) -> int:
    """Counts calls of a `count` method, except those for a literal of several characters."""
    sought = [call.args[0] for call in p.method_calls("count") if len(call.args) == 1]
    values = [node.value if isinstance(node, ast.Constant) else None for node in sought]
    return sum(not isinstance(value, str) or len(value) == 1 for value in values)


@measure
def mutated_entry_parameters(p: Program) -> int:
    """Counts parameters that the entry point changes in place without ever rebinding them."""
    if p.entry is None:
        return 0
    changed = [node.value for node in p.find(ast.Subscript) if type(node.ctx) is not ast.Load]
    changed += [
        c.func.value for c in p.method_calls(*_MUTATORS) if isinstance(c.func, ast.Attribute)
    ]
    mutated = {p.scopes.binding(name) for name in changed if isinstance(name, ast.Name)}
    rebound = {p.scopes.binding(name) for name in p.find(ast.Name) if type(name.ctx) is ast.Store}
    return len((mutated - rebound) & {(p.entry, each.arg) for each in parameters_of(p.entry)})


@measure
def copies(p: Program) -> int:
    """Counts expressions that copy a container, such as `x[:]`, `x.copy()`, `list(x)`, `[*x]`."""
    calls = p.calls("list", "dict", "set", "sorted", "copy.copy", "copy.deepcopy")
    calls += p.method_calls("copy")
    unpacked = sum(isinstance(p.parents[node], ast.List) for node in p.find(ast.Starred))
    built = len(p.find(ast.ListComp, ast.DictComp))
    return len(calls) + unpacked + built + sum(map(_is_whole_slice, p.nodes))


@measure
def mutated_parameter_aliases(p: Program) -> int:
    """Counts variables that are changed in place and only alias an entry point's parameter."""
    changed = [node.value for node in p.find(ast.Subscript) if type(node.ctx) is not ast.Load]
    changed += [getattr(call.func, "value", call) for call in p.method_calls(*_MUTATORS)]
    mutated = {p.scopes.binding(name) for name in changed if isinstance(name, ast.Name)}
    given = {each for each in p.parameters if each[0] is p.entry}
    return sum(
        all(
            isinstance(value, ast.Name)
            and (source := p.scopes.binding(value)) in given
            and (source == binding or source not in p.values)
            for value in values
        )
        for binding, values in p.values.items()
        if binding in mutated
    )


@measure
def lookup_tables(p: Program) -> int:
    """Counts dictionaries that start with at least two entries, or are built from other data."""
    literals = sum(len(node.keys) >= 2 for node in p.find(ast.Dict))
    calls = sum(bool(call.args or call.keywords) for call in p.calls("dict", "dict.fromkeys"))
    return literals + calls + len(p.find(ast.DictComp))


@measure
def heap_extractions(p: Program) -> int:
    """Counts uses of the functions in `heapq` that take items out in order."""
    names = ("heappop", "heappushpop", "heapreplace", "merge", "nlargest", "nsmallest")
    return p.uses(*(f"heapq.{name}" for name in names))
