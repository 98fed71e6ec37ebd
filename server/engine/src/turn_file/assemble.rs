//! Rows, in any order, into self-reported runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use turnproof_domain::{
    CheckResult, Conversation, ConversationKey, Digest, GradedTurn, Manifest, Measure, Outcome,
    Protocol, Provenance, Reason, RunState, SuiteRef, Turn, TurnGrade, TurnKind, Verdict,
    check_name,
};
use turnproof_store::{NewRun, new_run_id};

use super::row::{MOST_TURNS, Row};
use super::{Header, ImportOptions};
use crate::{Error, KnownSuite, Result};

/// Each becomes a run, so more than this means that the wrong field was called `model`.
const MOST_RUNS: usize = 200;
const UNNAMED_SUITE: &str = "unnamed";

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a str,
    pub row: usize,
}

impl Place<'_> {
    pub fn error(self, why: impl Display) -> Error {
        Error::Input(format!("{} row {}: {why}", self.file, self.row))
    }
}

pub struct Assembly<'a> {
    options: &'a ImportOptions,
    drafts: Vec<Draft<'a>>,
    /// The draft of the export whose rows are being read.
    export: Option<usize>,
}

struct Draft<'a> {
    model: String,
    header: Option<Header>,
    conversations: BTreeMap<ConversationKey, BTreeMap<u32, (Turn, Place<'a>)>>,
}

impl<'a> Assembly<'a> {
    pub fn new(options: &'a ImportOptions) -> Self {
        Self { options, drafts: Vec::new(), export: None }
    }

    pub fn begin_file(&mut self) {
        self.export = None;
    }

    pub fn begin_export(&mut self, header: Header, place: Place<'a>) -> Result<()> {
        check_name(&header.model).map_err(|why| place.error(format!("the model's name {why}")))?;
        if !(1..=MOST_TURNS).contains(&header.manifest.turns) {
            return Err(
                place.error(format!("the manifest's \"turns\" must be from 1 to {MOST_TURNS}"))
            );
        }
        let conversations =
            header.unstarted.iter().map(|key| (key.clone(), BTreeMap::new())).collect();
        let draft = Draft { model: header.model.clone(), header: Some(header), conversations };
        self.export = Some(self.open(draft, place)?);
        Ok(())
    }

    pub fn add(&mut self, row: Row, place: Place<'a>) -> Result<()> {
        let position = self.draft_for(row.model, place)?;
        let suite = row.suite.or_else(|| self.options.suite.clone()).unwrap_or_else(|| {
            KnownSuite::of_task(&row.task_id).map_or(UNNAMED_SUITE, |known| known.name).to_owned()
        });
        let draft = &mut self.drafts[position];
        let index = row.turn.index;
        if let Some(header) = draft.header.as_ref().filter(|header| index >= header.manifest.turns)
        {
            let turns = header.manifest.turns;
            return Err(
                place.error(format!("\"turn\" is {index}, and the manifest has {turns} turns"))
            );
        }
        let key = ConversationKey {
            suite,
            task_id: row.task_id.clone(),
            variant: row.variant,
            sample: row.sample,
        };
        let turns = draft.conversations.entry(key).or_default();
        match turns.get(&index) {
            None => drop(turns.insert(index, (row.turn, place))),
            Some((same, _)) if *same == row.turn => {}
            Some((_, first)) => {
                return Err(place.error(format!(
                    "turn {index} of {} differs from the one in {} row {}; remove one, or tell them \
                     apart with \"sample\"",
                    row.task_id, first.file, first.row
                )));
            }
        }
        Ok(())
    }

    fn draft_for(&mut self, model: Option<String>, place: Place<'a>) -> Result<usize> {
        let in_export = |position: &usize| {
            model.as_ref().is_none_or(|model| *model == self.drafts[*position].model)
        };
        if let Some(position) = self.export.filter(in_export) {
            return Ok(position);
        }
        let model = (model.or_else(|| self.options.model.clone())).ok_or_else(|| {
            place.error("it names no model; add a \"model\" field, or give one with --model")
        })?;
        match self.drafts.iter().position(|draft| draft.header.is_none() && draft.model == model) {
            Some(position) => Ok(position),
            None => self.open(Draft { model, header: None, conversations: BTreeMap::new() }, place),
        }
    }

    fn open(&mut self, draft: Draft<'a>, place: Place<'a>) -> Result<usize> {
        if self.drafts.len() == MOST_RUNS {
            return Err(place.error(format!("one import can hold at most {MOST_RUNS} models")));
        }
        self.drafts.push(draft);
        Ok(self.drafts.len() - 1)
    }

