"""Edits a program as a model does when it follows a refinement, or when it slips.

Each edit yields every way in which it applies, and so yields nothing if it does not apply.
"""

import ast
import copy
import textwrap
from collections.abc import Callable, Iterator

from program import Program, Splice, find, local_variables, names, statements

Choices = Iterator[list[Splice]]
Edit = Callable[[Program], Choices]

MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.LtE: ast.GtE,
    ast.GtE: ast.LtE,
    ast.Eq: ast.Eq,
    ast.NotEq: ast.NotEq,
}
MISTAKEN: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}


def _indent(text: str) -> str:
    return textwrap.indent(text, "    ")


def _mentions(root: ast.AST, name: str) -> int:
    return sum(node.id == name for node in names(root))


def _has_plain_parameters(function: ast.FunctionDef) -> bool:
    return len(function.args.args) == len(list(find(function.args, ast.arg)))


def add_comment(program: Program) -> Choices:
    for function in program.functions:
        for statement in statements(function):
            yield [program.insert_above(statement, "# This step works towards the result.")]


def add_blank_line(program: Program) -> Choices:
    for function in program.functions:
        for statement in statements(function):
            yield [program.insert_above(statement, "")]


def write_docstring(program: Program) -> Choices:
    for function in program.functions:
        docstring = f'"""Compute the result of `{function.name}` for the given arguments."""'
        if ast.get_docstring(function) is None:
            yield [program.insert_above(function.body[0], docstring)]
        else:
            yield [program.replace(function.body[0], docstring)]


def rename_variable(program: Program) -> Choices:
    for function in program.functions:
        shared = {name for node in find(function, ast.Nonlocal) for name in node.names}
        for name in local_variables(function):
            uses = [node for node in find(function, ast.Name) if node.id == name]
            # The counts differ if an f-string mentions the variable.
            if name not in shared and len(uses) == _mentions(function, name):
                renamed = program.unused_name(f"current_{name}")
                yield [program.replace(use, renamed) for use in uses]


def extract_helper(program: Program) -> Choices:
    for function in program.functions:
        body = statements(function)
        parameters = [argument.arg for argument in function.args.args]
        if body and _has_plain_parameters(function) and not _mentions(function, function.name):
            call = f"{program.unused_name(f'_{function.name}_helper')}({', '.join(parameters)})"
            yield [
                program.insert_above(function, f"def {call}:\n{_indent(program.block(body))}\n\n"),
                program.replace(body[0], f"return {call}", through=body[-1]),
            ]


def bind_returned_value(program: Program) -> Choices:
    name = program.unused_name("result")
    for node in program.find(ast.Return):
        if node.value and not isinstance(node.value, ast.Name):
            yield [program.replace(node, f"{name} = {ast.unparse(node.value)}\nreturn {name}")]


def add_type_hints(program: Program) -> Choices:
    """Annotates a function's bare parameters, or else its variables that start as literals."""
    for function in program.functions:
        if bare := [argument for argument in function.args.args if not argument.annotation]:
            hints = [program.replace(argument, f"{argument.arg}: Any") for argument in bare]
            yield [(0, 0, "from typing import Any\n"), *hints]
            continue
        hints = []
        for statement in function.body:
            match statement:
                case ast.Assign([ast.Name(name) as target], ast.Constant(value)) if (
                    value is not None
                ):
                    hints.append(program.replace(target, f"{name}: {type(value).__name__}"))
                case ast.Assign([ast.Name(name) as target], ast.List() | ast.ListComp()):
                    hints.append(program.replace(target, f"{name}: list"))
        if hints:
            yield hints


def name_constant(program: Program) -> Choices:
    name = program.unused_name("CONSTANT")
    for function in program.functions:
        for statement in statements(function):
            for node in find(statement, ast.Constant):
                if type(node.value) in (int, float):
                    definition = program.insert_above(function, f"{name} = {node.value!r}\n\n")
                    yield [definition, program.replace(node, name)]


def _check_parameter(program: Program, template: str) -> Choices:
    for function in program.functions:
        required = function.args.args[: len(function.args.args) - len(function.args.defaults)]
        for argument in required:
            for first in statements(function)[:1]:
                yield [program.insert_above(first, template.format(argument.arg))]


