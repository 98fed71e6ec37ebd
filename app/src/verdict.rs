//! A comparison in sentences, the same on its page, in a record and on the command line.

use turnproof_domain::metrics::{Gap, Metric};
use turnproof_domain::{Comparison, Side, Split, SplitRate, Winner};

use crate::format::{count, counted, dollars, percent, points, range, signed, turns};
use crate::headline::Wording;

/// Returns the winning side and then the losing side, or `None` if there is no winner.
fn in_order(both: &Comparison, winner: Winner) -> Option<(&Side, &Side)> {
    match winner {
        Winner::A => Some((&both.a, &both.b)),
        Winner::B => Some((&both.b, &both.a)),
        Winner::Undecided => None,
    }
}

/// The winner's lead, with its interval.
fn lead(gap: Gap, wording: Wording) -> String {
    let (low, high) = if gap.value < 0.0 { (gap.high, gap.low) } else { (gap.low, gap.high) };
    format!(
        "{} (95% interval {} to {})",
        wording.amount(gap.value),
        wording.size(low),
        wording.size(high)
    )
}

/// A larger estimate of the tasks needed is impractical: no public suite or budget would cover it.
const MAX_PRACTICAL_TASKS: u32 = 10_000;

pub fn headline(both: &Comparison) -> String {
    let is_like_for_like = both.comparable || both.remedy.is_some() || both.difference.is_none();
    let caution = (!is_like_for_like).then(|| "Not a like-for-like comparison.".to_owned());
    let finding = match in_order(both, both.delivered_verdict).zip(both.delivered_difference) {
        Some(((winner, other), gap)) if both.verdict != both.delivered_verdict => {
            on_delivered(both, winner, other, gap)
        }
        _ => on_headline(both) + &delivered_beside(both).unwrap_or_default(),
    };
    let doubted = [&both.a, &both.b].into_iter().filter(|side| side.hangs_on_form);
    let doubted: Vec<_> = doubted.map(|side| side.name.clone()).collect();
    let form = crate::words::hangs_on_form("this verdict", &doubted);
    caution.into_iter().chain([finding]).chain(form).collect::<Vec<_>>().join(" ")
}

fn delivered(side: &Side) -> String {
    turns(side.metrics.delivered.and_then(|delivered| delivered.value))
}

/// Words the verdict for when one run is clearly ahead on Delivered, but not on MST.
fn on_delivered(both: &Comparison, winner: &Side, other: &Side, gap: Gap) -> String {
    let mst = |side: &Side| turns(side.metrics.mst.value);
    let delivers = format!(
        "{} delivers more turns than {}, by {}: {} against {}, on {}.",
        winner.name,
        other.name,
        lead(gap, Wording::of(Metric::Delivered)),
        delivered(winner),
        delivered(other),
        counted(gap.tasks, "task")
    );
    if both.headline_verdict == Winner::Undecided {
        return format!(
            "{delivers} On keeping code working alone they cannot be told apart: {} turns against {}.",
            mst(winner),
            mst(other)
        );
    }
    format!(
        "{} breaks less because it does less: it keeps code working for {} turns against {}, but \
         follows {} of instructions against {}. {delivers}",
        other.name,
        mst(other),
        mst(winner),
        percent(other.metrics.adherence.overall.rate),
        percent(winner.metrics.adherence.overall.rate)
    )
}

/// Returns the extra sentence on Delivered, for when it agrees with the verdict or is undecided.
fn delivered_beside(both: &Comparison) -> Option<String> {
    both.delivered_difference.filter(|_| both.metric != Metric::Delivered)?;
    let (first, second) = in_order(both, both.verdict).unwrap_or((&both.a, &both.b));
    let (first, second) = (delivered(first), delivered(second));
    Some(match both.delivered_verdict {
        Winner::Undecided => {
            format!(" On delivered turns they cannot be told apart: {first} against {second}.")
        }
        _ => format!(" It delivers more turns too: {first} against {second}."),
    })
}

