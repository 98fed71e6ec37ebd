//! The options that say which models to ask, and where.

use std::path::PathBuf;

use serde_json::{Map, Value};
use turnproof_assistants::{EndpointSpec, Endpoints};
use turnproof_domain::{
    Effort, Endpoint, Error, JudgeScope, JudgeSettings, ModelSettings, Provider, Result,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelArgs {
    /// Each makes a run. NAME is as its server knows it, and ENDPOINT is one of `turnproof endpoints`
    #[arg(long, value_delimiter = ',', value_name = "NAME[@ENDPOINT]")]
    model: Vec<String>,
    /// One of `turnproof endpoints`, for models that name none
    #[arg(long, conflicts_with = "address", value_name = "NAME")]
    endpoint: Option<String>,
    #[command(flatten)]
    address: Address,
    /// From 0 to 2, or none to send none [default: 0]
    #[arg(long, value_parser = number_or_none, value_name = "T")]
    temperature: Option<NumberOrNone>,
    /// The longest reply, in tokens [default: the server's own limit, or for anthropic the most that the model takes]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,
    /// How hard to reason: none, minimal, low, medium, high, xhigh or max; default leaves it to the model or the agent
    #[arg(long, alias = "effort", value_parser = effort, value_name = "LEVEL")]
    reasoning_effort: Option<EffortChoice>,
    /// Ask for each reply as a stream, for a proxy that closes idle connections
    #[arg(long)]
    stream: bool,
    /// How long one call may take [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

#[derive(clap::Args)]
#[group(id = "address")]
struct Address {
    /// A server's address [default: that of --provider's vendor]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The wire format: openai for any compatible server, openai-responses, azure, anthropic or gemini [default: openai]
    #[arg(long, value_parser = provider, value_name = "NAME")]
    provider: Option<Provider>,
    /// The environment variable that holds the key [default: the vendor's usual one, for it and this machine]
    #[arg(long, value_name = "VARIABLE")]
    api_key_env: Option<String>,
    /// The file that holds the key
    #[arg(long, value_name = "FILE")]
    api_key_file: Option<PathBuf>,
    /// Further fields for every request, such as {"reasoning_effort": "low"}
    #[arg(long, value_parser = parameters, value_name = "JSON")]
    parameters: Option<Map<String, Value>>,
    /// A further header for every request
    #[arg(long, value_parser = pair, value_name = "NAME=VALUE")]
    header: Vec<(String, String)>,
    /// A header that holds a secret, with the environment variable that has its value
    #[arg(long, value_parser = pair, value_name = "NAME=VARIABLE")]
    header_env: Vec<(String, String)>,
    /// A query parameter for every request
    #[arg(long, value_parser = pair, value_name = "NAME=VALUE")]
    query: Vec<(String, String)>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Judge")]
pub struct JudgeArgs {
    /// A model that decides the instructions that have no syntax rule
    #[arg(long, value_name = "NAME[@ENDPOINT]")]
    judge_model: Option<String>,
    /// The judge's server [default: the first model's]
    #[arg(long, requires = "judge_model", value_name = "URL")]
    judge_base_url: Option<String>,
    /// The wire format of --judge-base-url [default: openai]
    #[arg(long, requires = "judge_base_url", value_parser = provider, value_name = "NAME")]
    judge_provider: Option<Provider>,
    /// The environment variable that holds the key for --judge-base-url
    #[arg(long, requires = "judge_base_url", value_name = "VARIABLE")]
    judge_api_key_env: Option<String>,
    /// The judge's longest reply, in tokens
    #[arg(long, requires = "judge_model", value_name = "N")]
    judge_max_tokens: Option<u32>,
    /// Let the judge decide every instruction, as in the paper
    #[arg(long, requires = "judge_model")]
    judge_all: bool,
}

#[derive(Clone, Copy)]
pub struct NumberOrNone(pub Option<f64>);

pub fn number_or_none(text: &str) -> std::result::Result<NumberOrNone, &'static str> {
    let number = (text != "none").then(|| text.parse()).transpose();
    number.map(NumberOrNone).map_err(|_| "give a plain number, such as 1.5, or none")
}

fn provider(name: &str) -> std::result::Result<Provider, &'static str> {
    name.parse().map_err(|_| "use openai, openai-responses, azure, anthropic or gemini")
}

#[derive(Clone, Copy)]
struct EffortChoice(Option<Effort>);

fn effort(name: &str) -> std::result::Result<EffortChoice, &'static str> {
    let level = (name != "default").then(|| name.parse()).transpose();
    level
        .map(EffortChoice)
        .map_err(|_| "use none, minimal, low, medium, high, xhigh, max or default")
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once(['=', ':']).ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn parameters(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

impl ModelArgs {
    /// Returns the endpoint for models that name none, if the options give one.
    pub fn common_endpoint(&self, endpoints: &Endpoints) -> Result<Option<Endpoint>> {
        let Address {
            base_url,
            provider,
            api_key_env,
            api_key_file,
            parameters,
            header,
            header_env,
            query,
        } = &self.address;
        if let Some(name) = &self.endpoint {
            return endpoints.named(name).map(Some);
        }
        if base_url.is_none() && provider.is_none() {
            let has_pairs = [header, header_env, query].iter().any(|pairs| !pairs.is_empty());
            if api_key_env.is_some() || api_key_file.is_some() || parameters.is_some() || has_pairs
            {
                return Err(Error::Input(
                    "a key, headers or parameters need --base-url or --provider".into(),
                ));
            }
            return Ok(None);
        }
        let spec = EndpointSpec {
            provider: *provider,
            base_url: base_url.clone(),
            key_env: api_key_env.clone(),
            key_file: api_key_file.clone(),
            parameters: parameters.clone().unwrap_or_default(),
            headers: header.iter().cloned().collect(),
            header_env: header_env.iter().cloned().collect(),
            query: query.iter().cloned().collect(),
            ..EndpointSpec::default()
        };
        spec.checked().map(Some)
    }

    /// Returns the settings of each model to run. Anything that the options leave out is taken from
    /// `earlier`, the settings of the run being repeated.
    pub fn subjects(
        &self,
        endpoints: &Endpoints,
        earlier: Option<&ModelSettings>,
    ) -> Result<Vec<ModelSettings>> {
        let common =
            self.common_endpoint(endpoints)?.or(earlier.map(|earlier| earlier.endpoint.clone()));
        let mut subjects = Vec::new();
        for name in &self.model {
            subjects.push(locate(name.trim(), endpoints, common.as_ref())?);
        }
        if let Some((earlier, endpoint)) = earlier.zip(common).filter(|_| subjects.is_empty()) {
            subjects.push(ModelSettings::new(endpoint, earlier.model.clone()));
        }
        if subjects.is_empty() {
            return Err(Error::Input("name a model with --model".into()));
        }
        for subject in &mut subjects {
            earlier.inspect(|earlier| subject.follow(earlier));
            subject.temperature = self.temperature.map_or(subject.temperature, |given| given.0);
            subject.limit_replies(self.max_tokens);
            subject.reasoning_effort =
                self.reasoning_effort.map_or(subject.reasoning_effort, |given| given.0);
            subject.streams |= self.stream;
            subject.timeout_seconds = self.timeout.unwrap_or(subject.timeout_seconds);
        }
        Ok(subjects)
    }
}

impl JudgeArgs {
    pub fn settings(
        self,
        endpoints: &Endpoints,
        first: &ModelSettings,
    ) -> Result<Option<JudgeSettings>> {
        let Some(name) = self.judge_model else { return Ok(None) };
        let own = self.judge_base_url.map(|url| {
            EndpointSpec {
                provider: self.judge_provider,
                base_url: Some(url),
                key_env: self.judge_api_key_env,
                ..EndpointSpec::default()
            }
            .checked()
        });
        let model =
            locate(&name, endpoints, Some(own.transpose()?.as_ref().unwrap_or(&first.endpoint)))?;
        Ok(Some(JudgeSettings {
            model: ModelSettings {
                timeout_seconds: first.timeout_seconds,
                max_tokens: self.judge_max_tokens.or(model.max_tokens),
                is_default_limit: model.is_default_limit && self.judge_max_tokens.is_none(),
                ..model
            },
            scope: if self.judge_all { JudgeScope::All } else { JudgeScope::Rest },
        }))
    }
}

/// Resolves `NAME[@ENDPOINT]` to a model's settings. Some model names contain an `@`, so the part
/// after it counts as an endpoint only if one has that name.
fn locate(name: &str, endpoints: &Endpoints, common: Option<&Endpoint>) -> Result<ModelSettings> {
    let named = name.rsplit_once('@').map(|(model, endpoint)| (model, endpoints.named(endpoint)));
    let names_a_vendor =
        name.rsplit('@').next().is_some_and(|last| last.parse::<Provider>().is_ok());
    match (named, common) {
        (Some((model, Ok(endpoint))), _) => Ok(ModelSettings::new(endpoint, model.into())),
        (Some((_, Err(error))), _) if names_a_vendor => Err(error),
        (_, Some(common)) => Ok(ModelSettings::new(common.clone(), name.into())),
        (Some((_, Err(error))), None) => Err(error),
        (None, None) => Err(Error::Input(format!(
            "say where {name} is served, with --base-url, --provider or --endpoint"
        ))),
    }
}
