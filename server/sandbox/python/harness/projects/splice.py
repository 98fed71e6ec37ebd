"""Puts a reply's function into a project's source, and an instruction's test into its tests.

Code is moved as text, so that style checks see what the model wrote.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom

# These decorators decide how a function is called, so the project's choice overrides the reply's.
BINDING_DECORATORS = {"staticmethod", "classmethod", "property", "cached_property"}


@dataclass
class Code:
    """Holds parsed text. The line numbers in `body` index `lines` from 1."""

    lines: list[str]
    body: list[ast.stmt]

    def indent(self, node: ast.stmt) -> str:
        """Returns the indentation of the statement's first line."""
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def reindented(self, node: ast.stmt, indent: str, first: int | None = None) -> list[str]:
        """Returns the statement's lines at a new indentation, with string values unchanged."""
        if not isinstance(node, Definition):
            # The statement may share its line with another, so it is unparsed and not copied.
            return [indent + line for line in ast.unparse(node).split("\n")]
        old = self.indent(node)
        literal = _string_lines(node)
        lines = []
        for number in range(first or _first(node), _last(node) + 1):
            line = self.lines[number - 1]
            keep = number in literal or not line
            lines.append(line if keep else indent + line.removeprefix(old))
        return lines


def splice(source: str, qualified_name: str, line: int, reply_code: str) -> str:
    """Replaces the named function, nearest to `line`, with the reply's function of that name.

    The reply's imports and new definitions come along. Its usage examples do not, nor its copies of
    what the file already defines.
    """
    *path, name = qualified_name.split(".")
    file = _parse(source, "the source")
    reply = _parse(reply_code, "the reply")
    targets = list(_find(file.body, name))
    if not targets:
        raise ValueError(f"the source defines no function named {name}")
    in_class = [f for f in targets if f[1] and [f[1].name] == path[-1:]]
    in_module = [f for f in targets if not f[1]]
    target, owner = min(in_class or in_module or targets, key=lambda f: abs(f[0].lineno - line))
    candidates = list(_find(reply.body, name))
    if not candidates:
        raise ValueError(f"the reply defines no function named {name}")
    # Among equal candidates the last definition wins, as in Python.
    function, reply_owner = max(
        reversed(candidates),
        key=lambda f: (
            _is_setter(f[0]) == _is_setter(target),
            getattr(f[1], "name", None) == getattr(owner, "name", None),
        ),
    )

    rest = [node for node in reply.body if node not in (function, reply_owner)]
    members = [node for node in rest if owner and _is_method(node)]
    rest = [node for node in rest if node not in members]
    if owner and reply_owner:
        members += reply_owner.body
    inside = _bound(owner.body) if owner else set()
    members = [node for node in members if _bound([node]) - inside]
    taken = _bound(file.body)
    imports, futures, clashes = _imports(rest, file.body)
    helpers = _helpers(rest, [function, *members], taken | {name})

    indent = file.indent(target)
    new = _replacement(reply, function, target, clashes, indent)
    for node in members:
        new += ["", *reply.reindented(node, indent)]

    holder = next(node for node in file.body if _last(node) >= target.lineno)
    pending = taken - _bound(file.body[: file.body.index(holder)])
    before = imports
    after = []
    for node in helpers:
        if _needed_at_import(node) & pending:
            pending |= _bound([node])
            after += ["", "", *reply.reindented(node, "")]
        else:
            before += [*reply.reindented(node, ""), "", ""]

    # Edits are made from the bottom up, so that the line numbers stay valid.
    lines = file.lines + after + ([""] if after else [])
    lines[target.lineno - 1 : _last(target)] = new
    lines[_first(holder) - 1 : _first(holder) - 1] = before
    top = _last(file.body[0]) if _is_docstring(file.body[0]) else 0
    lines[top:top] = futures
    return "\n".join(lines)


def add_test(test_source: str, node_id: str, unit_test: str) -> tuple[str, str]:
    """Adds an instruction's test to its file; return the new source and the node id to run.

    The published ids are loose, so the test's own text decides: its name replaces one that it does
    not define, and in a class a test without `self` becomes a static method.
    """
    path, *names = node_id.strip("'\" ").split("[")[0].split("::")
    if not names:
        raise ValueError(f"the node id {node_id} names no test")
    file = _parse(test_source, path)
    added = _parse(unit_test, "the test")
    tests = [n for n in added.body if isinstance(n, Function) and n.name.startswith("test")]
    if not tests:
        raise ValueError("the test's text defines no test function")
    test = next((n for n in tests if n.name == names[-1]), tests[0])
    classes = names[:-1]
    if _is_method(test) and not classes:
        raise ValueError(f"{test.name} takes self, but its node id names no class")

    body = file.body
    for name in classes:
        found = [n for n in body if isinstance(n, ast.ClassDef) and n.name == name]
        if not found:
            raise ValueError(f"{path} has no class named {name}")
        body = found[-1].body

    inside = []
    outside = []
    for node in added.body:
        if classes and (node is test or _is_method(node)):
            indent = file.indent(body[0])
            static = [] if _is_method(node) else [f"{indent}@staticmethod"]
            inside += ["", *static, *added.reindented(node, indent)]
        else:
            outside += ["", *added.reindented(node, ""), ""]
    # The test goes last in its scope, so that it replaces an existing test of the same name.
    lines = file.lines + outside
    if inside:
        lines[_last(body[-1]) : _last(body[-1])] = inside
    return "\n".join(lines), "::".join([path, *classes, test.name])


