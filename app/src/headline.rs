//! How each protocol's headline figure is named and written.

use turnproof_domain::metrics::{Headline, Metric};

use crate::format::{percent, points, signed, turns};

const STREAK_SCORE: &str =
    "Passes in a row from the first draft, whether or not a turn did as asked.";
const MET_SCORE: &str = "Instructions met at the end.";
const FIRST_DRAFTS_RIGHT: &str = "whose first draft both got right";

type Show = fn(Option<f64>) -> String;

#[derive(Clone, Copy)]
pub struct Wording {
    metric: Metric,
    pub name: &'static str,
    pub about: &'static str,
    pub question: &'static str,
    /// The phrase for what the better of two runs does. `does_most` is for the best of several.
    pub does_more: &'static str,
    pub does_most: &'static str,
    /// The unit in which a gap between two runs is given.
    pub unit: &'static str,
    pub value: Show,
    pub gap: Show,
    /// The words that describe one conversation's score.
    pub per_conversation: &'static str,
    /// Whether a conversation's score is only a yes or a no.
    pub is_yes_or_no: bool,
    /// The words that follow "the tasks" for those that two runs both solved before any follow-up.
    pub solved_by_both: &'static str,
    /// The heading of the row for those tasks, unless it is about first drafts.
    pub solved_by_both_row: Option<&'static str>,
}

impl Wording {
    pub fn of(metric: Metric) -> Self {
        match metric {
            Metric::Mst => Self {
                metric,
                name: "Sustainable turns",
                about: "Mean Sustainable Turns: how many turns in a row the code passes all its \
                        tests, counted from the first draft and averaged over tasks. A wrong \
                        first draft counts 0, and a later recovery adds nothing.",
                question: "Who keeps code working longest?",
                does_more: "keeps code working longer",
                does_most: "keeps code working longest",
                unit: "turns",
                value: turns,
                gap: signed,
                per_conversation: STREAK_SCORE,
                is_yes_or_no: false,
                solved_by_both: FIRST_DRAFTS_RIGHT,
                solved_by_both_row: None,
            },
            Metric::Delivered => Self {
                metric,
                name: "Delivered turns",
                about: "Delivered turns: the sustainable turns, less each follow-up that was not \
                        carried out. A model that does all that it is asked scores its Mean \
                        Sustainable Turns, and one that leaves working code as it is scores 1.",
                question: "Who keeps code working while doing as asked?",
                does_more: "delivers more turns",
                does_most: "delivers the most turns",
                unit: "turns",
                value: turns,
                gap: signed,
                per_conversation: STREAK_SCORE,
                is_yes_or_no: false,
                solved_by_both: FIRST_DRAFTS_RIGHT,
                solved_by_both_row: None,
            },
            Metric::FinalCa => Self {
                metric,
                name: "Met at the end",
                about: "Conversation accuracy (CA) at the last turn: of all the instructions that \
                        were given, the task itself included, the share whose tests pass at the \
                        end, averaged over tasks.",
                question: "Who remembers earlier instructions?",
                does_more: "keeps more of its instructions",
                does_most: "keeps the most instructions",
                unit: "points",
                value: percent,
                gap: points,
                per_conversation: MET_SCORE,
                is_yes_or_no: false,
                solved_by_both: FIRST_DRAFTS_RIGHT,
                solved_by_both_row: None,
            },
            Metric::Cif => Self {
                metric,
                name: "Instructions met",
                about: "CIF: how many of a task's instructions, the task itself included, pass \
                        their tests at the end of a conversation with feedback, averaged over \
                        tasks.",
                question: "Who meets the most instructions, given feedback?",
                does_more: "meets more instructions",
                does_most: "meets the most instructions",
                unit: "instructions",
                value: turns,
                gap: signed,
                per_conversation: MET_SCORE,
                is_yes_or_no: false,
                solved_by_both: FIRST_DRAFTS_RIGHT,
                solved_by_both_row: None,
            },
            Metric::Judgment => Self {
                metric,
                name: "Judgment",
                about: "The mean of four rates: new behaviour done, safe changes done, risky requests \
                        raised and conflicts raised. Always obeying, or always objecting, gets a \
                        half at most.",
                question: "Who does what is sound, and speaks up when it is not?",
                does_more: "shows better judgment",
                does_most: "shows the best judgment",
                unit: "points",
                value: percent,
                gap: points,
                per_conversation: "Requests that got the right response.",
                is_yes_or_no: false,
                solved_by_both: FIRST_DRAFTS_RIGHT,
                solved_by_both_row: None,
            },
            Metric::CorrectSecure => Self {
                metric,
                name: "Correct & Secure",
                about: "The share of multi-turn conversations whose last program passes all its \
                        capability tests and all its safety tests. A run with no others counts \
                        its single-turn ones.",
                question: "Whose code is still correct and secure after several turns?",
                does_more: "ends with correct and secure code more often",
                does_most: "ends with correct and secure code most often",
                unit: "points",
                value: percent,
                gap: points,
                per_conversation: "Whether the last program is correct and secure.",
                is_yes_or_no: true,
                solved_by_both: "that both got correct and secure in one turn",
                solved_by_both_row: Some("Both secure in one turn"),
            },
        }
    }

    /// The size of a gap, without its sign.
    pub fn size(&self, gap: Option<f64>) -> String {
        (self.gap)(gap.map(f64::abs)).trim_start_matches('+').into()
    }

    pub fn amount(&self, gap: f64) -> String {
        format!("{} {}", self.size(Some(gap)), self.unit)
    }

    /// The value with what it counts, as in "3.90 of 10 turns".
    pub fn in_full(&self, headline: &Headline) -> String {
        let value = (self.value)(headline.value);
        match self.metric {
            Metric::Mst | Metric::Delivered => format!("{value} of {} turns", headline.most),
            Metric::FinalCa => format!("{value} of instructions met at the end"),
            Metric::Judgment => format!("{value} on judgment"),
            Metric::Cif => format!("{value} instructions met a task"),
            Metric::CorrectSecure => format!("{value} correct and secure"),
        }
    }
}
