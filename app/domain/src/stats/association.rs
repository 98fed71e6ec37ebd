//! Measures of a 2×2 table, given row by row as `[a, b, c, d]`.

/// Phi: (ad − bc) / √((a+b)(c+d)(a+c)(b+d)). Undefined when a row or a column is empty.
pub fn phi([a, b, c, d]: [f64; 4]) -> Option<f64> {
    let margins = (a + b) * (c + d) * (a + c) * (b + d);
    (margins > 0.0).then(|| (a * d - b * c) / margins.sqrt())
}

/// Cohen's kappa, with agreement on the diagonal. Undefined when chance alone forces agreement.
pub fn kappa([a, b, c, d]: [f64; 4]) -> Option<f64> {
    let chance_disagreement = (a + b) * (b + d) + (a + c) * (c + d);
    (chance_disagreement > 0.0).then(|| 2.0 * (a * d - b * c) / chance_disagreement)
}
