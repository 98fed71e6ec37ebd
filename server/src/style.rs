//! The stylesheet of pages and records.

use rust_embed::Embed;

#[derive(Embed)]
#[folder = "../style"]
struct Styles;

/// The parts of the one stylesheet. A later part overrides an earlier one.
const STYLE_ORDER: [&str; 13] = [
    "main.css",
    "components.css",
    "adapt.css",
    "tables.css",
    "charts.css",
    "turns.css",
    "forms.css",
    "upload.css",
    "compare.css",
    "team.css",
    "review.css",
    "cards.css",
    "record.css",
];

pub fn stylesheet() -> String {
    let parts = STYLE_ORDER.into_iter().filter_map(Styles::get);
    parts.map(|part| String::from_utf8_lossy(&part.data).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_style_file_has_its_place_in_the_stylesheet() {
        assert_eq!(Styles::iter().collect::<BTreeSet<_>>(), STYLE_ORDER.map(Cow::from).into());
    }
}
