//! What graded a run, and whether that grading still stands.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Run, word_enum};

word_enum! {
    "lowercase",
    /// How the program is found in a reply.
    #[derive(Default)]
    pub enum Extraction {
        /// Turnproof's reader, which is the same under every protocol.
        #[default]
        Standard,
        /// The rule of the benchmark's authors, for reproducing their figures.
        Published,
    }
}

impl Extraction {
    pub fn is_standard(&self) -> bool {
        *self == Self::Standard
    }
}

/// What graded a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GraderInfo {
    /// The version of the grading rules. It goes up with any change that could alter a verdict.
    pub rules: u32,
    #[serde(default)]
    pub extraction: Extraction,
    pub python: String,
    pub packages: Vec<String>,
    /// The tools and dependencies that ran a repository's own tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<String>,
}

impl GraderInfo {
    /// The current version of the grading rules. Raise it whenever a change to extraction, limits,
    /// comparison or an adherence rule could change a verdict.
    pub const RULES: u32 = 2;

    pub fn in_words(&self) -> String {
        let extraction =
            if self.extraction.is_standard() { "" } else { ", with the published extraction" };
        format!("Rules version {}{extraction}", self.rules)
    }
}

impl Run {
    pub fn extraction(&self) -> Extraction {
        self.grader.as_ref().map(|grader| grader.extraction).unwrap_or_default()
    }

    /// Whether the run's verdicts come from rules that have since been corrected.
    pub fn needs_regrading(&self) -> bool {
        self.grader.as_ref().is_some_and(|grader| grader.rules < GraderInfo::RULES)
    }

    pub fn advice_to_regrade(&self) -> Option<String> {
        self.needs_regrading().then(|| {
            format!(
                "{} was graded by older rules, which misread some replies and counted unused code \
                 as following an instruction. Regrade it, which calls no model: turnproof grade {}",
                self.name(),
                self.id
            )
        })
    }

    /// Returns the caveat, if there is one, about replies that someone else collected.
    pub fn how_collected(&self) -> Option<&'static str> {
        let manifest = &self.manifest;
        let uploaded = manifest.suites.iter().filter(|_| manifest.subject.is_none());
        uploaded
            .filter_map(|suite| manifest.protocol.scoring().collection_caveat(&suite.name))
            .next()
            .or(manifest.published.and_then(crate::PublicResults::caveat))
    }
}
