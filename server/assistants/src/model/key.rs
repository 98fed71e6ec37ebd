//! An API key. It is read when a run starts, and redacted from everything that a server returns.

use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use turnproof_domain::Endpoint;

use crate::{Error, Result};

/// A shorter key may be a placeholder such as "ollama", and blanking it out would damage replies.
const MIN_SECRET_BYTES: usize = 12;
const BLANK: &str = "[key]";

pub struct Key(SecretString);

impl Key {
    /// Reads the secret value of a custom header, which may have several words.
    pub fn of_header(name: &str, variable: &str) -> Result<Self> {
        let value = std::env::var(variable).unwrap_or_default();
        let value = value.trim();
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
            return Err(Error::Input(format!(
                "the environment variable for the header {name} must be set to one line of plain text"
            )));
        }
        Ok(Self(value.into()))
    }

    /// Reads the endpoint's key. No error repeats the variable's or the file's name, which may be
    /// the key itself, given by mistake.
    pub fn of(endpoint: &Endpoint) -> Result<Option<Self>> {
        let refuse = |why: &str| Error::Input(format!("{why} (for {})", endpoint.host()));
        let text = match (&endpoint.key_env, &endpoint.key_file) {
            (Some(variable), _) => {
                std::env::var(variable).ok().filter(|text| !text.trim().is_empty()).ok_or_else(
                    || refuse("the environment variable that should hold the API key is not set"),
                )?
            }
            (None, Some(file)) => std::fs::read_to_string(file).map_err(|error| {
                refuse(&format!("the file that should hold the API key cannot be read: {error}"))
            })?,
            (None, None) => return Ok(None),
        };
        let key = text.trim_start_matches('\u{feff}').trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(refuse(
                "the API key must be one word of plain characters, with nothing beside it",
            ));
        }
        Ok(Some(Self(key.into())))
    }

    pub fn header(&self, prefix: &str) -> HeaderValue {
        let mut value = HeaderValue::from_str(&format!("{prefix}{}", self.0.expose_secret()))
            .expect("a key is plain ASCII");
        value.set_sensitive(true);
        value
    }

    /// Redacts even a short key from an error's text, where redacting too much does no harm.
    pub fn blank_error(&self, text: &str) -> String {
        // A header's secret is its last word, after any scheme such as "Bearer".
        let key = self.0.expose_secret().rsplit(' ').next().unwrap_or_default();
        let in_a_link: String = url::form_urlencoded::byte_serialize(key.as_bytes()).collect();
        let in_json = key.replace('/', "\\/");
        [key, &in_a_link, &in_json]
            .into_iter()
            .fold(text.into(), |text, form| text.replace(form, BLANK))
    }

    pub fn blank_text(&self, text: &mut String) {
        if self.0.expose_secret().len() >= MIN_SECRET_BYTES {
            *text = self.blank_error(text);
        }
    }

    /// Redacts the key from parsed JSON, so that no way of escaping the key hides it.
    pub fn blank_answer(&self, answer: &mut Value) {
        match answer {
            Value::String(text) => self.blank_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.blank_answer(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.blank_answer(field)),
            _ => {}
        }
    }
}
