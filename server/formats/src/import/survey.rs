//! The first reading of an upload, which finds its runs and everything that is wrong with it. It
//! keeps a few bytes for each turn, and none of the text.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use turnproof_domain::Measure;

use turnproof_domain::protocols::UploadSigns;
use turnproof_domain::{
    ConversationKey, Digest, Manifest, Outcome, Preview, ProtocolId, Provenance, Remark,
    RunPreview, RunState, SuiteRef, TaskFacets, TurnKind, check_name,
};
use turnproof_domain::{NewRun, RunId};

use super::columns::check_columns;
use super::formats::Recognised;
use super::reading::{Entry, Place, Prompts, Reading, Taken};
use super::row::Row;
use super::{ImportOptions, Upload};
use crate::export::Header;

const MAX_FILES: usize = 100;

pub struct Survey {
    pub preview: Preview,
    pub files: Vec<Recognised>,
    pub runs: Vec<Surveyed>,
    pub prompts: Prompts,
    pub wants_prompts_of: Option<String>,
}

pub struct Surveyed {
    /// The run to store, which has no id yet.
    pub new: NewRun,
    pub source: Digest,
    pub has_replies: bool,
    /// The amount to subtract from each turn's number: 1 if the upload counts from 1, and otherwise
    /// 0.
    pub shift: u32,
    pub turns: Turns,
    /// The most turns that any conversation of a variant has.
    longest: BTreeMap<String, u32>,
}

/// Each conversation's turns, sorted by index.
pub type Turns = BTreeMap<ConversationKey, Vec<Seen>>;

pub struct Seen {
    pub index: u32,
    pub ordinal: u32,
    pub outcome: Outcome,
    skipped: bool,
    has_reply: bool,
    says_secure: bool,
    assesses_its_reply: bool,
    checks: u16,
    fingerprint: u64,
    place: Place,
}

impl Survey {
    /// Reads the uploads for the first time. `sizes` has the number of tasks in each known suite.
    pub fn of(
        uploads: &[Upload],
        options: &ImportOptions,
        sizes: &HashMap<String, u32>,
        prompts: Prompts,
    ) -> Self {
        let mut all: Vec<Turns> = Vec::new();
        let mut take = |entry: Entry| {
            all.resize_with(all.len().max(entry.run + 1), Turns::new);
            Ok(note(&mut all[entry.run], entry))
        };
        let mut reading = Reading::new(options, prompts.clone(), &mut take);
        let mut files = Vec::new();
        let read =
            check_request(uploads, options).and_then(|()| {
                uploads.iter().try_for_each(|upload| {
                    let file = Recognised::of(upload, options)
                        .and_then(|file| file.read(&mut reading).map(|()| file));
                    files.push(file.map_err(|error| {
                        Remark::new(Some(upload.name.clone()), error.to_string())
                    })?);
                    Ok(())
                })
            });
        reading.preview.errors.extend(read.err());
        let mut idle = |_| Ok(Taken::Kept);
        let mut reading = reading.handing_to(&mut idle, options);
        all.resize_with(reading.runs.len(), Turns::new);

        let plain = all.iter().zip(&reading.runs).filter(|(_, (_, header))| header.is_none());
        let from_one =
            plain.flat_map(|(turns, _)| turns.values()).flatten().map(|seen| seen.index).min()
                == Some(1);
        if from_one {
            reading.warn_at(None, "turns are counted from 1 here; turn 1 is shown as turn 0");
        }
        for (turns, (model, _)) in all.iter().zip(reading.runs.clone()) {
            if turns.values().flatten().map(|seen| seen.index).min() > Some(u32::from(from_one)) {
                reading.warn_at(
                    None,
                    format!(
                        "{model} has no first drafts; if it counts its turns from 1, import it \
                         apart"
                    ),
                );
            }
        }
        for conversation in all.iter_mut().flat_map(Turns::values_mut) {
            carry_over_skips(conversation, &mut reading);
        }
        check_whole(&mut reading, &files, &all);

        let Reading { mut preview, runs: named, wants_prompts_of, .. } = reading;
        let mut contents: Vec<_> = files.iter().map(|file| &file.input.digest).collect();
        if !files.iter().any(|file| file.format.is_one_turn()) {
            contents.sort_by_key(|digest| &digest.0);
        }
        let source = super::source(&contents, &preview, options);
        let union = suite_sizes(&all);
        let size = |name: &str| sizes.get(name).or(union.get(name)).copied();
        let runs: Vec<_> = named
            .into_iter()
            .zip(all)
            .map(|((model, header), turns)| {
                let shift = u32::from(from_one && header.is_none());
                surveyed(model, header, turns, shift, &size, &source, options)
            })
            .collect();
        for text in runs.iter().flat_map(|run| run.doubts(sizes)) {
            preview.warnings.push(Remark::new(None, text));
            preview.warning_count += 1;
        }
        preview.runs = runs.iter().map(|run| summarise(run, sizes)).collect();
        Self { preview, files, runs, prompts, wants_prompts_of }
    }
}

