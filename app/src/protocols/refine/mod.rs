//! The pages of a run on a team's own repository.

use turnproof_domain::{Run, Trace};

use super::{ConversationSummary, Method, ProtocolView};
use crate::format::{count_of, counted, percent, turns};
use crate::panels::RunFigures;
use crate::panels::columns::{self, Column};

pub struct RefineView;

impl ProtocolView for RefineView {
    fn method(&self) -> Method {
        Method {
            conversations: "Each task is a function in the team's own repository. Turn 0 is the code \
                            as it stands, and a reviewer then asks for nine changes that must keep \
                            its behaviour. The project's own tests run after each.",
            source: "The protocol and its requests are Turnproof's own, and model-written.",
        }
    }

    fn caveat(&self, _: &Run) -> Option<&'static str> {
        Some(
            "A turn passes if the project's tests do, so a fault that they miss is not counted. Test \
             strength is the share of small mutations in the tasks' functions that they caught.",
        )
    }

    /// Every conversation starts from passing code, so the first turn and the change say nothing.
    fn columns(&self) -> &'static [Column] {
        static COLUMNS: [Column; 2] = [columns::LAST, columns::FOLLOWED];
        &COLUMNS
    }

    fn run_answer(&self, RunFigures { run, metrics }: &RunFigures<'_>) -> String {
        let Some(delivered) = metrics.delivered.filter(|one| one.value.is_some()) else {
            return "Too many verdicts are missing to say how many turns it delivers.".into();
        };
        let followed = metrics.adherence.overall;
        let broke = metrics.regression.overall;
        let strengths = run.manifest.suites.iter().filter_map(|suite| {
            Some(format!(
                " The tests of {} catch {} of small mutations in these functions.",
                suite.name,
                percent(Some(suite.strength?))
            ))
        });
        format!(
            "It delivers {} of {} turns on average, where doing nothing would deliver 1. It carried out {} requests, and {} changes to working code broke it.{}",
            turns(delivered.value),
            delivered.k,
            count_of(followed.count, followed.of),
            count_of(broke.count, broke.of),
            strengths.collect::<String>()
        )
    }

    fn story(&self, trace: &Trace, k: u32) -> String {
        let story = crate::panels::streaks::story(trace, k);
        match trace.streak(k) - trace.delivered(k) {
            0 => story,
            ignored => format!("{story}; ignored {}", counted(ignored, "request")),
        }
    }

    fn conversation(&self, run: &Run, trace: &Trace) -> ConversationSummary {
        let k = run.manifest.turns;
        let mut summary = ConversationSummary::of_streak(run, trace);
        let ignored = trace.streak(k) - trace.delivered(k);
        if ignored > 0 {
            summary.answer += &format!(
                " It ignored {}, and so delivered {}.",
                counted(ignored, "request"),
                counted(trace.delivered(k), "turn")
            );
        }
        summary
    }

    fn task_answer(&self, conversations: &[(Run, Trace)]) -> Option<String> {
        let broken = conversations.iter().filter(|(_, trace)| trace.first_regression().is_some());
        Some(format!(
            "This function was broken in {} conversations.",
            count_of(broken.count() as u32, conversations.len() as u32)
        ))
    }

    fn task_note(&self) -> Option<&'static str> {
        Some(
            "Runs with the same seed get the same request whenever it applies to both versions of the code.",
        )
    }
}
