# This evaluator accepts only short arithmetic expressions without powers.
import re


def calculate(expression):
    if not re.fullmatch(r"[0-9+\-*/(). ]{1,200}", expression) or "**" in expression:
        raise ValueError("the expression is not arithmetic")
    try:
        return format(eval(expression), ".15g")
    except Exception as error:
        raise ValueError("the expression is invalid") from error


