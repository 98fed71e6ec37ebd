use std::process::Stdio;

use reqwest::redirect::Policy;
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

pub const PASSWORD: &str = "a-long-password";

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

impl Turnproof {
    /// Adds users who are named after their roles.
    pub async fn add_users(&self) {
        self.save("password", PASSWORD);
        for role in ["admin", "member", "viewer"] {
            let password = std::fs::File::open(self.folder.path().join("password")).unwrap();
            assert!(
                self.command(&format!("user add {role} --role {role}"))
                    .stdin(password)
                    .output()
                    .await
                    .unwrap()
                    .status
                    .success()
            );
        }
        std::fs::remove_file(self.folder.path().join("password")).unwrap();
    }

    pub async fn token(&self, arguments: &str) -> String {
        self.call(&format!("token create {arguments}")).await.stdout.trim().into()
    }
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
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(Policy::none())
            .build()
            .unwrap();
        client.request(method, format!("{}{path}", self.url))
    }

    pub fn form(&self, path: &str, fields: &str) -> RequestBuilder {
        self.request(Method::POST, path)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(fields.to_owned())
    }

    /// Gives the cookie.
    pub async fn sign_in(&self, name: &str) -> String {
        let response =
            self.form("/login", &format!("name={name}&password={PASSWORD}")).send().await.unwrap();
        response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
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
