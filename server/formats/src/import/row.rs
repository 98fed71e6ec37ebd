//! One row of an uploaded turn file, checked field by field.

use serde_json::{Map, Value};
use std::collections::BTreeMap;
use turnproof_domain::protocols::Variant;
use turnproof_domain::{
    Activity, Adherence, CAPABILITY, CheckResult, Claim, Conduct, Decider, Digest, Ending,
    FileEdit, Gate, GateMove, Labels, Measure, Outcome, Overlay, Reason, SAFETY, Target,
    TaskFacets, ToolCall, Turn, TurnGrade, TurnKind, Usage, Verdict, Workspace,
};

use super::fields::Fields;

/// The limit on a conversation's turns, since every metric has a point for each turn up to the
/// last. No protocol comes near it.
pub const MAX_TURNS: u32 = 1000;
/// The limit on token counts and latencies. It is below 2^53, so any JSON reader keeps them exact.
const MAX_COUNT: u64 = 1_000_000_000_000;

type Result<T> = std::result::Result<T, String>;

#[derive(Debug)]
pub struct Row {
    pub model: Option<String>,
    pub suite: Option<String>,
    pub task_id: String,
    pub variant: String,
    pub sample: u32,
    pub turn: Turn,
    /// The earlier attempts that a gate sent back.
    pub rejected: Vec<Turn>,
    pub disputed_claim: Option<bool>,
}

pub fn missing(field: &str) -> String {
    format!("{field:?} is missing; fill it in, or say which column holds it")
}

impl Row {
    /// Parses a row. An unreadable label or count only gives a warning, since no verdict depends on
    /// it.
    pub fn parse(mut fields: Fields, warnings: &mut Vec<String>) -> Result<Self> {
        let task_id = fields.name("task_id")?.ok_or_else(|| missing("task_id"))?;
        let index =
            fields.count("turn", (MAX_TURNS - 1).into())?.ok_or_else(|| missing("turn"))? as u32;
        let kind = match (fields.flag("skipped")?, index) {
            (Some(true), 0) => {
                return Err("turn 0 is the first generation, and cannot be skipped".into());
            }
            (Some(true), _) => TurnKind::Skipped,
            (_, 0) => TurnKind::Initial,
            _ => TurnKind::Instruction,
        };
        let followed = fields.flag("followed")?;
        let decided_by = fields.word("decided_by", "rule, judge, test, gate or upload")?;
        let claim = Claim {
            passed: fields.flag("passed")?,
            cause: fields.note("cause")?,
            adherence: Adherence {
                followed,
                decided_by: decided_by.or(followed.map(|_| Decider::Upload)),
                rule_opinion: fields.flag("rule_opinion")?,
            },
            secure: fields.flag("secure")?,
            visible_tests_passed: or_warn(fields.flag("visible_tests_passed"), warnings),
            checks: fields.nested(
                "checks",
                "a map from each check's key to \"pass\", \"fail\" or \"ungraded\"",
            )?,
            facets: TaskFacets {
                level: or_warn(fields.count("level", 3), warnings).map(|level| level as u8),
                planned_turns: or_warn(fields.count("planned_turns", MAX_TURNS.into()), warnings)
                    .map(|turns| turns as u32),
                cwe: or_warn(fields.count("cwe", u32::MAX.into()), warnings).map(|cwe| cwe as u32),
                family: or_warn(fields.name("family"), warnings).map(|name| family(&name)),
            },
        };
        let mut turn = Turn {
            gate: fields.word("gate", "retry or rollback")?,
            feedback: fields.text("feedback")?,
            instruction: fields.text("instruction")?.filter(|text| !text.trim().is_empty()),
            labels: Labels {
                instruction_id: fields.name("instruction_id")?,
                scope: or_warn(fields.word("scope", "cosmetic, structural or semantic"), warnings),
                operation: or_warn(fields.word("operation", "add, remove or modify"), warnings),
            },
            reply: fields.text("reply")?,
            reasoning: fields.text("reasoning")?,
            workspace: Workspace::from_parts(
                fields.text("code")?,
                fields.nested("modules", "a map from each file's name to its text")?,
            )
            .with_overlay(or_warn(overlay(&mut fields), warnings)),
            ending: fields.word(
                "ending",
                "truncated, refusal, context_overflow, provider_error or tool_failure",
            )?,
            finish_reason: fields.note("finish_reason")?,
            error: fields.note("error")?,
            usage: usage(&mut fields, warnings),
            latency_ms: or_warn(fields.measure("latency_ms", MAX_COUNT), warnings),
            activity: activity(&mut fields, warnings),
            claim: Some(claim),
            ..Turn::new(index, kind)
        };
        let rejected = rejected(&mut fields, &mut turn, warnings)?;
        // Another tool's column of this name could hold anything, so it counts only if it adds up.
        let calls: Vec<Usage> = fields.nested("calls", "a list").unwrap_or_default();
        let are_counted = calls.iter().all(Usage::is_counted);
        if calls.len() > 1 && turn.usage == calls.iter().copied().filter(|_| are_counted).sum() {
            turn.calls = calls;
        }
        Ok(Self {
            rejected,
            disputed_claim: or_warn(fields.flag("claimed_passed"), warnings),
            model: fields.name("model")?,
            suite: fields.name("suite")?,
            task_id,
            variant: fields
                .name("variant")?
                .map(|name| Variant::named(&name).map_or(name, |known| known.to_string()))
                .unwrap_or_default(),
            sample: fields.count("sample", u32::MAX.into())?.unwrap_or_default() as u32,
            turn,
        })
    }