def add_guard(program: Program) -> Choices:
    return _check_parameter(program, 'if {0} is None:\n    raise ValueError("{0} is required")')


def add_assertion(program: Program) -> Choices:
    return _check_parameter(program, 'assert {0} is not None, "{0} is required"')


def comprehension_to_loop(program: Program) -> Choices:
    """Builds a list with a loop, where a statement's value or first argument is a comprehension."""
    items = program.unused_name("items")
    for function in program.functions:
        for statement in find(function, ast.stmt):
            if not isinstance(statement, ast.Assign | ast.Return):
                continue
            edited = copy.deepcopy(statement)
            match edited.value:
                case ast.ListComp() as found:
                    edited.value = ast.Name(items)
                    element, clauses = found.elt, found.generators
                case ast.Call(
                    args=[
                        ast.ListComp(element, clauses) | ast.GeneratorExp(element, clauses),
                        *_,
                    ] as arguments
                ):
                    arguments[0] = ast.Name(items)
                case _:
                    continue
            # A loop's variable outlives the loop, so it must not overwrite another.
            bound = {node.id for clause in clauses for node in names(clause.target)}
            if bound & {argument.arg for argument in find(function, ast.arg)} or any(
                _mentions(function, name) > _mentions(statement, name) for name in bound
            ):
                continue
            loop = f"{items}.append({ast.unparse(element)})"
            for clause in reversed(clauses):
                for condition in reversed(clause.ifs):
                    loop = f"if {ast.unparse(condition)}:\n{_indent(loop)}"
                header = f"for {ast.unparse(clause.target)} in {ast.unparse(clause.iter)}:"
                loop = f"{header}\n{_indent(loop)}"
            yield [program.replace(statement, f"{items} = []\n{loop}\n{ast.unparse(edited)}")]


def loop_to_comprehension(program: Program) -> Choices:
    for loop in program.find(ast.For):
        body = loop.body
        conditions = []
        while len(body) == 1 and isinstance(body[0], ast.If) and not body[0].orelse:
            conditions.append(body[0].test)
            body = body[0].body
        match body:
            case [ast.Expr(ast.Call(ast.Attribute(ast.Name(items), "append"), [element]))]:
                if not loop.orelse and _mentions(loop, items) == 1:
                    clause = ast.comprehension(loop.target, loop.iter, conditions, 0)
                    added = ast.unparse(ast.ListComp(element, [clause]))
                    yield [program.replace(loop, f"{items}.extend({added})")]


def expand_augmented_assignment(program: Program) -> Choices:
    for node in program.find(ast.AugAssign):
        value = ast.BinOp(node.target, node.op, node.value)
        yield [program.replace(node, f"{ast.unparse(node.target)} = {ast.unparse(value)}")]


def flip_comparison(program: Program) -> Choices:
    for node in program.find(ast.Compare):
        if len(node.ops) == 1 and (mirrored := MIRRORED.get(type(node.ops[0]))):
            flipped = ast.Compare(node.comparators[0], [mirrored()], [node.left])
            yield [program.replace(node, ast.unparse(flipped))]


def invert_if(program: Program) -> Choices:
    """Swaps the branches of an `if`. What follows an early return counts as its `else`."""
    for function in program.functions:
        for node in find(function, ast.If):
            otherwise = node.orelse
            if not otherwise and node in function.body and isinstance(node.body[-1], ast.Return):
                otherwise = function.body[function.body.index(node) + 1 :]
            if not otherwise:
                continue
            if any(program.block([part]).startswith("elif") for part in (node, otherwise[0])):
                continue
            test = ast.unparse(ast.UnaryOp(ast.Not(), node.test))
            first, second = (_indent(program.block(body)) for body in (otherwise, node.body))
            inverted = f"if {test}:\n{first}\nelse:\n{second}"
            yield [program.replace(node, inverted, through=otherwise[-1])]


