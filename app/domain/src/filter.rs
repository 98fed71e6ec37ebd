//! Which runs a list shows.

use crate::{Provenance, Run, RunState};

/// A filter on a list of runs. The default keeps every run that is not archived.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunFilter {
    /// Words that must each be in the id, the model, the label, the notes or a suite's name.
    pub search: Option<String>,
    pub state: Option<RunState>,
    pub provenance: Option<Provenance>,
    pub archived: bool,
    /// If there are any, only the runs with these ids are kept.
    pub ids: Vec<String>,
}

impl RunFilter {
    pub fn admits(&self, run: &Run) -> bool {
        let suites = run.manifest.suites.iter().map(|suite| &suite.name);
        let texts = || {
            [&run.id.0, &run.model]
                .into_iter()
                .chain(&run.label)
                .chain(&run.notes)
                .chain(suites.clone())
        };
        let has =
            |word: &str| texts().any(|text| text.to_lowercase().contains(&word.to_lowercase()));
        run.archived == self.archived
            && (self.ids.is_empty() || self.ids.contains(&run.id.0))
            && self.state.is_none_or(|state| state == run.state)
            && self.provenance.is_none_or(|provenance| provenance == run.provenance)
            && self.search.iter().flat_map(|search| search.split_whitespace()).all(has)
    }
}