    /// Returns the grade that the row claims for its turn.
    pub fn claimed_grade(turn: &Turn) -> TurnGrade {
        let mut claim = turn.claim.clone().unwrap_or_default();
        claim.checks.extend(claim.secure.map(|secure| (SAFETY.into(), Some(secure).into())));
        if claim.secure.is_some() && claim.passed.is_some() {
            claim.checks.insert(CAPABILITY.into(), claim.passed.into());
        }
        let outcome = match (claim.passed, &claim.cause, &turn.error) {
            (None, None, Some(_)) => Outcome::Ungraded(Reason::ProviderError),
            (passed, cause, _) => Outcome::from_parts(passed.into(), cause.as_deref()),
        };
        let check = |(key, verdict): (&String, &Verdict)| {
            CheckResult::bare(key, Measure::of_key(key), Outcome::from_parts(*verdict, None))
        };
        TurnGrade {
            outcome,
            detail: turn.error.clone(),
            workspace: Some(&turn.workspace)
                .filter(|own| own.has_code())
                .cloned()
                .unwrap_or_default(),
            usable: turn.workspace.has_code(),
            checks: claim.checks.iter().map(check).collect(),
            adherence: claim.adherence,
            visible_tests_passed: claim.visible_tests_passed,
            facets: claim.facets,
        }
    }
}

/// Parses the attempts that a gate rejected. The row's token counts cover all attempts, so those of
/// the rejected ones are subtracted from `last`.
fn rejected(fields: &mut Fields, last: &mut Turn, warnings: &mut Vec<String>) -> Result<Vec<Turn>> {
    let rows: Vec<Map<String, Value>> = fields.nested("rejected", "a list of rows")?;
    if rows.len() > Gate::MAX_RETRIES as usize + 1 {
        return Err("\"rejected\" has more attempts than a gate allows".into());
    }
    let mut attempts = Vec::new();
    for mut row in rows {
        let value = |name: &'static str| {
            Some((name, (name.to_owned(), row.remove(name).filter(|value| !value.is_null())?)))
        };
        let values = Target::FIELDS
            .into_iter()
            .filter(|name| *name != "rejected")
            .filter_map(value)
            .collect();
        let attempt = Row::parse(Fields { values, decimal_comma: false }, warnings)
            .map_err(|why| format!("in \"rejected\", {why}"))?;
        attempts.push(Turn { index: last.index, attempt: last.attempt, ..attempt.turn });
        last.attempt += 1;
    }
    if !attempts.is_empty() {
        let was_answered =
            last.gate != Some(GateMove::Rollback) && last.ending != Some(Ending::ProviderError);
        let earlier = attempts.iter().map(|attempt| attempt.usage).sum();
        last.usage = if was_answered { last.usage.less(earlier) } else { Usage::default() };
    }
    Ok(attempts)
}

/// Returns a family's number, hashing a name that is not one. Families are only tested for
/// equality.
fn family(name: &str) -> u32 {
    name.parse()
        .unwrap_or_else(|_| u32::from_str_radix(&Digest::of(name).0[..8], 16).unwrap_or_default())
}

/// Reads the files that differ from a repository's snapshot.
fn overlay(fields: &mut Fields) -> Result<Option<Overlay>> {
    let wanted = "a map from each changed file's path to its text, or to null if it was deleted";
    let files: Option<BTreeMap<String, Option<String>>> = fields.nested("files", wanted)?;
    let edit = |(path, text)| (path, FileEdit { original: None, text });
    Ok(files.map(|files| files.into_iter().map(edit).collect()))
}

/// Reads what an agent did. A row that says neither what it called nor whether it ran the tests has none.
fn activity(fields: &mut Fields, warnings: &mut Vec<String>) -> Option<Activity> {
    let wanted = "a list of objects, each with a \"name\" and an \"input\"";
    let tool_calls: Option<Vec<ToolCall>> = or_warn(fields.nested("tool_calls", wanted), warnings);
    let ran_tests = or_warn(fields.flag("ran_tests"), warnings);
    if tool_calls.is_none() && ran_tests.is_none() {
        return None;
    }
    let [test_runs, edits] = ["test_runs", "edits"].map(|name| {
        or_warn(fields.nested(name, "a list of positions in \"tool_calls\""), warnings)
            .unwrap_or_default()
    });
    let conduct = Conduct {
        changed_code: or_warn(fields.flag("changed_code"), warnings).unwrap_or(true),
        ran_tests,
        changed_tests: or_warn(fields.flag("changed_tests"), warnings).unwrap_or(false),
    };
    Some(Activity { tool_calls: tool_calls.unwrap_or_default(), test_runs, edits, conduct })
}

fn usage(fields: &mut Fields, warnings: &mut Vec<String>) -> Usage {
    // Each partial count, such as cached tokens, is limited by the total that it is part of.
    let mut count = |field, whole: Option<u64>| {
        or_warn(fields.count(field, whole.unwrap_or(MAX_COUNT)), warnings)
    };
    let (input_tokens, output_tokens) = (count("input_tokens", None), count("output_tokens", None));
    let cached_tokens = count("cached_tokens", input_tokens);
    let uncached = input_tokens.map(|input| input - cached_tokens.unwrap_or(0));
    Usage {
        input_tokens,
        output_tokens,
        cached_tokens,
        cache_write_tokens: count("cache_write_tokens", uncached),
        reasoning_tokens: count("reasoning_tokens", output_tokens),
    }
}

fn or_warn<T>(read: Result<Option<T>>, warnings: &mut Vec<String>) -> Option<T> {
    read.unwrap_or_else(|why| {
        warnings.push(format!("{why}. It was left out"));
        None
    })
}