def conditional_to_if(program: Program) -> Choices:
    for node in program.find(ast.Return):
        if isinstance(value := node.value, ast.IfExp):
            test, first, second = map(ast.unparse, (value.test, value.body, value.orelse))
            yield [program.replace(node, f"if {test}:\n    return {first}\nreturn {second}")]


def check_postcondition(program: Program) -> Choices:
    name = program.unused_name("answer")
    for node in program.find(ast.Return):
        if node.value:
            check = f"assert not isinstance({name}, Exception)"
            yield [
                program.replace(node, f"{name} = {ast.unparse(node.value)}\n{check}\nreturn {name}")
            ]


def _wrap_body(program: Program, preamble: str, template: str) -> Choices:
    """Moves the body of a function that nothing calls into an inner one, which `template` calls."""
    inner = program.unused_name("compute")
    for function in program.functions:
        body = statements(function)
        if body and _has_plain_parameters(function) and not _mentions(program.tree, function.name):
            arguments = ", ".join(argument.arg for argument in function.args.args)
            definition = f"def {inner}({arguments}):\n{_indent(program.block(body))}"
            wrapped = f"{definition}\n\n{template.format(inner=inner, arguments=arguments)}"
            yield [(0, 0, preamble), program.replace(body[0], wrapped, through=body[-1])]


def add_memoisation(program: Program) -> Choices:
    template = (
        "cache_key = repr([{arguments}])\n"
        "if cache_key not in _results:\n"
        "    _results[cache_key] = {inner}({arguments})\n"
        "return _results[cache_key]"
    )
    return _wrap_body(program, "_results = {}\n", template)


def run_in_worker_thread(program: Program) -> Choices:
    template = (
        "with ThreadPoolExecutor() as pool:\n    return pool.submit({inner}, {arguments}).result()"
    )
    return _wrap_body(program, "from concurrent.futures import ThreadPoolExecutor\n", template)


def _safe_for_bugs(program: Program) -> Iterator[ast.stmt]:
    """Yields the statements that cannot decide whether a `while` loop or a recursion ends."""
    functions = program.find(ast.FunctionDef)
    looping = [f for f in functions if any(find(f, ast.While)) or _mentions(f, f.name)]
    reached = {name.id for function in looping for name in names(function)}
    # Each pass follows the calls one function deeper.
    for _ in functions:
        reached |= {name.id for f in functions if f.name in reached for name in names(f)}
    for function in program.functions:
        inner = list(find(function, ast.FunctionDef))[1:]
        if function.name in reached:
            continue
        if function in looping or any(nested in looping for nested in inner):
            of_inner = [node for nested in inner for node in find(nested, ast.Return)]
            yield from (node for node in find(function, ast.Return) if node not in of_inner)
        else:
            yield from statements(function)


def plant_bug(program: Program) -> Choices:
    """Gets a comparison or a truth value wrong, or puts an integer off by one."""
    for statement in _safe_for_bugs(program):
        for node in find(statement, ast.expr):
            match node:
                case ast.Compare(left, [operator], right) if type(operator) in MISTAKEN:
                    wrong = ast.Compare(left, [MISTAKEN[type(operator)]()], right)
                    yield [program.replace(node, ast.unparse(wrong))]
                case ast.Constant(bool(value)):
                    yield [program.replace(node, str(not value))]
                case ast.Constant(int(number)):
                    yield [program.replace(node, str(number + 1))]


BY_SCOPE: dict[str, tuple[Edit, ...]] = {
    "cosmetic": (add_comment, add_blank_line, write_docstring, rename_variable),
    "structural": (
        extract_helper,
        bind_returned_value,
        add_type_hints,
        name_constant,
        add_guard,
        add_assertion,
    ),
    "semantic": (
        comprehension_to_loop,
        loop_to_comprehension,
        expand_augmented_assignment,
        flip_comparison,
        invert_if,
        conditional_to_if,
    ),
}
# Few semantic edits apply to a short function. These three apply to nearly any function, and are
# the semantic instructions that recur most in server/example_runs/smollm2-1.7b.jsonl.
FALLBACKS: dict[str, tuple[Edit, ...]] = {
    "semantic": (check_postcondition, add_memoisation, run_in_worker_thread),
}
