//! The refinements that can be asked for. They are data, in `catalogue/`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use turnproof_domain::{Digest, Labels, Operation, Scope, Turn, TurnKind};

const FILES: [&str; 3] = [
    include_str!("../../catalogue/cosmetic.toml"),
    include_str!("../../catalogue/structural.toml"),
    include_str!("../../catalogue/semantic.toml"),
];

#[derive(Debug)]
pub struct Catalogue {
    pub instructions: Vec<Instruction>,
    /// Covers the prompts too: runs are comparable only if all that is said to a model agrees.
    pub digest: Digest,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Instruction {
    pub id: String,
    pub scope: Scope,
    pub operation: Operation,
    pub text: String,
    /// Absent where only a judge can decide.
    #[serde(flatten)]
    pub rules: Option<Rules>,
}

/// Expressions over measures of the code, which the sandbox evaluates.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rules {
    pub applies: String,
    pub followed: String,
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
            let prompts = (super::SYSTEM, super::TASK, super::judge::PROMPTS);
            Catalogue { digest: Digest::of_json(&(&instructions, prompts)), instructions }
        });
        &BUILT_IN
    }

    /// The instruction that a turn gave, if both its id and its wording are ours.
    pub fn given_in(&self, turn: &Turn) -> Option<&Instruction> {
        let (id, text) = (turn.labels.instruction_id.as_ref()?, turn.instruction.as_ref()?);
        self.instructions.iter().find(|one| one.id == *id && one.text == *text)
    }
}

impl Instruction {
    /// The turn that asks for this.
    pub fn turn(&self, index: u32) -> Turn {
        let labels = Labels {
            instruction_id: Some(self.id.clone()),
            scope: Some(self.scope),
            operation: Some(self.operation),
        };
        let instruction = Some(self.text.clone());
        Turn { instruction, labels, ..Turn::new(index, TurnKind::Instruction) }
    }
}
