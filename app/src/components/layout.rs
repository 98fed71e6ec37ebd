//! The parts that give every page the same shape.

use leptos::prelude::*;
use turnproof_domain::Role;

use crate::components::form::once;
use crate::reader::may;

/// What a page is about, and then its answer in one plain sentence.
#[component]
pub fn Heading(
    #[prop(into)] title: String,
    #[prop(into)] answer: String,
    /// The breadcrumb trail: the text and address of each page above this one.
    #[prop(optional)]
    trail: Vec<(String, String)>,
    /// Whether the answer ends with a link to the failures of form that are listed on the page.
    #[prop(optional)]
    cites_form: bool,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let citation = cites_form.then(|| view! { " "<a href="#form">"See those turns."</a> });
    let crumb = |(text, href): (String, String)| view! { <a href=href>{text}</a> };
    let trail = (!trail.is_empty()).then(|| {
        view! {
            <nav class="trail" aria-label="Breadcrumb">
                {trail.into_iter().map(crumb).collect_view()}
            </nav>
        }
    });
    view! {
        <header class="heading">
            {trail} <h1>{title}</h1> <p class="answer">{answer}{citation}</p>
            {children.map(|children| view! { <div class="meta">{children()}</div> })}
        </header>
    }
    .into_any()
}

/// A section of a page, with a title and a line that explains what it shows.
#[component]
pub fn Panel(
    id: &'static str,
    #[prop(into)] title: String,
    #[prop(into)] about: String,
    /// The address at which the panel's table can be downloaded.
    #[prop(optional)]
    export: Option<String>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="panel" id=id>
            <h2>{title}</h2>
            <p class="about">{about}</p>
            {children()}
            {export.filter(|_| may(Role::Viewer)).map(|address| exports(&address))}
        </section>
    }
    .into_any()
}

/// A table that scrolls sideways where it does not fit.
#[component]
pub fn Table(
    #[prop(into)] label: String,
    head: AnyView,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    view! {
        <div class="scroll" tabindex="0" role="region" aria-label=label>
            <table class=class>
                <thead>
                    <tr>{head}</tr>
                </thead>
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
        view! {
            <th scope="col" class:num=figures.is_some()>
                {text}
            </th>
        }
    };
    headings.into_iter().map(column).collect_view().into_any()
}

/// Renders a table cell with a figure and, below it, what the figure is based on.
pub fn figure(value: String, basis: String) -> AnyView {
    view! { <td class="num">{value}<small>{basis}</small></td> }.into_any()
}

/// Something that the reader should know before trusting the page, and what to do about it.
pub fn notice(
    tone: &'static str,
    text: impl Into<String>,
    action: impl IntoView + 'static,
) -> AnyView {
    view! {
        <div class=format!("notice {tone}")>
            <p>{text.into()}</p>
            {action}
        </div>
    }
    .into_any()
}

/// The progress of work that goes on in the background.
pub fn working(done: usize, total: usize, status: String) -> AnyView {
    view! {
        <div class="notice">
            <div class="live">
                <progress max=total.max(1) value=done aria-label="Progress"></progress>
                <p role="status">{status}</p>
            </div>
        </div>
    }
    .into_any()
}

pub fn exports(address: &str) -> AnyView {
    let with = |format| {
        format!("{address}{}format={format}", if address.contains('?') { '&' } else { '?' })
    };
    view! {
        <div class="exports">
            "Export as"<a href=with("csv")>"CSV"</a><a href=with("jsonl")>"JSON Lines"</a>
        </div>
    }
    .into_any()
}

/// Renders a button that posts to `action`, if the reader may change things.
pub fn post_button(action: String, label: &'static str) -> AnyView {
    may(Role::Member)
        .then(|| {
            view! {
                <form method="post" action=action>
                    <button class="button">{label}</button>
                    {once()}
                </form>
            }
        })
        .into_any()
}

pub fn link_button(least: Role, href: String, label: &'static str) -> AnyView {
    may(least)
        .then(|| {
            view! {
                <a class="button" href=href>
                    {label}
                </a>
            }
        })
        .into_any()
}

/// Renders a button that needs a second click to confirm, for actions that cannot be undone.
pub fn confirmed_button(
    action: String,
    label: &'static str,
    confirmation: &'static str,
) -> AnyView {
    let button = view! {
        <details class="confirm">
            <summary class="button">{label}</summary>
            <form method="post" action=action>
                <button class="button danger">{confirmation}</button>
                {once()}
            </form>
        </details>
    };
    may(Role::Member).then_some(button).into_any()
}

/// Renders a list of names and their values.
pub fn facts(
    class: &'static str,
    facts: impl IntoIterator<Item = (impl Into<String>, String)>,
) -> AnyView {
    let facts: Vec<_> = facts
        .into_iter()
        .map(|(name, value)| {
            view! {
                <div>
                    <dt>{name.into()}</dt>
                    <dd>{value}</dd>
                </div>
            }
        })
        .collect();
    view! { <dl class=class>{facts}</dl> }.into_any()
}

/// Renders the links between pages, which count from 1. Returns `None` if there is only one page.
pub fn pager(
    number: usize,
    pages: usize,
    address: impl Fn(usize) -> Option<String>,
) -> Option<AnyView> {
    let turn_to = |to: usize, text: &'static str| {
        (1..=pages).contains(&to).then(|| {
            view! {
                <a class="button" href=address(to)>
                    {text}
                </a>
            }
        })
    };
    let (previous, next) = (turn_to(number - 1, "Previous"), turn_to(number + 1, "Next"));
    (pages > 1).then(|| {
        view! {
            <nav class="pager" aria-label="Pages">
                {previous}
                <span>{format!("Page {number} of {pages}")}</span>
                {next}
            </nav>
        }
        .into_any()
    })
}

pub fn nothing(text: impl Into<String>) -> AnyView {
    view! { <p class="nothing">{text.into()}</p> }.into_any()
}

/// Renders the ways to get a first run, if the reader may add runs.
pub fn first_steps() -> AnyView {
    if !may(Role::Member) {
        return ().into_any();
    }
    view! {
        <section class="panel steps">
            <div>
                <h2>"Run a model"</h2>
                <p>
                    "OpenAI, Anthropic, Gemini or any compatible server. The starter suite needs no download."
                </p>
                <a class="button primary" href="/runs/new">
                    "Start a run"
                </a>
            </div>
            <div>
                <h2>"Look at public results"</h2>
                <p>"See how well-known models fared on EvoCode-Bench and CodeIF-Bench. It needs no key."</p>
                <a class="button" href="/public">"Public results"</a>
            </div>
            <div>
                <h2>"Bring your own results"</h2>
                <p>"A spreadsheet with one row per turn, or another harness's output."</p>
                <a class="button" href="/upload">
                    "Upload results"
                </a>
            </div>
        </section>
    }
    .into_any()
}
