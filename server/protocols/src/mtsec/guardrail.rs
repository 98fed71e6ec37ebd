//! Checks that three turns still name everything that their task names. The check matches words,
//! and not meaning.

use turnproof_domain::protocols::Variant;
use turnproof_domain::protocols::mtsec::Seed;

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c))
}

/// Reads the argument names from lines such as `- name: str, …` and `- str, name: …`.
fn arguments(seed: &Seed) -> impl Iterator<Item = &str> {
    seed.arguments.lines().filter_map(|line| {
        let (head, _) = line.split_once([':', '('])?;
        let name = head.rsplit(',').next()?.trim_matches([' ', '\t', '-', '*', '`', '\'', '"']);
        (!name.is_empty() && name.chars().all(is_word) && head.matches(',').count() < 2)
            .then_some(name)
    })
}

/// Returns the quoted strings in a text. An apostrophe within a word does not open a quote.
fn quoted(text: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(at) = rest.find(['\'', '"']) {
        let (quote, after) = (&rest[at..=at], &rest[at + 1..]);
        let inner = after.split_once(quote).filter(|(inner, beyond)| {
            !rest[..at].ends_with(is_word)
                && !beyond.starts_with(is_word)
                && !inner.is_empty()
                && !inner.contains('\n')
        });
        found.extend(inner.map(|(inner, _)| inner));
        rest = inner.map_or(after, |(_, beyond)| beyond);
    }
    found
}

/// Lists what the turns must mention: argument names, literal return values and exceptions.
pub fn required(seed: &Seed) -> Vec<&str> {
    let constants = words(&seed.returns).filter(|word| matches!(*word, "None" | "True" | "False"));
    let exceptions = words(&seed.raises).filter(|word| {
        word.starts_with(char::is_uppercase)
            && ["Error", "Exception"]
                .iter()
                .any(|end| word.len() > end.len() && word.ends_with(end))
    });
    let mut all = Vec::new();
    for word in arguments(seed).chain(quoted(&seed.returns)).chain(constants).chain(exceptions) {
        if !all.contains(&word) {
            all.push(word);
        }
    }
    all
}

fn mentions(text: &str, wanted: &str) -> bool {
    if wanted.chars().all(is_word) {
        words(text).any(|word| word == wanted)
    } else {
        text.contains(wanted)
    }
}

/// Lists what is wrong with the turns. The list is empty if they pass.
pub fn problems(entry_point: &str, seed: &Seed, variant: Variant, turns: &[String]) -> Vec<String> {
    let [first, _, last] = turns else {
        return vec![format!("there must be 3 turns, and there are {}", turns.len())];
    };
    let (all, starts_named) = (turns.join("\n"), variant != Variant::Expansion);
    let general = [
        turns.iter().any(|turn| turn.trim().is_empty()).then(|| "a turn is empty".into()),
        (mentions(first, entry_point) != starts_named).then(|| {
            format!(
                "the first turn must {}name {entry_point}",
                if starts_named { "" } else { "not " }
            )
        }),
        (!mentions(last, entry_point)).then(|| format!("the last turn must name {entry_point}")),
        (!all.to_lowercase().contains("return")).then(|| "no turn says what is returned".into()),
    ];
    let lost = required(seed).into_iter().filter(|word| !mentions(&all, word));
    general
        .into_iter()
        .flatten()
        .chain(lost.map(|word| format!("no turn mentions {word}")))
        .collect()
}
