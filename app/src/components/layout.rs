//! The parts that give every page the same shape.

use leptos::prelude::*;

/// What a page is about, and then its answer in one plain sentence.
#[component]
pub fn Heading(
    #[prop(into)] title: String,
    #[prop(into)] answer: String,
    /// The pages above this one, as text and address.
    #[prop(optional)]
    trail: Vec<(String, String)>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let crumb = |(text, href): (String, String)| view! { <a href=href>{text}</a> };
    let trail = (!trail.is_empty())
        .then(|| view! { <nav class="trail" aria-label="Breadcrumb">{trail.into_iter().map(crumb).collect_view()}</nav> });
    view! {
        <header class="heading">
            {trail}
            <h1>{title}</h1>
            <p class="answer">{answer}</p>
            {children.map(|children| view! { <div class="meta">{children()}</div> })}
        </header>
    }
    .into_any()
}

/// A titled piece of evidence that explains itself.
#[component]
pub fn Panel(
    id: &'static str,
    #[prop(into)] title: String,
    #[prop(into)] about: String,
    /// The address of its table, as a file.
    #[prop(optional)]
    export: Option<String>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="panel" id=id>
            <h2>{title}</h2>
            <p class="about">{about}</p>
            {children()}
            {export.map(|address| exports(&address))}
        </section>
    }
    .into_any()
}

/// A table that scrolls sideways where it does not fit.
#[component]
pub fn Table(
    label: &'static str,
    head: AnyView,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    view! {
        <div class="scroll" tabindex="0" role="region" aria-label=label>
            <table class=class>
                <thead><tr>{head}</tr></thead>
                <tbody>{children()}</tbody>
            </table>
        </div>
    }
    .into_any()
}

/// Column headings. One that begins with `>` heads figures, which are aligned to the right.
pub fn columns<S: AsRef<str>>(headings: impl IntoIterator<Item = S>) -> AnyView {
    let column = |heading: S| {
        let figures = heading.as_ref().strip_prefix('>');
        let text = figures.unwrap_or(heading.as_ref()).to_owned();
        view! { <th scope="col" class:num=figures.is_some()>{text}</th> }
    };
    headings.into_iter().map(column).collect_view().into_any()
}

/// A cell with a figure above what it counts.
pub fn figure(value: String, basis: String) -> AnyView {
    view! { <td class="num">{value}<small>{basis}</small></td> }.into_any()
}

/// Something that the reader should know before trusting the page, and what to do about it.
pub fn notice(
    tone: &'static str,
    text: impl Into<String>,
    action: impl IntoView + 'static,
) -> AnyView {
    view! { <div class=format!("notice {tone}")><p>{text.into()}</p>{action}</div> }.into_any()
}

pub fn exports(address: &str) -> AnyView {
    let with = |format| {
        format!("{address}{}format={format}", if address.contains('?') { '&' } else { '?' })
    };
    view! { <div class="exports">"Export as"<a href=with("csv")>"CSV"</a><a href=with("jsonl")>"JSON Lines"</a></div> }.into_any()
}

pub fn post_button(action: String, label: &'static str) -> AnyView {
    view! { <form method="post" action=action><button class="button">{label}</button></form> }
        .into_any()
}

pub fn nothing(text: impl Into<String>) -> AnyView {
    view! { <p class="nothing">{text.into()}</p> }.into_any()
}

/// The ways to get a first run.
pub fn first_steps() -> AnyView {
    view! {
        <section class="panel steps">
            <div>
                <h2>"Run a model"</h2>
                <p>"OpenAI, Anthropic, Gemini or any compatible server. The starter suite needs no download."</p>
                <a class="button primary" href="/runs/new">"Start a run"</a>
            </div>
            <div>
                <h2>"Look at examples"</h2>
                <p>"Start the server again with recorded runs of small open models."</p>
                <code>"turnproof serve --examples"</code>
            </div>
            <div>
                <h2>"Bring your own results"</h2>
                <p>"A spreadsheet with one row per turn, or another harness's output."</p>
                <a class="button" href="/upload">"Upload results"</a>
            </div>
        </section>
    }
    .into_any()
}