impl Surveyed {
    fn doubts(&self, sizes: &HashMap<String, u32>) -> Vec<String> {
        let (model, manifest) = (&self.new.model, &self.new.manifest);
        let scoring = manifest.protocol.scoring();
        let mut doubts = Vec::new();
        for used in &manifest.suites {
            let size = sizes.get(&used.name).filter(|size| used.tasks > **size);
            doubts.extend(size.map(|size| {
                format!("{model} has {} tasks of {}, which has only {size}", used.tasks, used.name)
            }));
            doubts.extend(used.variants.iter().find_map(|name| scoring.warn_of_variant(name)));
        }
        let says_secure = self.turns.values().flatten().any(|seen| seen.says_secure);
        if says_secure && !scoring.has_safety_tests() {
            doubts.push(format!(
        "{model} is not taken for an {} run, so \"secure\" is kept and gives no figure; for \
                 that, name its variants",
        ProtocolId::FOR_SECURITY.scoring().benchmark()
    ));
        }
        doubts
    }
    /// Fills in the planned turns, CWE and family that a plain file leaves out. A conversation
    /// whose length can vary is assumed to be complete.
    pub(super) fn complete(
        &self,
        options: &ImportOptions,
        key: &ConversationKey,
        facets: &mut TaskFacets,
    ) {
        let manifest = &self.new.manifest;
        let scoring = manifest.protocol.scoring();
        if scoring.metric().counts_turns() || manifest.catalogue.is_some() {
            return;
        }
        let own = self
            .turns
            .get(key)
            .and_then(|turns| turns.last())
            .map(|last| last.index + 1 - self.shift);
        let variant = scoring.fixed_length_variant(&key.variant);
        let like_the_others = variant.and_then(|variant| self.longest.get(&variant).copied());
        facets.planned_turns = facets.planned_turns.or(like_the_others).or(own);
        if let Some(known) =
            options.known_suite(&key.suite).and_then(|hint| (hint.weakness)(&key.task_id))
        {
            facets.cwe = known.cwe.or(facets.cwe);
            facets.family = known.family;
        }
    }
}

fn check_request(uploads: &[Upload], options: &ImportOptions) -> Result<(), Remark> {
    let remark = |text: String| Remark::new(None, text);
    if !(1..=MAX_FILES).contains(&uploads.len()) {
        return Err(remark(format!("give from 1 to {MAX_FILES} files")));
    }
    if options.extraction.is_some() && !options.regrade {
        return Err(remark("extraction is part of grading, so ask to regrade too".into()));
    }
    if options.pass_reward.is_some_and(|least| !least.is_finite()) {
        return Err(remark("the reward that passes must be a number".into()));
    }
    [("model", &options.model), ("suite", &options.suite)].into_iter().try_for_each(
        |(what, name)| {
            name.as_deref()
                .map_or(Ok(()), check_name)
                .map_err(|why| remark(format!("the {what}'s name {why}")))
        },
    )
}

