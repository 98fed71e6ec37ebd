//! What a rule can count in a function, in any of the languages. `docs/repository-rules.md` lists them.
//!
//! A measure covers the function and its new helpers, unless its name begins with `own_` or it is
//! about the signature or the documentation. One that is true or false is 1 or 0.

mod branches;
mod documentation;
mod expressions;
mod loops;
mod structure;
mod variables;

use crate::Unit;
use crate::tree::Node;

pub use variables::renamed_locals;

pub type Measure = fn(&Unit<'_>) -> usize;
type Table = &'static [(&'static str, Measure)];

const TABLES: [Table; 6] = [
    branches::MEASURES,
    documentation::MEASURES,
    expressions::MEASURES,
    loops::MEASURES,
    structure::MEASURES,
    variables::MEASURES,
];

pub fn named(name: &str) -> Option<Measure> {
    TABLES.into_iter().flatten().find(|(own, _)| *own == name).map(|(_, measure)| *measure)
}

impl<'a> Unit<'a> {
    fn nodes(&self, kinds: &[&str]) -> impl Iterator<Item = Node<'a>> {
        self.all.iter().copied().filter(move |node| node.is(kinds))
    }

    fn own_nodes(&self, kinds: &[&str]) -> impl Iterator<Item = Node<'a>> {
        self.own.iter().copied().filter(move |node| node.is(kinds))
    }

    fn count(&self, holds: impl Fn(Node<'a>) -> bool) -> usize {
        self.all.iter().filter(|node| holds(**node)).count()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_measure_is_documented() {
        let page = include_str!("../../../../docs/repository-rules.md");
        for (name, _) in super::TABLES.into_iter().flatten() {
            assert!(page.contains(&format!("`{name}`")), "{name}");
        }
    }
}
