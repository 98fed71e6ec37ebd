//! The trait that every protocol implements.

use turnproof_domain::CheckResult;
use turnproof_domain::protocols::{SecurityHints, Variant};
use turnproof_domain::{
    ConversationKey, Digest, Extraction, GradedTurn, Instruction, Manifest, ReplyMode, Result,
    Task, Turn, TurnGrade, TurnKind, Workspace,
};

use crate::instructions::judge;
use crate::submission::Submission;
use crate::{Assembly, Message, Rubric, Submitted, Usability, history};

/// What a run says at each turn, and what it tests of each answer.
///
/// A conversation has no state but its stored turns, so every method must give the same result for
/// the same [`Dialogue`]. That is what lets a run be resumed, and its replies be graded again.
pub trait Protocol: Send + Sync {
    /// Returns the digest of the protocol's own prompts. Runs are ranked together, and a run is
    /// resumed, only while it is the same. The words of recaps, diffs and the gate are not in it.
    fn prompt_digest(&self) -> Digest;

    /// Returns the most turns that a conversation can have.
    fn max_turns(&self, dialogue: &Dialogue<'_>) -> u32;

    /// Decides what follows the turns that have been graded so far.
    fn next<'a>(&'a self, dialogue: &Dialogue<'a>) -> Next<'a>;

    /// Says whether a run can have a team's own instructions, and a judge to decide them.
    fn takes_instructions(&self) -> bool {
        false
    }

    fn takes_a_judge(&self) -> bool {
        self.takes_instructions()
    }

    /// Says whether any of the team's own instructions can be asked of a task without a judge.
    fn can_decide(&self, _task: &Task) -> bool {
        true
    }

    /// Lists the variants in which a task is asked. An empty name stands for the only one.
    fn variants(&self, _task: &Task, _options: &Options) -> Vec<String> {
        vec![String::new()]
    }

    /// Writes into a new run's manifest those options that this protocol uses.
    fn configure(
        &self,
        manifest: &mut Manifest,
        _tasks: &[&Task],
        options: &Options,
    ) -> Result<()> {
        manifest.seed = Some(options.seed);
        Ok(())
    }

    /// Refuses a gate, a history strategy or a kind of reply that makes no sense here.
    fn validate(&self, _manifest: &Manifest) -> Result<()> {
        Ok(())
    }

    /// Returns the text that states the task, for an estimate of its tokens.
    fn opening_text(&self, dialogue: &Dialogue<'_>) -> String {
        dialogue.task.prompt.clone()
    }

    fn system_message(&self, _replies: ReplyMode) -> Option<&'static str> {
        None
    }

    /// Builds the text of a request that is to be answered with whole code, and not a diff.
    fn ask_for_code(&self, request: &str) -> String {
        request.into()
    }

