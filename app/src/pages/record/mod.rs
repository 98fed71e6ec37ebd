//! A decision record: a review, a leaderboard, a comparison or a run. It has no
//! script, carries its own style, and links to nothing but its own parts.

mod appendix;
mod method;
mod preview;

use crate::components::marks::tell_looks_apart;
use leptos::prelude::*;
use turnproof_domain::{BoardChoice, ConversationKey, Findings, Run, Share, Subject};

use super::compare::Evidence;
use super::{LeaderboardPage, Page, RunPage, RunQuery, review};
use crate::components::cautions;
use crate::components::layout::Heading;
use crate::format::{day, time};
use crate::reader::Reader;
use crate::{links, recommendation, verdict};

/// The most curves on a record's chart, which is the number of colours.
const MAX_CURVES: usize = 7;

pub struct RecordPage<'a> {
    pub share: &'a Share,
    pub notes: Option<&'a str>,
    pub findings: &'a Findings,
    /// Whether the record is served at its link, and not downloaded as a standalone file.
    pub is_online: bool,
}

struct Content {
    answer: String,
    /// The warnings to show beside the answer.
    warnings: Vec<String>,
    /// The list of the failures of form that could change the answer.
    form: Option<AnyView>,
    evidence: AnyView,
}

impl RecordPage<'_> {
    pub fn render(&self, style: &str) -> String {
        let image =
            self.is_online.then(|| format!("{}/preview.png", links::shared(&self.share.token)));
        document(&self.share.title, style, image, || self.body())
    }

    /// Draws the image that goes with the record's link.
    pub fn preview(&self) -> Vec<u8> {
        let answer = Owner::new().with(|| {
            provide_context(Reader::OfRecord);
            self.content().answer
        });
        preview::of(self, answer).png()
    }

    fn transcript(&self, key: &ConversationKey, turn: Option<u32>) -> Option<String> {
        (self.is_online && self.share.transcripts)
            .then(|| links::shared_conversation(&self.share.token, key, turn))
    }

    fn content(&self) -> Content {
        let runs = &self.findings.runs;
        let link = |_: &Run, key: &ConversationKey, turn| self.transcript(key, Some(turn));
        match &self.findings.subject {
            Subject::Leaderboard(board) => {
                let show = runs
                    .iter()
                    .take(MAX_CURVES)
                    .map(|one| &*one.run.id.0)
                    .collect::<Vec<_>>()
                    .join(",");
                let credit = Vec::from_iter(
                    runs[0].run.manifest.published.map(|source| source.credit().to_owned()),
                );
                let page = LeaderboardPage {
                    board: board.clone(),
                    page: None,
                    choice: BoardChoice::default(),
                    show: Some(show),
                    sort: None,
                };
                Content {
                    answer: page.answer(),
                    warnings: [page.warnings(), appendix::choices(board), credit].concat(),
                    form: cautions::form_failures(&page.doubted_for_form(), link),
                    evidence: page.evidence(),
                }
            }
            Subject::Comparison(both) => {
                tell_looks_apart(runs.iter().map(|one| one.run.number));
                let evidence = Evidence {
                    a: &runs[0].run,
                    b: &runs[1].run,
                    both,
                    link: &|key, turn| self.transcript(key, Some(turn)),
                };
                Content {
                    answer: verdict::headline(both),
                    warnings: both.warnings.clone(),
                    form: cautions::form_failures(&evidence.doubted_for_form(), link),
                    evidence: (both.shared_tasks > 0).then(|| evidence.all()).into_any(),
                }
            }
            Subject::Review(card, breakages) => Content {
                answer: recommendation::answer(card),
                warnings: recommendation::warnings(card),
                form: None,
                evidence: review::evidence(card, breakages),
            },
            Subject::Run => {
                let (run, metrics, judge_usage) =
                    (runs[0].run.clone(), runs[0].metrics.clone(), runs[0].judge_usage);
                let page = RunPage {
                    run,
                    metrics,
                    judge_usage,
                    traces: Default::default(),
                    regrading: super::Regrading::Impossible,
                    query: RunQuery::default(),
                };
                Content {
                    answer: format!("{}. {}", page.run.name(), page.answer()),
                    warnings: page.run.how_collected().map(String::from).into_iter().collect(),
                    form: None,
                    evidence: page.evidence(self.share.transcripts),
                }
            }
        }
    }

    fn body(&self) -> (String, AnyView) {
        let share = self.share;
        let Content { answer, warnings, form, evidence } = self.content();
        let cites_form = form.is_some();
        let cost = match &self.findings.subject {
            Subject::Comparison(both) if both.shared_tasks > 0 => Some(verdict::cost(both)),
            _ => None,
        };
        let downloads = self.is_online.then(|| {
            let file = |name| format!("{}/{name}", links::shared(&share.token));
            view! {
                <span class="actions">
                    <a class="button" href=file("record.html")>
                        "Download this page"
                    </a>
                    <a class="button" href=file("bundle.zip")>
                        "Download the data"
                    </a>
                </span>
            }
        });
        let by = Some(&share.created_by)
            .filter(|name| !name.contains(' '))
            .map(|name| format!(" by {name}"));
        let until = share
            .expires_at
            .filter(|_| self.is_online)
            .map(|end| format!(" This link works until {}.", day(end)));
        let made = format!(
            "Frozen on {}{}. Later runs do not change it.{}",
            time(share.created_at),
            by.unwrap_or_default(),
            until.unwrap_or_default()
        );
        let notes = self.notes.map(|notes| {
            view! {
                <section class="panel">
                    <h2>"The team's notes"</h2>
                    <blockquote class="notes">{notes.to_owned()}</blockquote>
                </section>
            }
        });
        let signatures = match &self.findings.subject {
            Subject::Review(card, _) => Some(review::signatures(card)),
            _ => None,
        };
        let body = view! {
            <Heading title=share.title.clone() answer=answer.clone() cites_form=cites_form>
                {cost.map(|text| view! { <p class="cost">{text}</p> })}
                <span>{made}</span>
                {downloads}
            </Heading>
            {signatures}
            {cautions::together(warnings)}
            {form}
            {notes}
            {evidence}
            {appendix::all(self)}
        };
        (answer, body.into_any())
    }
}

