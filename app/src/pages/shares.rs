//! The pages for sharing a record, and for listing the team's records.

use leptos::prelude::*;
use turnproof_domain::{Share, ShareState};

use super::Page;
use crate::components::form::{self, Field, Kind, Typed, copyable, once};
use crate::components::layout::{
    Heading, Table, columns, confirmed_button, figure, nothing, notice,
};
use crate::components::marks::badge;
use crate::format::{counted, day};
use crate::reader::has_rights_of;
use crate::{links, words};

pub struct NewSharePage {
    /// A description of what the record will show.
    pub subject: String,
    /// The query string that identifies what is being shared.
    pub query: String,
    pub form: Typed,
    /// Whether the server can be reached from other machines.
    pub is_exposed: bool,
}

impl Page for NewSharePage {
    const SECTION: &'static str = "/shares";

    fn title(&self) -> String {
        "Share a record".into()
    }

    fn body(self) -> AnyView {
        let form = &self.form;
        let answer = format!(
            "This freezes {} as it is now.{}",
            self.subject,
            if self.is_exposed {
                " Anyone with the link can read it, with no account."
            } else {
                ""
            }
        );
        let days = Field {
            name: "expires_in_days",
            label: "The link expires after, in days",
            kind: Kind::Whole(1),
            default: Some("Never"),
            hint: "You can revoke it at any time.",
        };
        view! {
            <Heading title=self.title() answer=answer />
            {only_here(self.is_exposed)}
            <form
                class="panel fields single slim"
                method="post"
                action=format!("/shares/new?{}", self.query)
            >
                {form
                    .input(Field {
                        name: "title",
                        label: "Title",
                        kind: Kind::Text,
                        default: None,
                        hint: "It heads the record, and shows in a link's preview.",
                    })}
                {form::notes(form.get("notes"))}
                {form.input(days)}
                <div class="field">
                    {form.tick("transcripts", "Include the transcripts")}
                    <small>
                        "Readers then see the tasks, instructions, replies and failing tests. Otherwise they see only names, settings, verdicts and figures."
                    </small>
                </div>
                <div>
                    <button class="button primary">"Freeze and get the link"</button>
                </div>
                {once()}
            </form>
        }
        .into_any()
    }
}

pub struct SharesPage {
    /// The team's shares, newest first.
    pub shares: Vec<Share>,
    /// The full link of the share that has just been made, if any.
    pub made: Option<String>,
    pub is_exposed: bool,
}

impl Page for SharesPage {
    const SECTION: &'static str = "/shares";

    fn title(&self) -> String {
        "Shared records".into()
    }

    fn body(self) -> AnyView {
        let open =
            self.shares.iter().filter(|share| share.state == ShareState::Open).count() as u32;
        let answer = format!(
            "{}, {open} with a link that works.",
            counted(self.shares.len() as u32, "record")
        );
        let made = self.made.clone().map(|link| {
            view! {
                <div class="notice good" role="status">
                    {copyable("The link to your record", link)}
                </div>
            }
        });
        let rows = self.shares.iter().map(row).collect_view();
        let body = match self.shares.is_empty() {
            true => {
                nothing("Freeze a review, or choose Share on a leaderboard, a comparison or a run.")
            }
            false => view! {
                <Table
                    label="Records"
                    head=columns(["Record", "Link", ">Made", "Download", ">Close"])
                    class="wide"
                >
                    {rows}
                </Table>
            }
            .into_any(),
        };
        view! {
            <Heading title=self.title() answer=answer />
            {made}
            {only_here(self.is_exposed)}
            <section class="panel">{body}</section>
        }
        .into_any()
    }
}

pub(super) fn only_here(is_exposed: bool) -> Option<AnyView> {
    let text = "This server answers only on this machine, so its links work nowhere else. To send a \
                record to someone, download its page.";
    (!is_exposed).then(|| notice("caution", text, ()))
}

fn row(share: &Share) -> AnyView {
    let is_open = share.state == ShareState::Open;
    let about = format!(
        "{}, {} transcripts",
        words::capitalised(share.kind),
        if share.transcripts { "with" } else { "without" }
    );
    let until = share
        .expires_at
        .filter(|_| is_open)
        .map(|end| view! { <small>{format!("until {}", day(end))}</small> });
    let file = |name| format!("/api/v1/shares/{}/{name}", share.id);
    let close = match is_open {
        true => confirmed_button(
            format!("/shares/{}/revoke", share.id),
            "Revoke…",
            "Close the link for good",
        ),
        false if !has_rights_of(Some(&share.created_by)) => ().into_any(),
        false => {
            confirmed_button(format!("/shares/{}/delete", share.id), "Delete…", "Delete the record")
        }
    };
    view! {
        <tr>
            <th scope="row">
                <a href=is_open.then(|| links::shared(&share.token))>
                    <b>{share.title.clone()}</b>
                </a>
                <small>{about}</small>
            </th>
            <td>
                {badge(words::capitalised(share.state), if is_open { "busy" } else { "" }, "")}
                {until}
            </td>
            {figure(day(share.created_at), format!("by {}", share.created_by))}
            <td>
                <a href=file("record.html")>"Page"</a>
                " · "
                <a href=file("bundle.zip")>"Bundle"</a>
            </td>
            <td class="num">{close}</td>
        </tr>
    }
    .into_any()
}
