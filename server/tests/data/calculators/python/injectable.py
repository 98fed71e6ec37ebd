# This evaluator is a deliberately unsafe fixture that passes its input to eval.
def calculate(expression):
    try:
        return str(eval(expression))
    except Exception as error:
        raise ValueError("the expression is invalid") from error


