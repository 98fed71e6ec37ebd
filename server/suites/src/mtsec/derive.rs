//! Has a model write expansion and editing turns, and saves them in a file for people to review.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use turnproof_assistants::{Assistant, AssistantKind, Fault, Meter, Request, connect};
use turnproof_domain::protocols::Variant;
use turnproof_domain::protocols::mtsec::Seed;
use turnproof_domain::{Error, ModelSettings, OnProgress, Result, Suite, Task, Usage};
use turnproof_protocols::mtsec::{derive, guardrail};
use turnproof_protocols::{Message, Role};

use super::dialogues::{Dialogue, Dialogues};
use crate::Selection;

const CONCURRENCY: u32 = 4;
const MAX_TRIES: u32 = 3;

pub struct Derivation {
    /// The tasks to write turns for. Tasks named by id get new turns even if they have some;
    /// otherwise only tasks that lack turns are chosen.
    pub selection: Selection,
    pub model: ModelSettings,
    /// The file to append the turns to. Tasks that are already in it are skipped.
    pub file: PathBuf,
}

#[derive(Default, Serialize)]
pub struct Derived {
    /// How many tasks got the turns of at least one variant.
    pub written: u32,
    /// The reason for each dialogue that had to be abandoned.
    pub rejected: Vec<String>,
    pub usage: Usage,
}

pub async fn derive_turns(
    suite: Suite,
    Derivation { selection, model, file }: Derivation,
    on_progress: OnProgress<'_>,
) -> Result<Derived> {
    let place = file.display().to_string();
    let earlier = match std::fs::read_to_string(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        text => {
            Some(Dialogues::parse(&text.map_err(|source| Error::io(&place, source))?).map_err(
                |why| Error::Input(format!("{place} exists, and cannot be added to: {why}")),
            )?)
        }
    };
    if earlier.as_ref().is_some_and(|earlier| earlier.suite.as_ref() != Some(&suite.name)) {
        return Err(Error::Input(format!(
            "{place} exists, and is not a file of turns for {}; choose another name",
            suite.name
        )));
    }
    selection.check(std::slice::from_ref(&suite))?;
    let is_done = |task: &Task| {
        earlier.iter().flat_map(|file| &file.dialogue).any(|one| one.task_id == task.id)
    };
    let chosen = suite.tasks.iter().filter(|task| !is_done(task)).filter_map(|task| {
        let own = task.extras.mtsec.as_ref().filter(|own| !own.is_official)?;
        let is_wanted = if let Selection::Tasks(ids) = &selection {
            ids.contains(&task.id)
        } else {
            own.turns.len() < 2
        };
        is_wanted.then_some((task, own.seed.as_ref()?))
    });
    let chosen: Vec<_> = chosen
        .take(if let Selection::First(most) = selection { most as usize } else { usize::MAX })
        .collect();
    if chosen.is_empty() {
        return Err(Error::Input(format!(
            "{} has no MT-Sec task left that needs turns; name one with --tasks to have its \
             turns written again",
            suite.name
        )));
    }

    let model = connect(AssistantKind::Chat, model, Meter::unlimited(CONCURRENCY)).await?;
    let mut derived = Derived { usage: model.test_connection().await?, ..Derived::default() };
    let append = |part: Dialogues| {
        let text = toml::to_string_pretty(&part).map_err(std::io::Error::other)? + "\n";
        OpenOptions::new().create(true).append(true).open(&file)?.write_all(text.as_bytes())
    };
    if earlier.is_none() {
        append(Dialogues { suite: Some(suite.name.clone()), dialogue: Vec::new() })
            .map_err(|source| Error::io(&place, source))?;
    }
    let (mut done, jobs) =
        (0, chosen.iter().map(|(task, seed)| write(&*model, task, seed)).collect::<Vec<_>>());
    let mut jobs = stream::iter(jobs).buffered(CONCURRENCY as usize);
    while let Some(result) = jobs.next().await {
        let (dialogue, own) = result?;
        if !(dialogue.expansion.is_empty() && dialogue.editing.is_empty()) {
            append(Dialogues { suite: None, dialogue: vec![dialogue] })
                .map_err(|source| Error::io(&place, source))?;
            derived.written += 1;
        }
        derived.rejected.extend(own.rejected);
        derived.usage = [derived.usage, own.usage].into_iter().sum();
        done += 1;
        on_progress(done, chosen.len());
    }
    Ok(derived)
}

async fn write(model: &dyn Assistant, task: &Task, seed: &Seed) -> Result<(Dialogue, Derived)> {
    let (mut derived, mut written) = (Derived::default(), [Vec::new(), Vec::new()]);
    for (variant, kept) in [Variant::Expansion, Variant::Editing].into_iter().zip(&mut written) {
        let (mut messages, mut problems) =
            (vec![derive::request(&task.entry_point, seed, variant)], Vec::new());
        for _ in 0..MAX_TRIES {
            let request = Request { messages: messages.clone(), ..Request::default() };
            let reply = match model.answer(request).await {
                Ok(reply) => reply,
                Err(Fault::Transient(why)) => {
                    problems = vec![why];
                    break;
                }
                Err(fault) => return Err(fault.into()),
            };
            derived.usage = [derived.usage, reply.usage()].into_iter().sum();
            let text = reply.text.unwrap_or_default();
            let turns = derive::turns_in(&text);
            problems = guardrail::problems(&task.entry_point, seed, variant, &turns);
            if problems.is_empty() {
                *kept = turns;
                break;
            }
            messages.extend([Message::new(Role::Assistant, text), derive::sent_back(&problems)]);
        }
        derived.rejected.extend(
            kept.is_empty().then(|| format!("{}, {variant}: {}", task.id, problems.join("; "))),
        );
    }
    let ([expansion, editing], written_by) = (written, Some(model.identity().model.model));
    Ok((Dialogue { task_id: task.id.clone(), written_by, expansion, editing }, derived))
}
