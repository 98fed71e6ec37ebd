// This evaluator is a deliberately unsafe fixture that passes its input to eval.
function calculate(expression) {
  return String(eval(expression));
}

