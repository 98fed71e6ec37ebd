//! One turn: what was asked, what changed, and what that did.

use crate::protocols::reply_findings;
use leptos::prelude::*;
use turnproof_domain::{
    Adherence, Decider, GateMove, GradedTurn, Outcome, Reason, SAFETY, Trace, TurnGrade, TurnKind,
};

use super::{checks, files};
use crate::components::code;
use crate::components::layout::{nothing, notice};
use crate::components::marks::turn_verdict;
use crate::format::seconds;
use crate::words;

const MAX_CHARS: usize = 20_000;

pub fn card(
    trace: &Trace,
    earlier: &[GradedTurn],
    graded: &GradedTurn,
    focus: u32,
    download: String,
) -> AnyView {
    let turn = &graded.turn;
    let (class, sign, said) = turn_verdict(trace, turn.index);
    let is_ignored = graded.outcome() == Outcome::Pass
        && trace
            .step(turn.index)
            .is_some_and(|step| !step.rolled_back && step.adherence.followed == Some(false));
    let said = if is_ignored { format!("{said}, but not done as asked") } else { said };
    let gist = match (turn.kind, &turn.instruction) {
        _ if graded.is_given() => "Your code as it stands".into(),
        (TurnKind::Initial, _) => "First draft".into(),
        (TurnKind::Skipped, _) => "Skipped".into(),
        (_, Some(text)) => words::clipped(text, 160),
        (_, None) => "Follow-up".into(),
    };
    let body = body(earlier, graded, Some(download));
    view! {
        <details class="turn" id=format!("turn-{}", turn.index) open=turn.index == focus>
            <summary>
                <span
                    class=format!("cell {class}")
                    class:broke=trace.broke_at(turn.index)
                    aria-hidden="true"
                >
                    {sign}
                </span>
                <h2>{format!("Turn {}", turn.index)}</h2>
                <span class="gist">{code::prose(&gist)}</span>
                <span class=format!("outcome {class}") class:ignored=is_ignored>{said}</span>
            </summary>
            <div class="turn-body">{body}</div>
        </details>
    }
    .into_any()
}

/// Renders one turn. `download` is the address of the whole reply.
pub fn body(earlier: &[GradedTurn], graded: &GradedTurn, download: Option<String>) -> AnyView {
    if graded.turn.kind == TurnKind::Skipped {
        return nothing(
            "No instruction applied, so nothing was asked. The code and its verdict carry over.",
        );
    }
    if graded.is_given() {
        let note = nothing(
            "Nothing was asked, and no call was made. Each later turn is tested against this.",
        );
        return (note, checks::section(earlier, graded)).into_any();
    }
    (
        request(graded),
        dispute(graded),
        rejected(earlier, graded),
        attempt(earlier, graded, download),
    )
        .into_any()
}

/// Renders what was asked at a turn, what changed and which tests failed, without the reply.
pub fn evidence(earlier: &[GradedTurn], graded: &GradedTurn) -> AnyView {
    (request(graded), files::all(earlier, graded), checks::section(earlier, graded)).into_any()
}

fn attempt(earlier: &[GradedTurn], graded: &GradedTurn, download: Option<String>) -> AnyView {
    let said = graded.turn.feedback.as_ref().map(|text| {
        view! {
            <section>
                <h3>"What the gate said"</h3>
                <blockquote class="task">{words::clipped(text, MAX_CHARS)}</blockquote>
            </section>
        }
    });
    let is_rollback = graded.turn.gate == Some(GateMove::Rollback);
    let undone = is_rollback.then(|| {
        notice(
            "caution",
            "No attempt kept the pinned tests passing, so the gate restored the last accepted \
             code.",
            (),
        )
    });
    (
        said,
        undone,
        checks::section(earlier, graded),
        super::timeline::section(graded),
        files::all(earlier, graded),
        reply(graded, download).filter(|_| !is_rollback),
    )
        .into_any()
}

fn rejected(earlier: &[GradedTurn], graded: &GradedTurn) -> AnyView {
    let one = |(number, rejected): (u32, &GradedTurn)| {
        view! {
            <details class="attempt">
                <summary>
                    {format!("Attempt {number}, rejected by the gate")}
                    <small>{words::outcome(rejected.outcome())}</small>
                </summary>
                <div class="turn-body">{attempt(earlier, rejected, None)}</div>
            </details>
        }
    };
    (1..).zip(&graded.rejected).map(one).collect_view().into_any()
}

