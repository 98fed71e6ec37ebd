//! The document around every page.

use leptos::prelude::*;
use turnproof_domain::Role;

use crate::after_form::{AfterForm, Once};
use crate::components::form::once;
use crate::reader::Reader;

pub trait Page {
    /// The address of the section of the site that the page belongs to.
    const SECTION: &'static str = "/runs";

    fn title(&self) -> String;

    fn body(self) -> AnyView;

    /// Whether the page must keep reloading, even where islands work.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Whether the page shows something that is changing.
    fn is_live(&self) -> bool {
        false
    }
}

/// One showing of a page.
pub struct Visit {
    pub reader: Reader,
    /// Whether this build includes the islands, the parts of a page that run in the browser.
    pub islands: bool,
    /// The value for this visit's `ONCE` form field. It is different for every visit.
    pub once: String,
    pub after_form: AfterForm,
}

pub fn render<P: Page>(page: P, Visit { reader, islands, once, after_form }: Visit) -> String {
    let title = format!("{} · Turnproof", page.title());
    let refresh = || view! { <meta http-equiv="refresh" content="2" /> };
    // Do not reload after a refused form: that would lose the message and what was typed.
    let is_changing = (page.is_live() || page.is_waiting()) && after_form.refused.is_none();
    let refresh = is_changing.then(|| match islands && page.is_live() {
        true => view! { <noscript>{refresh()}</noscript> }.into_any(),
        false => refresh().into_any(),
    });
    let owner = Owner::new();
    let html = owner.with(|| {
        provide_context(reader.clone());
        provide_context(Once(once));
        provide_context(after_form.clone());
        view! {
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <title>{title}</title>
                    <link rel="icon" href="/assets/icon.svg" />
                    <link rel="stylesheet" href="/assets/main.css" />
                    <script type="module" src="/assets/forms.js"></script>
                    <script type="module" src="/assets/tables.js"></script>
                    <script type="module" src="/assets/curves.js"></script>
                    {islands
                        .then(|| {
                            view! { <script type="module" src="/assets/hydrate.js"></script> }
                        })}
                    {refresh}
                </head>
                <body>
                    <a class="skip" href="#main">
                        "Skip to the content"
                    </a>
                    <header class="top">
                        <nav aria-label="Main">
                            <a class="brand" href="/">
                                <img src="/assets/icon.svg" alt="" />
                                <span>"Turnproof"</span>
                            </a>
                            {navigation(&reader, P::SECTION)}
                        </nav>
                    </header>
                    <main id="main">{after_form.notices()}{page.body()}</main>
                    <footer class="bottom">
                        <span>{concat!("Turnproof ", env!("CARGO_PKG_VERSION"))}</span>
                        <span>"Every interval is a 95% one, with the task as its unit."</span>
                        {reader.role().map(|_| view! { <a href="/api/v1/openapi.json">"API"</a> })}
                    </footer>
                </body>
            </html>
        }
        .to_html()
    });
    format!("<!DOCTYPE html>{html}")
}

const TABS: [(&str, &str, Role); 6] = [
    ("/", "Leaderboard", Role::Viewer),
    ("/compare", "Compare", Role::Viewer),
    ("/reviews", "Reviews", Role::Viewer),
    ("/runs", "Runs", Role::Viewer),
    ("/upload", "Upload", Role::Member),
    ("/runs/new", "New run", Role::Member),
];

/// A phone has no room for the Upload tab, so there the styles show it here instead.
const MENU: [(&str, &str, Role); 8] = [
    ("/upload", "Upload", Role::Member),
    ("/shares", "Shared records", Role::Member),
    ("/public", "Public results", Role::Viewer),
    ("/workers", "Workers", Role::Viewer),
    ("/suites", "Suites", Role::Viewer),
    ("/prices", "Prices", Role::Viewer),
    ("/people", "People", Role::Admin),
    ("/audit", "Audit log", Role::Admin),
];

fn navigation(reader: &Reader, section: &'static str) -> AnyView {
    let link = |href: &'static str, text: &'static str| {
        view! {
            <a href=href aria-current=(section == href).then_some("page")>
                {text}
            </a>
        }
    };
    let links = |all: &[(&'static str, &'static str, Role)]| {
        all.iter()
            .filter(|(.., least)| reader.role() >= Some(*least))
            .map(|(href, text, _)| link(href, text))
            .collect::<Vec<_>>()
    };
    let account = match reader {
        Reader::Stranger | Reader::OfRecord => {
            return view! { <span class="end">{link("/login", "Sign in")}</span> }.into_any();
        }
        Reader::Local => None,
        Reader::SignedIn(user) => Some(view! {
            <a href="/account">
                "Your account"<small>{format!("{}, {}", user.name, user.role)}</small>
            </a>
            <form method="post" action="/logout">
                <button class="link">"Sign out"</button>
                {once()}
            </form>
        }),
    };
    view! {
        <div class="tabs">{links(&TABS)}</div>
        <details class="end menu">
            <summary>"More"</summary>
            <div>{links(&MENU)}{account}</div>
        </details>
    }
    .into_any()
}
