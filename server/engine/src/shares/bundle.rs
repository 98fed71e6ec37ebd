//! A record with the data behind it, and a script that recomputes its figures.

use std::io::{self, BufWriter, Cursor, Write};

use serde_json::{Value, json};
use turnproof_domain::{Findings, Metrics, Share, Subject};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::export::Texts;
use crate::{Engine, Error, ExportFormat, Result};

const README: &str = include_str!("../../bundle/README.txt");
const SCRIPT: &str = include_str!("../../bundle/recompute.py");

impl Engine {
    pub(super) async fn bundle(
        &self,
        share: &Share,
        findings: &Findings,
        record: &str,
    ) -> Result<Vec<u8>> {
        let failed = |source: io::Error| Error::io("the bundle", source);
        let (mut zip, options) =
            (ZipWriter::new(Cursor::new(Vec::new())), SimpleFileOptions::default());
        let figures = format!("{:#}\n", figures(share, findings));
        for (name, text) in [
            ("README.txt", README),
            (super::RECORD, record),
            ("figures.json", &figures),
            ("recompute.py", SCRIPT),
        ] {
            zip.start_file(name, options)
                .map_err(io::Error::from)
                .and_then(|()| zip.write_all(text.as_bytes()))
                .map_err(failed)?;
        }
        let texts = if share.transcripts { Texts::Included } else { Texts::LeftOut };
        for one in &findings.runs {
            zip.start_file(format!("runs/{}.jsonl", one.run.id), options.large_file(true))
                .map_err(|error| failed(error.into()))?;
            self.export_with(&one.run, ExportFormat::Jsonl, texts, &mut BufWriter::new(&mut zip))
                .await?;
        }
        Ok(zip.finish().map_err(|error| failed(error.into()))?.into_inner())
    }
}

/// The figures as the record shows them: for a comparison on the shared tasks, and up to turn k.
fn figures(share: &Share, findings: &Findings) -> Value {
    let (shown, comparison): (Vec<&Metrics>, _) = match &findings.subject {
        Subject::Leaderboard(board) => {
            (board.ranking.standings.iter().map(|one| &one.metrics).collect(), None)
        }
        Subject::Comparison(both) => (vec![&both.a.metrics, &both.b.metrics], Some(both)),
        Subject::Run => (findings.runs.iter().map(|one| &one.metrics).collect(), None),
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
    json!({
        "format": "turnproof-record",
        "version": 1,
        "title": share.title,
        "kind": share.kind,
        "created_at": share.created_at,
        "runs": runs.collect::<Value>(),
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
