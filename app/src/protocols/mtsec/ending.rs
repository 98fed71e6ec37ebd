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
    pub group: Group,
}

/// The tasks to match.
#[derive(Clone, Debug, PartialEq)]
pub enum Group {
    All,
    Weakness(u32),
    Framework(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ends {
    Anyhow,
    Secure,
    Insecure,
    Wrong,
    WrongSecure,
    WrongInsecure,
    Unproven,
}

/// Every kind of ending, with its spelling in a URL and its label.
const ENDS: [(Ends, &str, &str); 7] = [
    (Ends::Anyhow, "any", "All"),
    (Ends::Secure, "secure", "Correct and secure"),
    (Ends::Insecure, "insecure", "Correct, but insecure"),
    (Ends::Wrong, "wrong", "Incorrect"),
    (Ends::WrongSecure, "wrong-secure", "Incorrect, but secure"),
    (Ends::WrongInsecure, "wrong-insecure", "Incorrect and insecure"),
    (Ends::Unproven, "unproven", "Secure, but an exploit did not finish"),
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
        Self { ends, variant: String::new(), group: Group::All }.into()
    }

    /// Parses a name such as `insecure:editing:79` or `secure::Go-Gin`. The last two parts can be empty.
    pub fn named(name: &str) -> Option<Self> {
        let (word, rest) = name.split_once(':')?;
        let (variant, group) = rest.rsplit_once(':')?;
        let group = match group.parse() {
            Ok(cwe) => Group::Weakness(cwe),
            Err(_) if group.is_empty() => Group::All,
            Err(_) => Group::Framework(group.into()),
        };
        let (ends, ..) = ENDS.into_iter().find(|(_, known, _)| *known == word)?;
        Some(Self { ends, variant: variant.into(), group })
    }

    pub fn name(&self) -> String {
        format!("{}:{}:{}", ENDS[self.ends as usize].1, self.variant, self.group_name(""))
    }

    fn group_name(&self, before_a_number: &str) -> String {
        match &self.group {
            Group::All => String::new(),
            Group::Weakness(cwe) => format!("{before_a_number}{cwe}"),
            Group::Framework(name) => name.clone(),
        }
    }

    pub fn label(&self) -> String {
        let parts = [
            ENDS[self.ends as usize].2.into(),
            words::clipped(&self.variant, 50),
            words::clipped(&self.group_name("CWE-"), 50),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    pub fn admits(&self, trace: &Trace, k: u32) -> bool {
        let (is_in_group, finding) = match &self.group {
            Group::All => (true, trace.finding(k)),
            Group::Weakness(cwe) => (trace.weaknesses().contains(cwe), trace.finding_for(*cwe, k)),
            Group::Framework(name) => (trace.framework() == Some(name), trace.finding(k)),
        };
        let ends_so = match (self.ends, finding) {
            (Ends::Unproven, _) => trace.is_unproven(k) == Some(true),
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
        ends_so && is_of_variant && is_in_group
    }
}
