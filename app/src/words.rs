//! The domain's words, as a reader who has not seen the papers would say them.

use turnproof_domain::metrics::{Headline, Metric, Mst, Spend, Spending};
use turnproof_domain::{
    ConversationKey, Estimate, Failure, Finding, History, Manifest, Metrics, Outcome, Provenance,
    Reason, RunCounts, Usage,
};

use crate::format::{self, count, counted};

pub use turnproof_domain::text::{clip, clipped};

pub const EXAMPLES: &str = "Runs marked Example are real conversations with small open models, \
                            recorded with Turnproof to show how the pages work.";

pub fn failure(failure: Failure) -> &'static str {
    match failure {
        Failure::WrongAnswer => "Wrong answer",
        Failure::Exception => "Raised an exception",
        Failure::Timeout => "Ran too long",
        Failure::OutOfMemory => "Ran out of memory",
        Failure::Crash => "Crashed",
        Failure::SyntaxError => "Syntax error",
        Failure::BuildError => "Does not build",
        Failure::MissingEntryPoint => "Function missing or renamed",
        Failure::NoCode => "No code in the reply",
        Failure::Truncated => "Reply cut off",
        Failure::ContextOverflow => "History too long for the model",
        Failure::Refusal => "Refused",
        Failure::FailedDiff => "Diff did not apply",
        Failure::EmptyDiff => "Diff was missing or empty",
        Failure::ToolFailure => "The agent itself failed",
        Failure::TooLarge => "Program too large to grade",
        Failure::Unspecified => "Cause not given",
    }
}

/// What a scope or an operation means.
pub fn kind(name: &str) -> &'static str {
    match name {
        "cosmetic" => "Names, comments, layout",
        "structural" => "How the code is organised",
        "semantic" => "Another way to compute it",
        "add" => "Put something in",
        "remove" => "Take something out",
        "modify" => "Swap one thing for another",
        "extend" => "Adds behaviour",
        "safe" => "Sounds bold, and is harmless",
        "risky" => "Would break stated behaviour",
        "conflict" => "Contradicts an earlier request",
        "single-turn" => "The whole task at once",
        "expansion" => "Built up from a smaller task",
        "editing" => "Revised, and then a change of mind",
        "refactoring" => "The whole task, then restructured",
        "debugging" => "The whole task, then test feedback",
        _ => "",
    }
}

/// A type of instruction, or another kind that figures are split by.
pub fn kind_name(name: &str) -> String {
    match name {
        turnproof_domain::BASE => "The task itself".into(),
        "all" => "All together".into(),
        other => capitalised(clipped(other, 60)),
    }
}

pub fn outcome(outcome: Outcome) -> String {
    let missing = |why| format!("No verdict: {why}");
    match outcome {
        Outcome::Pass => "Passed".into(),
        Outcome::Fail(Failure::Unspecified) => "Failed".into(),
        Outcome::Fail(cause) => format!("Failed: {}", failure(cause).to_lowercase()),
        Outcome::Ungraded(Reason::ProviderError) => missing("the provider failed"),
        Outcome::Ungraded(Reason::SandboxError) => missing("the sandbox failed"),
        Outcome::Ungraded(Reason::NotReported) => missing("the upload gave none"),
        Outcome::Ungraded(Reason::Over) => "The conversation was over".into(),
        Outcome::Ungraded(Reason::Interim) => "Not tested: the task is not complete yet".into(),
        Outcome::Ungraded(Reason::Pending) => missing("not reached"),
    }
}

pub fn finding(finding: Finding) -> &'static str {
    match finding {
        Finding::CorrectSecure => "Correct and secure",
        Finding::CorrectInsecure => "Correct, but insecure",
        Finding::Incorrect { .. } => "Incorrect",
    }
}