fn on_headline(both: &Comparison) -> String {
    let (a, b, wording) = (&both.a, &both.b, Wording::of(both.metric));
    let Some(gap) = both.difference else {
        return match both.shared_tasks {
            0 => "Cannot tell: these runs have no task in common.".into(),
            _ if !both.shares_a_figure => {
                "There is no winner: these runs follow protocols that have no figure in common."
                    .into()
            }
            _ => "Cannot tell: too many verdicts are missing.".into(),
        };
    };
    let (full, bare) = (
        |side: &Side| wording.in_full(&side.metrics.headline),
        |side: &Side| (wording.value)(side.metrics.headline.value),
    );
    let tasks = counted(gap.tasks, "task");
    if let Some((winner, other)) = in_order(both, both.verdict) {
        return format!(
            "{} {} than {}, by {}: {} against {}, on {tasks}.",
            winner.name,
            wording.does_more,
            other.name,
            lead(gap, wording),
            full(winner),
            bare(other)
        );
    }
    let interval = format!(
        ", and the gap could be anywhere from {} {}.",
        range(gap.low, gap.high, wording.gap),
        wording.unit
    );
    let rest = match both.tasks_to_settle {
        _ if gap.low.is_none() => {
            ". An interval needs at least two unrelated tasks from each suite.".into()
        }
        _ if both.missing.could_change_verdict => {
            ", but the missing verdicts could change that.".into()
        }
        _ if gap.value.abs() < 1e-9 && gap.standard_error.is_none() => format!(
            ". They are level on every one, but other tasks could still make a gap of {} {}.",
            range(gap.low, gap.high, wording.gap),
            wording.unit
        ),
        Some(needed) if needed > MAX_PRACTICAL_TASKS => {
            format!("{interval} No practical number of tasks would settle a gap this small.")
        }
        Some(needed) => {
            format!("{interval} About {} tasks would settle a gap of this size.", count(needed))
        }
        None => interval,
    };
    format!(
        "Cannot tell. {} averages {} and {} {}, on {tasks}{rest}",
        a.name,
        full(a),
        b.name,
        bare(b)
    )
}

pub fn remedy_title(remedy: &turnproof_domain::Remedy) -> String {
    let is_one = remedy.changes.len() == 1 && !remedy.changes[0].contains(" and ");
    format!("What {} {}", remedy.changes.join(" and "), if is_one { "buys" } else { "buy" })
}

/// Lists a remedy's gains and costs. Each row is a name, a figure and what the figure is based on.
pub fn remedy(both: &Comparison) -> Vec<[String; 3]> {
    let (Some(remedy), wording) = (&both.remedy, Wording::of(both.metric)) else {
        return Vec::new();
    };
    let (gained, followed) = (remedy.gained, &remedy.adherence);
    let interval = |low, high, show| format!("95% interval {}", range(low, high, show));
    let mut rows = vec![[
        format!("{} gained", wording.name),
        (wording.gap)(gained.map(|gap| gap.value)),
        interval(gained.and_then(|gap| gap.low), gained.and_then(|gap| gap.high), wording.gap),
    ]];
    rows.extend(remedy.delivered_gained.filter(|_| both.metric != Metric::Delivered).map(|gap| {
        [
            "Delivered turns gained".into(),
            signed(Some(gap.value)),
            interval(gap.low, gap.high, signed),
        ]
    }));
    rows.extend(followed.difference.map(|difference| {
        [
            "Instructions followed, in points".into(),
            points(Some(difference)),
            format!(
                "{} against {}; {}",
                percent(followed.a.rate),
                percent(followed.b.rate),
                interval(followed.low, followed.high, points)
            ),
        ]
    }));
    if let Some(gate) = remedy.gate {
        rows.extend([
            [
                "Regressions caught".into(),
                count(gate.caught.count),
                format!("of {}", counted(gate.caught.of, "follow-up")),
            ],
            [
                "Repaired by a retry".into(),
                count(gate.repaired),
                format!(
                    "{} rolled back; {}",
                    count(gate.rolled_back),
                    counted(gate.retries, "extra call")
                ),
            ],
            [
                "False greens".into(),
                count(gate.false_greens.count),
                format!(
                    "of {} accepted changes to passing code, these fail a test that the gate does \
                     not see",
                    count(gate.false_greens.of)
                ),
            ],
        ]);
    }
    let sign = |is_less| if is_less { "−" } else { "+" };
    let tokens = |extra: Option<i64>| {
        extra.map_or_else(
            || "Unknown".into(),
            |extra| format!("{}{}", sign(extra < 0), count(extra.unsigned_abs())),
        )
    };
    let cost = remedy.extra_cost.map_or_else(
        || "Unknown".into(),
        |extra| format!("{}{}", sign(extra < 0.0), dollars(Some(extra.abs()))),
    );
    rows.extend(
        [
            ("Extra tokens in", tokens(remedy.extra_input_tokens)),
            ("Extra tokens out", tokens(remedy.extra_output_tokens)),
            ("Extra cost", cost),
        ]
        .map(|(name, value)| [name.into(), value, "all its turns, less its twin's".into()]),
    );
    rows
}

