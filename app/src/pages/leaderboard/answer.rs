//! The leaderboard's answer, in sentences.

use turnproof_domain::metrics::{Headline, Metric, RankBy};
use turnproof_domain::{Provenance, Ranking, Standing};

use crate::format::{self, turns};
use crate::headline::Wording;
use crate::words;

/// A sentence names at most this many runs whose failures of form matter. The notice lists them all.
const MAX_NAMED: usize = 3;

pub fn of(ranking: &Ranking) -> String {
    let doubted: Vec<_> = ranking.standings.iter().filter(|one| one.hangs_on_form).collect();
    let names = match doubted.len() {
        count if count > MAX_NAMED => vec![format!("{count} runs")],
        _ => doubted.iter().map(|one| one.run.name()).collect(),
    };
    let top = ranking.standings.first().filter(|one| one.metrics.headline.metric == Metric::Mst);
    let rest = [
        top.and_then(|one| words::uneven_lengths(&one.metrics.mst)),
        words::hangs_on_form("the ranks", &names),
    ];
    [finding(ranking)].into_iter().chain(rest.into_iter().flatten()).collect::<Vec<_>>().join(" ")
}

fn name(standing: &Standing) -> String {
    let unchecked = standing.run.provenance == Provenance::SelfReported
        && standing.run.manifest.published.is_none();
    format!("{}{}", standing.run.name(), if unchecked { " (self-reported)" } else { "" })
}

fn delivered(standing: &Standing) -> String {
    turns(standing.metrics.delivered.and_then(|delivered| delivered.value))
}

/// Explains why a run's MST misleads, if another run delivers clearly more with no higher MST.
fn doing_less(ranking: &Ranking, idle: &Standing) -> Option<String> {
    let busy = ranking.standing(idle.out_delivered_by.as_ref()?)?;
    let [ours, theirs] = [idle, busy].map(|one| turns(one.metrics.mst.value));
    let does = if ours == theirs {
        format!("keeps code working as long as {}, but does less", name(busy))
    } else {
        "breaks less because it does less".into()
    };
    Some(format!(
        "{} {does}: of its {ours} sustainable turns it delivers {}, against {} of {theirs} for {}.",
        name(idle),
        delivered(idle),
        delivered(busy),
        name(busy)
    ))
}

/// Returns the `doing_less` sentence for the run with the highest MST among those it applies to.
pub fn highest_doing_less(ranking: &Ranking) -> Option<String> {
    let mst = |one: &Standing| one.metrics.mst.value.unwrap_or_default();
    let idle = ranking.standings.iter().filter(|one| one.out_delivered_by.is_some());
    doing_less(ranking, idle.max_by(|a, b| mst(a).total_cmp(&mst(b)))?)
}

fn finding(ranking: &Ranking) -> String {
    let ranked: Vec<(&Standing, Headline)> = (ranking.standings.iter())
        .filter(|one| one.rank_by(ranking.by).is_some())
        .filter_map(|one| Some((one, one.metrics.figure(ranking.by)?)))
        .collect();
    let Some((first, ours)) = ranked.first() else {
        return "Too many verdicts are missing to rank these runs.".into();
    };
    if let Some(sentence) = doing_less(ranking, first).filter(|_| ranking.by == RankBy::Mst) {
        return sentence;
    }
    let wording = Wording::of(ours.metric);
    let (leader, value) = (name(first), wording.in_full(ours));
    let Some((second, theirs)) = ranked.get(1) else {
        let does = match ours.metric {
            Metric::Mst => "keeps code working for",
            Metric::Delivered => "delivers",
            _ => "averages",
        };
        return format!("{leader} {does} {value}. No other run is ranked here yet.");
    };
    let (rival, other) = (name(second), (wording.value)(theirs.value));
    // A figure right after a name that ends in a number would read as part of it.
    let and_rival = if rival.ends_with(|last: char| last.is_ascii_digit()) {
        format!("{rival} averages {other}")
    } else {
        format!("{rival} {other}")
    };
    let is_clear = first.rank_by(ranking.by).is_some_and(|rank| rank.worst == 1);
    if ours.open + theirs.open > 0 && !ours.surely_above(theirs) {
        return format!(
            "Missing verdicts leave it open: on those there are, {leader} averages {value} and {and_rival}."
        );
    }
    let gap = ranking.lead.filter(|lead| lead.low.is_some() && (is_clear || ranked.len() == 2));
    let gap = gap.map(|gap| {
        format!(
            " The gap is likely {} {}.",
            format::range(gap.low, gap.high, wording.gap),
            wording.unit
        )
    });
    let on = if ranking.by == RankBy::Delivered { " on delivered turns" } else { "" };
    let verdict = if is_clear {
        format!("{leader} {}: {value} on average, against {other} for {rival}.", wording.does_most)
    } else if (wording.value)(ours.value) == other {
        format!("{leader} and {rival} are level{on}, at {value} on average.")
    } else {
        let among =
            if ranked.len() > 2 { format!(" among {} runs", ranked.len()) } else { String::new() };
        format!(
            "These tasks are too few to name a winner{on}{among}: {leader} averages {value} and {and_rival}."
        )
    };
    verdict + &gap.unwrap_or_default()
}
