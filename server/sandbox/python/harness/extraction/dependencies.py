"""Gathers the entry point's own block, and whatever it needs from the rest of the reply."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable

from .blocks import Block
from .definition import Definition, is_recap_of, is_stub
from .names import BUILTINS
from .regions import Kind
from .statements import Statement
from .usage import Role, Usage, is_setting


def select(blocks: list[Block], definition: Definition) -> list[Statement]:
    """Returns the statements that make up the program, in the reply's order."""
    entry_block = definition.block
    return _Selection(
        [
            block
            for block in blocks
            if block is entry_block or block.kind is not Kind.OTHER_LANGUAGE
        ],
        definition,
    ).statements()


class _Selection:
    def __init__(self, blocks: list[Block], definition: Definition) -> None:
        self._definition = definition
        self._entry_block = definition.block
        self._usage = Usage(blocks, definition)
        self._roles = self._usage.roles
        self._block_of = {s: block for block in blocks for s in block.statements}
        self._place = {statement: place for place, statement in enumerate(self._block_of)}
        # Draft and example blocks can supply a missing name, but are otherwise ignored.
        self._secondary_blocks = self._usage.example_blocks | {
            block
            for statement, block in self._block_of.items()
            if definition.name in statement.names.binds - statement.names.loads
        }
        self._binders: defaultdict[str, list[Statement]] = defaultdict(list)
        self._changers: defaultdict[str, list[Statement]] = defaultdict(list)
        self._functions_using: defaultdict[str, list[str]] = defaultdict(list)
        self._calls: dict[str, list[Statement]] = {}
        self._index()
        self._kept: set[Statement] = set()
        self._replaced: set[Statement] = set()
        self._needed: set[str] = set()
        self._missing: set[str] = set()

    def statements(self) -> list[Statement]:
        own = [s for s in self._entry_block.statements if self._roles[s] is Role.PROGRAM]
        for_usage = self._read_by_examples(own)
        self._keep(s for s in own if s not in for_usage)
        own_text = {statement.text for statement in own}
        self._keep(
            statement
            for statement, block in self._block_of.items()
            if (statement.is_future_import or is_setting(statement))
            and self._roles[statement] is Role.PROGRAM
            and block not in self._secondary_blocks
            and statement.text not in own_text
        )
        if self._missing:
            self._keep(filter(_is_standard_star_import, self._binders["*"]))
        return sorted(self._kept - self._replaced, key=self._place.__getitem__)

    def _index(self) -> None:
        for statement, role in self._roles.items():
            names = statement.names
            if role is Role.USAGE:
                continue
            for name in names.binds:
                self._binders[name].append(statement)
            if role is Role.PROGRAM or self._usage.is_quiet(statement):
                for name in names.changes | (names.binds & names.loads):
                    self._changers[name].append(statement)
        for name, binders in self._binders.items():
            if binders[-1].is_definition and name not in self._usage.callers:
                self._calls[name] = self._changers.get(name, [])
                for variable in filter(self._is_variable, binders[-1].names.reads):
                    self._functions_using[variable].append(name)

    def _is_variable(self, name: str) -> bool:
        binders = self._binders.get(name)
        return binders is not None and not (binders[0].is_definition or binders[0].is_import)

    def _read_by_examples(self, own: list[Statement]) -> set[Statement]:
        """Returns the imports and variables that examples read. These are kept only if needed."""
        dropped = (s for s in self._entry_block.statements if self._roles[s] is not Role.PROGRAM)
        queue = [name for statement in dropped for name in statement.names.reads]
        candidates: defaultdict[str, list[Statement]] = defaultdict(list)
        for statement in own:
            names = statement.names
            if statement.is_definition or self._definition.name in names.binds or names.returns:
                continue
            if not (statement.node is None or statement.is_future_import or is_setting(statement)):
                for name in names.binds | set(filter(self._is_variable, names.changes)):
                    candidates[name].append(statement)
        serving: set[Statement] = set()
        while queue:
            for statement in candidates.pop(queue.pop(), ()):
                if statement not in serving:
                    serving.add(statement)
                    queue += statement.names.reads
        return serving

    def _keep(self, statements: Iterable[Statement]) -> None:
        queue = list(statements)
        while queue:
            statement = queue.pop()
            if statement in self._kept:
                continue
            self._kept.add(statement)
            names = statement.names
            if statement.node is None:
                continue
            wanted = names.reads | (names.binds & {self._definition.name})
            for name in sorted(wanted - self._needed):
                self._needed.add(name)
                if providers := self._providers(name):
                    queue += providers + self._changes_to(name, providers)
                elif name not in BUILTINS:
                    self._missing.add(name)

    def _providers(self, name: str) -> list[Statement]:
        binders = self._binders[name]
        own = [s for s in binders if self._block_of[s] is self._entry_block]
        program = [s for s in own if self._roles[s] is Role.PROGRAM]
        if program:
            return program + self._revision(name, program)
        if name in BUILTINS:
            binders = [s for s in binders if s.is_definition or s.is_import]
            binders = [s for s in binders if self._block_of[s] not in self._secondary_blocks]
        if not binders:
            return []
        best = max(binders, key=self._preference)
        if best.is_definition or self._roles[best] is not Role.PROGRAM:
            return [best]
        block = self._block_of[best]
        return [s for s in binders if self._block_of[s] is block and self._roles[s] is Role.PROGRAM]

    def _preference(self, statement: Statement) -> tuple[bool, bool, bool, bool, bool, int]:
        """Returns a sort key for the statements that bind a name.

        The last real definition wins. Among other statements, one before the entry point beats one
        after it, and then the nearest wins.
        """
        place = self._place[statement]
        distance = place - self._place[self._definition.statement]
        return (
            statement.node is not None,
            self._block_of[statement] is self._entry_block,
            self._roles[statement] is Role.PROGRAM and not is_stub(statement.node),
            statement.is_definition,
            statement.is_definition or distance < 0,
            place if statement.is_definition else -abs(distance),
        )

    def _revision(self, name: str, own: list[Statement]) -> list[Statement]:
        """Returns another block's version of a helper, if it is a later rewrite or fills a stub."""
        if name == self._definition.name or not all(s.is_definition for s in own):
            return []
        elided = is_stub(own[-1].node) and not isinstance(own[-1].node, ast.ClassDef)
        elided |= any(is_recap_of(own[-1], s) for s in self._binders[name] if s.is_definition)
        others = [
            s
            for s in self._binders[name]
            if s.is_definition and s.node and s not in own
            if not (is_stub(s.node) or is_recap_of(s, own[-1]))
            if elided or self._place[s] > self._place[own[-1]]
            if elided or self._block_of[s] not in self._secondary_blocks
        ]
        if not others or others[-1].text == own[-1].text:
            return []
        self._replaced.update(own)
        return others[-1:]

    def _changes_to(self, name: str, providers: list[Statement]) -> list[Statement]:
        """Returns the set-up that follows a binding, such as the loop that fills a table."""
        source = self._block_of[providers[0]]
        start = self._place[providers[0]]
        # `init()` and `@register` may change any variable that those functions refer to.
        calls = [s for user in self._functions_using[name] for s in self._calls.pop(user, ())]
        changers = [s for s in self._changers[name] + calls if self._place[s] > start]
        if self._roles[providers[0]] is Role.PROGRAM:
            changers = [s for s in changers if self._roles[s] is Role.PROGRAM]
        if providers[0].is_import:
            # Using a module, as in `@functools.cache`, does not change it.
            changers = [s for s in changers if isinstance(s.node, ast.Assign)]
        local = [s for s in changers if self._block_of[s] in (source, self._entry_block)]
        seen = {statement.text for statement in local}
        return local + [
            s
            for s in changers
            if self._block_of[s] not in self._secondary_blocks and s.text not in seen
        ]


def _is_standard_star_import(statement: Statement) -> bool:
    module = statement.node.module if isinstance(statement.node, ast.ImportFrom) else None
    return (module or "").partition(".")[0] in sys.stdlib_module_names
