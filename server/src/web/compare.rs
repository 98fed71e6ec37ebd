//! The Compare page, and a task side by side.

use axum::extract::{Path, Query};
use axum::response::Html;
use turnproof_app::links;
use turnproof_app::pages::{ComparePage, SideBySidePage};
use turnproof_domain::{Run, RunId, Transcript};

use super::lookup::{self, Which};
use super::parameters::Parameters;
use super::{App, Result};

pub async fn show(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let [mut a, mut b] = ["a", "b"].map(|side| asked.text(side).map(RunId));
    let k = asked.parsed("k")?;
    let mut compared = None;
    if let Some((a, b)) = a.as_ref().zip(b.as_ref()) {
        let mut a = app.engine.runs().get(a).await?;
        let mut b = app.engine.runs().get(b).await?;
        Run::tell_apart([&mut a, &mut b]);
        let both = app.engine.boards().compare(&a, &b, k).await?;
        compared = Some((a, b, both));
    }
    if let Some((first, second, _)) = &compared {
        (a, b) = (Some(first.id.clone()), Some(second.id.clone()));
    }
    let mut runs = app.engine.runs().list().await?;
    runs.retain(|run| !run.archived || [&a, &b].iter().any(|id| id.as_ref() == Some(&run.id)));
    Run::tell_apart(&mut runs);
    app.large_html(ComparePage { runs, a, b, k, compared }).await
}

pub async fn side_by_side(
    app: App,
    Path(task_id): Path<String>,
    Query(which): Query<Which>,
    Query(asked): Query<Parameters>,
) -> Result<Html<String>> {
    let (a, b) = (RunId(asked.required("a")?), RunId(asked.required("b")?));
    let (mut first, _, ours) = lookup::conversation(&app.engine, &a, &task_id, &which).await?;
    let (mut second, _, theirs) =
        lookup::conversation(&app.engine, &b, &task_id, &Which::exactly(&ours.key)).await?;
    Run::tell_apart([&mut first, &mut second]);
    let page = SideBySidePage {
        turn: asked.parsed("turn")?,
        parent: (
            format!("{} against {}", first.name(), second.name()),
            links::comparison(&a, &b) + "#partings",
        ),
        address: links::side_by_side(&a, &b, &ours.key, None),
        downloads: [&a, &b].map(|id| links::reply(id, &ours.key, None)).into(),
        sides: vec![Transcript::of(&first, ours), Transcript::of(&second, theirs)],
    };
    Ok(tokio::task::spawn_blocking(move || app.html(page)).await?)
}
