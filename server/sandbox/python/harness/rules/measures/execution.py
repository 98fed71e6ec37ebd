"""Measures caching, laziness and threads."""

import ast
import re

from ..program import Program
from ..registry import measure
from ..syntax import COMPREHENSIONS, DEFS, LOOPS, assignment, same
from ..work import working_nodes

_CACHE_NAME = re.compile("cache|memo", re.IGNORECASE)
POOLS = ("concurrent.futures.ThreadPoolExecutor", "concurrent.futures.thread.ThreadPoolExecutor")


def _outlives_the_call(p: Program, store: ast.expr) -> bool:
    """Returns whether a container is anything but one that its function has just built."""
    if not isinstance(store, ast.Name):
        return isinstance(store, ast.Attribute)
    scope = p.scopes.enclosing[store]
    if p.scopes.binding(store) != (scope, store.id):
        return True
    pairs = filter(None, map(assignment, ast.walk(scope)))
    values = [value for target, value in pairs if same(target, store)]
    fetches = [*p.calls("getattr"), *p.method_calls("setdefault")]
    is_parameter = any(isinstance(n, ast.arg) and n.arg == store.id for n in ast.walk(scope))
    return is_parameter or any(isinstance(v, ast.Attribute) or v in fetches for v in values)


def _is_cache(p: Program, store: ast.expr) -> bool:
    """Returns whether a container that is written to is named like a cache, or answers like one."""
    scope = p.scopes.enclosing[store]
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


def cache_writes(p: Program) -> list[ast.expr]:
    """Returns the container of each write to a cache."""
    stores = [node.value for node in p.find(ast.Subscript) if type(node.ctx) is ast.Store]
    stores += [
        c.func.value for c in p.method_calls("setdefault") if isinstance(c.func, ast.Attribute)
    ]
    return [store for store in stores if _is_cache(p, store)]


def _last_name(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _consulted(p: Program) -> set[str | None]:
    """Returns the names of the containers that are both checked for a key and read from."""
    tests = [node for node in p.find(ast.Compare) if isinstance(node.ops[0], ast.In | ast.NotIn)]
    sought = [node.comparators[0] for node in tests]
    asked = {_last_name(getattr(getattr(each, "func", None), "value", each)) for each in sought}
    reads = [node for node in p.find(ast.Subscript) if type(node.ctx) is ast.Load]
    asked |= {_last_name(node.value) for node in reads if p.inside(node, ast.Try, ast.With)}
    fetched = {_last_name(getattr(call.func, "value", call)) for call in p.method_calls("get")}
    return (fetched | (asked & {_last_name(node.value) for node in reads})) - {None}


def _cached_functions(p: Program) -> list[ast.AST]:
    """Returns what each `functools` cache is applied to, whether with `@` or with a call."""
    found: list[ast.AST] = []
    for use, name in p.references.items():
        if name not in ("functools.cache", "functools.lru_cache"):
            continue
        user = p.parents[use]
        if isinstance(user, ast.Call):
            options = [*user.args, *(keyword.value for keyword in user.keywords)]
            if options and getattr(options[0], "value", None) == 0:
                continue
            outer = p.parents[user]
            if isinstance(outer, DEFS) or getattr(outer, "func", None) is user:
                user = outer
        # A cache that is kept in a variable is taken to be applied somewhere.
        found.append(user)
    return found


def _is_worth_caching(p: Program, cached: ast.AST) -> bool:
    """Returns whether a cached function does work, and can be called twice in its lifetime."""
    if not isinstance(cached, DEFS):
        wrapped = cached.args[:1] if isinstance(cached, ast.Call) else []
        return not any(p.scopes.function(each) and each not in working_nodes(p) for each in wrapped)
    if cached not in working_nodes(p):
        return False
    if not isinstance(p.scopes.enclosing[cached], DEFS):
        return True
    scope = p.scopes.enclosing[cached]
    uses = [node for node in ast.walk(scope) if p.scopes.function(node) is cached]
    return any(
        getattr(p.parents[use], "func", None) is not use
        or p.scopes.enclosing[use] is not scope
        or p.inside(use, *LOOPS, *COMPREHENSIONS)
        for use in uses
    )


@measure
def library_caches(p: Program) -> int:
    """Counts uses of `functools.cache` and `functools.lru_cache`."""
    return p.uses("functools.cache", "functools.lru_cache")


@measure
def manual_caches(p: Program) -> int:
    """Counts writes to a container that keeps results from one call to the next."""
    return len(cache_writes(p))


@measure
def working_caches(p: Program) -> int:
    """Counts library caches on functions that do work, and manual caches both filled and read."""
    consulted = _consulted(p)
    filled = [store for store in cache_writes(p) if _last_name(store) in consulted]
    return len(filled) + sum(_is_worth_caching(p, each) for each in _cached_functions(p))


@measure
def yields(p: Program) -> int:
    """Counts `yield` and `yield from` expressions."""
    return len(p.find(ast.Yield, ast.YieldFrom))


@measure
def entry_yields(p: Program) -> int:
    """Counts yields that make the entry point itself a generator."""
    return sum(p.scopes.enclosing[node] is p.entry for node in p.find(ast.Yield, ast.YieldFrom))


@measure
def generator_expressions(p: Program) -> int:
    """Counts generator expressions."""
    return len(p.find(ast.GeneratorExp))


@measure
def lists_built_for_one_pass(p: Program) -> int:
    """Counts list comprehensions passed straight to a builtin or `join` that only iterates."""
    calls = p.calls("sum", "min", "max", "any", "all", "set", "tuple", "sorted")
    calls += p.method_calls("join")
    return sum(len(call.args) == 1 and isinstance(call.args[0], ast.ListComp) for call in calls)


@measure
def threads(p: Program) -> int:
    """Counts uses of `threading.Thread` and `ThreadPoolExecutor`."""
    return p.uses("threading.Thread", *POOLS)


@measure
def thread_pool_jobs(p: Program) -> int:
    """Counts calls of a `map` or `submit` method in a program that uses `ThreadPoolExecutor`."""
    return len(p.method_calls("map", "submit")) if p.uses(*POOLS) else 0


@measure
def held_locks(p: Program) -> int:
    """Counts `with` blocks and `acquire` calls, if `threading.Lock` or `RLock` is used."""
    holds = len(p.find(ast.With)) + len(p.method_calls("acquire"))
    return holds if p.uses("threading.Lock", "threading.RLock") else 0
