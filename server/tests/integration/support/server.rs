use std::process::Stdio;

use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::Turnproof;

/// `turnproof serve`, until it is dropped.
pub struct Server {
    pub url: String,
    pub process: Child,
}

impl Turnproof {
    pub async fn serve(&self, options: &str) -> Server {
        let mut command = self.command(&format!("serve --listen 127.0.0.1:0 {options}"));
        let log = std::fs::File::create(self.folder.path().join("server.log")).unwrap();
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap()
            .unwrap();
        Server { url: line.rsplit(' ').next().unwrap().into(), process }
    }
}

impl Server {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        client.request(method, format!("{}{path}", self.url))
    }

    pub async fn get(&self, path: &str) -> (u16, String) {
        let response = self.request(Method::GET, path).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    pub async fn page(&self, path: &str) -> String {
        let (status, text) = self.get(path).await;
        assert_eq!(status, 200, "{path}: {text}");
        text
    }

    pub async fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.page(path).await).unwrap()
    }

    pub async fn until_state(&self, id: &str, state: &str) {
        super::until(async || self.json(&format!("/api/v1/runs/{id}")).await["state"] == state)
            .await;
    }

    pub async fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        let response = self.request(Method::POST, path).json(body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }
}
