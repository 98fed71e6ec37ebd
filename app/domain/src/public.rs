//! Results that others have published, and the credit that goes with them.

use strum::VariantArray;

use crate::word_enum;

word_enum! {
    "kebab-case",
    #[derive(VariantArray)]
    pub enum PublicResults {
        EvocodeBench,
        CodeifBench,
    }
}

impl PublicResults {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::EvocodeBench => "EvoCode-Bench",
            Self::CodeifBench => "CodeIF-Bench",
        }
    }

    pub fn model_count(self) -> u32 {
        match self {
            Self::EvocodeBench => 13,
            Self::CodeifBench => 9,
        }
    }

    /// Says who published the results, and how much of them was checked here.
    pub fn credit(self) -> &'static str {
        match self {
            Self::EvocodeBench => {
                "Published by others, and not graded here. These are the verdicts of EvoCode-Bench (UniPat AI, arXiv 2605.24110, MIT licence), from its results of 25 June 2026: one attempt by each model in the terminus-2 agent, on 25 of its 26 tasks."
            }
            Self::CodeifBench => {
                "The replies were published by the authors of CodeIF-Bench (Wang and others, arXiv 2503.22688) in February 2025, and graded here."
            }
        }
    }

    /// Says where these figures mean something else than those of a run made here.
    pub fn caveat(self) -> Option<&'static str> {
        (self == Self::EvocodeBench).then_some(
            "Each round of EvoCode-Bench adds requirements and tests, so a failure after a pass is not always a regression. A round with no published result is left as missing here, where its authors score it as failed.",
        )
    }

    /// Says whether there are replies to grade, and not only verdicts.
    pub fn has_replies(self) -> bool {
        self == Self::CodeifBench
    }
}