fn request(graded: &GradedTurn) -> AnyView {
    let turn = &graded.turn;
    let labels = turn
        .labels
        .scope
        .map(|scope| scope.to_string())
        .into_iter()
        .chain(turn.labels.operation.map(|one| one.to_string()));
    let labels = labels.collect::<Vec<_>>().join(", ");
    let text = match &turn.instruction {
        Some(text) => view! {
            <blockquote class:task=turn.index
                == 0>{code::prose(&words::clipped(text, MAX_CHARS))}</blockquote>
        }
        .into_any(),
        None => nothing("The upload does not say what was asked."),
    };
    // Only the last program of a security task is judged, so its turns have no adherence.
    let is_security_task = |grade: &&TurnGrade| {
        grade.outcome == Outcome::Ungraded(Reason::Interim)
            || grade.checks.iter().any(|check| check.key == SAFETY)
    };
    let adherence = graded
        .grade
        .as_ref()
        .filter(|grade| turn.index > 0 && !is_security_task(grade))
        .map(|grade| reply_findings(grade).unwrap_or_else(|| adherence(grade.adherence)));
    view! {
        <section>
            <h3>"The request"<small>{labels}</small></h3>
            {text}
            {adherence}
        </section>
    }
    .into_any()
}

fn adherence(adherence: Adherence) -> AnyView {
    let (verdict, reason) = match (adherence.followed, adherence.decided_by) {
        (None, Some(Decider::Judge)) => ("Not judged", ": the judge gave no readable answer."),
        (None, Some(Decider::Gate)) => ("Not judged", ": the gate sent this attempt back."),
        (None, _) => ("Not judged", ": nothing says whether this was followed."),
        (Some(followed), decider) => (
            if followed { "Followed" } else { "Not followed" },
            match decider {
                Some(Decider::Rule) => ", by a syntax rule on the code before and after.",
                Some(Decider::Test) => ", by its own test.",
                Some(Decider::Gate) => ", since the gate rolled it back.",
                Some(Decider::Judge) => ", says the judge model.",
                Some(Decider::Upload) | None => ", says the upload.",
            },
        ),
    };
    let second = adherence.rule_opinion.zip(adherence.followed);
    let second = second.map(|(rule, judge)| {
        if rule == judge { " The syntax rule agrees." } else { " The syntax rule disagrees." }
    });
    view! {
        <p class="adherence">
            <b>{verdict}</b>
            {format!("{reason}{}", second.unwrap_or_default())}
        </p>
    }
    .into_any()
}

fn dispute(graded: &GradedTurn) -> Option<AnyView> {
    let (theirs, ours) = graded.turn.claim.as_ref()?.passed.zip(graded.outcome().passed())?;
    let said = if theirs { "passed" } else { "failed" };
    (theirs != ours).then(|| {
        notice(
            "caution",
            format!("The upload claimed that this turn {said}. Our grader disagrees."),
            (),
        )
    })
}

fn reply(graded: &GradedTurn, download: Option<String>) -> Option<AnyView> {
    let turn = &graded.turn;
    let (text, cut) = words::clip(turn.reply.as_deref().or(turn.workspace.solution())?, MAX_CHARS);
    let facts = [
        (turn.usage != Default::default()).then(|| words::tokens(turn.usage)),
        turn.latency_ms.map(|ms| seconds(Some(ms as f64))),
        turn.finish_reason
            .as_ref()
            .map(|reason| format!("finish reason “{}”", words::clipped(reason, 40))),
    ];
    let reasoning = turn.reasoning.as_ref().map(|text| {
        view! {
            <details>
                <summary>"The reasoning"</summary>
                <pre tabindex="0">{words::clipped(text, MAX_CHARS)}</pre>
            </details>
        }
    });
    let label = match (cut, &download) {
        (true, Some(_)) => "Only the start is shown. Download the whole reply",
        (true, None) => "Only the start is shown. An export has the whole reply.",
        (false, Some(_)) => "Download the reply",
        (false, None) => "",
    };
    let view = view! {
        <details open=!graded.grade.as_ref().is_some_and(|grade| grade.workspace.has_code())>
            <summary>
                "The raw reply"
                <small>{facts.into_iter().flatten().collect::<Vec<_>>().join(", ")}</small>
            </summary>
            <pre tabindex="0">{text.to_owned()}</pre>
            <a href=download>{label}</a>
        </details>
        {reasoning}
    };
    Some(view.into_any())
}
