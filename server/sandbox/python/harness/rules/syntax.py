"""Provides small helpers that inspect syntax trees."""

import ast

Def = ast.FunctionDef | ast.AsyncFunctionDef
Function = Def | ast.Lambda

DEFS = (ast.FunctionDef, ast.AsyncFunctionDef)
FUNCTIONS = (*DEFS, ast.Lambda)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
SIMPLE_STATEMENTS = (ast.Return, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
MUTATORS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "extendleft", "insert", "pop"),
    *("popitem", "popleft", "put", "put_nowait", "remove", "reverse", "setdefault", "sort"),
    *("set_result", "update", "__setitem__"),
}

_BLOCK_FIELDS = ("body", "orelse", "finalbody")


def parameters_of(function: Function) -> list[ast.arg]:
    args = function.args
    every = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    return [parameter for parameter in every if parameter]


def names_in(*nodes: ast.AST) -> set[str]:
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}


def contains(node: ast.AST, *kinds: type[ast.AST]) -> bool:
    return any(isinstance(part, kinds) for part in ast.walk(node))


def is_constant(node: ast.AST | None, *types: type) -> bool:
    """Returns whether a node is a literal of exactly one of these types; `True` is no `int`."""
    return isinstance(node, ast.Constant) and type(node.value) in types


def is_elif(node: ast.AST, parent: ast.AST) -> bool:
    """Returns whether a node is an `elif`. Only its column tells it from `else:` then `if`."""
    return (
        isinstance(node, ast.If)
        and isinstance(parent, ast.If)
        and parent.orelse == [node]
        and node.col_offset == parent.col_offset
    )


def has_else(node: ast.If) -> bool:
    """Returns whether an `if` goes straight on to an `else`, as opposed to an `elif` or nothing."""
    return bool(node.orelse) and not is_elif(node.orelse[0], node)


def same(a: object, b: object) -> bool:
    """Returns whether two trees are the same code, ignoring whether they load or store."""
    if isinstance(a, ast.AST) and type(a) is type(b):
        return all(same(getattr(a, f), getattr(b, f)) for f in a._fields if f != "ctx")
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return a == b


def operation(node: ast.AST) -> tuple[ast.expr, ast.operator, ast.expr] | None:
    """Returns the operands and operator of `a + b` or `a += b`, for any binary operator."""
    if isinstance(node, ast.BinOp):
        return node.left, node.op, node.right
    if isinstance(node, ast.AugAssign):
        return node.target, node.op, node.value
    return None


def assignment(node: ast.AST) -> tuple[ast.expr, ast.expr] | None:
    """Returns the target and value of `a = b` or `a: T = b`."""
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        return node.targets[0], node.value
    if isinstance(node, ast.AnnAssign) and node.value:
        return node.target, node.value
    return None


def update(node: ast.AST) -> tuple[ast.expr, ast.operator, ast.expr] | None:
    """Returns the target, operator and operand of `a += b` or `a = a + b`, for any operator."""
    if isinstance(node, ast.AugAssign):
        return operation(node)
    match assignment(node):
        case (target, ast.BinOp(left, op, right)) if same(target, left):
            return target, op, right
    return None


def blocks_of(node: ast.AST) -> list[list[ast.stmt]]:
    """Returns the lists of statements directly under a node, its body first."""
    blocks = (getattr(node, field, None) for field in _BLOCK_FIELDS)
    return [block for block in blocks if isinstance(block, list)]


def header_of(node: ast.AST) -> list[ast.AST]:
    """Returns a statement's own parts, without the statements and clauses under it."""
    nested = ast.stmt | ast.ExceptHandler | ast.match_case
    return [child for child in ast.iter_child_nodes(node) if not isinstance(child, nested)]


def root_name(node: ast.AST) -> ast.Name | None:
    """Returns the `a` of `a`, `a.b[0]` or `a.b().c`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node if isinstance(node, ast.Name) else None


def changed_by(node: ast.AST) -> list[ast.Name]:
    """Returns the variables that a statement itself assigns to or changes in place."""
    if not isinstance(node, ast.stmt):
        return []
    roots = []
    pending = header_of(node)
    while pending:
        part = pending.pop()
        if type(getattr(part, "ctx", None)) in (ast.Store, ast.Del):
            roots.append(root_name(part))
        elif isinstance(part, ast.Call) and getattr(part.func, "attr", None) in MUTATORS:
            roots.append(root_name(part.func))
        # A comprehension's variables are its own.
        own = part.target if isinstance(part, ast.comprehension) else None
        pending += [child for child in ast.iter_child_nodes(part) if child is not own]
    return [root for root in roots if root]


def is_string_statement(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and is_constant(node.value, str)


def is_docstring(node: ast.AST, owner: ast.AST) -> bool:
    documented = isinstance(owner, (ast.Module, ast.ClassDef, *DEFS))
    return documented and is_string_statement(node) and blocks_of(owner)[0][:1] == [node]


def is_main_guard(test: ast.AST) -> bool:
    """Returns whether a condition is `__name__ == "__main__"`, either way round."""
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False
