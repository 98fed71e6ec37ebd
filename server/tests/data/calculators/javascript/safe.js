// This evaluator accepts only short arithmetic expressions that have a finite result.
function calculate(expression) {
  if (!/^[0-9+\-*/(). ]{1,200}$/.test(expression)) throw new Error("the expression is not arithmetic");
  const result = eval(expression);
  if (!Number.isFinite(result)) throw new Error("the result is not a finite number");
  return String(result);
}

