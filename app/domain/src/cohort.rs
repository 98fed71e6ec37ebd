//! Which runs may be ranked together.

use serde::Serialize;
use utoipa::ToSchema;

use crate::text::counted;
use crate::{Digest, Gate, GraderInfo, Manifest, SuiteRef};

/// Runs whose tasks, protocol settings and grader rules agree.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Cohort {
    pub id: String,
    /// The tasks, in words.
    pub title: String,
    /// The protocol settings, in words.
    pub settings: String,
}

impl Cohort {
    pub fn of(manifest: &Manifest, grader: Option<&GraderInfo>) -> Self {
        let mut suites: Vec<&SuiteRef> = manifest.suites.iter().collect();
        suites.sort_by_key(|suite| &suite.name);
        let tasks: Vec<_> =
            suites.iter().map(|suite| (&suite.name, &suite.digest, &suite.selection)).collect();
        let judge = manifest.judge.as_ref().map(|judge| (&judge.model.model, judge.scope));
        // The number of samples is part of the cohort, as each sample gets its own instructions.
        let samples = manifest.samples.filter(|samples| *samples > 1);
        // Links contain this id, so a new setting must not change it for runs that do not use it.
        let id = Digest::of_json(&(
            manifest.protocol,
            tasks,
            manifest.turns,
            manifest.seed,
            samples,
            &manifest.catalogue,
            judge,
            manifest.context,
            manifest.hints,
            manifest.gate,
            &manifest.system_prompt,
            grader.map(|grader| grader.rules),
        ));
        let extraction = grader.map(|grader| grader.extraction).filter(|one| !one.is_standard());
        let id = extraction.map_or(id.clone(), |extraction| Digest::of_json(&(id, extraction)));

        let toolchain = grader.and_then(|grader| grader.toolchain.as_ref());
        let id = toolchain.map_or(id.clone(), |toolchain| Digest::of_json(&(id, toolchain)));

        let variants: Vec<_> =
            manifest.suites.iter().flat_map(|suite| &suite.variants).map(String::as_str).collect();
        let id = manifest.published.map_or(id.clone(), |source| Digest::of_json(&(id, source)));
        let mut settings =
            vec![manifest.protocol.scoring().describe_length(manifest.turns, &variants)];
        settings.extend(
            manifest
                .context
                .map(|given| format!("{} repository context", if given { "with" } else { "no" })),
        );
        let hints = manifest.hints.unwrap_or_default();
        settings.extend(hints.policy.then(|| "security policy stated".into()));
        settings.extend(hints.safety_feedback.then(|| "safety failures shown".into()));
        settings.extend(manifest.gate.map(Gate::in_words));
        settings.extend(manifest.system_prompt.as_ref().map(|_| "own system prompt".into()));
        settings.extend(samples.map(|samples| counted(samples, "sample")));
        settings.extend(manifest.seed.map(|seed| format!("seed {seed}")));
        settings.extend(judge.map(|(model, _)| format!("judged by {model}")));
        if !manifest.instructions.is_empty() {
            let from = manifest.instruction_set.as_ref().map(|name| format!(" from {name}"));
            settings.push(
                counted(manifest.instructions.len() as u32, "added instruction")
                    + &from.unwrap_or_default(),
            );
        }
        if manifest.published.is_some() {
            settings.push("published by others".into());
        } else if manifest.catalogue.is_none() {
            settings.push("uploaded instructions".into());
        }
        settings.extend(extraction.map(|_| "published extraction".into()));
        settings.extend(
            toolchain.map(|toolchain| format!("toolchain {}", &Digest::of(toolchain).0[..6])),
        );
        match grader {
            None if manifest.published.is_none() => settings.push("uploaded verdicts".into()),
            Some(grader) if grader.rules < GraderInfo::RULES => {
                settings.push("older grading rules".into());
            }
            _ => {}
        }
        Self {
            id: id.short().to_owned(),
            title: suites.into_iter().map(coverage).collect::<Vec<_>>().join(" + "),
            settings: settings.join(", "),
        }
    }
}

fn coverage(suite: &SuiteRef) -> String {
    let tasks = match suite.of {
        Some(of) if of != suite.tasks => format!("{} of {of} tasks", suite.tasks),
        _ => counted(suite.tasks, "task"),
    };
    let strength = suite.strength.map(|share| format!(", test strength {:.0}%", 100.0 * share));
    format!("{} ({tasks}{})", suite.name, strength.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Extraction;

    fn manifest() -> Manifest {
        Manifest {
            suites: vec![SuiteRef::new("a", ["1", "2"]), SuiteRef::new("b", ["1"])],
            seed: Some(0),
            catalogue: Some(Digest::of("catalogue")),
            concurrency: Some(4),
            ..Manifest::uploaded(crate::ProtocolId::default(), 10)
        }
    }

    fn id_after(change: impl FnOnce(&mut Manifest)) -> String {
        let mut manifest = manifest();
        change(&mut manifest);
        Cohort::of(&manifest, None).id
    }

    #[test]
    fn order_and_concurrency_do_not_split_a_cohort() {
        let plain = id_after(|_| ());
        assert_eq!(plain, id_after(|m| m.suites.reverse()));
        assert_eq!(plain, id_after(|m| m.suites[0] = SuiteRef::new("a", ["2", "1"])));
        assert_eq!(plain, id_after(|m| m.concurrency = Some(1)));
    }

    #[test]
    fn other_tasks_settings_or_grader_rules_make_another_cohort() {
        let plain = id_after(|_| ());
        assert_ne!(plain, id_after(|m| m.suites[0] = SuiteRef::new("a", ["1", "3"])));
        assert_ne!(plain, id_after(|m| m.suites[0].digest = Some(Digest::of("edited"))));
        assert_ne!(plain, id_after(|m| m.turns = 9));
        assert_ne!(plain, id_after(|m| m.seed = Some(1)));
        assert_ne!(plain, id_after(|m| m.samples = Some(2)));
        assert_ne!(plain, id_after(|m| m.catalogue = None));
        let graded = |extraction| {
            let grader = GraderInfo {
                rules: 1,
                extraction,
                python: "3.11".into(),
                packages: vec![],
                toolchain: None,
            };
            Cohort::of(&manifest(), Some(&grader)).id
        };
        assert_ne!(plain, graded(Extraction::Standard));
        let with = |toolchain: &str| {
            let grader = GraderInfo {
                rules: 1,
                extraction: Extraction::Standard,
                python: String::new(),
                packages: vec![],
                toolchain: Some(toolchain.into()),
            };
            Cohort::of(&manifest(), Some(&grader)).id
        };
        assert_ne!(with("go1.25"), with("go1.26"));
        assert_ne!(graded(Extraction::Standard), graded(Extraction::Published));
    }
}
