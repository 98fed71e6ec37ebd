//! The model servers that the operator allows. The browser and the API choose among them by name,
//! and can never supply an address.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};
use turnproof_domain::{Endpoint, Provider, check_name};
use url::Url;

use crate::http::is_loopback;
use crate::{Error, Result};

struct Vendor {
    provider: Provider,
    base_url: &'static str,
    /// The environment variables for the API key, in the order that the vendor's SDK tries them.
    key_variables: &'static [&'static str],
}

const VENDORS: [Vendor; 3] = [
    Vendor {
        provider: Provider::Openai,
        base_url: "https://api.openai.com/v1",
        key_variables: &["OPENAI_API_KEY"],
    },
    Vendor {
        provider: Provider::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        key_variables: &["ANTHROPIC_API_KEY"],
    },
    Vendor {
        provider: Provider::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    },
];

/// Local servers at their makers' default ports. None is contacted until a user chooses it.
const LOCAL: [(&str, &str); 3] = [
    ("llama.cpp", "http://127.0.0.1:8080/v1"),
    ("ollama", "http://127.0.0.1:11434/v1"),
    ("vllm", "http://127.0.0.1:8000/v1"),
];

/// Request fields that have a setting of their own, or that would change what is measured.
const RESERVED: [&str; 14] = [
    "input",
    "max_output_tokens",
    "model",
    "messages",
    "contents",
    "system",
    "systemInstruction",
    "stream",
    "n",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "maxOutputTokens",
    "candidateCount",
];

/// An endpoint as the operator writes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndpointSpec {
    #[serde(default)]
    pub name: String,
    pub provider: Option<Provider>,
    /// The server's address. It defaults to the vendor's own.
    pub base_url: Option<String>,
    pub key_env: Option<String>,
    pub key_file: Option<PathBuf>,
    #[serde(default)]
    pub parameters: Map<String, Value>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Headers that hold secrets, each with the environment variable that has its value.
    #[serde(default)]
    pub header_env: BTreeMap<String, String>,
    #[serde(default)]
    pub query: BTreeMap<String, String>,
}

impl EndpointSpec {
    /// Validates the endpoint and fills in its defaults. If it names no key, the key in the
    /// vendor's usual variable is used, but only for that vendor's address or for this machine.
    pub fn checked(self) -> Result<Endpoint> {
        let vendor = |provider| {
            let maker =
                if provider == Provider::OpenaiResponses { Provider::Openai } else { provider };
            VENDORS.iter().find(|vendor| vendor.provider == maker)
        };
        let base_url = self.base_url.as_deref().or_else(|| Some(vendor(self.provider?)?.base_url));
        let base_url =
            base_url.ok_or_else(|| Error::Input("the endpoint needs a base URL".into()))?;
        let provider = self.provider.unwrap_or(Provider::Openai);
        let mut url = address(base_url)?;
        let query: BTreeMap<_, _> = url.query_pairs().into_owned().chain(self.query).collect();
        url.set_query(None);
        if let Some(name) =
            query.keys().chain(self.headers.keys()).find(|name| names_a_secret(name))
        {
            return Err(Error::Input(format!(
                "{name:?} would be stored with the run, and looks like a secret; give it as the key, or in `header_env`"
            )));
        }
        if self.key_env.is_some() && self.key_file.is_some() {
            return Err(Error::Input("name either a variable or a file for the key".into()));
        }
        check_parameters(&self.parameters)?;
        let trusted = |vendor: &&Vendor| {
            is_loopback(&url)
                || address(vendor.base_url).is_ok_and(|own| own.origin() == url.origin())
        };
        let usual = vendor(provider)
            .filter(|_| self.key_file.is_none())
            .filter(trusted)
            .and_then(Vendor::key_variable);
        let key_file = self
            .key_file
            .map(std::path::absolute)
            .transpose()
            .map_err(|source| Error::io("the key's file", source))?;
        Ok(Endpoint {
            provider,
            base_url: versioned(provider, &url),
            key_env: self.key_env.or(usual.map(Into::into)),
            key_file: key_file.map(|path| path.to_string_lossy().into_owned()),
            parameters: self.parameters,
            headers: self.headers,
            header_env: self.header_env,
            query,
        })
    }
}

impl Vendor {
    fn key_variable(&self) -> Option<&'static str> {
        let is_set = |name: &&str| std::env::var(name).is_ok_and(|value| !value.trim().is_empty());
        self.key_variables.iter().copied().find(is_set)
    }
}