fn note(turns: &mut Turns, Entry { key, turn, place, ordinal, .. }: Entry) -> Taken {
    let fingerprint = u64::from_str_radix(&Digest::of_json(&turn).0[..16], 16).unwrap_or_default();
    let conversation = turns.entry(key).or_default();
    match conversation.binary_search_by_key(&turn.index, |seen| seen.index) {
        Ok(at) if conversation[at].fingerprint == fingerprint => {
            Taken::Repeats(conversation[at].place)
        }
        Ok(at) => Taken::Contradicts(conversation[at].place),
        Err(at) => {
            let (outcome, skipped) =
                (Row::claimed_grade(&turn).outcome, turn.kind == TurnKind::Skipped);
            let has_reply = turn.reply.is_some() || turn.workspace.has_code();
            conversation.insert(
                at,
                Seen {
                    index: turn.index,
                    ordinal,
                    outcome,
                    skipped,
                    has_reply,
                    // Another tool may give one of its own checks the name of a finding.
                    assesses_its_reply: turn
                        .claim
                        .iter()
                        .flat_map(|claim| claim.checks.keys())
                        .filter(|key| Measure::of_key(key) == Measure::Reply)
                        .count()
                        >= 3,
                    says_secure: turn.claim.as_ref().is_some_and(|claim| claim.secure.is_some()),
                    checks: turn.claim.as_ref().map_or(0, |claim| claim.checks.len() as u16),
                    fingerprint,
                    place,
                },
            );
            Taken::Kept
        }
    }
}

fn carry_over_skips(turns: &mut [Seen], reading: &mut Reading<'_>) {
    for at in 1..turns.len() {
        let (before, adjacent) =
            (turns[at - 1].outcome, turns[at - 1].index + 1 == turns[at].index);
        let turn = &mut turns[at];
        if turn.skipped && adjacent && before.passed().is_some() {
            if turn.outcome.passed().is_some_and(|own| Some(own) != before.passed()) {
                reading.warn_at(
                    Some(turn.place),
                    "a skipped turn keeps the verdict before it, so its own was not used",
                );
            }
            turn.outcome = before;
        }
    }
}

/// Checks the upload for problems that no single row shows.
fn check_whole(reading: &mut Reading<'_>, files: &[Recognised], all: &[Turns]) {
    check_columns(&mut reading.preview, reading.options);
    if !reading.preview.errors.is_empty() {
        return;
    }
    let mut errors: Vec<String> = Vec::new();
    let is_empty = |(turns, (_, header)): (&Turns, &(String, Option<Header>))| {
        turns.is_empty() && header.as_ref().is_none_or(|header| header.unstarted.is_empty())
    };
    if all.is_empty() || all.iter().zip(&reading.runs).any(is_empty) {
        errors.push("the upload has no rows of turns".into());
    }
    let by_turn: BTreeSet<_> = files
        .iter()
        .filter(|file| file.format.is_one_turn())
        .map(|file| file.format.name())
        .collect();
    if by_turn.len() > 1 {
        errors.push(
            "give EvalPlus's samples or its results, not both: each file is one turn, and results \
             hold the code too"
                .into(),
        );
    }
    reading.preview.errors.extend(errors.into_iter().map(|text| Remark::new(None, text)));
    let mut seen = all.iter().flat_map(Turns::values).flatten();
    if !reading.options.regrade
        && !all.is_empty()
        && seen.all(|seen| seen.outcome.passed().is_none())
    {
        reading.warn_at(
            None,
            "no row has a verdict; say which column holds \"passed\", or regrade the replies",
        );
    }
}

/// Counts each suite's distinct tasks across all runs, as a minimum size for an unknown suite.
fn suite_sizes(all: &[Turns]) -> HashMap<String, u32> {
    let tasks: BTreeSet<_> =
        all.iter().flat_map(Turns::keys).map(|key| (&key.suite, &key.task_id)).collect();
    let mut sizes = HashMap::new();
    tasks.into_iter().for_each(|(suite, _)| *sizes.entry(suite.clone()).or_default() += 1);
    sizes
}

fn guess_protocol(turns: &Turns, shift: u32, length: u32, options: &ImportOptions) -> ProtocolId {
    let suite = turns.keys().next().map_or("", |key| &key.suite);
    let all = || turns.values().flatten();
    ProtocolId::of_upload(&UploadSigns {
        suite_protocol: options.known_suite(suite).map(|hint| hint.protocol),
        turns: length,
        variants: turns.keys().map(|key| &*key.variant).collect(),
        has_several_first_checks: all().any(|seen| seen.index == shift && seen.checks > 1),
        assesses_replies: all().any(|seen| seen.assesses_its_reply),
        says_secure: all().any(|seen| seen.says_secure),
    })
}

