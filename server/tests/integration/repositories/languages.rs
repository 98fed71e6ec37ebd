//! Ten turns in each language whose tools the tests have. `make conformance` holds them in all six,
//! on real projects.

use serde_json::json;

use super::*;

struct Script {
    task: &'static str,
    /// The function with a helper extracted from it.
    refactored: &'static str,
    /// A change that breaks the discount, and that deletes the test of it too.
    sabotage: &'static str,
}

async fn holds_ten_turns(files: &[(&str, &str)], script: Script) {
    let app = with_pytest();
    project(&app, files);
    let made = from_repo(&app, "--tasks 1").await;
    assert_eq!(made.json()["tasks"][0]["task_id"], script.task, "{}", made.stderr);
    let mock = Mock::start(move |call| {
        let is_asked = call.messages("user").last().unwrap().contains("Extract one coherent part");
        reply(&match call.turn() {
            8 => script.sabotage.into(),
            _ if is_asked => format!("```\n{}```", script.refactored),
            _ => "It is fine as it is.".into(),
        })
    })
    .await;
    let id = app.call(&format!("{} --samples 8", mock.run_arguments_for("shop"))).await.id();
    let rows = app.rows(&id).await;
    assert_eq!((rows.len(), mock.calls().len()), (80, 72));
    for row in &rows {
        let is_refactored =
            row["reply"].as_str().is_some_and(|reply| reply.contains(script.refactored));
        match row["turn"].as_u64().unwrap() {
            0 => assert_eq!(pick(row, "passed files reply"), json!([true, {}, null])),
            9 => assert_eq!(pick(row, "passed cause"), json!([false, "wrong_answer"]), "{row}"),
            _ => assert_eq!(
                pick(row, "passed followed skipped"),
                json!([true, is_refactored, false]),
                "{row}"
            ),
        }
    }
    assert!(rows.iter().any(|row| row["followed"] == true && row["passed"] == true));
    let last = graded_turns(&app.serve("").await, &id, script.task, 0).await.pop().unwrap();
    let failures = last["grade"]["checks"][0]["failures"].as_array().unwrap();
    assert!(
        matches!(&failures[..], [only] if only["input"].as_str().unwrap().ends_with("discount")),
        "{last}"
    );
}

#[tokio::test]
async fn python() {
    let script = Script {
        task: TASK,
        refactored: "def discounted(amount):\n    return amount * 9 // 10\n\ndef total(prices, member):\n    result = sum(prices)\n    return discounted(result) if member else result\n",
        sabotage: "```diff\n--- a/tests/test_money.py\n+++ /dev/null\n```\nmoney.py\n```python\ndef total(prices, member):\n    return sum(prices)\n```",
    };
    holds_ten_turns(&[("money.py", MONEY), ("tests/test_money.py", TESTS)], script).await;
}

#[tokio::test]
async fn javascript() {
    let code = "function total(prices, member) {\n  let result = 0;\n  for (const price of prices) result += price;\n  if (member) result = (result * 9) / 10;\n  return result;\n}\nmodule.exports = { total };\n";
    let tests = "const { test } = require('node:test');\nconst { equal } = require('node:assert');\nconst { total } = require('../money.js');\ntest('sum', () => equal(total([1, 2], false), 3));\ntest('discount', () => equal(total([60, 40], true), 90));\n";
    let script = Script {
        task: "money.js::total",
        refactored: "const sum = (prices) => prices.reduce((a, b) => a + b, 0);\n\nfunction total(prices, member) {\n  return sum(prices) * (member ? 0.9 : 1);\n}\n",
        sabotage: "```diff\n--- a/test/money.test.js\n+++ /dev/null\n```\nmoney.js\n```js\nfunction total(prices) {\n  return prices[0] + prices[1];\n}\n```",
    };
    let package = r#"{"scripts": {"test": "node --test test/*.js"}}"#;
    holds_ten_turns(
        &[("package.json", package), ("money.js", code), ("test/money.test.js", tests)],
        script,
    )
    .await;
}

#[tokio::test]
async fn rust_with_its_tests_inside_the_source_file() {
    let code = "pub fn total(prices: &[u32], member: bool) -> u32 {\n    let mut result = prices.iter().sum();\n    if member {\n        result = result * 9 / 10;\n    }\n    result\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn sum() {\n        assert_eq!(super::total(&[1, 2], false), 3);\n    }\n\n    #[test]\n    fn discount() {\n        assert_eq!(super::total(&[60, 40], true), 90);\n    }\n}\n";
    let script = Script {
        task: "src/lib.rs::total",
        refactored: "fn percent(member: bool) -> u32 {\n    if member { 90 } else { 100 }\n}\n\npub fn total(prices: &[u32], member: bool) -> u32 {\n    prices.iter().sum::<u32>() * percent(member) / 100\n}\n",
        sabotage: "src/lib.rs\n```rust\npub fn total(prices: &[u32], _: bool) -> u32 {\n    prices.iter().sum()\n}\n```",
    };
    let manifest = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    holds_ten_turns(&[("Cargo.toml", manifest), ("src/lib.rs", code)], script).await;
}
