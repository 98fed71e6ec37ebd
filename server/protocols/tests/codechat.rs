#![cfg(test)]

use std::collections::HashSet;

use turnproof_domain::*;
use turnproof_protocols::Role;
use turnproof_protocols::history::messages;
use turnproof_protocols::instructions::Catalogue;
use turnproof_protocols::{Dialogue, Next, for_run};

fn task() -> Task {
    let text = str::to_owned;
    Task {
        id: text("T/1"),
        prompt: text("Add."),
        entry_point: text("f"),
        reference: text(""),
        checks: vec![],
        ..Task::default()
    }
}

fn answered(mut turn: Turn, code: Option<&str>, outcome: Outcome) -> GradedTurn {
    turn.reply = Some(format!("reply {}", turn.index));
    let grade = TurnGrade {
        workspace: code.map(Workspace::of_solution).unwrap_or_default(),
        usable: code.is_some(),
        ..TurnGrade::bare(outcome)
    };
    GradedTurn::new(turn, Some(grade))
}

fn protocol(seed: u32) -> Manifest {
    Manifest { seed: Some(seed), ..Manifest::uploaded(ProtocolId::Codechat, 10) }
}

/// A whole conversation in which every candidate applies.
fn converse(
    manifest: Manifest,
    sample: u32,
    code: Option<&str>,
    outcome: Outcome,
) -> Vec<GradedTurn> {
    let key = ConversationKey { task_id: "T/1".into(), sample, ..Default::default() };
    let task = task();
    let protocol = for_run(&manifest);
    let mut turns = Vec::new();
    loop {
        let turn = match protocol
            .next(&Dialogue { so_far: &turns, ..Dialogue::unstarted(&manifest, &task, &key) })
        {
            Next::Send(turn) => *turn,
            Next::Choose { index, candidates, .. } => candidates[0].turn(index),
            Next::Finish => return turns,
        };
        turns.push(answered(turn, code, outcome));
    }
}

fn ids(manifest: Manifest, sample: u32, outcome: Outcome) -> Vec<String> {
    let turns = converse(manifest, sample, Some("code"), outcome);
    turns.into_iter().filter_map(|one| one.turn.labels.instruction_id).collect()
}

#[test]
fn the_catalogue_is_large_and_its_rules_cover_all_nine_pairs() {
    let all = &Catalogue::built_in().instructions;
    assert_eq!(all.iter().map(|one| &one.text).collect::<HashSet<_>>().len(), all.len());
    assert!(all.len() >= 158);
    let ruled: Vec<_> = all.iter().filter(|one| one.rules.is_some()).collect();
    assert!(ruled.len() >= 90);
    assert_eq!(ruled.iter().map(|one| (one.scope, one.operation)).collect::<HashSet<_>>().len(), 9);
}

#[test]
fn every_agenda_has_three_slots_per_scope_and_repeats_no_instruction() {
    for seed in 0..50 {
        let turns = converse(protocol(seed), 0, Some("code"), Outcome::Pass);
        assert_eq!(turns.len(), 10);
        for scope in Scope::ALL {
            assert_eq!(turns.iter().filter(|one| one.turn.labels.scope == Some(scope)).count(), 3);
        }
        assert_eq!(ids(protocol(seed), 0, Outcome::Pass).iter().collect::<HashSet<_>>().len(), 9);
    }
}

#[test]
fn instructions_depend_on_the_seed_and_the_sample_and_never_on_a_verdict() {
    let plain = ids(protocol(0), 0, Outcome::Pass);
    assert_eq!(plain, ids(protocol(0), 0, Outcome::Fail(Failure::WrongAnswer)));
    assert_ne!(plain, ids(protocol(1), 0, Outcome::Pass));
    assert_ne!(plain, ids(protocol(0), 1, Outcome::Pass));
}

#[test]
fn instructions_without_rules_take_part_only_with_a_judge() {
    let asks_unruled = |has_judge: bool| {
        let endpoint = Endpoint {
            provider: Provider::Openai,
            base_url: String::new(),
            key_env: None,
            key_file: None,
            parameters: Default::default(),
            headers: Default::default(),
            header_env: Default::default(),
            query: Default::default(),
        };
        let model = ModelSettings::new(endpoint, "judge".into());
        let judge = has_judge.then_some(JudgeSettings { model, scope: JudgeScope::Rest });
        let turns = converse(Manifest { judge, ..protocol(0) }, 0, Some("code"), Outcome::Pass);
        let mut given = turns.iter().filter_map(|one| Catalogue::built_in().given_in(&one.turn));
        given.any(|instruction| instruction.rules.is_none())
    };
    assert_eq!([false, true].map(asks_unruled), [false, true]);
}

#[test]
fn a_model_that_never_writes_code_is_still_asked_ten_times() {
    for seed in 0..50 {
        assert_eq!(converse(protocol(seed), 0, None, Outcome::Fail(Failure::NoCode)).len(), 10);
    }
}

#[test]
fn after_a_reply_without_code_instructions_are_chosen_from_the_last_code() {
    let mut turns = converse(protocol(0), 0, Some("first"), Outcome::Pass);
    turns.truncate(1);
    turns.push(answered(Turn::new(1, TurnKind::Instruction), None, Outcome::Fail(Failure::NoCode)));
    let manifest = protocol(0);
    let task = task();
    let key = ConversationKey::default();
    let dialogue = Dialogue { so_far: &turns, ..Dialogue::unstarted(&manifest, &task, &key) };
    assert!(matches!(for_run(&manifest).next(&dialogue), Next::Choose { index: 2, .. }));
}

#[test]
fn the_history_holds_every_exchange_but_the_skipped_ones() {
    let mut turns = converse(protocol(0), 0, Some("code"), Outcome::Pass);
    turns[1].turn.kind = TurnKind::Skipped;
    let manifest = Manifest::uploaded(ProtocolId::CodeifStatic, 10);
    let task = task();
    let key = ConversationKey::default();
    let dialogue = Dialogue { so_far: &turns[..3], ..Dialogue::unstarted(&manifest, &task, &key) };
    let messages = messages(&*for_run(&manifest), &dialogue, &turns[3]);
    let replies: Vec<_> =
        messages.iter().filter(|m| m.role == Role::Assistant).map(|m| &m.content).collect();
    assert_eq!(replies, ["reply 0", "reply 2"]);
    assert_eq!(messages.last().map(|message| &message.content), turns[3].turn.instruction.as_ref());
}
