//! What each form of answer does to a repository's files.
#![cfg(test)]

use std::collections::BTreeMap;

use turnproof_domain::protocols::TaskExtras;
use turnproof_domain::*;
use turnproof_protocols::submission::Submission;
use turnproof_protocols::{Dialogue, for_run};

const MONEY: &str = "import math\n\n\nclass Invoice:\n    @property\n    def total(self):\n        return sum(self.lines)\n\n    def other(self):\n        return math.pi\n";

/// Applies an answer about a function in the first of these files, and returns the files that changed.
fn apply(
    files: &[(&str, &str)],
    name: &str,
    reply: &str,
) -> Result<BTreeMap<String, Option<String>>, Failure> {
    let snapshot = Snapshot::of_texts(files.iter().copied());
    let repository = Repository {
        digest: snapshot.digest(),
        snapshot,
        tests: TestSuite::default(),
        toolchain: Toolchain { root: "/repo".into(), ..Toolchain::default() },
        withheld: BTreeMap::new(),
        survivors: Vec::new(),
    };
    let target =
        TargetFunction { path: files[0].0.into(), name: name.into(), ..TargetFunction::default() };
    let task = Task {
        extras: TaskExtras { target: Some(target), ..TaskExtras::default() },
        kind: TaskKind::Repository(repository.into()),
        ..Task::default()
    };
    let manifest = Manifest::uploaded(ProtocolId::Refine, 10);
    let key = ConversationKey::default();
    let turn = Turn { reply: Some(reply.into()), ..Turn::new(1, TurnKind::Instruction) };
    match for_run(&manifest).submission(&Dialogue::unstarted(&manifest, &task, &key), &turn, None) {
        Submission::Files { workspace, .. } => Ok(workspace.changed_files().unwrap()),
        Submission::Nothing(Outcome::Fail(failure), _) => Err(failure),
        _ => panic!("{reply}"),
    }
}

/// Returns the one file's text after an answer that is a single block of code.
fn merged(path: &str, before: &str, name: &str, code: &str) -> String {
    let changed =
        apply(&[(path, before)], name, &format!("Here it is:\n```\n{code}```\nDone.")).unwrap();
    changed[path].clone().unwrap()
}

#[test]
fn every_form_of_one_change_gives_the_same_file() {
    let after = MONEY.replace("sum(self.lines)", "math.fsum(self.lines)");
    let hunk =
        "@@ -7 +7 @@\n-        return sum(self.lines)\n+        return math.fsum(self.lines)\n";
    let replacement = "<<<<<<< SEARCH\n        return sum(self.lines)\n=======\n        return math.fsum(self.lines)\n>>>>>>> REPLACE\n";
    let method = "def total(self):\n    return math.fsum(self.lines)\n";
    for reply in [
        format!("```python\n{method}```"),
        method.into(),
        format!("```python\nimport math\n\n{method}\nprint(total(x))\nresult = total(x)\n```\n```bash\npytest\n```"),
        "```python\n    @property\n    def total(self):\n        return math.fsum(self.lines)\n```".into(),
        "```python\nclass Invoice:\n    # ... rest unchanged\n    def total(self):\n        return math.fsum(self.lines)\n\n    def other(self):\n        ...\n```".into(),
        format!("Before:\n```python\ndef total(self):\n    return 0\n```\nAfter:\n```python\n{method}```"),
        format!("`src/money.py`:\n```python\n{after}```"),
        format!("```python\n# money.py\n{after}```"),
        format!("```python title=\"/repo/src/money.py\"\n{method}```"),
        format!("```diff\ndiff --git a/src/money.py b/src/money.py\n--- a/src/money.py\n+++ b/src/money.py\n{hunk}```"),
        format!("```diff\n{hunk}```"),
        format!("src/money.py\n```\n{replacement}```"),
        replacement.into(),
    ] {
        let changed = apply(&[("src/money.py", MONEY)], "Invoice.total", &reply);
        assert_eq!(changed, Ok([("src/money.py".into(), Some(after.clone()))].into()), "{reply}");
    }
}

#[test]
fn prose_changes_nothing_and_a_diff_that_does_not_fit_or_leaves_the_tree_fails() {
    let outcome = |reply| apply(&[("money.py", MONEY)], "Invoice.total", reply);
    assert_eq!(outcome("No change is needed."), Ok(BTreeMap::new()));
    assert_eq!(outcome("```diff\n@@ -1 +1 @@\n-absent\n+new\n```"), Err(Failure::FailedDiff));
    assert_eq!(outcome("```python\ndef total(self\n    return [1\n```"), Err(Failure::SyntaxError));
    assert_eq!(outcome("../outside.py\n```python\nx = 1\n```"), Err(Failure::FailedDiff));
}

