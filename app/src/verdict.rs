//! A comparison in sentences, the same on its page, in a record and on the command line.

use turnproof_domain::metrics::MstDifference;
use turnproof_domain::{Comparison, Side, Winner};

use crate::format::{count, counted, dollars, range, signed, turns};

/// The winner, and then the other.
fn in_order(both: &Comparison, winner: Winner) -> Option<(&Side, &Side)> {
    match winner {
        Winner::A => Some((&both.a, &both.b)),
        Winner::B => Some((&both.b, &both.a)),
        Winner::Undecided => None,
    }
}

/// The winner's lead, with its interval.
fn lead(gap: MstDifference) -> String {
    let (low, high) = if gap.value < 0.0 { (gap.high, gap.low) } else { (gap.low, gap.high) };
    format!(
        "{} turns (95% interval {})",
        turns(Some(gap.value.abs())),
        range(low.map(f64::abs), high.map(f64::abs), turns)
    )
}

pub fn headline(both: &Comparison) -> String {
    let (a, b, tasks) = (&both.a, &both.b, counted(both.shared_tasks, "task"));
    let Some(gap) = both.mst_difference else {
        return match both.shared_tasks {
            0 => "Cannot tell: these runs have no task in common.".into(),
            _ => "Cannot tell: too many verdicts are missing.".into(),
        };
    };
    let mst = |side: &Side| turns(side.metrics.mst.value);
    let (k, caution) =
        (a.metrics.mst.k, if both.comparable { "" } else { "Not a like-for-like comparison. " });
    if let Some((winner, other)) = in_order(both, both.verdict) {
        return format!(
            "{caution}{} keeps code working longer than {}, by {}: {} against {} of {k}, on {tasks}.",
            winner.name,
            other.name,
            lead(gap),
            mst(winner),
            mst(other)
        );
    }
    let interval = gap.low.map(|_| {
        format!(", and the gap could be anywhere from {}", range(gap.low, gap.high, signed))
    });
    let figures = format!(
        "{} averages {} of {k} turns and {} {}, on {tasks}",
        a.name,
        mst(a),
        b.name,
        mst(b)
    );
    let rest = match both.tasks_to_settle {
        Some(needed) => format!(
            "{}. About {} tasks would settle a gap of this size.",
            interval.unwrap_or_default(),
            count(needed)
        ),
        None if gap.value.abs() < 1e-9 => {
            format!("{}. There is no gap to settle.", interval.unwrap_or_default())
        }
        None => ", but the missing verdicts could reverse that.".into(),
    };
    format!("{caution}Cannot tell. {figures}{rest}")
}

pub fn solved_by_both(both: &Comparison) -> String {
    let solved = both.solved_by_both;
    let on = format!("On the {} whose first draft both got right", counted(solved.tasks, "task"));
    match (solved.mst_difference, in_order(both, solved.verdict)) {
        _ if solved.tasks == 0 => "There is no task whose first draft both got right.".into(),
        (Some(gap), Some((winner, _))) => {
            format!("{on}, {} lasts longer, by {}.", winner.name, lead(gap))
        }
        _ => format!("{on}, they cannot be told apart."),
    }
}

pub fn splits(both: &Comparison) -> String {
    let won_by = |winner| {
        let kinds: Vec<_> =
            both.splits.iter().filter(|one| one.verdict == winner).map(|one| &*one.kind).collect();
        let (side, _) = in_order(both, winner).filter(|_| !kinds.is_empty())?;
        Some(format!(
            "{} breaks passing code less often on these kinds of request: {}.",
            side.name,
            kinds.join(", ")
        ))
    };
    let found =
        [Winner::A, Winner::B].into_iter().filter_map(won_by).reduce(|a, b| format!("{a} {b}"));
    found.unwrap_or_else(|| "On no one kind of request can they be told apart.".into())
}

pub fn missing(both: &Comparison) -> String {
    let missing = both.missing;
    if missing.conversations == 0 {
        return "No missing verdict affects this.".into();
    }
    format!(
        "A missing verdict cuts short {}, which {} change the verdict: at the extremes, the gap would be {} or {}.",
        counted(missing.conversations, "conversation"),
        if missing.could_change_verdict { "could" } else { "could not" },
        signed(missing.worst),
        signed(missing.best)
    )
}

pub fn cost(both: &Comparison) -> String {
    let of = |side: &Side| {
        let spending = &side.metrics.spending;
        match (spending.usage.cost, spending.cost_per_sustained_turn) {
            (None, _) => format!("The cost of {} is unknown.", side.name),
            (cost, None) => format!("{} cost {}, and sustained no turn.", side.name, dollars(cost)),
            (cost, each) => format!(
                "{} cost {}, or {} a sustained turn.",
                side.name,
                dollars(cost),
                dollars(each)
            ),
        }
    };
    format!("{} {}", of(&both.a), of(&both.b))
}

pub fn winner(both: &Comparison, winner: Winner) -> String {
    in_order(both, winner).map_or_else(|| "Cannot tell".into(), |(side, _)| side.name.clone())
}