def _parse(text: str, what: str) -> Code:
    """Parses text that may be indented as a whole."""
    # `splitlines` is avoided because it also breaks at form feeds, where Python does not.
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    start = next((x for x in lines if x.strip() and not x.lstrip().startswith("#")), "")
    shift = int(start.startswith((" ", "\t")))
    try:
        body = ast.parse("\n".join(["if 1:"] * shift + lines)).body
    except SyntaxError as error:
        where = f"line {(error.lineno or 1) - shift}"
        raise ValueError(f"{what} is not valid Python: {error.msg} ({where})") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"{what} cannot be parsed: {error}") from error
    if shift and isinstance(body[0], ast.If):
        body = [ast.increment_lineno(node, -1) for node in body[0].body + body[1:]]
    return Code(lines, body)


def _scope(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Yields a scope's nodes, including those under `if` and `try`."""
    for node in body:
        yield node
        if not isinstance(node, Definition | ast.comprehension):
            yield from _scope(list(ast.iter_child_nodes(node)))


def _find(
    body: Sequence[ast.stmt], name: str, owner: ast.ClassDef | None = None
) -> Iterator[tuple[Function, ast.ClassDef | None]]:
    """Yields each function of that name, with its class."""
    for node in _scope(body):
        if isinstance(node, Function) and node.name == name:
            yield node, owner
        elif isinstance(node, ast.ClassDef):
            yield from _find(node.body, name, node)


def _replacement(
    reply: Code, function: Function, target: Function, clashes: list[Import], indent: str
) -> list[str]:
    """Returns the lines that go beneath the target's own decorators."""
    settled = BINDING_DECORATORS | {_decorator_name(d) for d in target.decorator_list}
    extra = [d for d in function.decorator_list if _decorator_name(d) not in settled]
    lines = reply.reindented(function, indent, function.lineno)
    start = next((n for n in function.body if not _is_docstring(n)), None)
    # A body on the line of its `def` leaves no room for an import.
    if start and start.col_offset == len(reply.indent(start)):
        inner = indent + reply.indent(start).removeprefix(reply.indent(function))
        at = _first(start) - function.lineno
        lines[at:at] = [inner + ast.unparse(n) for n in clashes if _bound([n]) & _free(function)]
    return [f"{indent}@{ast.unparse(d)}" for d in extra] + lines


def _imports(
    reply: list[ast.stmt], file: list[ast.stmt]
) -> tuple[list[str], list[str], list[Import]]:
    """Sorts the imports that the file lacks into plain ones, futures and clashes.

    A clash rebinds one of the file's names, so it is safe only inside the function.
    """
    present = {ast.unparse(node) for node in _single_imports(file)}
    taken = _bound(file)
    plain = []
    futures = []
    clashes = []
    for node in _single_imports(reply):
        text = ast.unparse(node)
        if text in present:
            continue
        if text.startswith("from __future__ "):
            futures.append(text)
        elif _bound([node]) & taken:
            clashes.append(node)
        else:
            plain.append(text)
    return plain, futures, clashes


def _single_imports(body: list[ast.stmt]) -> Iterator[Import]:
    for node in body:
        if isinstance(node, ast.Import):
            yield from (ast.Import([alias]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [a], node.level) for a in node.names)


def _helpers(body: list[ast.stmt], users: list[ast.stmt], taken: set[str]) -> list[ast.stmt]:
    """Returns the new functions and classes, and the assignments that they or `users` need."""
    kinds = Definition | ast.Assign | ast.AnnAssign | ast.Try
    new = [node for node in body if isinstance(node, kinds) and _bound([node]) - taken]
    kept: list[ast.stmt] = [node for node in new if isinstance(node, Definition)]
    while True:
        needed = {name for node in users + kept for name in _free(node)} - taken
        more = [node for node in new if node not in kept and _bound([node]) & needed]
        if not more:
            return [node for node in new if node in kept]
        kept += more


def _bound(body: Sequence[ast.stmt]) -> set[str]:
    """Returns the names that the statements bind in their own scope."""
    names = set()
    for node in _scope(body):
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.split(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _free(node: ast.AST) -> set[str]:
    """Returns the names that the node takes from the scope around it."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    names = {name for child in ast.iter_child_nodes(node) for name in _free(child)}
    if isinstance(node, Function):
        names -= _bound(node.body)
        names -= {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
        names |= {x for n in _scope(node.body) if isinstance(n, ast.Global) for x in n.names}
    return names


def _needed_at_import(node: ast.AST) -> set[str]:
    """Returns the names that running the statement reads, leaving out function bodies."""
    if isinstance(node, ast.Name):
        return _free(node)
    lazy = node.body if isinstance(node, Function) else []
    children = [child for child in ast.iter_child_nodes(node) if child not in lazy]
    return {name for child in children for name in _needed_at_import(child)}


def _string_lines(node: ast.AST) -> set[int]:
    """Returns the lines that begin inside a string other than a docstring."""
    if isinstance(node, ast.Constant | ast.JoinedStr):
        return set(range(node.lineno + 1, _last(node) + 1))
    children = [child for child in ast.iter_child_nodes(node) if not _is_docstring(child)]
    return {number for child in children for number in _string_lines(child)}


def _first(node: ast.stmt) -> int:
    decorators = node.decorator_list if isinstance(node, Definition) else []
    return decorators[0].lineno if decorators else node.lineno


def _last(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _decorator_name(node: ast.expr) -> str:
    return ast.unparse(node).split("(")[0].split(".")[-1]


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_method(node: ast.stmt) -> bool:
    return isinstance(node, Function) and any(a.arg in ("self", "cls") for a in node.args.args[:1])


def _is_setter(node: Function) -> bool:
    return any(_decorator_name(d) in ("setter", "deleter") for d in node.decorator_list)
