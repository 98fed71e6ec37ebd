//! What the image beside a record's link shows.

use turnproof_charts::{Preview, PreviewBar};
use turnproof_domain::metrics::Headline;
use turnproof_domain::review::MustHave;
use turnproof_domain::{Run, Subject};

use super::RecordPage;
use crate::components::marks::look;
use crate::format::score;
use crate::headline::Wording;
use crate::pages::review::candidate_look;

pub fn of(record: &RecordPage<'_>, answer: String) -> Preview {
    let runs = &record.findings.runs;
    let figures: Vec<(&Run, Headline)> = match &record.findings.subject {
        Subject::Review(card, _) => {
            let bar = |candidate: usize| {
                let row = &card.rows[candidate];
                let overall = row.overall?;
                let interval = overall.low.zip(overall.high);
                Some(PreviewBar {
                    name: format!(
                        "{}{}",
                        if row.has(MustHave::NotMet) { "✕ " } else { "" },
                        row.name
                    ),
                    look: candidate_look(candidate),
                    share: overall.value,
                    interval,
                    text: score(Some(overall.value)),
                })
            };
            let bars = card.order().into_iter().filter_map(bar).collect();
            let has_failures = card.rows.iter().any(|row| row.has(MustHave::NotMet));
            let was_changed = card.review.criteria.iter().any(|version| version.after_results);
            let answer = if was_changed {
                format!("The criteria were changed later. {answer}")
            } else {
                answer
            };
            return preview(
                record,
                answer,
                if has_failures {
                    "Overall score (✕ fails a must-have)"
                } else {
                    "Overall score"
                },
                bars,
            );
        }
        Subject::Leaderboard(board) => {
            let standings = board.ranking.standings.iter();
            standings
                .filter_map(|one| Some((&one.run, one.metrics.figure(board.ranking.by)?)))
                .collect()
        }
        Subject::Comparison(both) => runs
            .iter()
            .zip([&both.a, &both.b])
            .map(|(one, side)| (&one.run, side.metrics.headline))
            .collect(),
        Subject::Run => runs.iter().map(|one| (&one.run, one.metrics.headline)).collect(),
    };
    let bar = |(run, figure): &(&Run, Headline)| {
        Some(PreviewBar {
            name: run.name(),
            look: look(run),
            share: figure.value? / figure.most,
            interval: figure
                .low
                .zip(figure.high)
                .map(|(low, high)| (low / figure.most, high / figure.most)),
            text: (Wording::of(figure.metric).value)(figure.value),
        })
    };
    let name = figures.first().map_or("Score", |(_, figure)| Wording::of(figure.metric).name);
    preview(record, answer, name, figures.iter().filter_map(bar).collect())
}

fn preview(
    record: &RecordPage<'_>,
    answer: String,
    figure: &str,
    bars: Vec<PreviewBar>,
) -> Preview {
    let published = record.findings.runs.iter().find_map(|one| one.run.manifest.published);
    let credit =
        published.map(|source| format!(", from results that {} published", source.title()));
    let caption = format!("{figure}, with 95% intervals{}", credit.unwrap_or_default());
    Preview { title: record.share.title.clone(), answer, caption, bars }
}
