//! Rules over a function's measures, such as `after.loops < before.loops and not go`.
//!
//! A rule is written as a Python expression, so the Python grammar parses it. It is never run.

use crate::measures::{self, Measure};
use crate::tree::Node;
use crate::{SourceFile, Unit};

const MAX_RULE_BYTES: usize = 2000;
/// The one measure that needs both sides of a change.
const RENAMED_LOCALS: &str = "renamed_locals";

pub struct Rule(Expression);

enum Expression {
    Number(i64),
    Before(Measure),
    After(Measure),
    RenamedLocals,
    Not(Box<Self>),
    Binary(fn(i64, i64) -> i64, Box<[Self; 2]>),
}

impl Rule {
    /// Parses a rule that says when an instruction applies. Its measures have bare names.
    pub fn of_code(text: &str) -> Result<Self, String> {
        Self::parse(text, false)
    }

    /// Parses a rule that says when one was followed. Its measures follow `before.` or `after.`.
    pub fn of_change(text: &str) -> Result<Self, String> {
        Self::parse(text, true)
    }

    fn parse(text: &str, is_of_change: bool) -> Result<Self, String> {
        let file = SourceFile::parse("rule.py", &format!("({text})"));
        let file = file.filter(|file| !file.has_errors && text.len() <= MAX_RULE_BYTES);
        let file =
            file.ok_or(format!("it is not an expression of at most {MAX_RULE_BYTES} bytes"))?;
        match file.root().children().collect::<Vec<_>>()[..] {
            [only] => Expression::of(only, is_of_change).map(Self),
            _ => Err("it is not one expression".into()),
        }
    }

    pub fn holds_for(&self, code: &Unit<'_>) -> bool {
        self.holds_between(code, code)
    }

    pub fn holds_between(&self, before: &Unit<'_>, after: &Unit<'_>) -> bool {
        self.0.value(before, after) != 0
    }
}

impl Expression {
    fn of(node: Node<'_>, is_of_change: bool) -> Result<Self, String> {
        let node = node.inner();
        let text = node.text();
        let measure = |name: &str| {
            measures::named(name)
                .ok_or_else(|| format!("{name:?} is no measure of a repository's code"))
        };
        let unsupported = || format!("{text:?} is not something that a rule can say");
        let operands: Vec<_> = node.children().collect();
        match (node.kind(), &operands[..]) {
            ("integer", _) => text.parse().map(Self::Number).map_err(|_| unsupported()),
            ("identifier", _) if !is_of_change => measure(text).map(Self::Before),
            ("identifier", _) if text == RENAMED_LOCALS => Ok(Self::RenamedLocals),
            ("identifier", _) => Err(format!("write before.{text} or after.{text}")),
            ("attribute", [side, name]) if is_of_change => match side.text() {
                "before" => measure(name.text()).map(Self::Before),
                "after" => measure(name.text()).map(Self::After),
                _ => Err(unsupported()),
            },
            ("not_operator", [operand]) => Ok(Self::Not(Self::of(*operand, is_of_change)?.into())),
            (_, [left, right]) => {
                let apply = node
                    .operator()
                    .and_then(|one| operation(one.text()))
                    .ok_or_else(unsupported)?;
                let sides = [Self::of(*left, is_of_change)?, Self::of(*right, is_of_change)?];
                Ok(Self::Binary(apply, sides.into()))
            }
            _ => Err(unsupported()),
        }
    }

    fn value(&self, before: &Unit<'_>, after: &Unit<'_>) -> i64 {
        match self {
            Self::Number(number) => *number,
            Self::Before(measure) => measure(before) as i64,
            Self::After(measure) => measure(after) as i64,
            Self::RenamedLocals => measures::renamed_locals(before, after) as i64,
            Self::Not(operand) => (operand.value(before, after) == 0).into(),
            Self::Binary(apply, sides) => {
                apply(sides[0].value(before, after), sides[1].value(before, after))
            }
        }
    }
}

fn operation(operator: &str) -> Option<fn(i64, i64) -> i64> {
    Some(match operator {
        "and" => |a, b| (a != 0 && b != 0).into(),
        "or" => |a, b| (a != 0 || b != 0).into(),
        "==" => |a, b| (a == b).into(),
        "!=" => |a, b| (a != b).into(),
        "<" => |a, b| (a < b).into(),
        "<=" => |a, b| (a <= b).into(),
        ">" => |a, b| (a > b).into(),
        ">=" => |a, b| (a >= b).into(),
        "+" => i64::saturating_add,
        "-" => i64::saturating_sub,
        "*" => i64::saturating_mul,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_that_cannot_be_evaluated_is_refused_with_its_cause() {
        let why = |rule: Result<Rule, String>| rule.err().unwrap();
        assert!(why(Rule::of_code("loopz > 0")).contains("\"loopz\" is no measure"));
        assert!(
            why(Rule::of_code("after.loops > 0")).contains("not something that a rule can say")
        );
        assert!(why(Rule::of_code("open('x')")).contains("not something that a rule can say"));
        assert!(why(Rule::of_code("loops >")).contains("not an expression"));
        assert!(why(Rule::of_code("loops)\n(loops")).contains("not one expression"));
        assert_eq!(why(Rule::of_change("loops == 0")), "write before.loops or after.loops");
    }
}
