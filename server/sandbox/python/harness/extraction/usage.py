"""Separates the program from the usage examples and tests around it."""

import ast
import re
from collections import defaultdict
from enum import Enum, auto

from .blocks import Block
from .definition import Definition, is_main_guard
from .names import BUILTINS
from .statements import Statement

USAGE_COMMENT = re.compile(
    r"^#[ #=-]*(?:(?:some|simple|basic|quick|unit|run|the) ){0,3}"
    r"(?:examples?|usage|tests?|testing|demo|driver|sample)\b",
    re.IGNORECASE | re.MULTILINE,
)

TEST_NAME = re.compile(r"_*(?:main$|(?:run_)?(?:test|demo|example)|Test)|.*(?:_tests?|Tests?)$")
_OUTPUT = {"print", "pprint", ".pprint", "display", "help"}
_SCRIPT_CALLS = {"input", "exit", "quit", ".exit", ".main", ".testmod", ".parse_args"}
_STDIN = re.compile(r"\bstdin\b|\bargv\b|\bopen\(0\)")
_SETTINGS = {"setrecursionlimit", "set_int_max_str_digits", "basicConfig", "getcontext"}
_PLACEHOLDER = re.compile(r"= *(?:None|0|\[\]|\{\}|\(\)|\"\"|''|\w+\(\))[ \t]*(?:#.*)?$")


class Role(Enum):
    PROGRAM = auto()
    # An optional statement looks like usage, but stays if nothing else binds a needed name.
    OPTIONAL = auto()
    USAGE = auto()


def is_setting(statement: Statement) -> bool:
    """Returns whether a statement configures the interpreter or a library.

    Following names would never show that the program needs such a statement.
    """
    called = {call.lstrip(".") for call in statement.names.calls}
    return not statement.is_definition and not called.isdisjoint(_SETTINGS)


