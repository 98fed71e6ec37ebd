//! Starting runs from the browser or the API. Both choose an endpoint by name, and never by URL.

use serde::{Deserialize, Deserializer};
use turnproof_domain::protocols::{SecurityHints, Variant};
use turnproof_domain::{
    Effort, Error, Extraction, Files, GateTests, History, JudgeScope, JudgeSettings, ModelSettings,
    ProtocolId, ReplyMode, Result, Run, RunId,
};
use turnproof_engine::{Design, NewDesign, Plan, RunRequest};
use turnproof_protocols::Options;
use turnproof_suites::Selection;
use utoipa::ToSchema;

use super::App;

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    /// A name from `/api/v1/endpoints`, for `model`.
    pub endpoint: Option<String>,
    pub model: Option<String>,
    /// More models, each of which makes a run with the same tasks and seed.
    #[serde(default)]
    pub models: Vec<NewModel>,
    /// A run whose conversations to hold again. It stands for all from `suites` to `judge`, and for
    /// the model and its settings where none are given.
    pub repeat: Option<RunId>,
    #[serde(default)]
    pub suites: Vec<String>,
    /// The suites' own, if left out.
    pub protocol: Option<ProtocolId>,
    /// Whether prompts hold the repository's code, where the tasks have any. They do by default.
    pub context: Option<bool>,
    /// The variants of a security task. By default, each task gets all that it has.
    #[serde(default)]
    pub variants: Vec<Variant>,
    /// Whether to state each security task's policy.
    #[serde(default)]
    pub security_policy: bool,
    /// Whether to show failing safety cases in debugging feedback.
    #[serde(default)]
    pub safety_feedback: bool,
    /// Only the first tasks of each suite.
    pub limit: Option<u32>,
    /// Only these tasks.
    pub tasks: Option<Vec<String>>,
    /// Conversations per task.
    pub samples: Option<u32>,
    /// A name from `/api/v1/instructions`.
    pub instructions: Option<String>,
    pub seed: Option<u32>,
    pub judge: Option<NewJudge>,
    /// `full`, `last-N` or `recap`.
    #[schema(value_type = Option<String>)]
    pub history: Option<History>,
    pub replies: Option<ReplyMode>,
    pub extraction: Option<Extraction>,
    /// A name from `/api/v1/agents`. Null asks the model itself.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    pub agent: Option<Option<String>>,
    /// Files such as `AGENTS.md` for the agent's working copy: each one's text, by its path there.
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    pub added_files: Option<Files>,
    /// Null leaves it to the model or the agent.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Effort>)]
    pub reasoning_effort: Option<Option<Effort>>,
    /// The tests that the regression gate sees. Null sets none.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<GateTests>)]
    pub gate: Option<Option<GateTests>>,
    pub gate_retries: Option<u32>,
    /// Added to the protocol's own. Empty text sets none.
    pub system_prompt: Option<String>,
    pub concurrency: Option<u32>,
    pub max_tokens: Option<u32>,
    /// 0 if left out. Null sends none.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<f64>)]
    pub temperature: Option<Option<f64>>,
    /// For each run, in US dollars. Null sets none.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<f64>)]
    pub budget: Option<Option<f64>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewModel {
    pub endpoint: String,
    pub model: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewJudge {
    pub endpoint: String,
    pub model: String,
    pub scope: JudgeScope,
}

/// Deserialises a field so that an explicit null, `Some(None)`, differs from an omitted field.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> std::result::Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

impl NewRun {
    pub async fn request(mut self, app: &App) -> Result<RunRequest> {
        let settings = |endpoint: &str, model| {
            Ok(ModelSettings::new(app.server.endpoints.named(endpoint)?, model))
        };
        let first = match (self.endpoint.take(), self.model.take()) {
            (Some(endpoint), Some(model)) => Some(NewModel { endpoint, model }),
            (None, None) => None,
            _ => return Err(Error::Input("give both a model and its endpoint".into())),
        };
        let named = first.into_iter().chain(std::mem::take(&mut self.models));
        let mut subjects =
            named.map(|one| settings(&one.endpoint, one.model)).collect::<Result<Vec<_>>>()?;
        let mut request = match &self.repeat {
            Some(id) => {
                let limits = [self.limit, self.samples, self.seed];
                if !self.suites.is_empty()
                    || limits != [None; 3]
                    || self.tasks.is_some()
                    || self.instructions.is_some()
                    || self.judge.is_some()
                    || self.protocol.is_some()
                    || self.context.is_some()
                    || !self.variants.is_empty()
                    || self.security_policy
                    || self.safety_feedback
                {
                    return Err(Error::Input(
                        "a repeat takes its tasks, seed, instructions and judge from the earlier \
                         run"
                        .into(),
                    ));
                }
                let mut request = RunRequest::repeating(&app.engine.runs().get(id).await?)?;
                if !subjects.is_empty() {
                    let earlier = request.subjects.remove(0);
                    subjects.iter_mut().for_each(|subject| subject.follow(&earlier));
                }
                request.confined_to(&app.server.endpoints)?
            }
            None => {
                let design = self.design()?;
                let judge = self.judge.map(|one| {
                    settings(&one.endpoint, one.model)
                        .map(|model| JudgeSettings { model, scope: one.scope })
                });
                RunRequest::new(design, Vec::new(), judge.transpose()?)
            }
        };
        request.subjects.extend(subjects);
        for subject in &mut request.subjects {
            subject.limit_replies(self.max_tokens);
            subject.reasoning_effort = self.reasoning_effort.unwrap_or(subject.reasoning_effort);
            subject.temperature = self.temperature.unwrap_or(subject.temperature);
        }
        request.history = self.history.unwrap_or(request.history);
        request.replies = self.replies.unwrap_or(request.replies);
        request.extraction = self.extraction.unwrap_or(request.extraction);
        request.agent = self.agent.unwrap_or(request.agent);
        request.added_files.retain(|_, _| request.agent.is_some());
        request.added_files = self.added_files.unwrap_or(request.added_files);
        request.set_gate(self.gate, self.gate_retries)?;
        self.system_prompt.inspect(|text| request.set_system_prompt(text));
        request.concurrency = self.concurrency.unwrap_or(request.concurrency);
        request.budget = self.budget.unwrap_or(request.budget);
        Ok(request)
    }

    fn design(&self) -> Result<Design> {
        Ok(Design::New(NewDesign {
            suites: self.suites.clone(),
            selection: match (&self.tasks, self.limit) {
                (Some(_), Some(_)) => {
                    return Err(Error::Input("give either tasks or a limit".into()));
                }
                (Some(tasks), None) => Selection::Tasks(tasks.clone()),
                (None, limit) => limit.map_or(Selection::All, Selection::First),
            },
            samples: self.samples.unwrap_or(1),
            instructions: self.instructions.clone(),
            protocol: self.protocol,
            options: Options {
                seed: self.seed.unwrap_or_default(),
                context: self.context.unwrap_or(true),
                variants: self.variants.clone(),
                hints: SecurityHints {
                    policy: self.security_policy,
                    safety_feedback: self.safety_feedback,
                },
            },
        }))
    }
}

pub async fn start(app: &App, plan: Plan) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for driver in app.engine.runs().start(plan).await? {
        runs.push(app.server.background_runs.drive(driver).await?);
    }
    Ok(runs)
}