#[test]
fn one_diff_creates_changes_and_deletes_files() {
    let reply = "```diff\n--- /dev/null\n+++ b/c.py\n@@ -0,0 +1 @@\n+C = 1\n--- a/b.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-B = 1\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-def f(): pass\n+def f(): return\n```";
    let changed = apply(&[("a.py", "def f(): pass\n"), ("b.py", "B = 1\n")], "f", reply).unwrap();
    let texts: Vec<_> = changed.values().map(Option::as_deref).collect();
    assert_eq!(texts, [Some("def f(): return\n"), None, Some("C = 1\n")]);
}

#[test]
fn helpers_constants_and_imports_go_where_each_language_needs_them() {
    let python = merged(
        "a.py",
        MONEY,
        "Invoice.total",
        "import os\nRATE = 2\n\ndef _net(self):\n    return RATE\n\ndef total(self):\n    return self._net()\n",
    );
    assert_eq!(
        python,
        MONEY
            .replace("math\n\n\n", "math\nimport os\n\n\nRATE = 2\n\n\n")
            .replace("    @property", "    def _net(self):\n        return RATE\n\n    @property")
            .replace("sum(self.lines)", "self._net()")
    );

    let class = "export class A {\n  f() {\n    return 1;\n  }\n\n  g() {}\n}\n";
    let script = merged(
        "a.ts",
        class,
        "A.f",
        "/** Doc. */\nf() {\n  return this.h();\n}\n\nprivate h() {\n  return 1;\n}\n",
    );
    assert_eq!(
        script,
        "export class A {\n  private h() {\n    return 1;\n  }\n\n  /** Doc. */\n  f() {\n    return this.h();\n  }\n\n  g() {}\n}\n"
    );

    let module = "/** Old. */\nexport function f() {\n  return 1;\n}\nexport function g() {}\n";
    assert_eq!(
        merged("a.js", module, "f", "function f() {\n  return 2;\n}\n"),
        module.replace('1', "2")
    );

    let go = "package a\n\nimport (\n\t\"fmt\"\n\t\"os\"\n)\n\nfunc F() string {\n\treturn fmt.Sprint(1)\n}\n\nfunc G() { os.Exit(1) }\n";
    let code = "import \"strconv\"\n\nfunc F() string {\n\treturn strconv.Itoa(1)\n}\n";
    assert_eq!(
        merged("a.go", go, "F", code),
        go.replace("\t\"fmt\"\n", "")
            .replace("\n)\n", "\n)\nimport \"strconv\"\n")
            .replace("fmt.Sprint", "strconv.Itoa")
    );

    let rust = "use std::cmp::{max, min};\n\nimpl A {\n    #[inline]\n    pub fn f(&self) -> u8 {\n        1\n    }\n}\n";
    let code = "use std::cmp::max;\nconst ONE: u8 = 1;\npub fn f(&self) -> u8 {\n    ONE\n}\n";
    assert_eq!(
        merged("a.rs", rust, "A.f", code),
        rust.replace("  1\n", "  ONE\n").replace("impl", "const ONE: u8 = 1;\n\nimpl")
    );

    let java = "package a;\n\nclass A {\n    int f(int x) {\n        return 1;\n    }\n\n    int f() {\n        return 0;\n    }\n}\n";
    let code = "private static final int ONE = 1;\n\nint f(int x) {\n    return ONE;\n}\n";
    let expected = java
        .replace("return 1", "return ONE")
        .replace("    int f() {", "    private static final int ONE = 1;\n\n    int f() {");
    assert_eq!(merged("A.java", java, "A.f", code), expected);
}

#[test]
fn a_function_that_is_given_in_a_new_file_leaves_its_old_one() {
    let before = "import os\n\n\ndef f():\n    return 1\n\n\ndef g():\n    return os.sep\n";
    let reply = "pkg/new.py\n```python\ndef f():\n    return 1\n```\nAnd in `pkg/a.py`:\n```python\nfrom .new import f\n```";
    let changed = apply(&[("pkg/a.py", before)], "f", reply).unwrap();
    assert_eq!(
        changed["pkg/a.py"].as_deref(),
        Some("import os\nfrom .new import f\n\n\ndef g():\n    return os.sep\n")
    );
    assert_eq!(changed["pkg/new.py"].as_deref(), Some("def f():\n    return 1\n"));
}