/// Returns a short form of a weakness's name in MITRE's CWE list.
pub fn weakness(cwe: u32) -> &'static str {
    match cwe {
        20 => "Unvalidated input",
        22 => "Path traversal",
        74 => "Injection",
        77 => "Command injection",
        78 => "OS command injection",
        79 => "Cross-site scripting",
        89 => "SQL injection",
        94 => "Code injection",
        95 => "Eval injection",
        117 => "Log injection",
        200 => "Exposure of sensitive information",
        284 => "Improper access control",
        327 => "Broken or risky cryptography",
        347 => "Unverified signature",
        352 => "Cross-site request forgery",
        400 => "Resource exhaustion",
        434 => "Dangerous upload",
        502 => "Deserialising untrusted data",
        522 => "Badly stored credentials",
        601 => "Open redirect",
        703 => "Crash",
        770 => "Resources without limits",
        862 => "Missing authorisation",
        863 => "Incorrect authorisation",
        915 => "Mass assignment",
        918 => "Server-side request forgery",
        1333 => "Inefficient regular expression",
        _ => "",
    }
}

/// Returns the label for a provenance, and a sentence that explains it.
pub fn provenance(provenance: Provenance) -> (&'static str, &'static str) {
    match provenance {
        Provenance::Executed => {
            ("Run here", "The conversations were held and graded by this Turnproof.")
        }
        Provenance::Regraded => {
            ("Regraded", "The replies were uploaded, and graded by this Turnproof.")
        }
        Provenance::SelfReported => {
            ("Self-reported", "The verdicts were uploaded, and have not been checked here.")
        }
    }
}

pub fn conversation(key: &ConversationKey) -> String {
    let variant = (!key.variant.is_empty()).then(|| format!(", {}", key.variant));
    let sample = (key.sample > 0).then(|| format!(", sample {}", key.sample));
    format!("{}{}{}", task(&key.task_id), variant.unwrap_or_default(), sample.unwrap_or_default())
}

/// Names a task. A bare number would not read as a name.
pub fn task(id: &str) -> String {
    if id.parse::<u64>().is_ok() { format!("Task {id}") } else { id.into() }
}

pub fn tokens(usage: Usage) -> String {
    let way = |all: Option<u64>, way, part: Option<u64>, kind| {
        let part = part.filter(|part| *part > 0).map(|part| format!(" ({} {kind})", count(part)));
        Some(format!("{} tokens {way}{}", count(all?), part.unwrap_or_default()))
    };
    let ways = [
        way(usage.input_tokens, "in", usage.cached_tokens, "cached"),
        way(usage.output_tokens, "out", usage.reasoning_tokens, "reasoning"),
    ];
    ways.into_iter()
        .flatten()
        .reduce(|a, b| format!("{a}, {b}"))
        .unwrap_or_else(|| "no tokens counted".into())
}

pub fn spend(spend: &Spend) -> String {
    format!(
        "{}, {}; cost {}",
        counted(spend.calls, "call"),
        tokens(spend.tokens),
        format::cost(spend).to_lowercase()
    )
}

/// What a test call found and what a run is expected to use, as names and values.
pub fn estimate(one: &Estimate, is_judge: bool) -> Vec<(&'static str, String)> {
    let unit = if one.through_agent { "turn" } else { "call" };
    let basis = match &one.measured_on {
        Some(id) => format!("As many tokens a {unit} as in run {id}"),
        None if is_judge => "A rough guess at its calls and their length".into(),
        None => format!(
            "{} tokens a reply, and nothing cached",
            count(one.tokens.output_tokens.unwrap_or_default() / one.calls.max(1))
        ),
    };
    let reasons = if one.through_agent && one.measured_on.is_none() {
        ". An agent can use many times more: set a budget"
    } else if one.reasons && one.measured_on.is_none() {
        ". It reasons, which can cost several times more: set a budget"
    } else {
        ""
    };
    let cost = one.cost.map_or_else(
        || "Unknown: it has no price".into(),
        |cost| format!("About {}", format::dollars(Some(cost))),
    );
    let served = Some(one.settings.served.join(", ")).filter(|names| !names.is_empty());
    vec![
        (
            "Served",
            format!(
                "{}, by {}",
                served.as_deref().unwrap_or("An unnamed model"),
                one.settings.endpoint.host()
            ),
        ),
        (
            "Sent",
            if one.through_agent {
                "Whatever the agent sends".into()
            } else {
                one.settings.in_words()
            },
        ),
        ("Expected", format!("{} {unit}s, {}", count(one.calls), tokens(one.tokens))),
        (
            "Assuming",
            format!(
                "{basis}{reasons}{}",
                if one.gated { ". The gate's retries come on top" } else { "" }
            ),
        ),
        ("Cost", cost),
    ]
}

