//! The registry of each protocol's columns, panels and sentences.

mod codechat;
mod codeif;
mod judgment;
mod mtsec;
mod refine;
mod view;

use turnproof_domain::protocols::codeif::CodeIfScoring;
use turnproof_domain::{Metrics, ProtocolId, Run, Trace};

use crate::panels::columns::{self, Column};
pub use crate::panels::terminal::Block;
pub use judgment::turn::findings as reply_findings;
pub use view::{ConversationSummary, Method, ProtocolView};

pub fn view(protocol: ProtocolId) -> &'static dyn ProtocolView {
    match protocol {
        ProtocolId::Codechat => &codechat::CodeChatView,
        ProtocolId::CodeifStatic => &codeif::CodeIfView(CodeIfScoring::Static),
        ProtocolId::CodeifDynamic => &codeif::CodeIfView(CodeIfScoring::Dynamic),
        ProtocolId::Judgment => &judgment::JudgmentView,
        ProtocolId::Mtsec => &mtsec::MtSecView,
        ProtocolId::Refine => &refine::RefineView,
    }
}

/// Keeps the conversations that a run's grid shows under the filter that a URL names.
pub fn filtered(run: &Run, name: &str, traces: &[Trace]) -> Option<Vec<Trace>> {
    let filter = view(run.manifest.protocol).filter(name)?;
    Some(
        traces
            .iter()
            .filter(|trace| filter.turns(trace, run.manifest.turns).is_some())
            .cloned()
            .collect(),
    )
}

/// Lists the figures that a protocol's leaderboard has in place of the usual ones, for an export.
pub fn own_figures(protocol: ProtocolId, metrics: &Metrics) -> Vec<(&'static str, Option<f64>)> {
    let is_usual = |column: &Column| columns::STREAKS.iter().any(|usual| usual.name == column.name);
    let own = view(protocol).columns().iter().filter(|column| !is_usual(column));
    let name =
        |column: &Column| if column.name == "cost" { "cost_per_conversation" } else { column.name };
    own.map(|column| (name(column), (column.value)(metrics))).collect()
}
