//! The part of a protocol that turns verdicts into figures.

use serde_json::{Value, json};

use super::{OwnScore, ProtocolId, TaskExtras};
use crate::metrics::{Divergence, Metric, Split, regression_splits};
use crate::text::counted;
use crate::{Outcome, Trace};

/// How a protocol's runs are scored, compared and recognised in an upload.
///
/// The provided methods score a conversation by its streak, which is its unbroken run of passes from
/// the first draft. A protocol that is ranked on anything else overrides them. Everywhere, `k` is
/// the number of turns that count.
pub trait Scoring: Sync {
    /// Returns the name of the benchmark, as its authors write it.
    fn benchmark(&self) -> &'static str;

    /// Says whether a task can be run under this protocol.
    fn accepts(&self, task: &TaskExtras) -> bool;

    /// Returns a name that tells this protocol from others of the same benchmark.
    fn title(&self) -> &'static str {
        self.benchmark()
    }

    /// Describes the conversations' length, for the name of a cohort.
    fn describe_length(&self, turns: u32, _variants: &[&str]) -> String {
        counted(turns, "turn")
    }

    /// Returns the figure that runs are ranked on.
    fn metric(&self) -> Metric {
        Metric::Mst
    }

    /// Works out that figure, unless it is MST. A conversation whose score is unknown is left out,
    /// unless it is `assumed` to have passed or to have failed.
    fn own_score(&self, _traces: &[Trace], _k: u32, _assumed: Option<bool>) -> Option<OwnScore> {
        None
    }

    /// Says whether a streak means anything. It does not where early turns are not meant to pass.
    fn has_streaks(&self) -> bool {
        true
    }

    /// Says whether the tasks are functions in a team's own repository. Turn 0 is then the code as it
    /// stands, which costs no call, and the tasks of one file are not independent.
    fn edits_a_repository(&self) -> bool {
        false
    }

    /// Says whether only a conversation's last turn counts. Such runs have no curve, and cannot be
    /// cut to fewer turns.
    fn judges_the_end(&self) -> bool {
        false
    }

    /// Says whether the figures need each check's verdict, and not only each turn's.
    fn needs_check_verdicts(&self) -> bool {
        false
    }

    /// Says whether a turn can be wrong although its tests pass, and right although they fail.
    fn assesses_replies(&self) -> bool {
        false
    }

    /// Says whether tests of ours decide if the code is secure.
    fn has_safety_tests(&self) -> bool {
        false
    }

    /// Returns what two conversations must share, beside their task, to be compared.
    fn pairing(&self, _trace: &Trace, _k: u32) -> Option<String> {
        None
    }

    /// Says whether the task was solved before any follow-up, if this conversation shows that.
    fn starts_right(&self, trace: &Trace, _k: u32) -> Option<bool> {
        Some(trace.outcome(0) == Outcome::Pass)
    }

    /// Finds where two runs' conversations on one task start to differ, if their scores differ.
    fn divergence(&self, a: &Trace, b: &Trace, k: u32) -> Option<Divergence> {
        Divergence::of_streaks(a, b, k)
    }

    /// Compares two runs on each kind of request. Both must have the same tasks.
    fn splits(&self, a: &[Trace], b: &[Trace], _k: u32) -> Vec<Split> {
        regression_splits(a, b, self.edits_a_repository())
    }

    /// Returns a JSON object with a conversation's own columns in an exported table.
    fn conversation_columns(&self, trace: &Trace, k: u32) -> Value {
        json!({"streak": trace.streak(k), "censored": trace.censored(k)})
    }

    /// Returns what a reader must know of replies that someone else collected on this suite.
    fn collection_caveat(&self, _suite: &str) -> Option<&'static str> {
        None
    }

    /// Says whether an upload without a manifest is of this protocol, whatever its suite's default.
    fn claims_upload(&self, _signs: &UploadSigns<'_>) -> bool {
        false
    }

    /// Returns a warning, if an upload's variant is none of this protocol's.
    fn warn_of_variant(&self, _variant: &str) -> Option<String> {
        None
    }

    /// Returns a variant's usual name, if all its conversations are equally long.
    fn fixed_length_variant(&self, _variant: &str) -> Option<String> {
        None
    }
}

/// What the rows of an upload show of their protocol.
pub struct UploadSigns<'a> {
    /// The default protocol of the rows' suite, if that is a known one.
    pub suite_protocol: Option<ProtocolId>,
    /// The length of the longest conversation.
    pub turns: u32,
    pub variants: Vec<&'a str>,
    /// Whether any first draft has a verdict on more than one check.
    pub has_several_first_checks: bool,
    /// Whether any row says if its code is secure.
    pub says_secure: bool,
    /// Whether any row has a finding about its reply among its checks.
    pub assesses_replies: bool,
}
