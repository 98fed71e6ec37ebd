//! Tells the files that probably hold a secret, which no model is to see.

const NAMES: [&str; 12] = [
    ".netrc",
    ".pypirc",
    ".htpasswd",
    ".pgpass",
    ".git-credentials",
    ".envrc",
    "credentials",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "kubeconfig",
];
const ENDINGS: [&str; 9] =
    [".key", ".p12", ".pfx", ".jks", ".keystore", ".tfvars", ".tfstate", ".env", ".pem"];
/// A file of settings is withheld if its name has one of these words.
const WORDS: [&str; 4] = ["secret", "credential", "service-account", "service_account"];
const SETTINGS_ENDINGS: [&str; 8] =
    [".json", ".yml", ".yaml", ".toml", ".ini", ".properties", ".txt", ".csv"];
const TEMPLATES: [&str; 4] = ["example", "sample", "template", ".dist"];
/// How each kind of token begins, how many more characters it has at least, and whose it is.
const TOKENS: [(&str, usize, &str); 13] = [
    ("AKIA", 16, "an AWS key"),
    ("ghp_", 36, "a GitHub token"),
    ("gho_", 36, "a GitHub token"),
    ("github_pat_", 40, "a GitHub token"),
    ("glpat-", 20, "a GitLab token"),
    ("sk-", 32, "an API key"),
    ("sk_live_", 20, "a Stripe key"),
    ("xoxb-", 20, "a Slack token"),
    ("xoxp-", 20, "a Slack token"),
    ("AIza", 35, "a Google API key"),
    ("npm_", 36, "an npm token"),
    ("pypi-", 50, "a PyPI token"),
    ("_authToken=", 16, "an npm token"),
];

/// Says why a file is taken for a secret, if it is.
pub fn sign_of(path: &str, content: &[u8]) -> Option<String> {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|end| name.ends_with(end));
    let is_named_so = NAMES.contains(&&*name)
        || name.starts_with(".env.")
        || ends(&ENDINGS)
        || (ends(&SETTINGS_ENDINGS) && WORDS.iter().any(|word| name.contains(word)));
    if is_named_so && !TEMPLATES.iter().any(|word| name.contains(word)) {
        return Some("its name is that of a file of secrets".into());
    }
    let text = String::from_utf8_lossy(content);
    let is_key_text = |c: &char| c.is_ascii_alphanumeric() || "_-+/".contains(*c);
    let has_key = text.split("PRIVATE KEY-----").skip(1).any(|rest| {
        rest.trim_start().trim_start_matches("\\n").chars().take_while(is_key_text).count() >= 16
            || rest.trim_start().starts_with("Proc-Type")
    });
    let holds = |&&(start, length, _): &&(&str, usize, &str)| {
        text.match_indices(start).any(|(at, _)| {
            let rest: String = text[at + start.len()..]
                .chars()
                .take_while(|c| is_key_text(c) && !"+/".contains(*c))
                .take(200)
                .collect();
            let is_in_a_word = text[..at]
                .chars()
                .next_back()
                .is_some_and(|c| c.is_ascii_alphanumeric() || "+/-".contains(c));
            !is_in_a_word && rest.len() >= length && rest.contains(|c: char| c.is_ascii_digit())
        })
    };
    let kind = has_key
        .then_some("a private key")
        .or_else(|| TOKENS.iter().find(holds).map(|(.., kind)| *kind))?;
    Some(format!("it seems to hold {kind}"))
}

#[cfg(test)]
mod tests {
    use super::sign_of;

    #[test]
    fn secrets_are_known_by_name_or_by_content_and_their_lookalikes_are_not() {
        let token = format!("token = \"ghp_{}\"", "a1".repeat(18));
        let key = format!("-----BEGIN PRIVATE KEY-----\n{}\n", "QUJD".repeat(16));
        for (path, text) in [
            (".env", ""),
            ("a/.env.local", ""),
            ("conf/secrets.yml", ""),
            ("a.py", &token),
            ("deploy", &key),
        ] {
            assert!(sign_of(path, text.as_bytes()).is_some(), "{path}");
        }
        for (path, text) in [
            (".env.example", ""),
            ("src/secrets.py", "HEADER = '-----BEGIN PRIVATE KEY-----'"),
            ("a.css", ".task-list-item-with-a-very-long-class-name-number-1 {}"),
        ] {
            assert_eq!(sign_of(path, text.as_bytes()), None, "{path}");
        }
    }
}