/// A page within a record, such as a transcript.
pub fn render_shared(page: impl Page, style: &str) -> String {
    let title = page.title();
    document(&title.clone(), style, None, || (title, page.body()))
}

/// Renders a record's HTML document. `content` gives the text for a link's preview, and the body.
fn document(
    title: &str,
    style: &str,
    image: Option<String>,
    content: impl FnOnce() -> (String, AnyView),
) -> String {
    let html = Owner::new().with(|| {
        provide_context(Reader::OfRecord);
        let (description, body) = content();
        let preview = [
            ("og:type", "article"),
            ("og:site_name", "Turnproof"),
            ("og:title", title),
            ("og:description", &description),
        ];
        let card = if image.is_some() { "summary_large_image" } else { "summary" };
        let preview = preview.into_iter().chain(image.as_deref().map(|path| ("og:image", path)));
        let preview = preview.map(|(name, value)| {
            leptos::html::meta().attr("property", name).content(value.to_owned())
        });
        view! {
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <meta name="robots" content="noindex" />
                    <meta name="twitter:card" content=card />
                    {preview.collect_view()}
                    <title>{format!("{title} · Turnproof")}</title>
                    <link rel="icon" href="data:," />
                    <style inner_html=style.to_owned()></style>
                </head>
                <body class="record">
                    <header class="masthead">
                        <b>"Turnproof"</b>
                        <span>"Decision record"</span>
                    </header>
                    <main>{body}</main>
                    <footer class="bottom">
                        <span>{concat!("Made with Turnproof ", env!("CARGO_PKG_VERSION"))}</span>
                        <span>"Every interval is a 95% one, with the task as its unit."</span>
                    </footer>
                </body>
            </html>
        }
        .to_html()
    });
    format!("<!DOCTYPE html>{html}")
}
