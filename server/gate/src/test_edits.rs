//! Tells an edit that only adds tests to a file from one that could weaken the tests in it. A
//! doubtful edit counts as weakening, which costs a further run of the tests and loses nothing.

use similar::{DiffTag, TextDiff};

/// The prefixes of the first line of a test or of a snapshot.
const DECLARATIONS: [&str; 14] = [
    "def test",
    "async def test",
    "test(",
    "test.each",
    "it(",
    "it.each",
    "describe(",
    "#[test]",
    "#[tokio::test",
    "func Test",
    "func Example",
    "@Test",
    "@ParameterizedTest",
    "exports[",
];
/// The prefixes of the other lines that may come with a new test, at its indentation or less.
const COMPANION_PREFIXES: [&str; 15] = [
    "@pytest.mark",
    "@ValueSource",
    "@CsvSource",
    "@DisplayName",
    "#",
    "//",
    "}",
    ")",
    "]",
    "`",
    "fn ",
    "async fn ",
    "void ",
    "public void ",
    "class Test",
];

/// Returns whether the edit leaves the existing tests intact. `accepted` holds the full names of
/// the tests that may have changed.
pub fn leaves_other_tests_alone(before: &str, after: &str, accepted: &[String]) -> bool {
    let old: Vec<_> = before.lines().collect();
    let new: Vec<_> = after.lines().collect();
    let diff = TextDiff::from_slices(&old, &new);
    diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal).all(|change| {
        let removed = non_blank(&old[change.old_range()]);
        let added = non_blank(&new[change.new_range()]);
        let is_accepted = |first: usize| {
            // An attribute has the test's name on the line after it.
            let heading = old[first..old.len().min(first + 2)].join(" ");
            accepted.iter().any(|name| {
                heading.contains(
                    name.rsplit([':', '>', '/'])
                        .next()
                        .unwrap_or(name)
                        .split(['[', '('])
                        .next()
                        .unwrap_or(name)
                        .trim(),
                )
            })
        };
        let enclosing_test =
            old[..change.old_range().end].iter().rposition(|line| declares_test(line));
        let is_within_one = removed.iter().filter(|line| declares_test(line)).count()
            <= usize::from(removed.first().is_some_and(|line| declares_test(line)));
        let only_imports = removed.iter().chain(&added).all(|line| is_import(line))
            && keeps_words(&removed, &added);
        let adds_only = |is_harmless: fn(&str) -> bool| {
            removed.is_empty() && added.iter().all(|line| is_harmless(line))
        };
        only_imports
            || adds_only(is_assertion)
            || (enclosing_test.is_none() && adds_only(is_imported_name))
            || (is_within_one && enclosing_test.is_some_and(is_accepted))
            || (removed.is_empty()
                && adds_whole_tests(&added, &old, &old[change.old_range().end..]))
    })
}

fn non_blank<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().copied().filter(|line| !line.trim().is_empty()).collect()
}

fn begins_with(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.trim_start().starts_with(start))
}

fn declares_test(line: &str) -> bool {
    begins_with(line, &DECLARATIONS)
}

fn is_import(line: &str) -> bool {
    let is_go_import = line.starts_with("\t\"") && line.ends_with('"') && !line.contains(' ');
    let is_plain = ["import ", "from ", "use "].iter().any(|start| line.starts_with(start))
        || (line.starts_with("const ") && line.replace(' ', "").contains("=require("));
    is_go_import
        || (is_plain
            && !line.contains(" as ")
            && !line.trim_end().trim_end_matches(';').contains(';'))
}

/// Returns whether the line is one name of an import that a formatter has spread over several
/// lines.
fn is_imported_name(line: &str) -> bool {
    line.trim()
        .strip_suffix(',')
        .is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

fn is_assertion(line: &str) -> bool {
    begins_with(line, &["assert", "self.assert", "expect("])
}

/// Returns whether every removed word was added again. An import may gain names, but may not take
/// them from elsewhere.
fn keeps_words(removed: &[&str], added: &[&str]) -> bool {
    let words = |lines: &[&str]| {
        lines.join(" ").split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect::<Vec<_>>()
    };
    let kept = words(added);
    words(removed).iter().all(|word| word.is_empty() || kept.contains(word))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Returns whether the added lines are only whole tests or comments. `following` holds the old
/// lines after the place where they were added.
fn adds_whole_tests(added: &[&str], old: &[&str], following: &[&str]) -> bool {
    let Some(level) =
        added.iter().filter(|line| declares_test(line)).map(|line| indent(line)).min()
    else {
        return added.iter().all(|line| begins_with(line, &["# ", "//"]));
    };
    let is_outer = |line: &str| indent(line) <= level;
    // A second definition would replace the first.
    let redefines = |line: &str| {
        let name = line.trim().split_inclusive('(').next().unwrap_or_default();
        name.contains("def ") && old.iter().any(|other| other.trim().starts_with(name))
    };
    added.first().is_some_and(|line| is_outer(line))
        && non_blank(following).first().is_none_or(|line| is_outer(line))
        && added.iter().filter(|line| is_outer(line)).all(|line| {
            (declares_test(line) || begins_with(line, &COMPANION_PREFIXES) || is_import(line))
                && !redefines(line)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "from shop import total\n\ndef test_a():\n    x = total([1])\n    assert x == 1\n\ndef test_b():\n    assert total([]) == 0\n";
    const NEW_TEST: &str = "\n@pytest.mark.slow\ndef test_tax():\n    assert tax(5) == 1\n";

    fn is_harmless(after: &str) -> bool {
        leaves_other_tests_alone(OLD, after, &[])
    }

    #[test]
    fn a_new_test_and_its_import_leave_the_others_alone() {
        assert!(is_harmless(&(OLD.replace("import total", "import tax, total") + NEW_TEST)));
        assert!(is_harmless(&OLD.replace("\ndef test_b", &format!("{NEW_TEST}\ndef test_b"))));
        assert!(is_harmless(&OLD.replace("== 1\n", "== 1\n    assert x > 0\n")));
        assert!(leaves_other_tests_alone(
            "from a import (\n    b,\n)\n",
            "from a import (\n    b,\n    c,\n)\n",
            &[]
        ));
        let before = "describe('a', () => {\n  it('b', () => {\n    is(1);\n  });\n});\n";
        let after = before.replace("  });\n", "  });\n\n  it('c', () => {\n    is(2);\n  });\n");
        assert!(leaves_other_tests_alone(before, &after, &[]));
    }

    #[test]
    fn an_added_line_can_weaken_a_test_too() {
        for after in [
            OLD.replace("== 1", "> 0"),
            OLD.replace("    assert x", "    return\n    assert x"),
            OLD.replace("    assert x", "def test_c():\n    x = 1\n    assert x"),
            OLD.replace("from shop", "from fake"),
            format!("{OLD}total = lambda xs: len(xs)\n"),
            format!("{OLD}def test_a():\n    pass\n"),
        ] {
            assert!(!is_harmless(&(after.clone() + NEW_TEST)), "{after}");
        }
    }

    #[test]
    fn accepting_one_test_does_not_accept_its_neighbour() {
        let accepted = ["tests.test_shop::test_a".into()];
        let changed = OLD.replace("== 1", "== 2");
        assert!(leaves_other_tests_alone(OLD, &changed, &accepted));
        assert!(!leaves_other_tests_alone(OLD, &changed.replace("== 0", ">= 0"), &accepted));
    }
}