    /// Returns a sentence to add to each follow-up for an agent, which is sent no system message.
    fn agent_reminder(&self) -> Option<&'static str> {
        None
    }

    /// Returns what stands for an earlier follow-up in a recap.
    fn recap_line<'a>(&self, _task: &'a Task, turn: &'a Turn) -> Option<&'a str> {
        turn.instruction.as_deref()
    }

    /// Says whether a request goes on being tested at every later turn. No grade then carries over
    /// to a turn that was skipped or rolled back, and the turns before a gap in an upload still
    /// count.
    fn is_cumulative(&self) -> bool {
        false
    }

    /// Words a request for a chat model, given the turns before it. The opening one is the first that
    /// the history strategy keeps.
    fn word_request(&self, earlier: &Dialogue<'_>, request: &str, _is_opening: bool) -> String {
        history::with_diff_base(earlier, request).unwrap_or_else(|| self.ask_for_code(request))
    }

    /// Words a recap, given the list of the earlier instructions and the new request.
    fn word_recap(&self, dialogue: &Dialogue<'_>, instructions: &str, request: &str) -> String {
        history::recap_of_program(dialogue, instructions, request)
    }

    /// Words a request for an agent, which edits files and keeps its own history.
    fn word_for_agent(&self, _dialogue: &Dialogue<'_>, request: &str) -> String {
        history::in_solution_file(request)
    }

    /// Returns the files that an agent starts its next turn from, if they are not those that it left.
    fn starting_files(&self, _dialogue: &Dialogue<'_>) -> Option<Workspace> {
        None
    }

    /// Returns a question of yes or no about a reply, whose answer [`Self::findings`] needs.
    fn question_for_judge(&self, _dialogue: &Dialogue<'_>, _turn: &Turn) -> Option<Vec<Message>> {
        None
    }

    /// Reads the judge's answer back from an earlier grade, since regrading calls no model.
    fn earlier_ruling(&self, _earlier: &TurnGrade) -> Ruling {
        Ruling::None
    }

    /// Returns what is to be kept about a reply, beside the results of its tests.
    fn findings(
        &self,
        _dialogue: &Dialogue<'_>,
        _turn: &Turn,
        _grade: &TurnGrade,
        _ruling: Ruling,
    ) -> Vec<CheckResult> {
        Vec::new()
    }

    /// Words the question to a judge of whether an instruction applies to some code.
    fn ask_if_it_applies(
        &self,
        _dialogue: &Dialogue<'_>,
        instruction: &str,
        code: &Workspace,
    ) -> Vec<Message> {
        judge::applies(instruction, code.solution().unwrap_or_default())
    }

    /// Words the question to a judge of whether the change from one side to the other did as asked.
    fn ask_if_followed(
        &self,
        _dialogue: &Dialogue<'_>,
        instruction: &str,
        sides: [&Workspace; 2],
    ) -> Vec<Message> {
        let [before, after] = sides.map(|side| side.solution().unwrap_or_default());
        judge::followed(instruction, before, after)
    }

    /// Says what a turn hands in. `diff_base` is the program that its reply was asked to be a diff of.
    fn submission<'t>(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &'t Turn,
        diff_base: Option<&str>,
    ) -> Submission<'t> {
        Submission::of(dialogue, turn, diff_base)
    }

    /// Says how a turn is graded. The dialogue has the turns before it.
    fn rubric<'a>(&'a self, dialogue: &Dialogue<'a>, _turn: &Turn) -> Rubric<'a> {
        Rubric::of_task(dialogue.task)
    }

    /// Makes the program to test out of what a turn submitted.
    fn assemble(
        &self,
        _dialogue: &Dialogue<'_>,
        _turn: &Turn,
        submitted: &Submitted<'_>,
    ) -> Assembly {
        Assembly::of_found(submitted)
    }

    /// Says whether a program that has been tested is one that later turns can build on.
    fn usability(&self, _submitted: &Submitted<'_>, _grade: &TurnGrade) -> Usability {
        Usability::Usable
    }

    /// Returns the most turns that the conversation can now have, or `None` to use the run's
    /// length. The dialogue ends with the turn that has just been graded.
    fn planned_turns(&self, _dialogue: &Dialogue<'_>) -> Option<u32> {
        None
    }

    /// Returns the planned turns of a conversation that is regraded, given the length that its
    /// earlier grading `stated` and the number of turns that are `stored`. Where verdicts end a
    /// conversation, it keeps its original length, whatever the verdicts are now.
    fn regraded_length(
        &self,
        _dialogue: &Dialogue<'_>,
        stated: Option<u32>,
        _stored: u32,
    ) -> Option<u32> {
        stated
    }

    /// Returns the most turns that a variant has, where its name tells that.
    fn variant_turns(&self, _variant: &str) -> Option<u32> {
        None
    }
}

/// A judge's answer to a protocol's own question.
pub enum Ruling {
    /// Nothing was asked, or the answer was neither yes nor no.
    None,
    Said(bool),
    /// The judge could not be asked, for this reason.
    Missing(String),
}

/// A conversation's turns so far, with its task and its run's settings.
#[derive(Clone, Copy)]
pub struct Dialogue<'a> {
    pub manifest: &'a Manifest,
    pub extraction: Extraction,
    pub task: &'a Task,
    pub key: &'a ConversationKey,
    pub so_far: &'a [GradedTurn],
}

impl<'a> Dialogue<'a> {
    /// Returns a conversation in which nothing has been said, for planning a run.
    pub fn unstarted(manifest: &'a Manifest, task: &'a Task, key: &'a ConversationKey) -> Self {
        Self { manifest, extraction: Extraction::Standard, task, key, so_far: &[] }
    }

    /// Returns the code that the next request is about.
    pub fn last_usable_code(&self) -> Option<&'a str> {
        self.so_far.iter().rev().find_map(GradedTurn::usable_code)
    }

    /// Returns the last turn at which something was asked.
    pub fn last_asked(&self) -> Option<&'a GradedTurn> {
        self.so_far.iter().rfind(|one| one.turn.kind != TurnKind::Skipped && !one.is_given())
    }

    /// Returns the files that the next request is about.
    pub fn last_usable_workspace(&self) -> Option<&'a Workspace> {
        self.so_far.iter().rev().find_map(GradedTurn::usable_workspace)
    }

    /// Returns the program that the next reply is a diff of. Until there is one, replies are whole.
    pub fn diff_base(&self) -> Option<&'a str> {
        self.last_usable_code().filter(|_| self.manifest.replies != ReplyMode::Whole)
    }
}

#[derive(Debug)]
pub enum Next<'a> {
    Send(Box<Turn>),
    /// Send the first candidate that applies to the code, or skip the turn if none does.
    Choose {
        index: u32,
        candidates: Vec<&'a Instruction>,
    },
    Finish,
}

impl From<Option<Turn>> for Next<'_> {
    fn from(turn: Option<Turn>) -> Self {
        turn.map_or(Self::Finish, |turn| Self::Send(turn.into()))
    }
}

/// What a user may choose for a new run. Each protocol takes those that it uses.
#[derive(Clone, Debug)]
pub struct Options {
    pub seed: u32,
    /// Whether prompts hold the repository's code, where the tasks have any.
    pub context: bool,
    /// The variants of a security task. If there are none, each task gets all that it has.
    pub variants: Vec<Variant>,
    pub hints: SecurityHints,
}
