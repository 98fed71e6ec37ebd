//! A review in sentences, the same on its page, in its record and on the command line.

use turnproof_domain::metrics::Metric;
use turnproof_domain::review::{
    CellState, CostBasis, Criteria, Decision, DecisionKind, MonthlyCost, MustHave, Scorecard,
};
use turnproof_domain::text::exact_dollars;

use crate::format::{self, count, count_of, counted, dollars, listed, monthly, range, score};
use crate::headline::Wording;
use crate::words;

/// A sentence names no more candidates than this, and counts the rest.
const MAX_NAMED: usize = 3;
/// No budget would cover more than this many times the tasks.
const MAX_PRACTICAL_FACTOR: f64 = 100.0;

fn names(card: &Scorecard, candidates: &[usize]) -> String {
    let name = |one: &usize| card.rows[*one].name.clone();
    if candidates.len() <= MAX_NAMED {
        return listed(candidates.iter().map(name));
    }
    let (first, rest) = candidates.split_at(MAX_NAMED - 1);
    listed(first.iter().map(name).chain([format!("{} others", rest.len())]))
}

fn overall(card: &Scorecard, candidate: usize) -> String {
    score(card.rows[candidate].overall.map(|overall| overall.value))
}

pub fn suite(card: &Scorecard, benchmark: usize) -> &str {
    &card.review.plan.benchmarks[benchmark].suite
}

/// Gives a decision in a few words.
pub fn in_brief(card: &Scorecard, decision: &Decision) -> String {
    let leader = names(card, decision.leader.as_slice());
    match decision.kind {
        DecisionKind::Recommended => format!("{leader} is recommended"),
        DecisionKind::Waiting => format!("{} runs are complete", runs_complete(card)),
        DecisionKind::MissingVerdicts => "Missing verdicts leave it open".into(),
        DecisionKind::NoneQualifies => "Every candidate fails a must-have".into(),
        DecisionKind::TooClose => {
            format!("{leader} cannot be told apart from {}", names(card, &decision.rivals))
        }
        DecisionKind::MustHaveUndecided => format!("{leader} leads, with a must-have undecided"),
    }
}

fn runs_complete(card: &Scorecard) -> String {
    let complete = card.cells().filter(|cell| cell.state == CellState::Complete).count();
    count_of(complete as u32, card.cells().count() as u32)
}

/// Gives the recommendation, or says why there is none and what would settle it.
pub fn answer(card: &Scorecard) -> String {
    let decision = &card.decision;
    let (brief, rivals) = (in_brief(card, decision), names(card, &decision.rivals));
    let finding = match (decision.kind, decision.leader) {
        (DecisionKind::Recommended, Some(leader)) => format!("{brief}. {}", lead(card, leader)),
        (DecisionKind::TooClose, Some(leader)) => format!(
            "No recommendation: {brief}. It scores {} of 100, and the next {}. {}",
            overall(card, leader), overall(card, decision.rivals[0]), what_would_settle(card, leader)
        ),
        (DecisionKind::MustHaveUndecided, Some(leader)) => format!("No recommendation: {brief}. {} {}", lead(card, leader), open_must_haves(card, leader)),
        (DecisionKind::MissingVerdicts, Some(leader)) => format!(
            "No recommendation: {} leads, but missing verdicts could put {rivals} ahead. Getting those verdicts would settle it.",
            card.rows[leader].name
        ),
        (DecisionKind::MissingVerdicts, None) => format!("No recommendation: too many verdicts are missing to score {rivals}. Getting those verdicts would settle it."),
        (DecisionKind::NoneQualifies, _) => "No recommendation: every candidate fails a must-have. Try other candidates, or change the must-haves.".into(),
        _ if card.review.runs.is_empty() => "The criteria are set, and nothing has been run yet.".into(),
        _ => format!("No recommendation yet: {brief}."),
    };
    let top = decision.leader.map(|leader| card.rows[leader].overall.map(|overall| overall.value));
    let is_ruled_out = |one: &usize| {
        card.rows[*one].has(MustHave::NotMet)
            && top.is_some_and(|top| card.rows[*one].overall.map(|overall| overall.value) > top)
    };
    let higher: Vec<_> = card.order().into_iter().filter(is_ruled_out).collect();
    match higher.len() {
        0 => finding,
        1 => format!(
            "{finding} {} scores higher, but fails the must-have on {}.",
            names(card, &higher),
            failed_must_haves(card, higher[0])
        ),
        _ => format!("{finding} {} score higher, but fail a must-have.", names(card, &higher)),
    }
}