fn address(base_url: &str) -> Result<Url> {
    let refuse = |why| {
        Error::Input(format!("the base URL {why}; it should look like {}", VENDORS[0].base_url))
    };
    let url = Url::parse(base_url).map_err(|_| refuse("is not a URL"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(refuse("must begin with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
        return Err(refuse("is stored with the run, so it may hold no password or fragment"));
    }
    Ok(url)
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "token", "secret", "password", "authorization", "cookie", "sig", "signature"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// Normalises a base URL, which vendors' documents give with or without the API version and route.
fn versioned(provider: Provider, url: &Url) -> String {
    let base = url
        .as_str()
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions")
        .trim_end_matches("/responses")
        .trim_end_matches("/messages");
    let has_version = base
        .splitn(4, '/')
        .nth(3)
        .and_then(|path| path.rsplit('/').next())
        .is_some_and(|last| last.starts_with("v1"));
    match provider {
        Provider::Anthropic if !has_version => format!("{base}/v1"),
        Provider::Gemini if !has_version => format!("{base}/v1beta"),
        Provider::Azure if url.path() == "/" => format!("{base}/openai/v1"),
        _ => base.into(),
    }
}

fn check_parameters(parameters: &Map<String, Value>) -> Result<()> {
    let nested =
        parameters.get("generationConfig").and_then(Value::as_object).into_iter().flatten();
    match parameters.iter().chain(nested).find(|(name, _)| RESERVED.contains(&name.as_str())) {
        Some((name, _)) => Err(Error::Input(format!(
            "{name:?} is set by the run, and cannot be one of the endpoint's parameters"
        ))),
        None => Ok(()),
    }
}

/// Says whether the endpoint is on this machine, where calls cost nothing.
pub fn is_local(endpoint: &Endpoint) -> bool {
    Url::parse(&endpoint.base_url).is_ok_and(|url| is_loopback(&url))
}

/// The allowed endpoints with their names, in the order in which they are offered.
#[derive(Clone, Debug)]
pub struct Endpoints(Vec<(String, Endpoint)>);

impl Endpoints {
    /// Lists the operator's endpoints, then the built-in ones. If names clash, the first wins.
    pub(crate) fn new(own: Vec<EndpointSpec>) -> Result<Self> {
        let vendors =
            VENDORS.iter().filter(|vendor| vendor.key_variable().is_some()).map(|vendor| {
                EndpointSpec {
                    name: vendor.provider.to_string(),
                    provider: Some(vendor.provider),
                    ..Default::default()
                }
            });
        let local = LOCAL.map(|(name, url)| EndpointSpec {
            name: name.into(),
            base_url: Some(url.into()),
            ..Default::default()
        });
        let mut named: Vec<(String, Endpoint)> = Vec::new();
        for spec in own.into_iter().chain(vendors).chain(local) {
            let name = spec.name.clone();
            check_name(&name).map_err(|why| Error::Input(format!("an endpoint's name {why}")))?;
            let endpoint = spec
                .checked()
                .map_err(|error| Error::Input(format!("the endpoint {name}: {error}")))?;
            if named.iter().all(|(earlier, _)| *earlier != name) {
                named.push((name, endpoint));
            }
        }
        Ok(Self(named))
    }

    pub fn iter(&self) -> impl Iterator<Item = &(String, Endpoint)> {
        self.0.iter()
    }

    pub fn named(&self, wanted: &str) -> Result<Endpoint> {
        if let Some((_, endpoint)) = self.iter().find(|(name, _)| name == wanted) {
            return Ok(endpoint.clone());
        }
        let names: Vec<_> = self.iter().map(|(name, _)| &**name).collect();
        Err(Error::Input(
            match VENDORS.iter().find(|vendor| vendor.provider.to_string() == wanted) {
                Some(vendor) => format!(
                    "set {} to use the endpoint {wanted}",
                    vendor.key_variables.join(" or ")
                ),
                None => {
                    format!("there is no endpoint named {wanted:?}; there are {}", names.join(", "))
                }
            },
        ))
    }

    /// Returns the name of the endpoint that a manifest describes, if the operator allows it.
    pub fn name_of(&self, used: &Endpoint) -> Option<&str> {
        let same = |one: &Endpoint| {
            (one.provider, &one.base_url, &one.parameters, &one.query)
                == (used.provider, &used.base_url, &used.parameters, &used.query)
        };
        // Prefer an exact match: two endpoints can differ only in their keys, and so in who pays.
        self.iter()
            .find(|(_, one)| one == used)
            .or_else(|| self.iter().find(|(_, one)| same(one)))
            .map(|(name, _)| &**name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_may_leave_out_the_version_or_include_the_route() {
        for (provider, given, meant) in [
            (Provider::Anthropic, "https://v1.example", "https://v1.example/v1"),
            (Provider::Anthropic, "https://a.example/v1/messages", "https://a.example/v1"),
            (Provider::Gemini, "https://g.example/", "https://g.example/v1beta"),
            (Provider::Gemini, "https://g.example/v1", "https://g.example/v1"),
            (Provider::Azure, "https://z.example", "https://z.example/openai/v1"),
            (Provider::Openai, "https://o.example/api/chat/completions", "https://o.example/api"),
        ] {
            assert_eq!(versioned(provider, &address(given).unwrap()), meant);
        }
    }
}
