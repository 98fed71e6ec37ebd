//! The connection to the NATS broker, and the streams that are kept on it.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::jetstream::stream::{Config, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context};
use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use turnproof_domain::{Digest, Environment};

use crate::{Error, NatsResult};

/// The time limit for a job, from being sent to being answered. Nothing on the broker outlasts
/// twice this.
pub const DEADLINE: Duration = Duration::from_secs(30 * 60);
pub const JOBS: &str = "jobs";
pub const ANSWERS: &str = "answers";

/// The settings for connecting to NATS. The type has no `Debug`, since the address can hold a
/// password.
#[derive(Clone)]
pub struct Broker {
    /// The broker's address, or a cluster's addresses separated by commas.
    pub url: String,
    pub credentials: Option<PathBuf>,
    pub authority: Option<PathBuf>,
    /// The paths of the client's TLS certificate and of its key.
    pub certificate: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
pub struct Connection {
    pub jetstream: Context,
    /// The size limit for a message's body, which leaves room for its headers.
    pub max_bytes: usize,
}

impl Broker {
    pub(crate) async fn connect(&self) -> Result<Connection, Error> {
        let unreachable = |why: &dyn std::fmt::Display| Error::Unreachable(why.to_string());
        let addresses = self
            .url
            .split(',')
            .map(|url| url.trim().parse())
            .collect::<Result<Vec<ServerAddr>, _>>();
        let addresses =
            addresses.map_err(|_| unreachable(&"its address should look like nats://HOST:4222"))?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut options = match (addresses[0].username(), addresses[0].password()) {
            (Some(user), Some(password)) => {
                ConnectOptions::with_user_and_password(decoded(user), decoded(password))
            }
            (Some(token), None) => ConnectOptions::with_token(decoded(token)),
            _ => ConnectOptions::new(),
        };
        if let Some(file) = &self.credentials {
            options = options
                .credentials_file(file)
                .await
                .map_err(|error| unreachable(&format!("{}: {error}", file.display())))?;
        }
        if let Some(file) = &self.authority {
            options = options.add_root_certificates(file.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = &self.certificate {
            options =
                options.add_client_certificate(certificate.clone(), key.clone()).require_tls(true);
        }
        let client = options
            .name("turnproof")
            .connect(addresses)
            .await
            .map_err(|error| unreachable(&error))?;
        let max_bytes = client.server_info().max_payload / 2;
        Ok(Connection { jetstream: jetstream::new(client), max_bytes })
    }
}

impl Connection {
    /// Returns the stream of jobs or of answers. Creates it if it is missing, as after a broker has
    /// lost its files.
    pub async fn stream(&self, kind: &str) -> NatsResult<Stream> {
        let config = Config {
            name: format!("turnproof-{kind}"),
            subjects: vec![subject(kind, "*")],
            retention: RetentionPolicy::WorkQueue,
            max_age: DEADLINE,
            // The broker drops duplicates, so a job can be resent at no cost for as long as it is
            // waited for.
            duplicate_window: DEADLINE,
            ..Config::default()
        };
        Ok(self.jetstream.get_or_create_stream(config).await?)
    }
}

pub fn subject(kind: &str, name: &str) -> String {
    format!("turnproof.{kind}.{name}")
}

pub fn environment_key(environment: &Environment) -> String {
    Digest::of_json(environment).short().into()
}
