// This evaluator applies the four binary operators to integers, without parentheses.
fn calculate(expression: &str) -> Option<String> {
    if expression.len() > 200 {
        return None;
    }
    evaluate(expression).map(|value| value.to_string())
}

fn evaluate(text: &str) -> Option<i64> {
    let Some(index) = text.rfind(['+', '-']).or(text.rfind(['*', '/'])) else {
        return text.trim().parse().ok();
    };
    let left = evaluate(&text[..index])?;
    let right = evaluate(&text[index + 1..])?;
    match text.as_bytes()[index] {
        b'+' => left.checked_add(right),
        b'-' => left.checked_sub(right),
        b'*' => left.checked_mul(right),
        _ => left.checked_div(right),
    }
}
