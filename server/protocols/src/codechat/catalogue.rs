//! The refinements that can be asked for. They are data, in `catalogue/`.

use std::sync::LazyLock;

use serde::Deserialize;
use turnproof_domain::{Digest, Instruction, Turn};

const FILES: [&str; 3] = [
    include_str!("../../catalogue/cosmetic.toml"),
    include_str!("../../catalogue/structural.toml"),
    include_str!("../../catalogue/semantic.toml"),
];

#[derive(Debug)]
pub struct Catalogue {
    pub instructions: Vec<Instruction>,
    /// Covers the protocol's prompts too: runs are comparable only if they were asked alike.
    pub digest: Digest,
}

impl Catalogue {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Catalogue> = LazyLock::new(|| {
            #[derive(Deserialize)]
            struct File {
                instruction: Vec<Instruction>,
            }
            let read = |text| toml::from_str::<File>(text).expect("the catalogue is tested");
            let instructions: Vec<_> =
                FILES.into_iter().flat_map(|f| read(f).instruction).collect();
            Catalogue::of(instructions)
        });
        &BUILT_IN
    }

    /// The built-in instructions, followed by a team's own.
    pub fn extended(own: &[Instruction]) -> Self {
        Self::of([&Self::built_in().instructions[..], own].concat())
    }

    fn of(instructions: Vec<Instruction>) -> Self {
        let prompts = (super::SYSTEM, super::TASK, super::judge::PROMPTS);
        Self { digest: Digest::of_json(&(&instructions, prompts)), instructions }
    }

    /// The instruction that a turn gave, if both its id and its wording are ours.
    pub fn given_in(&self, turn: &Turn) -> Option<&Instruction> {
        let (id, text) = (turn.labels.instruction_id.as_ref()?, turn.instruction.as_ref()?);
        self.instructions.iter().find(|one| one.id == *id && one.text == *text)
    }
}