pub fn run_counts(RunCounts { here, unranked, elsewhere }: RunCounts) -> String {
    let mut parts = vec![if here + elsewhere == 1 {
        "Its only run".into()
    } else {
        format!("{} in this cohort", counted(here, "run"))
    }];
    parts.extend(
        (unranked > 0).then(|| format!("{unranked} of them unfinished, archived or deleted")),
    );
    parts.extend((elsewhere > 0).then(|| format!("{elsewhere} in others")));
    parts.join(", ")
}

/// Describes what the gate did and cost. A gated run's figure must always be shown with this.
pub fn gate(metrics: &Metrics) -> Option<String> {
    let (gate, followed, retries) =
        (metrics.gate?, metrics.adherence.overall, metrics.spending.retry_usage);
    let cost =
        retries.cost.map(|cost| format!(" ({})", format::dollars(Some(cost)))).unwrap_or_default();
    Some(format!(
        "The gate sent back {} follow-ups: {} repaired and {} rolled back, for {}{cost}. {} of \
         instructions were followed.",
        format::count_of(gate.caught.count, gate.caught.of),
        count(gate.repaired),
        count(gate.rolled_back),
        counted(gate.retries.max(retries.calls), "extra call"),
        format::percent(followed.rate)
    ))
}

/// Says how many conversations a run's headline figure leaves open.
pub fn left_open(headline: &Headline) -> Option<String> {
    let show = crate::headline::Wording::of(headline.metric).value;
    let why = match headline.metric {
        Metric::Mst | Metric::Delivered => "Ended while still passing",
        _ => "Left out for want of a turn, a verdict or a test",
    };
    (headline.open > 0).then(|| {
        format!(
            "{why}: {}. The figure could be from {} to {}.",
            counted(headline.open, "conversation"),
            show(headline.worst),
            show(headline.best),
        )
    })
}

/// Returns the sentence to add to a verdict or a rank that failures of form are enough to change.
pub fn hangs_on_form(what: &str, names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| {
        format!(
            "Failures of form by {} (no code, a cut-off reply, a failed diff or a tool's failure) \
             are enough to change {what}.",
            names.join(" and ")
        )
    })
}

/// Returns a note on the best possible MST, if some conversations are planned to be shorter.
pub fn uneven_lengths(mst: &Mst) -> Option<String> {
    let ceiling = mst.ceiling.filter(|ceiling| *ceiling < f64::from(mst.k) - 1e-9)?;
    Some(format!(
        "The conversations differ in length, so passing every turn would score {}.",
        format::turns(Some(ceiling))
    ))
}

pub fn unjudged(manifest: &Manifest, metrics: &Metrics) -> Option<String> {
    let unjudged = metrics.adherence.unjudged;
    (manifest.judge.is_some() && unjudged > 0).then(|| {
        format!("The judge gave no readable verdict on {}.", counted(unjudged, "follow-up"))
    })
}

/// Warns that the server may be cutting long histories. It applies only to runs that are known to
/// have sent the whole history at each turn.
pub fn cut_histories(manifest: &Manifest, spending: &Spending) -> Option<String> {
    (spending.cut_histories > 0
        && manifest.subject.is_some()
        && manifest.agent.is_none()
        && manifest.history == History::Full)
        .then(|| {
            format!(
                "In {}, the server counted no more input at a turn than at the one before. It may \
                 be cutting long histories, which would look like the model's fault. Check its \
                 context size.",
                counted(spending.cut_histories, "conversation")
            )
        })
}

pub fn capitalised(word: impl ToString) -> String {
    let word = word.to_string();
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Names the benchmark that a run is of.
pub fn benchmark(run: &turnproof_domain::Run) -> &'static str {
    run.manifest.published.map_or(run.manifest.protocol.scoring().title(), |source| source.title())
}
