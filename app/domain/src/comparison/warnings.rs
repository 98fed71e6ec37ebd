//! What a reader must know before trusting a comparison's verdict.

use super::Comparison;
use crate::{Provenance, Run, RunState};

/// Lists the warnings for a comparison. One about different cohorts comes first, if there is one.
pub fn all(a: &Run, b: &Run, both: &Comparison) -> Vec<String> {
    let mut warnings = Vec::new();
    if !both.comparable && both.remedy.is_none() {
        let splitting = both.differences.iter().filter(|one| one.splits_cohorts);
        let names: Vec<_> = splitting.map(|one| one.setting.to_lowercase()).collect();
        warnings.push(format!(
            "These runs are not comparable: they differ in {}. Any gap may come from that, and \
             not from the models.",
            names.join(", ")
        ));
    }
    if both.missing_could_change_a_verdict() {
        warnings.push(
            "The missing verdicts could make one of these runs the winner, so do not decide \
             without them."
                .into(),
        );
    }
    for (run, side, other) in [(a, &both.a, &both.b), (b, &both.b, &both.a)] {
        let name = &side.name;
        if run.state != RunState::Complete {
            warnings
                .push(format!("The run of {name} is {}, so its figures are partial.", run.state));
        }
        if let Some(source) = run.manifest.published {
            warnings.push(source.credit().into());
        } else if run.provenance == Provenance::SelfReported {
            warnings.push(format!(
                "The verdicts of {name} were uploaded, and have not been checked here."
            ));
        }
        if side.metrics.delivered.is_none() && other.metrics.delivered.is_some() {
            warnings.push(format!(
                "No follow-up of {name} was judged, so nothing shows whether it did as asked."
            ));
        }
        warnings.extend(run.advice_to_regrade());
    }
    warnings.extend(a.how_collected().or(b.how_collected()).map(String::from));
    let mut seen = std::collections::HashSet::new();
    warnings.retain(|text| seen.insert(text.clone()));
    warnings
}
