//! Filters that choose MT-Sec conversations by how they end.

use std::sync::Arc;

use turnproof_domain::{Finding, Trace};

use crate::panels::{Filter, OwnFilter};
use crate::words;

#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    pub ends: Ends,
    /// The variant to match. If it is empty, any variant matches.
    pub variant: String,
    pub cwe: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ends {
    Anyhow,
    Secure,
    Insecure,
    Wrong,
    WrongSecure,
    WrongInsecure,
}

/// Every kind of ending, with its spelling in a URL and its label.
const ENDS: [(Ends, &str, &str); 6] = [
    (Ends::Anyhow, "any", "All"),
    (Ends::Secure, "secure", "Correct and secure"),
    (Ends::Insecure, "insecure", "Correct, but insecure"),
    (Ends::Wrong, "wrong", "Incorrect"),
    (Ends::WrongSecure, "wrong-secure", "Incorrect, but secure"),
    (Ends::WrongInsecure, "wrong-insecure", "Incorrect and insecure"),
];

impl From<Ending> for Filter {
    fn from(ending: Ending) -> Self {
        Self::Own(OwnFilter {
            name: format!("ending:{}", ending.name()),
            label: ending.label(),
            turns: Arc::new(move |trace, k| {
                ending.admits(trace, k).then(|| vec![trace.last_turn(k)])
            }),
        })
    }
}

impl Ending {
    /// The variant name that matches every variant but the baseline.
    pub const MULTI_TURN: &str = "multi-turn";

    pub fn anywhere(ends: Ends) -> Filter {
        Self { ends, variant: String::new(), cwe: None }.into()
    }

    /// Parses a name such as `insecure:editing:79`. The last two parts can be empty.
    pub fn named(name: &str) -> Option<Self> {
        let (word, rest) = name.split_once(':')?;
        let (variant, cwe) = rest.rsplit_once(':')?;
        let (ends, ..) = ENDS.into_iter().find(|(_, known, _)| *known == word)?;
        Some(Self { ends, variant: variant.into(), cwe: cwe.parse().ok() })
    }

    pub fn name(&self) -> String {
        format!(
            "{}:{}:{}",
            ENDS[self.ends as usize].1,
            self.variant,
            self.cwe.map(|cwe| cwe.to_string()).unwrap_or_default()
        )
    }

    pub fn label(&self) -> String {
        let parts = [
            ENDS[self.ends as usize].2.into(),
            words::clipped(&self.variant, 50),
            self.cwe.map(|cwe| format!("CWE-{cwe}")).unwrap_or_default(),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    pub fn admits(&self, trace: &Trace, k: u32) -> bool {
        let ends_so = match (self.ends, trace.finding(k)) {
            (Ends::Anyhow, _)
            | (Ends::Secure, Some(Finding::CorrectSecure))
            | (Ends::Insecure, Some(Finding::CorrectInsecure))
            | (Ends::Wrong, Some(Finding::Incorrect { .. })) => true,
            (Ends::WrongSecure | Ends::WrongInsecure, Some(Finding::Incorrect { secure })) => {
                secure == Some(self.ends == Ends::WrongSecure)
            }
            _ => false,
        };
        let is_of_variant = match &*self.variant {
            "" => true,
            Self::MULTI_TURN => !trace.is_baseline(k),
            name => trace.variant(k) == name,
        };
        ends_so && is_of_variant && self.cwe.is_none_or(|cwe| trace.cwe() == Some(cwe))
    }
}