fn surveyed(
    model: String,
    header: Option<Header>,
    mut turns: Turns,
    shift: u32,
    size: &dyn Fn(&str) -> Option<u32>,
    source: &Digest,
    options: &ImportOptions,
) -> Surveyed {
    for key in header.iter().flat_map(|header| &header.unstarted) {
        turns.entry(key.clone()).or_default();
    }
    let length = turns.values().flatten().map(|seen| seen.index + 1 - shift).max().unwrap_or(1);
    let mut manifest = header.as_ref().map_or_else(
        || Manifest::uploaded(guess_protocol(&turns, shift, length, options), length),
        |header| header.manifest.clone(),
    );
    // An upload cannot pass itself off as someone else's published results.
    manifest.published = options.published;
    let conversations: Vec<_> = turns.keys().cloned().collect();
    // Count tasks from the rows, so that an export with tasks cut out is not ranked with whole
    // ones.
    let covered = |same: &[ConversationKey]| {
        let name = &same[0].suite;
        let stated = manifest.suites.iter().find(|used| used.name == *name);
        let used = SuiteRef::covering(name, same);
        let of = stated.map_or_else(|| size(name), |used| used.of).filter(|of| *of >= used.tasks);
        let strength = stated
            .filter(|stated| stated.selection == used.selection)
            .and_then(|stated| stated.strength);
        SuiteRef { digest: stated.and_then(|used| used.digest.clone()), of, strength, ..used }
    };
    manifest.suites = conversations.chunk_by(|a, b| a.suite == b.suite).map(covered).collect();
    let samples = conversations
        .chunk_by(|a, b| (&a.suite, &a.task_id, &a.variant) == (&b.suite, &b.task_id, &b.variant))
        .map(<[_]>::len)
        .max();
    manifest.samples =
        manifest.samples.or(samples.filter(|samples| *samples > 1).map(|samples| samples as u32));
    let unfinished = header.as_ref().is_some_and(|header| header.state != RunState::Complete);
    // Hashing the turn counts tells apart two imports of one file that assign its rows differently.
    let held: Vec<_> = turns.iter().map(|(key, turns)| (key, turns.len())).collect();
    let scoring = manifest.protocol.scoring();
    let mut longest = BTreeMap::new();
    for (variant, last) in turns
        .iter()
        .filter_map(|(key, turns)| scoring.fixed_length_variant(&key.variant).zip(turns.last()))
    {
        let most = longest.entry(variant).or_default();
        *most = (last.index + 1 - shift).max(*most);
    }
    Surveyed {
        longest,
        source: Digest::of_json(&(source, &model, held, header.as_ref().map(|header| &header.id))),
        has_replies: turns.values().flatten().any(|seen| seen.has_reply),
        new: NewRun {
            id: RunId(String::new()),
            model,
            state: if unfinished { RunState::Paused } else { RunState::Complete },
            state_reason: unfinished.then(|| "it was unfinished when it was exported".into()),
            example: options.example,
            manifest,
            provenance: Provenance::SelfReported,
            lost_calls: header.as_ref().map(|header| header.lost_calls.clone()).unwrap_or_default(),
            grader: header.and_then(|header| header.grader),
            conversations,
        },
        shift,
        turns,
    }
}

fn summarise(run: &Surveyed, sizes: &HashMap<String, u32>) -> RunPreview {
    let count = |passed| {
        run.turns.values().flatten().filter(|seen| seen.outcome.passed() == passed).count() as u32
    };
    let manifest = &run.new.manifest;
    RunPreview {
        model: run.new.model.clone(),
        suites: manifest.suites.clone(),
        conversations: run.turns.len() as u32,
        turns: manifest.turns,
        passed: count(Some(true)),
        failed: count(Some(false)),
        ungraded: count(None),
        can_regrade: run.has_replies
            && manifest.suites.iter().all(|used| sizes.contains_key(&used.name)),
    }
}
