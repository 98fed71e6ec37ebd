//! The refinements that can be asked for. They are data, in `catalogue/`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use turnproof_domain::{Digest, Instruction, Turn, TurnGrade};

const FILES: [&str; 3] = [
    include_str!("../../catalogue/cosmetic.toml"),
    include_str!("../../catalogue/structural.toml"),
    include_str!("../../catalogue/semantic.toml"),
];

/// The released `followed` rules, by instruction id. The file says why the digest needs them.
static RELEASED_RULES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../catalogue/released_rules.toml")).expect("the file is tested")
});

/// Maps an instruction's id to the error that, if raised, shows that it was not followed.
static REFUTATIONS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../catalogue/refutations.toml")).expect("the file is tested")
});

/// Says whether a test made the program raise an error that the instruction forbids.
pub fn is_refuted(instruction: &Instruction, grade: &TurnGrade) -> bool {
    let Some(error) = REFUTATIONS.get(&instruction.id) else { return false };
    let mut failures = grade.checks.iter().flat_map(|check| &check.failures);
    failures.any(|case| case.actual.starts_with(&format!("raised {error}")))
}

#[derive(Debug)]
pub struct Catalogue {
    pub instructions: Vec<Instruction>,
}

impl Catalogue {
    /// Reads the texts of catalogue files that ship with Turnproof.
    pub(crate) fn read(files: &[&str]) -> Self {
        #[derive(Deserialize)]
        struct File {
            instruction: Vec<Instruction>,
        }
        let read = |text| toml::from_str::<File>(text).expect("the catalogue is tested");
        Self { instructions: files.iter().flat_map(|text| read(text).instruction).collect() }
    }

    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::read(&FILES));
        &BUILT_IN
    }

    /// Returns a catalogue of the built-in instructions, followed by a team's own.
    pub fn extended(own: &[Instruction]) -> Self {
        Self { instructions: [&Self::built_in().instructions[..], own].concat() }
    }

    /// Returns the digest of the instructions together with a protocol's two prompts and the
    /// judge's, since runs are comparable only if they were asked alike.
    pub fn digest(&self, system: &str, task: &str) -> Digest {
        let prompts = (system, task, super::judge::PROMPTS);
        let mut as_released = self.instructions.clone();
        for Instruction { id, rules, .. } in &mut as_released {
            if let Some((rules, followed)) = rules.as_mut().zip(RELEASED_RULES.get(id)) {
                rules.followed.clone_from(followed);
            }
        }
        Digest::of_json(&(&as_released, prompts))
    }

    /// Returns the instruction that a turn gave, if both its id and its text match the catalogue.
    pub fn given_in(&self, turn: &Turn) -> Option<&Instruction> {
        let (id, text) = (turn.labels.instruction_id.as_ref()?, turn.instruction.as_ref()?);
        self.instructions.iter().find(|one| one.id == *id && one.text == *text)
    }
}
