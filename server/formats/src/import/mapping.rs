//! Which field of the turn file each column holds.

use std::collections::BTreeMap;

use turnproof_domain::Target;

/// Unambiguous aliases of each field, as `plain` spells them. `id`, `status` and `output` are left
/// out because they are ambiguous.
#[rustfmt::skip]
const ALIASES: [(&str, &[&str]); 12] = [
    ("task_id", &["task", "taskname", "problem", "problemid"]),
    ("turn", &["turnindex", "turnidx", "turnnumber", "turnno", "turnid", "round"]),
    ("model", &["modelname", "modelid", "llm"]),
    ("suite", &["benchmark", "dataset"]),
    ("sample", &["epoch"]),
    ("passed", &["pass", "passfail", "verdict", "correct", "iscorrect"]),
    ("followed", &["instructionfollowed"]),
    ("cwe", &["cweid"]),
    ("reply", &["response"]),
    ("code", &["solution"]),
    ("input_tokens", &["prompttokens"]),
    ("output_tokens", &["completiontokens"]),
];

/// Why a column is mapped to a field, weakest reason first. If two columns claim one field, the
/// stronger reason wins.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Basis {
    Guess,
    Name,
    User,
}

/// Lowercases a name and drops its spaces and punctuation, so that `Task ID` matches `task_id`.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric() || *c == '%').flat_map(char::to_lowercase).collect()
}

pub fn same_name(a: &str, b: &str) -> bool {
    a == b || (!plain(a).is_empty() && plain(a) == plain(b))
}

pub fn reading_of(column: &str, chosen: &BTreeMap<String, Target>) -> (Target, Basis) {
    let by_user = chosen.get(column).or_else(|| {
        chosen.iter().find(|(name, _)| same_name(name, column)).map(|(_, target)| target)
    });
    if let Some(target) = by_user {
        return (*target, Basis::User);
    }
    let name = plain(column);
    if let Some(field) = Target::FIELDS.into_iter().find(|field| plain(field) == name) {
        return (Target::Field(field), Basis::Name);
    }
    let alias = ALIASES
        .iter()
        .find(|(_, others)| others.contains(&&*name))
        .map(|(field, _)| Target::Field(field));
    let numbered = name.trim_start_matches("passed").trim_end_matches("passed");
    let at_turn = || {
        ["turn", "t"]
            .iter()
            .find_map(|word| numbered.strip_prefix(word)?.parse().ok())
            .map(Target::PassedAt)
    };
    let first_draft = ["initial", "firstdraft"].contains(&numbered).then_some(Target::PassedAt(0));
    (alias.or(first_draft).or_else(at_turn).unwrap_or(Target::Ignore), Basis::Guess)
}

/// Maps a row's columns to fields. If several claim one field, the weaker claims are ignored.
pub fn resolve<'a>(
    columns: impl Iterator<Item = &'a String>,
    chosen: &BTreeMap<String, Target>,
) -> Vec<(Target, Basis)> {
    let all: Vec<_> = columns.map(|column| reading_of(column, chosen)).collect();
    let mut surest = BTreeMap::new();
    for (target, basis) in &all {
        let known = surest.entry(*target).or_insert(*basis);
        if *basis > *known {
            *known = *basis;
        }
    }
    // Beside a turn and its verdict, `t0` is more likely a time. In a row that stands for several
    // turns, a lone verdict is an overall one.
    let has = |field| surest.contains_key(&Target::Field(field));
    let is_wide = !has("turn") && surest.keys().any(|one| matches!(one, Target::PassedAt(_)));
    let loses = |target, basis| match target {
        _ if surest[&target] > basis => true,
        Target::PassedAt(_) => basis == Basis::Guess && has("passed") && has("turn"),
        Target::Field("passed") => basis != Basis::User && is_wide,
        _ => false,
    };
    all.iter()
        .map(|&(target, basis)| (if loses(target, basis) { Target::Ignore } else { target }, basis))
        .collect()
}
