use turnproof_domain::*;

/// `P` passed and followed, `p` passed and not followed, `F` and `f` likewise for a failure,
/// `?` ungraded, `O` context overflow, `-` skipped.
pub fn trace(suite: &str, task: usize, marks: &str) -> Trace {
    let mut steps: Vec<Step> = Vec::new();
    for (index, mark) in marks.chars().enumerate() {
        let outcome = match mark {
            'P' | 'p' => Outcome::Pass,
            'F' | 'f' => Outcome::Fail(Failure::WrongAnswer),
            'O' => Outcome::Fail(Failure::ContextOverflow),
            '-' => steps[index - 1].outcome,
            _ => Outcome::Ungraded(Reason::ProviderError),
        };
        let followed = "PpFf".contains(mark).then_some(mark.is_uppercase());
        steps.push(Step {
            skipped: mark == '-',
            adherence: Adherence::decided(followed, Decider::Rule),
            labels: Labels { scope: Some(Scope::ALL[index % 3]), ..Labels::default() },
            instruction: Some(format!("instruction {index}").into()),
            ..Step::bare(index as u32, outcome)
        });
    }
    let key =
        ConversationKey { suite: suite.into(), task_id: task.to_string(), ..Default::default() };
    Trace::new(key, steps)
}

pub fn streaks(suite: &str, k: usize, lengths: &[usize]) -> Vec<Trace> {
    let marks = |length: usize| "P".repeat(length) + &"F".repeat(k - length);
    lengths.iter().enumerate().map(|(task, length)| trace(suite, task, &marks(*length))).collect()
}

#[track_caller]
pub fn close(actual: impl Into<Option<f64>>, expected: f64) {
    let actual = actual.into().unwrap();
    assert!((actual - expected).abs() < 1e-6, "{actual} is not {expected}");
}

pub fn run(model: &str, k: u32) -> Run {
    Run {
        id: RunId(model.into()),
        number: 1,
        model: model.into(),
        state: RunState::Complete,
        state_reason: None,
        example: false,
        label: None,
        qualifier: None,
        notes: None,
        archived: false,
        owner: None,
        created_at: Default::default(),
        manifest: Manifest::uploaded(ProtocolId::Codechat, k),
        provenance: Provenance::Executed,
        grader: None,
        budget: None,
        price: None,
        judge_price: None,
    }
}
