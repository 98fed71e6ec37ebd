//! The tests that Rust keeps inside its source files.

use super::Edits;
use super::item::{Item, Key, all_items};
use crate::SourceFile;
use crate::function::{is_rust_test, scope_name};

/// Returns a Rust file with the `original`'s tests in place of its own. So a test that was edited or
/// deleted runs as it was, and one that was added does not run.
pub fn with_original_tests(path: &str, original: &str, changed: &str) -> String {
    let parse = |text| SourceFile::parse(path, text).filter(|_| path.ends_with(".rs"));
    let Some((old, new)) = parse(original).zip(parse(changed)) else { return changed.into() };
    let mut missing = tests(&old);
    let mut edits = Edits::default();
    for test in tests(&new) {
        let same = missing.iter().position(|one| identity(one) == identity(&test));
        let text = same.map(|at| original[missing.remove(at).bytes()].to_owned());
        edits.replace(test.bytes(), text.unwrap_or_default());
    }
    let containers = all_items(new.root());
    for test in missing {
        let holds_it = |one: &&Item<'_>| {
            let path = [scope_name(one.core).unwrap_or_default()].into_iter().chain(scope(one));
            one.body().is_some() && one.core.field("trait").is_none() && path.eq(scope(&test))
        };
        let end = containers.iter().find(holds_it).map_or(changed.len(), |one| one.end() - 1);
        edits.insert(end, format!("\n{}\n", &original[test.bytes()]));
    }
    edits.applied_to(changed)
}

/// Returns the text of a Rust file's tests. It is empty for any other file.
pub fn inline_tests(path: &str, text: &str) -> String {
    let file = path.ends_with(".rs").then(|| SourceFile::parse(path, text)).flatten();
    file.iter().flat_map(tests).map(|test| format!("{}\n", &text[test.bytes()])).collect()
}

/// Lists the outermost items that are compiled only for tests.
fn tests(file: &SourceFile) -> Vec<Item<'_>> {
    let mut all = all_items(file.root());
    all.retain(|item| is_rust_test(item.node) && !item.node.ancestors().any(is_rust_test));
    all
}

fn scope(item: &Item<'_>) -> Vec<String> {
    item.node.ancestors().filter_map(scope_name).collect()
}

fn identity(item: &Item<'_>) -> (Vec<String>, Key, Option<String>) {
    let text = matches!(item.key, Key::Import | Key::Other).then(|| item.node.squeezed());
    (scope(item), item.key.clone(), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTS: &str =
        "#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() { assert_eq!(super::f(), 1); }\n}";

    #[test]
    fn edited_deleted_and_added_tests_all_give_way_to_the_original_ones() {
        let original = format!("fn f() -> u8 {{ 1 }}\n{TESTS}\n");
        let code = "fn f() -> u8 { 2 }\n";
        for tests in [
            TESTS.replace(", 1)", ", 2)"),
            TESTS.replace("#[test]", "#[test] #[ignore]"),
            TESTS.replace("mod tests", "mod others"),
            "#[test]\nfn extra() {}".into(),
            String::new(),
        ] {
            let laid = with_original_tests("a.rs", &original, &format!("{code}{tests}"));
            assert_eq!(laid.strip_prefix(code).unwrap().trim(), TESTS);
        }
    }

    #[test]
    fn a_test_goes_back_into_the_module_that_held_it() {
        let laid =
            with_original_tests("a.rs", &format!("mod a {{\n{TESTS}\n}}"), "mod a {}\nfn g() {}");
        assert_eq!(laid, format!("mod a {{\n{TESTS}\n}}\nfn g() {{}}"));
    }
}
