//! The document around every page.

use leptos::prelude::*;

pub trait Page {
    /// The address of the part of the site that it belongs to.
    const SECTION: &'static str = "/runs";

    fn title(&self) -> String;

    fn body(self) -> AnyView;

    /// Whether it must be loaded again and again, even where islands work.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Whether it shows something that is changing.
    fn is_live(&self) -> bool {
        false
    }
}

/// `islands` says whether this build has them.
pub fn render<P: Page>(page: P, islands: bool) -> String {
    let title = format!("{} · Turnproof", page.title());
    let refresh = || view! { <meta http-equiv="refresh" content="2" /> };
    let refresh = (page.is_live() || page.is_waiting()).then(|| match islands && page.is_live() {
        true => view! { <noscript>{refresh()}</noscript> }.into_any(),
        false => refresh().into_any(),
    });
    let tab = |href: &'static str, text: &'static str| {
        view! { <a href=href aria-current=(P::SECTION == href).then_some("page")>{text}</a> }
    };
    let owner = Owner::new();
    let html = owner.with(|| {
        view! {
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <title>{title}</title>
                    <link rel="icon" href="/assets/icon.svg" />
                    <link rel="stylesheet" href="/assets/main.css" />
                    {islands.then(|| view! { <script type="module" src="/assets/hydrate.js"></script> })}
                    {refresh}
                </head>
                <body>
                    <a class="skip" href="#main">"Skip to the content"</a>
                    <header class="top">
                        <nav aria-label="Main">
                            <a class="brand" href="/"><img src="/assets/icon.svg" alt="" /><span>"Turnproof"</span></a>
                            {tab("/", "Leaderboard")}
                            {tab("/runs", "Runs")}
                            {tab("/suites", "Suites")}
                            {tab("/upload", "Upload")}
                            {tab("/runs/new", "New run")}
                        </nav>
                    </header>
                    <main id="main">{page.body()}</main>
                    <footer class="bottom">
                        <span>{concat!("Turnproof ", env!("CARGO_PKG_VERSION"))}</span>
                        <span>"Every interval is a 95% one, with the task as its unit."</span>
                        <a href="/prices">"Prices"</a>
                        <a href="/api/v1/openapi.json">"API"</a>
                    </footer>
                </body>
            </html>
        }
        .to_html()
    });
    format!("<!DOCTYPE html>{html}")
}
