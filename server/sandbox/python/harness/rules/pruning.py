"""Builds the view of a program that holds only what its entry point reaches."""

import ast
import tokenize
from functools import cached_property

from .folding import fold
from .program import Program, parse
from .reachability import reached_nodes
from .syntax import DEFS, blocks_of

_Clause = ast.stmt | ast.ExceptHandler
# These statements stay or go with the block around them.
_NEUTRAL = (ast.Pass, ast.Global, ast.Nonlocal)


class LiveProgram(Program):
    """This is a program without its dead code. What remains keeps its line and column."""

    def __init__(self, file: Program, tree: ast.Module, dead: list[ast.stmt]) -> None:
        super().__init__(file.source, tree, file.entry_point)
        self.file = file
        # `dead` holds the outermost statements that were removed.
        self.dead = dead
        self.dead_rows = self._find_dead_rows()
        # A dead line must count neither as a long line nor as a blank one.
        self.lines = ["#" if n in self.dead_rows else line for n, line in enumerate(self.lines, 1)]

    @cached_property
    def tokens(self) -> list[tokenize.TokenInfo]:
        kept = []
        blocks_kept: list[bool] = []
        header_kept = True
        for token in self.file.tokens:
            keep = token.start[0] not in self.dead_rows
            if token.type == tokenize.NEWLINE:
                header_kept = keep
            elif token.type == tokenize.INDENT:
                keep = keep or header_kept
                blocks_kept.append(keep)
            elif token.type == tokenize.DEDENT:
                keep = blocks_kept.pop()
            if keep:
                kept.append(token)
        return kept

    @property
    def text(self) -> list[str]:
        """Returns the lines that are neither dead nor blank."""
        lines = (line.rstrip() for n, line in enumerate(self.lines, 1) if n not in self.dead_rows)
        return [line for line in lines if line]

    def _find_dead_rows(self) -> set[int]:
        """Returns the lines of dead statements, with the comments above and within them."""
        if not self.dead:
            return set()
        live = [node for node in self.nodes if isinstance(node, _Clause) and node.end_lineno]
        shared = {row for node in live for row in _own_rows(node)}
        comments = {
            token.start[0]: token.start[1]
            for token in self.file.tokens
            if token.type == tokenize.COMMENT and not token.line[: token.start[1]].strip()
        }
        rows: set[int] = set()
        for node in self.dead:
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
            last = node.end_lineno or first
            # A comment above an import is usually about the file, and not about the import.
            while comments.get(first - 1) == node.col_offset and not _is_import(node):
                first -= 1
            while comments.get(last + 1, 0) > node.col_offset:
                last += 1
            rows.update(range(first, last + 1))
        return rows - shared


def prune(file: Program) -> LiveProgram:
    """Removes what the entry point does not reach. Without an entry point, nothing is removed."""
    copy = parse(file.source, file.entry_point)
    if copy is None or not file.defines_entry_point:
        return LiveProgram(file, file.tree, [])
    written_in = dict(copy.parents)
    fold(copy)
    folded = Program(file.source, copy.tree, file.entry_point)
    # The views built for folding can be used again if folding changed nothing.
    reached = reached_nodes(copy if folded.nodes == copy.nodes else folded)
    for node in reached:
        _sweep(node, reached)
    kept = set(ast.walk(copy.tree))
    gone = [node for node in written_in if isinstance(node, ast.stmt) and node not in kept]
    return LiveProgram(file, copy.tree, [node for node in gone if written_in[node] in kept])


def _sweep(node: ast.AST, reached: set[ast.AST]) -> None:
    """Removes a node's unreached children."""
    for block in blocks_of(node):
        block[:] = [each for each in block if each in reached or isinstance(each, _NEUTRAL)]
    match node:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            names[:] = [alias for alias in names if alias in reached]
        case ast.Assign([ast.Tuple(targets) as target], ast.Tuple(values)) if target in reached:
            values[:] = [value for n, value in enumerate(values) if targets[n] in reached]
            targets[:] = [each for each in targets if each in reached]
            if len(targets) == 1:
                node.targets = [targets[0]]
                node.value = values[0]
        case ast.Module():
            pass
        case _ if getattr(node, "body", None) == []:
            # Measures rely on a body never being empty. An `end_lineno` of 0 marks the filler.
            row = getattr(getattr(node, "pattern", node), "lineno", 1)
            blocks_of(node)[0].append(ast.Pass(lineno=row, col_offset=0, end_lineno=0))


def _own_rows(node: _Clause) -> range:
    """Returns the first line of a compound statement, or all the lines of a simple one."""
    compound = isinstance(node, (*DEFS, ast.Match)) or blocks_of(node)
    return range(node.lineno, (node.lineno if compound else node.end_lineno or 0) + 1)


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)