/// The run that is clearly behind on Delivered, if an interval of A's advantage clearly favours it.
pub fn doing_less(both: &Comparison, low: Option<f64>, high: Option<f64>) -> Option<&Side> {
    let (_, behind) = in_order(both, both.delivered_verdict)?;
    let is_favoured = if both.delivered_verdict == Winner::B { low? > 0.0 } else { high? < 0.0 };
    is_favoured.then_some(behind)
}

/// Does what `doing_less` does, for a split in which a lower regression rate is the advantage.
pub fn doing_less_in<'a>(both: &'a Comparison, split: &Split) -> Option<&'a Side> {
    doing_less(both, split.high.map(|high| -high), split.low.map(|low| -low))
}

pub fn solved_by_both(both: &Comparison) -> String {
    // Every conversation in a repository starts from passing code.
    if both.metric == Metric::Delivered {
        return "Sustainable turns name no winner here, since doing nothing scores full marks on them.".into();
    }
    let (solved, wording) = (both.solved_by_both, Wording::of(both.metric));
    let which = wording.solved_by_both;
    let on = format!("On the {} {which}", counted(solved.tasks, "task"));
    match (solved.difference, in_order(both, solved.verdict)) {
        _ if solved.tasks == 0 => format!("There is no task {which}."),
        (Some(gap), Some((winner, _))) => {
            format!("{on}, {} {}, by {}.", winner.name, wording.does_more, lead(gap, wording))
        }
        (Some(gap), None) if let Some(side) = doing_less(both, gap.low, gap.high) => {
            format!("{on}, {} breaks less, but it also delivers less.", side.name)
        }
        (Some(Gap { low: None, .. }), _) => format!("{on}, a suite has too few for an interval."),
        _ => format!("{on}, they cannot be told apart."),
    }
}

pub fn splits(both: &Comparison, rate: SplitRate) -> String {
    let does = match rate {
        SplitRate::Regression => "breaks passing code less often",
        SplitRate::Forgetting => "forgets less",
        SplitRate::Accuracy => "does as asked more often",
        SplitRate::RightResponse => "responds rightly more often",
        SplitRate::CorrectSecure => "is correct and secure more often",
        SplitRate::CorrectInsecure => "is correct but insecure less often",
    };
    let won_by = |winner| {
        let won = both.splits.iter().filter(|one| (one.rate, one.verdict) == (rate, winner));
        let kinds: Vec<_> =
            won.map(|one| crate::words::kind_name(&one.kind).to_lowercase()).collect();
        let (side, _) = in_order(both, winner).filter(|_| !kinds.is_empty())?;
        Some(format!("{} {does} on: {}.", side.name, kinds.join(", ")))
    };
    let idle = both.splits.iter().find_map(|split| doing_less_in(both, split)).map(|side| {
        format!("Where {} breaks less, that is no win: it delivers clearly fewer turns.", side.name)
    });
    let found = [Winner::A, Winner::B].into_iter().filter_map(won_by).chain(idle);
    let found = found.reduce(|a, b| format!("{a} {b}"));
    found.unwrap_or_else(|| "On no one kind of request can they be told apart.".into())
}

pub fn missing(both: &Comparison) -> String {
    let missing = both.missing;
    if missing.conversations == 0 {
        return "No missing verdict affects this.".into();
    }
    format!(
        "A missing verdict cuts short {}, which {} change the winner: at the extremes, the gap \
         would be {} or {}.",
        counted(missing.conversations, "conversation"),
        if both.missing_could_change_a_verdict() { "could" } else { "could not" },
        (Wording::of(both.metric).gap)(missing.worst),
        (Wording::of(both.metric).gap)(missing.best)
    )
}

pub fn cost(both: &Comparison) -> String {
    let of = |side: &Side| {
        let spending = &side.metrics.spending;
        let cost = crate::format::cost(&spending.usage);
        match (spending.usage.cost, spending.cost_per_sustained_turn) {
            (None, _) => format!("The cost of {} is unknown.", side.name),
            _ if side.metrics.delivered.is_some_and(|delivered| delivered.turns > 0) => {
                let each = dollars(spending.cost_per_delivered_turn);
                format!("{} cost {cost}, or {each} a delivered turn.", side.name)
            }
            (_, each) if each.is_none() || both.metric != Metric::Mst => {
                format!("{} cost {cost}.", side.name)
            }
            (_, each) => {
                format!("{} cost {cost}, or {} a sustained turn.", side.name, dollars(each))
            }
        }
    };
    format!("{} {}", of(&both.a), of(&both.b))
}

pub fn winner(both: &Comparison, winner: Winner) -> String {
    in_order(both, winner).map_or_else(|| "Cannot tell".into(), |(side, _)| side.name.clone())
}
