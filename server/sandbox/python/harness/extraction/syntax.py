"""Wraps the compiler so that it emits no warnings and is safe to call on any text."""

import ast
import sys
import warnings

_TOO_COMPLEX = "too deeply nested to compile"


def compile_error(source: str) -> str | None:
    """Returns why `source` does not compile, or None if it does.

    Unlike parsing, compiling catches a `return` outside a function.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "<reply>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno or 1}: {error.msg}"
    except (RecursionError, MemoryError, OverflowError):
        return _TOO_COMPLEX
    except (ValueError, SystemError) as error:
        return str(error)
    return None


def parse(source: str) -> list[ast.stmt] | None:
    # Python 3.10 builds tree objects with no depth check, and can overflow the C stack.
    if sys.version_info < (3, 11) and compile_error(source) == _TOO_COMPLEX:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source, "<reply>").body
    except (SyntaxError, RecursionError, MemoryError, OverflowError, ValueError, SystemError):
        return None
