"""Caching, laziness and threads."""

import ast
import re

from ..program import Program
from ..registry import measure
from ..syntax import DEFS, assignment, same

_CACHE_NAME = re.compile("cache|memo", re.IGNORECASE)
_POOLS = ("concurrent.futures.ThreadPoolExecutor", "concurrent.futures.thread.ThreadPoolExecutor")


def _outlives_the_call(p: Program, store: ast.expr) -> bool:
    """Whether a container is anything but one that its function has just built."""
    if not isinstance(store, ast.Name):
        return isinstance(store, ast.Attribute)
    scope = p.scopes.around[store]
    if p.scopes.binding(store) != (scope, store.id):
        return True
    pairs = filter(None, map(assignment, ast.walk(scope)))
    values = [value for target, value in pairs if same(target, store)]
    fetches = [*p.calls("getattr"), *p.method_calls("setdefault")]
    is_parameter = any(isinstance(n, ast.arg) and n.arg == store.id for n in ast.walk(scope))
    return is_parameter or any(isinstance(v, ast.Attribute) or v in fetches for v in values)


def _is_cache(p: Program, store: ast.expr) -> bool:
    """Whether a container that is written to is named like a cache, or answers like one."""
    scope = p.scopes.around[store]
    if not isinstance(scope, DEFS) or not _outlives_the_call(p, store):
        return False
    if _CACHE_NAME.search(getattr(store, "id", None) or getattr(store, "attr", "")):
        return True
    tested = any(
        isinstance(node, ast.Compare)
        and isinstance(node.ops[0], ast.In | ast.NotIn)
        and same(node.comparators[0], store)
        for node in ast.walk(scope)
    )
    returned = [node for node in ast.walk(scope) if isinstance(node, ast.Return)]
    reads = [
        part for node in returned for part in ast.walk(node) if isinstance(part, ast.Subscript)
    ]
    return tested and any(same(read.value, store) for read in reads)


@measure
def library_caches(p: Program) -> int:
    """Uses of `functools.cache` and `functools.lru_cache`."""
    return p.uses("functools.cache", "functools.lru_cache")


@measure
def manual_caches(p: Program) -> int:
    """Writes to a container that keeps results from one call to the next."""
    stores = [node.value for node in p.find(ast.Subscript) if type(node.ctx) is ast.Store]
    stores += [
        c.func.value for c in p.method_calls("setdefault") if isinstance(c.func, ast.Attribute)
    ]
    return sum(_is_cache(p, store) for store in stores)


@measure
def yields(p: Program) -> int:
    """`yield` and `yield from` expressions."""
    return len(p.find(ast.Yield, ast.YieldFrom))


@measure
def entry_yields(p: Program) -> int:
    """Yields that make the entry point itself a generator."""
    return sum(p.scopes.around[node] is p.entry for node in p.find(ast.Yield, ast.YieldFrom))


@measure
def generator_expressions(p: Program) -> int:
    """Generator expressions."""
    return len(p.find(ast.GeneratorExp))


@measure
def lists_built_for_one_pass(p: Program) -> int:
    """List comprehensions passed straight to a builtin or `join` that only iterates over them."""
    calls = p.calls("sum", "min", "max", "any", "all", "set", "tuple", "sorted")
    calls += p.method_calls("join")
    return sum(len(call.args) == 1 and isinstance(call.args[0], ast.ListComp) for call in calls)


@measure
def threads(p: Program) -> int:
    """Uses of `threading.Thread` and `ThreadPoolExecutor`."""
    return p.uses("threading.Thread", *_POOLS)


@measure
def thread_pool_jobs(p: Program) -> int:
    """Calls of a `map` or `submit` method in a program that uses `ThreadPoolExecutor`."""
    return len(p.method_calls("map", "submit")) if p.uses(*_POOLS) else 0


@measure
def held_locks(p: Program) -> int:
    """`with` blocks and `acquire` calls in a program that uses `threading.Lock` or `RLock`."""
    holds = len(p.find(ast.With)) + len(p.method_calls("acquire"))
    return holds if p.uses("threading.Lock", "threading.RLock") else 0
