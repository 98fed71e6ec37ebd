//! Writes a bundle: a ZIP of a shared record, its data, and a script that recomputes its figures.

use std::io::{self, BufWriter, Cursor, Write};

use serde_json::{Value, json};
use turnproof_domain::{Findings, Metrics, RunId, Share, Subject};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// The name of a record's page, in its bundle and as a download.
pub const RECORD: &str = "record.html";

const README: &str = include_str!("../bundle/README.txt");
const SCRIPT: &str = include_str!("../bundle/recompute.py");

const SCORECARD_SCRIPT: &str = include_str!("../bundle/scorecard.py");

pub struct BundleWriter(ZipWriter<Cursor<Vec<u8>>>);

impl BundleWriter {
    /// Starts a bundle by writing every file but the runs' exports. `record` is the record's HTML.
    pub fn start(share: &Share, findings: &Findings, record: &str) -> io::Result<Self> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let figures = format!("{:#}\n", figures(share, findings));
        for (name, text) in [
            ("README.txt", README),
            (RECORD, record),
            ("figures.json", &figures),
            ("recompute.py", SCRIPT),
            ("scorecard.py", SCORECARD_SCRIPT),
        ] {
            zip.start_file(name, SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        Ok(Self(zip))
    }

    /// Returns the file that a run's export is to be written to.
    pub fn run_file(&mut self, id: &RunId) -> io::Result<impl Write + Send> {
        self.0.start_file(
            format!("runs/{id}.jsonl"),
            SimpleFileOptions::default().large_file(true),
        )?;
        Ok(BufWriter::new(&mut self.0))
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        Ok(self.0.finish()?.into_inner())
    }
}

/// Returns the figures as the record shows them: up to turn k and, for a comparison, on the shared
/// tasks only.
fn figures(share: &Share, findings: &Findings) -> Value {
    let (shown, comparison): (Vec<&Metrics>, _) = match &findings.subject {
        Subject::Leaderboard(board) => {
            (board.ranking.standings.iter().map(|one| &one.metrics).collect(), None)
        }
        Subject::Comparison(both) => (vec![&both.a.metrics, &both.b.metrics], Some(both)),
        Subject::Run | Subject::Review(..) => {
            (findings.runs.iter().map(|one| &one.metrics).collect(), None)
        }
    };
    let runs = findings.runs.iter().zip(shown).map(|(one, metrics)| {
        json!({
            "name": one.run.name(),
            "file": format!("runs/{}.jsonl", one.run.id),
            "headline": metrics.headline,
            "mst": metrics.mst,
            "delivered": metrics.delivered,
            "cost_per_delivered_turn": metrics.spending.cost_per_delivered_turn,
            "turns": metrics.turns,
            "usage": metrics.spending.usage,
            "cost_per_sustained_turn": metrics.spending.cost_per_sustained_turn,
        })
    });
    let review = match &findings.subject {
        Subject::Review(scorecard, _) => Some(json!({
            "criteria": scorecard.review.current().criteria,
            "benchmarks": scorecard.review.plan.benchmarks,
            "columns": scorecard.columns,
            "rows": scorecard.rows,
            "decision": scorecard.decision,
        })),
        _ => None,
    };
    json!({
        "format": "turnproof-record",
        "version": 1,
        "title": share.title,
        "kind": share.kind,
        "created_at": share.created_at,
        "runs": runs.collect::<Value>(),
        "review": review,
        "comparison": comparison.map(|both| json!({
            "shared_tasks": both.shared_tasks,
            "shares_a_figure": both.shares_a_figure,
            "difference": both.difference,
            "verdict": both.verdict,
            "delivered_difference": both.delivered_difference,
            "delivered_verdict": both.delivered_verdict,
        })),
    })
}
