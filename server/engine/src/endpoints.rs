//! The model servers that the operator allows. The browser and the API choose among them by name,
//! and can never supply an address.

use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use turnproof_domain::{Endpoint, Provider};
use url::{Host, Url};

use crate::{Error, Result};

const OPENAI_KEY: &str = "OPENAI_API_KEY";
const OPENAI_URL: &str = "https://api.openai.com/v1";

/// Local servers at their makers' default ports. None is contacted until a user chooses it.
const LOCAL: [(&str, &str); 3] = [
    ("llama.cpp", "http://127.0.0.1:8080/v1"),
    ("ollama", "http://127.0.0.1:11434/v1"),
    ("vllm", "http://127.0.0.1:8000/v1"),
];

#[derive(Clone, Debug)]
pub struct NamedEndpoint {
    pub name: String,
    pub endpoint: Endpoint,
}

/// Checks an address. Without a variable named, OpenAI's key goes only to OpenAI or to this machine.
pub fn endpoint(base_url: &str, key_env: Option<String>) -> Result<Endpoint> {
    let refuse =
        |why| Error::Input(format!("the base URL {why}; it should look like {OPENAI_URL}"));
    let url = Url::parse(base_url).map_err(|_| refuse("is not a URL"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(refuse("must begin with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(refuse("is stored with the run, so it may hold no password or query"));
    }
    let trusted = url.host_str() == Some("api.openai.com") || is_loopback(&url);
    let key_env = key_env.or_else(|| (trusted && is_set(OPENAI_KEY)).then(|| OPENAI_KEY.into()));
    let base_url = url.as_str().trim_end_matches('/').trim_end_matches("/chat/completions").into();
    Ok(Endpoint { provider: Provider::Openai, base_url, key_env })
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| !value.trim().is_empty())
}

/// The given endpoints, then those in the data folder's `turnproof.toml`, then the usual ones.
pub fn configured_endpoints(
    data_dir: &Path,
    mut named: Vec<NamedEndpoint>,
) -> Result<Vec<NamedEndpoint>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Config {
        #[serde(default)]
        endpoint: Vec<Entry>,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Entry {
        name: String,
        base_url: String,
        key_env: Option<String>,
    }

    let path = data_dir.join("turnproof.toml");
    let text = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.map_err(|source| Error::io(path.display().to_string(), source))?,
    };
    let wrong = |why: &str| Error::Input(format!("{}: {why}", path.display()));
    // The message alone: the quoted line could be a key that was put there by mistake.
    let config: Config = toml::from_str(&text).map_err(|error| wrong(error.message()))?;
    let usual = is_set(OPENAI_KEY).then_some(("openai", OPENAI_URL)).into_iter().chain(LOCAL);
    let usual =
        usual.map(|(name, url)| Entry { name: name.into(), base_url: url.into(), key_env: None });
    for Entry { name, base_url, key_env } in config.endpoint.into_iter().chain(usual) {
        let endpoint =
            endpoint(&base_url, key_env).map_err(|error| wrong(&format!("{name}: {error}")))?;
        if named.iter().all(|earlier| earlier.name != name) {
            named.push(NamedEndpoint { name, endpoint });
        }
    }
    Ok(named)
}