class Usage:
    """Assigns a role to each statement in a reply."""

    def __init__(self, blocks: list[Block], definition: Definition) -> None:
        self._definition = definition
        self.roles: dict[Statement, Role] = {}
        self.example_blocks: set[Block] = set()
        statements = [statement for block in blocks for statement in block.statements]
        self.callers = _callers(statements, definition.name)
        self._tests = {name for s in statements if self._is_test(s) for name in s.names.binds}
        self._known = set(BUILTINS).union(
            *(s.names.binds for s in statements if s.is_import or s.is_definition),
            *(s.names.binds for s in definition.block.statements),
        )
        self._variables = set().union(*(s.names.binds for s in statements if not s.is_import))
        for block in blocks:
            self._classify(block)
        self._protect_from_demo_variables()

    def is_quiet(self, statement: Statement) -> bool:
        """Returns whether a statement parses, and does not print, assert or run the entry point."""
        names = statement.names
        reports_or_runs = names.asserts or names.calls & _OUTPUT or names.calls & self.callers
        return statement.node is not None and not reports_or_runs

    def _is_test(self, statement: Statement) -> bool:
        names = statement.names
        return (
            statement.is_definition
            and self._definition.name not in names.binds
            and any(map(TEST_NAME.match, names.binds))
            and not names.reads.isdisjoint({self._definition.name, "print", "unittest", "pytest"})
        )

    def _classify(self, block: Block) -> None:
        is_entry_block = block is self._definition.block
        after_definition = not is_entry_block
        in_example = False
        results: set[str] = set()
        for statement in block.statements:
            names = statement.names
            demonstrates = self._demonstrates(statement, results)
            announced = not statement.is_definition and USAGE_COMMENT.search(statement.lead)
            if after_definition and (demonstrates or announced):
                in_example = True
                self.example_blocks.add(block)
            if statement is self._definition.statement:
                role = Role.PROGRAM
                after_definition = True
            elif demonstrates:
                role = Role.USAGE if is_main_guard(statement) else Role.OPTIONAL
                results |= names.binds
            else:
                role = self._role(statement, after_definition, in_example)
            if self._replaces_entry_point(statement, is_entry_block and not after_definition):
                role = Role.USAGE
            if role is Role.PROGRAM:
                self._known |= names.binds
                results -= names.binds
            self.roles[statement] = role

    def _demonstrates(self, statement: Statement, results: set[str]) -> bool:
        """Returns whether a statement runs the entry point, a test or a script.

        A statement that uses the result of such a run counts too.
        """
        names = statement.names
        entry_point = self._definition.name
        if is_main_guard(statement):
            return True
        if statement.is_definition or statement.node is None:
            return statement.text.startswith(">>>")
        if names.calls & _SCRIPT_CALLS and not _imports(statement):
            return True
        if names.calls and _STDIN.search(statement.text):
            return True
        if names.loads & results or names.calls & self._tests or names.calls & self.callers:
            return True
        if entry_point in names.binds or ".register" in names.calls:
            return False
        passes_it_on = bool(names.calls) and not names.reads.isdisjoint(self.callers)
        is_assignment = isinstance(statement.node, ast.Assign | ast.AnnAssign)
        return passes_it_on and not (is_assignment and entry_point in names.changes)

    def _role(self, statement: Statement, after_definition: bool, in_example: bool) -> Role:
        node = statement.node
        names = statement.names
        if node is None:
            is_program = names.binds and not after_definition and not self._is_test(statement)
            return Role.PROGRAM if is_program else Role.OPTIONAL
        if statement.is_definition:
            is_test = self._is_test(statement) or (in_example and names.reads & self.callers)
            return Role.OPTIONAL if is_test else Role.PROGRAM
        if statement.is_import or (is_setting(statement) and not names.calls & _OUTPUT):
            return Role.PROGRAM
        if statement.is_string:
            return Role.USAGE if in_example else Role.PROGRAM
        if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call | ast.ListComp):
            return Role.PROGRAM if names.returns else Role.USAGE
        if isinstance(node, ast.AnnAssign) and node.value is None:
            return Role.OPTIONAL if after_definition else Role.PROGRAM
        if names.returns and not in_example:
            return Role.PROGRAM
        if names.calls & _OUTPUT or names.asserts:
            sets_up = _imports(statement) or not names.changes.isdisjoint(self._variables)
            return Role.PROGRAM if sets_up and not in_example else Role.OPTIONAL
        # A line quoted from a function's body reads names that exist only there.
        is_excerpt = "*" not in self._known and not names.loads - names.binds <= self._known
        is_constant = names.binds and all(n.isupper() or n.startswith("__") for n in names.binds)
        if after_definition and (is_excerpt or (in_example and not is_constant)):
            return Role.OPTIONAL
        return Role.PROGRAM

    def _replaces_entry_point(self, statement: Statement, precedes_it: bool) -> bool:
        names = statement.names
        name = self._definition.name
        if name not in names.binds or statement is self._definition.statement:
            return False
        if precedes_it:
            return statement.node is None
        return statement.is_definition or name not in names.loads or name in names.calls

    def _protect_from_demo_variables(self) -> None:
        """Drops an example's `limit = 3` or `list = [1]` where the name already has a meaning."""
        entry_block = self._definition.block
        if entry_block not in self.example_blocks:
            return
        taken = set(BUILTINS) - {"__doc__"}
        after_definition = False
        for statement in entry_block.statements:
            names = statement.names
            is_variable = not (statement.is_definition or _imports(statement))
            is_plain = isinstance(statement.node, ast.Assign | ast.AnnAssign | None)
            if after_definition and is_variable and is_plain and names.binds & taken - names.loads:
                self.roles[statement] = Role.USAGE
            elif self.roles[statement] is Role.PROGRAM and not (
                is_variable and _is_placeholder(statement)
            ):
                taken |= names.binds
            after_definition |= statement is self._definition.statement


def _is_placeholder(statement: Statement) -> bool:
    return bool(_PLACEHOLDER.search(statement.text[-200:]))


def _imports(statement: Statement) -> bool:
    """Returns whether a statement is an import, or a `try` around imports."""
    node = statement.node
    body = node.body if isinstance(node, ast.Try) else [node]
    return all(isinstance(inner, ast.Import | ast.ImportFrom) for inner in body)


def _callers(statements: list[Statement], entry_point: str) -> set[str]:
    """Returns the entry point's name, and that of every function or class that leads to it."""
    readers: defaultdict[str, set[str]] = defaultdict(set)
    for statement in statements:
        if statement.is_definition and statement.node:
            for name in statement.names.reads:
                readers[name] |= statement.names.binds
    callers = {entry_point}
    queue = [entry_point]
    while queue:
        found = readers[queue.pop()] - callers
        callers |= found
        queue += found
    return callers
