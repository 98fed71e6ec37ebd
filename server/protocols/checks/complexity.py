def _turnproof_check_complexity(name: str, limit: int) -> None:
    """Fails when the named function's cyclomatic complexity is over the limit.

    Decisions are counted as radon 6 counts them, except that those of nested functions and
    classes, and those inside an assert, count too. A helper defined outside the function does not.
    """
    import ast
    import inspect

    # The reply shares this file, and may have taken these names for itself.
    from builtins import bool, callable, getattr, globals, isinstance, len, max, open, sum  # noqa: UP029
    from typing import Any

    functions = (ast.FunctionDef, ast.AsyncFunctionDef)

    def decisions(node: Any) -> int:
        kind = node.__class__.__name__
        if kind in ("If", "IfExp", "Assert"):
            return 1
        if kind in ("For", "AsyncFor", "While"):
            return 1 + bool(node.orelse)
        if kind in ("Try", "TryStar"):
            return len(node.handlers) + bool(node.orelse)
        if kind == "BoolOp":
            return len(node.values) - 1
        if kind == "comprehension":
            return 1 + len(node.ifs)
        if kind == "match_case":
            # A catch-all case is an `else`.
            return getattr(node.pattern, "pattern", node) is not None
        return 0

    def complexity(function: Any) -> int:
        body = function.body if isinstance(function, functions) else [function.body]
        return 1 + sum(decisions(node) for part in body for node in ast.walk(part))

    def definitions(scope: ast.AST) -> Any:
        for node in ast.iter_child_nodes(scope):
            if isinstance(node, functions):
                if node.name == name:
                    yield node
            elif not isinstance(node, ast.ClassDef):
                yield from definitions(node)

    function = globals().get(name)
    assert callable(function), f"{name} is not defined"
    with open(__file__, "rb") as file:
        tree = ast.parse(file.read())

    # By name first, because a decorator can hide the function that it wraps.
    found = [*definitions(tree)][-1:]
    if not found:
        # A lambda, or another function under this name.
        code = getattr(inspect.unwrap(function), "__code__", None)
        assert code and code.co_filename == __file__, f"{name} has no source to measure"
        found = [
            node
            for node in ast.walk(tree)
            if isinstance(node, (*functions, ast.Lambda))
            and [*getattr(node, "decorator_list", []), node][0].lineno == code.co_firstlineno
        ]
    measured = max(complexity(node) for node in found)
    assert measured <= limit, (
        f"{name} has a cyclomatic complexity of {measured}; the most allowed is {limit}"
    )
