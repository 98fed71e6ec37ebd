//! Every route, as everyone. Pages and islands call no server functions, only these routes.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::*;

/// Each route with the heading that it stands under.
fn expected() -> BTreeMap<String, &'static str> {
    let (mut rules, mut needs) = (BTreeMap::new(), "");
    for line in include_str!("../data/access.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match line.strip_prefix('[') {
            Some(heading) => needs = heading.trim_end_matches(']'),
            None => drop(rules.insert(line.to_owned(), needs)),
        }
    }
    rules
}

#[tokio::test]
async fn every_route_admits_just_those_whom_its_rule_names() {
    let app = Turnproof::new();
    let listed = app.call("routes --json").await.json();
    let name = |rule: &serde_json::Value| {
        format!("{} {}", rule["method"].as_str().unwrap(), rule["path"].as_str().unwrap())
    };
    let routes: BTreeMap<_, _> = listed["routes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| (name(rule), rule["needs"].as_str().unwrap()))
        .collect();
    assert_eq!(routes, expected(), "give each new route a rule in server/tests/data/access.txt");

    let run = app.import(&verdicts("m", "t", "PF"), "").await.id();
    let link = app.call(&format!("share create {run} --title t --transcripts --json")).await.json()
        ["token"]
        .as_str()
        .unwrap()
        .to_owned();
    app.add_users().await;
    for options in ["", "--public-leaderboard"] {
        let server = app.serve(options).await;
        // A name, a rank, and the header that they send.
        let mut visitors = vec![
            ("stranger", 0, ("accept", "*/*".to_owned())),
            ("link holder", 0, ("authorization", format!("Bearer {link}"))),
            ("link holder", 0, ("cookie", format!("turnproof={link}"))),
            (
                "token",
                1,
                ("authorization", format!("Bearer {}", app.token("admin --role viewer").await)),
            ),
        ];
        for (rank, role) in [(1, "viewer"), (2, "member"), (3, "admin")] {
            visitors.push((role, rank, ("cookie", server.sign_in(role).await)));
            visitors.push((
                "token",
                rank,
                ("authorization", format!("Bearer {}", app.token(role).await)),
            ));
        }
        let mut in_order: Vec<_> = expected().into_iter().collect();
        in_order.sort_by_key(|(route, _)| route == "POST /logout");
        for (route, needs) in in_order {
            let (method, path) = route.split_once(' ').unwrap();
            for (who, rank, (header, value)) in &visitors {
                // Only what reads gets a real run, so that the walk changes nothing.
                let path = (path.replace("{id}", if method == "GET" { &run } else { "none" }))
                    .replace("{token}", if *who == "link holder" { &link } else { "none" })
                    .replace("{task}", "t")
                    .replace("{*name}", "m")
                    .replace("{file}", "bundle.zip");
                let response = server
                    .request(method.parse().unwrap(), &path)
                    .header(*header, value)
                    .send()
                    .await
                    .unwrap();
                let status = response.status().as_u16();
                let to_sign_in = response
                    .headers()
                    .get("location")
                    .is_some_and(|to| to.as_bytes().starts_with(b"/login?next="));
                let is_admitted = if needs == "link" {
                    status == 200
                } else {
                    !to_sign_in && ![401, 403].contains(&status)
                };
                let should_be = match needs {
                    "nothing" => true,
                    "link" => *who == "link holder",
                    "leaderboard" => *rank >= 1 || !options.is_empty(),
                    "viewer" => *rank >= 1,
                    "person" => *rank >= 1 && *who != "token",
                    "member" => *rank >= 2,
                    "admin" => *rank >= 3,
                    other => panic!("no rule is named {other}"),
                };
                assert!(
                    is_admitted == should_be && status < 500 && status != 405,
                    "{route} as {who} of rank {rank}: {status}"
                );
            }
        }
    }
}

#[tokio::test]
async fn the_document_describes_every_route_of_the_api() {
    let app = Turnproof::new();
    let document = app.serve("").await.json("/api/v1/openapi.json").await;
    for route in expected().keys().filter(|route| !route.ends_with("openapi.json")) {
        if let Some((method, path)) = route.split_once(" /api/v1") {
            assert!(document["paths"][path][method.to_lowercase()].is_object(), "{route}");
        }
    }
}

#[tokio::test]
async fn a_public_leaderboard_shows_no_notes_and_links_to_nothing_closed() {
    let app = Turnproof::new();
    let run = app.import(&verdicts("m", "t", "PF"), "").await.id();
    app.call(&format!("edit {run} --notes confidential")).await;
    app.add_users().await;
    let server = app.serve("--public-leaderboard").await;
    let page = server.page("/").await + &server.page("/api/v1/leaderboard").await;
    assert!(
        ["confidential", "href=\"/runs", "href=\"/api", "href=\"/shares", "href=\"/prices"]
            .iter()
            .all(|text| !page.contains(text))
    );
    assert_eq!(server.json("/api/v1/leaderboard?search=confidential").await["runs"], json!([]));
}
