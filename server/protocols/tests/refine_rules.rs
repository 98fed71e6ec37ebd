//! The reviewer's requests, against examples in each language.
#![cfg(test)]

use std::collections::BTreeSet;

use serde::Deserialize;
use turnproof_domain::{Overlay, Snapshot, TargetFunction};
use turnproof_protocols::refine::CATALOGUE;
use turnproof_syntax::{Revision, Rule};

const FILES: [(&str, &str); 6] = [
    ("py", include_str!("refine/py.toml")),
    ("js", include_str!("refine/js.toml")),
    ("ts", include_str!("refine/ts.toml")),
    ("go", include_str!("refine/go.toml")),
    ("rs", include_str!("refine/rs.toml")),
    ("java", include_str!("refine/java.toml")),
];

#[derive(Deserialize)]
struct Example {
    instruction: String,
    function: String,
    followed: bool,
    /// The file in the snapshot, where earlier turns have already changed it.
    original: Option<String>,
    before: String,
    after: String,
    new_file: Option<String>,
}

fn examples() -> Vec<(&'static str, Example)> {
    #[derive(Deserialize)]
    struct File {
        example: Vec<Example>,
    }
    let read = |(ending, text)| {
        toml::from_str::<File>(text).unwrap().example.into_iter().map(move |one| (ending, one))
    };
    FILES.into_iter().flat_map(read).collect()
}

/// Returns whether the request applies, whether the example followed it, and whether doing nothing did.
fn verdicts(ending: &str, example: &Example) -> Option<[bool; 3]> {
    let path = format!("code.{ending}");
    let snapshot =
        Snapshot::of_texts([(&*path, &**example.original.as_ref().unwrap_or(&example.before))]);
    let target = TargetFunction {
        path: path.clone(),
        name: example.function.clone(),
        ..TargetFunction::default()
    };
    let revision = |text: &String, new_file: Option<&String>| {
        let mut overlay = Overlay::new();
        snapshot.edit(&mut overlay, &path, Some(text.clone()));
        snapshot.edit(&mut overlay, &format!("moved.{ending}"), new_file.cloned());
        Revision::new(&snapshot, &overlay, &target)
    };
    let revisions =
        [revision(&example.before, None), revision(&example.after, example.new_file.as_ref())];
    let (before, after) = revisions[0].unit().zip(revisions[1].unit())?;
    let instruction =
        CATALOGUE.instructions.iter().find(|one| one.id == example.instruction).unwrap();
    let rules = instruction.rules.as_ref().unwrap();
    let followed = Rule::of_change(&rules.followed).unwrap();
    let applies = Rule::of_code(&rules.applies).unwrap().holds_for(&before);
    Some([
        applies,
        followed.holds_between(&before, &after),
        applies && followed.holds_between(&before, &before),
    ])
}

#[test]
fn each_example_gets_its_verdict_and_doing_nothing_follows_no_request() {
    let mut wrong = Vec::new();
    for (ending, example) in examples() {
        let found = verdicts(ending, &example);
        if found != Some([true, example.followed, false]) {
            wrong.push(format!("{ending} {} {}: {found:?}", example.instruction, example.followed));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_request_has_an_example_that_follows_it() {
    let shown: BTreeSet<_> = examples()
        .into_iter()
        .filter(|(_, one)| one.followed)
        .map(|(_, one)| one.instruction)
        .collect();
    assert_eq!(shown, CATALOGUE.instructions.iter().map(|one| one.id.clone()).collect());
}
