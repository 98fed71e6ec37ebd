"""Measures whether threads and locks do the job that they were added for."""

import ast

from ..flow import depends_on, nodes_that_run
from ..program import Program
from ..registry import measure
from ..syntax import COMPREHENSIONS, LOOPS
from ..work import is_library_work, is_parameter, persistent_writes, working_nodes
from .execution import POOLS, cache_writes

_LOCKS = ("threading.Lock", "threading.RLock")


def _does_work(p: Program, job: ast.expr) -> bool:
    if isinstance(job, ast.Call) and p.references.get(job.func) == "functools.partial" and job.args:
        job = job.args[0]
    return job in working_nodes(p) or is_parameter(p, job) or is_library_work(p, job)


def _pool_jobs(p: Program) -> list[tuple[ast.Call, ast.expr]]:
    """Returns each call that hands work to a pool, with the function that it hands over."""
    if not p.uses(*POOLS):
        return []
    jobs = [(call, call.args[0]) for call in p.method_calls("map", "submit") if call.args]
    jobs += [(call, call.args[1]) for call in p.method_calls("run_in_executor") if call.args[1:]]
    return [(call, job) for call, job in jobs if _does_work(p, job)]


def _count_if_used(p: Program, jobs: list[tuple[ast.Call, ast.expr]]) -> int:
    """Returns the number of jobs, or 0 if no job's outcome is returned, tested or stored."""
    if not jobs:
        return 0
    users = depends_on(p, [call for call, _ in jobs])
    used = any(isinstance(node, ast.Return | ast.Yield | ast.YieldFrom | ast.If) for node in users)
    writers = nodes_that_run(p, persistent_writes(p))
    return len(jobs) if used or any(job in writers for _, job in jobs) else 0


def _thread_targets(p: Program) -> list[ast.AST]:
    targets: list[ast.AST] = []
    for call in p.calls("threading.Thread"):
        named = [keyword.value for keyword in call.keywords if keyword.arg == "target"]
        targets += [job for job in named + call.args[1:2] if _does_work(p, job)]
    for class_ in p.find(ast.ClassDef):
        if "threading.Thread" in map(p.references.get, class_.bases) and class_ in working_nodes(p):
            targets.append(class_)
    return targets


def _is_shared_lock(p: Program, lock: ast.expr) -> bool:
    """Returns whether an expression can be a lock that other calls see too."""
    if not isinstance(lock, ast.Name):
        return isinstance(lock, ast.Attribute | ast.Subscript)
    binding = p.scopes.binding(lock)
    if binding is None or binding[0] is not p.scopes.enclosing[lock]:
        return True
    makers = [value.func for value in p.values.get(binding, []) if isinstance(value, ast.Call)]
    return all(p.references.get(maker) not in _LOCKS for maker in makers)


@measure
def working_threads(p: Program) -> int:
    """Counts threads and pool jobs that are started, compute something and hand it back."""
    found = _count_if_used(p, _pool_jobs(p))
    if p.method_calls("start") and p.method_calls("join", "get", "wait", "result"):
        writers = nodes_that_run(p, persistent_writes(p))
        found += sum(target in writers for target in _thread_targets(p))
    return found


@measure
def per_item_pool_jobs(p: Program) -> int:
    """Counts working pool jobs that are mapped, or submitted from a loop or comprehension."""
    mapped = set(p.method_calls("map"))
    repeated = (*LOOPS, *COMPREHENSIONS, ast.Lambda)
    jobs = [
        (call, job) for call, job in _pool_jobs(p) if call in mapped or p.inside(call, *repeated)
    ]
    return _count_if_used(p, jobs)


@measure
def locked_cache_writes(p: Program) -> int:
    """Counts `with` blocks and `acquire` calls that hold a shared lock while a cache is written."""
    if not p.uses(*_LOCKS):
        return 0
    writers = nodes_that_run(p, cache_writes(p))
    held: list[tuple[ast.AST, ast.expr]] = [
        (block, item.context_expr) for block in p.find(ast.With) for item in block.items
    ]
    for call in p.method_calls("acquire"):
        if isinstance(call.func, ast.Attribute):
            held.append((p.scopes.enclosing[call], call.func.value))
    return sum(block in writers and _is_shared_lock(p, lock) for block, lock in held)
