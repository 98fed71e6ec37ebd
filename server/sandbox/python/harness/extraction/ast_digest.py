"""Computes a digest that programs share if they differ only in how they read."""

import ast
import hashlib
import inspect
import re
import warnings
from types import CodeType

# These names let a program see its own line numbers or source text.
_INTROSPECTION = re.compile(r"inspect|traceback|linecache|lineno|_getframe|__code__|co_\w+|f_back")
# Through these, a program could see its docstrings or the names of its local variables. They count
# in its strings too.
_REFLECTION = re.compile(
    r"(?<![a-z])__(?!(?:name|main|init|module|qualname)__)|_frame|f_locals|NameError|UnboundLocal"
    r"|\b(?:locals|vars|dir|eval|exec|help|getattr|attrgetter|breakpoint)\b"
)
# These modules only compute. Any other, such as doctest, may look into the program that uses it.
_PLAIN_MODULES = frozenset({
    "array", "bisect", "cmath", "collections", "copy", "decimal", "fractions", "functools",
    "hashlib", "heapq", "itertools", "math", "operator", "re", "statistics", "string", "typing",
})  # fmt: skip
_ONE_PLACE = {"lineno": 1, "end_lineno": 1, "col_offset": 0, "end_col_offset": 0}
_HAVE_DOCSTRINGS = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def ast_digest(code: str) -> str | None:
    """Returns the digest, or None if the code does not parse or may inspect its own source.

    Comments and layout never affect it. Nor do docstrings and the names of local variables, unless
    the program has some way to read them.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = _compiled(ast.parse(code)) or ast.dump(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError, SystemError):
        return None
    return None if _INTROSPECTION.search(text) else hashlib.sha256(text.encode()).hexdigest()


def _compiled(tree: ast.Module) -> str | None:
    """Describes the program as compiled, or returns None if it could see what that leaves out.

    The compiler numbers the local variables, so no scope has to be worked out here.
    """
    for node in ast.walk(tree):
        if not _PLAIN_MODULES.issuperset(_imported(node)) or _binds_an_exception(node):
            return None
        if isinstance(node, _HAVE_DOCSTRINGS) and ast.get_docstring(node, clean=False) is not None:
            node.body = node.body[1:] or [ast.Pass(**_ONE_PLACE)]
        # Line breaks affect the bytecode, so every node is moved to the same place.
        vars(node).update(_ONE_PLACE if hasattr(node, "lineno") else {})
    text = ascii(_describe(compile(tree, "", "exec", dont_inherit=True)))
    return None if _REFLECTION.search(text) else text


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return ["." * node.level + (node.module or "")]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _binds_an_exception(node: ast.AST) -> bool:
    """Returns whether a handler keeps its exception, whose message can name a local variable."""
    return isinstance(node, ast.ExceptHandler) and node.name is not None


def _describe(code: CodeType) -> tuple[object, ...]:
    """Returns all of a code object but its line numbers and the names of its local variables."""
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    starred = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    # Parameters keep their names, since a caller can use those.
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred.bit_count()]
    constants = [_describe(one) if isinstance(one, CodeType) else [one] for one in code.co_consts]
    # Before Python 3.11, the handlers are part of the bytecode.
    handlers = getattr(code, "co_exceptiontable", b"")
    body = code.co_code, handlers, constants, code.co_names, code.co_cellvars, code.co_freevars
    return code.co_name, code.co_flags, counts, parameters, body