fn failed_must_haves(card: &Scorecard, candidate: usize) -> String {
    let row = &card.rows[candidate];
    let failed =
        row.cells.iter().enumerate().filter(|(_, cell)| cell.must_have == Some(MustHave::NotMet));
    let cost = (row.cost.must_have == Some(MustHave::NotMet)).then_some("cost");
    listed(failed.map(|(benchmark, _)| suite(card, benchmark)).chain(cost))
}

fn lead(card: &Scorecard, leader: usize) -> String {
    let mut others = card
        .order()
        .into_iter()
        .filter(|one| *one != leader && !card.rows[*one].has(MustHave::NotMet));
    let scores = format!("It scores {} of 100", overall(card, leader));
    match others.next().and_then(|second| Some((second, card.rows[second].behind_by?))) {
        Some((second, gap)) => format!(
            "{scores}, against {} for {}: a lead of {} points (95% interval {}).",
            overall(card, second),
            card.rows[second].name,
            score(Some(gap.value)),
            range(gap.low, gap.high, score)
        ),
        None => format!("{scores}, and is the only candidate that fails no must-have."),
    }
}

fn what_would_settle(card: &Scorecard, leader: usize) -> String {
    let decision = &card.decision;
    let tasks = match decision.times_the_tasks {
        Some(factor) if factor <= MAX_PRACTICAL_FACTOR => {
            format!("About {} times as many tasks would settle a lead of this size.", factor.ceil())
        }
        _ if card.rows[leader].overall.is_some_and(|overall| overall.low.is_none()) => {
            "An interval needs at least two unrelated tasks in each benchmark.".into()
        }
        _ => "No practical number of tasks would settle a lead this small.".into(),
    };
    let tied = decision.rivals.iter().chain([&leader]);
    let costs: Option<Vec<_>> =
        tied.map(|one| Some((card.rows[*one].cost.dollars?, &card.rows[*one].name))).collect();
    let mut costs = costs.unwrap_or_default();
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    match costs[..] {
        [(least, name), (next, _), ..] if least < next => {
            format!(
                "{tasks} Of the closest candidates, {name} costs least, at {} a month.",
                monthly(Some(least))
            )
        }
        _ => tasks,
    }
}

fn open_must_haves(card: &Scorecard, leader: usize) -> String {
    let row = &card.rows[leader];
    let open = row
        .cells
        .iter()
        .enumerate()
        .filter(|(_, cell)| cell.must_have == Some(MustHave::Undecided));
    let mut needs: Vec<_> =
        open.map(|(benchmark, _)| format!("more tasks from {}", suite(card, benchmark))).collect();
    needs
        .extend((row.cost.must_have == Some(MustHave::Undecided)).then(|| "a price for it".into()));
    format!("{} could settle it.", words::capitalised(listed(needs)))
}

/// Says whether another weighting would change the answer. It is empty while there is no leader.
pub fn weighting(card: &Scorecard) -> Vec<String> {
    let Some(leader) = card.decision.leader.map(|leader| &card.rows[leader].name) else {
        return Vec::new();
    };
    if card.columns.len() == 1 {
        return vec!["There is one benchmark, so no weighting could change the answer.".into()];
    }
    let whole = |share: f64| format!("{:.0}%", share * 100.0);
    let mut sentences: Vec<_> = card
        .tipping_points
        .iter()
        .map(|point| {
            format!(
                "{} would lead if {} had more than {} of the weight. It has {}.",
                card.rows[point.candidate].name,
                suite(card, point.benchmark),
                whole(point.share),
                whole(card.columns[point.benchmark].share)
            )
        })
        .collect();
    if !sentences.is_empty() {
        sentences.insert(0, "Another weighting would change who leads.".into());
        return sentences;
    }
    let is_level =
        |rival: &usize| card.rows[*rival].behind_by.is_some_and(|gap| gap.value.abs() < 1e-9);
    if card.decision.rivals.iter().any(is_level) {
        return vec!["The leaders are level on every benchmark that has a weight.".into()];
    }
    let unclear = listed(card.unclear_alone.iter().map(|benchmark| suite(card, *benchmark)));
    sentences.push(format!("No weighting would put another candidate ahead of {leader}, since none that qualifies beats it on any benchmark."));
    sentences.extend((!unclear.is_empty()).then(|| {
        format!("Its lead would not be clear with all the weight on any one of: {unclear}.")
    }));
    sentences
}