    /// The runs, and notices about them.
    pub fn finish(self, source: &Digest) -> Result<(Vec<NewRun>, Vec<String>)> {
        for (what, name) in [("model", &self.options.model), ("suite", &self.options.suite)] {
            let checked = name.as_deref().map_or(Ok(()), check_name);
            checked.map_err(|why| Error::Input(format!("the {what}'s name {why}")))?;
        }
        let (mut runs, mut notices) = (Vec::new(), Vec::new());
        let plain = self.drafts.iter().filter(|draft| draft.header.is_none());
        let first = plain
            .flat_map(|draft| draft.conversations.values())
            .filter_map(|turns| turns.keys().next())
            .min();
        let from_one = first == Some(&1);
        if from_one {
            notices.push("turns are counted from 1 here; turn 1 is shown as turn 0".into());
        }
        for draft in self.drafts {
            if draft.conversations.is_empty() {
                return Err(Error::Input(format!("the export of {} has no rows", draft.model)));
            }
            runs.push(draft.into_run(source, self.options.example, from_one));
        }
        Ok((runs, notices))
    }
}

impl Draft<'_> {
    fn into_run(self, source: &Digest, example: bool, from_one: bool) -> NewRun {
        let Self { model, header, conversations } = self;
        let indices: BTreeSet<u32> =
            conversations.values().flat_map(|turns| turns.keys().copied()).collect();
        let shift = u32::from(header.is_none() && from_one);
        let conversations: Vec<Conversation> = (conversations.into_iter())
            .map(|(key, turns)| Conversation {
                key,
                turns: claimed(turns.into_values().map(|(turn, _)| turn), shift),
            })
            .collect();

        let mut manifest = header.as_ref().map_or_else(
            || {
                Manifest::uploaded(
                    Protocol::Codechat,
                    indices.last().map_or(1, |last| last + 1 - shift),
                )
            },
            |header| header.manifest.clone(),
        );
        manifest.suites = coverage(&conversations, &manifest.suites);
        let unfinished = header.as_ref().is_some_and(|header| header.state != RunState::Complete);
        NewRun {
            id: new_run_id(),
            source: Some(Digest::of_json(&(
                source,
                &model,
                header.as_ref().map(|header| &header.id),
            ))),
            model,
            state: if unfinished { RunState::Paused } else { RunState::Complete },
            state_reason: unfinished.then(|| "it was unfinished when it was exported".into()),
            example,
            manifest,
            provenance: Provenance::SelfReported,
            grader: header.and_then(|header| header.grader),
            conversations,
        }
    }
}

/// Counted from the rows, so that an export with tasks cut out is not ranked with whole ones.
fn coverage(conversations: &[Conversation], stated: &[SuiteRef]) -> Vec<SuiteRef> {
    let used = |same: &[Conversation]| {
        let name = &same[0].key.suite;
        let stated = stated.iter().find(|used| used.name == *name);
        SuiteRef {
            digest: stated.and_then(|used| used.digest.clone()),
            of: stated
                .and_then(|used| used.of)
                .or(KnownSuite::named(name).map(|known| known.tasks)),
            ..SuiteRef::new(name, same.iter().map(|one| &*one.key.task_id))
        }
    };
    conversations.chunk_by(|a, b| a.key.suite == b.key.suite).map(used).collect()
}

/// Turns in order, each graded as its row claims.
fn claimed(turns: impl Iterator<Item = Turn>, shift: u32) -> Vec<GradedTurn> {
    let mut graded: Vec<GradedTurn> = Vec::new();
    for mut turn in turns {
        turn.index -= shift;
        if turn.index == 0 {
            turn.kind = TurnKind::Initial;
        }
        let previous = graded.last().filter(|last| last.turn.index + 1 == turn.index);
        let grade = match previous.and_then(|last| last.grade.as_ref()) {
            Some(last) if turn.kind == TurnKind::Skipped && last.outcome.passed().is_some() => {
                last.carried_over()
            }
            _ => claimed_grade(&turn),
        };
        graded.push(GradedTurn { turn, grade: Some(grade) });
    }
    graded
}

fn claimed_grade(turn: &Turn) -> TurnGrade {
    let claim = turn.claim.clone().unwrap_or_default();
    let outcome = match (claim.passed, &claim.cause, &turn.error) {
        (None, None, Some(_)) => Outcome::Ungraded(Reason::ProviderError),
        (passed, cause, _) => Outcome::from_parts(passed.into(), cause.as_deref()),
    };
    let check = |(key, verdict): (&String, &Verdict)| {
        CheckResult::bare(key, Measure::Correctness, Outcome::from_parts(*verdict, None))
    };
    TurnGrade {
        outcome,
        detail: turn.error.clone(),
        code: turn.code.clone(),
        usable: turn.code.is_some(),
        checks: claim.checks.iter().map(check).collect(),
        adherence: claim.adherence,
    }
}
