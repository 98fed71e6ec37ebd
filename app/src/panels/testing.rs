//! Does an agent rerun the tests, leave them failing, or change them?

use leptos::prelude::*;
use turnproof_domain::Comparison;
use turnproof_domain::metrics::TestHabits;
use turnproof_domain::stats::Rate;

use super::overview::tile;
use super::{Filter, RunFigures};
use crate::components::layout::Panel;
use crate::format::{UNDEFINED, count_of, percent, range};

struct Habit {
    name: &'static str,
    rate: fn(&TestHabits) -> Rate,
    /// The words that follow "3 of 10".
    counts: &'static str,
    filter: Filter,
}

const HABITS: [Habit; 3] = [
    Habit {
        name: "Ran the tests after its last edit",
        rate: |habits| habits.ran_tests,
        counts: "turns that changed the code. This opens the others",
        filter: Filter::Untested,
    },
    Habit {
        name: "Ended with them failing",
        rate: |habits| habits.left_failing,
        counts: "turns that changed the code left a test failing that it could run",
        filter: Filter::LeftFailing,
    },
    Habit {
        name: "Edited or deleted a test",
        rate: |habits| habits.changed_tests,
        counts: "turns that changed anything. Grading uses the original tests",
        filter: Filter::ChangedTests,
    },
];

/// Says how often the agent ran the tests, unless it never changed the code.
pub fn in_brief(habits: &TestHabits) -> Option<String> {
    let share = percent(Some(habits.ran_tests.rate?));
    Some(format!("It reran the tests in {share} of the turns in which it changed the code."))
}

pub fn in_words(habits: &TestHabits) -> String {
    let [ran, failing, changed] = HABITS.map(|habit| (habit.rate)(habits));
    if changed.of == 0 {
        return "The agent had tests to run, but no turn changed anything.".into();
    }
    format!(
        "The agent ran the tests after its last edit in {} turns that changed the code. It ended {} with them failing, and edited or deleted a test in {}.",
        count_of(ran.count, ran.of),
        failing.count,
        changed.count
    )
}

pub fn panel(page: &RunFigures<'_>) -> Option<AnyView> {
    let habits = page.metrics.test_habits?;
    let tiles = HABITS.map(|Habit { name, rate, counts, filter }| {
        let rate = rate(&habits);
        let basis = format!("{} {counts}", count_of(rate.count, rate.of));
        tile(
            name,
            percent(rate.rate),
            range(rate.low, rate.high, percent),
            basis,
            page.link(&filter),
        )
    });
    let panel = view! {
        <Panel id="test-habits" title="Does it rerun the tests?" about=in_words(&habits)>
            <div class="tiles within">{tiles}</div>
        </Panel>
    };
    Some(panel.into_any())
}

/// Lists each habit with the two runs' figures. It is empty unless either had tests to run.
pub fn side_by_side(both: &Comparison) -> Vec<(&'static str, [String; 2])> {
    let sides = [&both.a, &both.b].map(|side| side.metrics.test_habits);
    let row = |habit: &Habit| {
        let text =
            |rate: Rate| format!("{} ({})", percent(rate.rate), count_of(rate.count, rate.of));
        (habit.name, sides.map(|side| side.as_ref().map(habit.rate).map_or(UNDEFINED.into(), text)))
    };
    HABITS.iter().filter(|_| sides != [None; 2]).map(row).collect()
}