/// Lists what a reader must know before acting on the answer.
pub fn warnings(card: &Scorecard) -> Vec<String> {
    let mut warnings = Vec::new();
    if card.review.criteria.iter().any(|version| version.after_results) {
        let before = card
            .first_decision
            .as_ref()
            .map(|first| format!(" Under the earlier ones: {}.", in_brief(card, first)));
        warnings.push(format!(
            "The criteria were changed after results could be seen.{}",
            before.unwrap_or_default()
        ));
    }
    let attached = card.cells().filter(|cell| cell.attached).count() as u32;
    warnings.extend((attached > 0).then(|| {
        format!("{} runs were attached, and not started by this review. Their results could have been known when the criteria were set.", count_of(attached, card.cells().count() as u32))
    }));
    for row in &card.rows {
        for (benchmark, cell) in row.cells.iter().enumerate() {
            let (name, suite) = (&row.name, suite(card, benchmark));
            if cell.state == CellState::Incomparable {
                warnings.push(format!("The run of {name} on {suite} is in another cohort than the others. Regrade them all, so that the same rules apply."));
            }
            warnings.extend(cell.since_earlier.filter(|drift| drift.is_drop).map(|drift| {
                format!("{name} has dropped on {suite} by {} since the earlier review, which is more than chance explains.", Wording::of(drift.metric).amount(drift.gap.value))
            }));
        }
    }
    // Up to 1, MST holds no follow-up that could have been ignored.
    let is_above_1 = |benchmark: usize| {
        card.rows
            .iter()
            .any(|row| row.cells[benchmark].headline.and_then(|figure| figure.value) > Some(1.0))
    };
    let unjudged = card
        .columns
        .iter()
        .enumerate()
        .filter(|(benchmark, column)| column.metric == Metric::Mst && is_above_1(*benchmark));
    warnings.extend(unjudged.map(|(benchmark, _)| format!("No follow-up on {} was judged, so its figure does not show whether a candidate did as asked.", suite(card, benchmark))));
    let runs = || card.cells().filter_map(|cell| cell.run.as_ref());
    let unchecked = runs()
        .filter(|run| run.provenance == turnproof_domain::Provenance::SelfReported && run.is_own())
        .count();
    warnings.extend((unchecked > 0).then(|| {
        format!(
            "The verdicts of {} were uploaded, and have not been checked here.",
            counted(unchecked as u32, "run")
        )
    }));
    let sources: std::collections::BTreeSet<_> =
        runs().filter_map(|run| run.manifest.published).collect();
    warnings.extend(sources.into_iter().map(|source| source.credit().to_owned()));
    let doubted: Vec<_> =
        card.hangs_on_form.iter().map(|one| card.rows[*one].name.clone()).collect();
    warnings.extend(words::hangs_on_form("this answer", &doubted));
    warnings
}

/// Returns the sign and the words for a must-have's state.
pub fn must_have(state: MustHave) -> (&'static str, &'static str) {
    match state {
        MustHave::Met => ("✓", "Met"),
        MustHave::NotMet => ("✕", "Not met"),
        MustHave::Undecided => ("?", "Undecided"),
    }
}

/// Says what a monthly cost rests on, or what it lacks.
pub fn cost_basis(cost: &MonthlyCost) -> String {
    match (cost.basis, cost.per_request) {
        (CostBasis::SeatPrice, _) => "by the seat".into(),
        (_, Some(each)) => format!("{} a request", dollars(Some(each))),
        (_, None) => "no measured cost".into(),
    }
}

/// Lists criteria as names and values. Every version of one review's has the same names.
pub fn criteria(card: &Scorecard, criteria: &Criteria) -> Vec<(String, Option<String>)> {
    let mut all = Vec::new();
    for (benchmark, share) in criteria.shares().into_iter().enumerate() {
        let (suite, wording) =
            (suite(card, benchmark), Wording::of(card.columns[benchmark].metric));
        all.push((format!("Weight of {suite}"), Some(format::percent(Some(share)))));
        let least = criteria.at_least[benchmark]
            .map(|least| format!("{}: at least {}", wording.name, (wording.value)(Some(least))));
        all.push((format!("Must-have on {suite}"), least));
    }
    all.push((
        "Must-have on cost".into(),
        criteria.max_monthly_cost.map(|most| format!("At most {} a month", exact_dollars(most))),
    ));
    all.push(("Seats".into(), criteria.seats.map(count)));
    all.push(("Requests a month for a seat".into(), criteria.requests_per_seat.map(count)));
    for (row, price) in card.rows.iter().zip(&criteria.seat_prices) {
        all.push((
            format!("Seat price of {}", row.name),
            price.map(|price| format!("{} a month", exact_dollars(price))),
        ));
    }
    all
}

/// Describes each difference between two versions of the criteria.
pub fn changes(card: &Scorecard, before: &Criteria, after: &Criteria) -> Vec<String> {
    let pairs = criteria(card, before)
        .into_iter()
        .zip(criteria(card, after))
        .filter(|(old, new)| old != new);
    let value = |text: Option<String>| text.unwrap_or("none".into());
    pairs
        .map(|((name, old), (_, new))| format!("{name}: {} → {}", value(old), value(new)))
        .collect()
}
