//! Signing a review, and freezing it as a record.

use leptos::prelude::*;
use turnproof_domain::ShareState;
use turnproof_domain::review::{DecisionKind, Scorecard, Signature};

use super::ReviewPage;
use super::fields::optional;
use crate::after_form::typed_for;
use crate::components::form::{self, Field, Kind, copyable, hidden, once};
use crate::components::layout::{Panel, notice};
use crate::format::{listed, time};
use crate::links;
use crate::pages::shares::only_here;

/// Renders the signatures on the scorecard as it stands.
pub fn signatures(card: &Scorecard) -> AnyView {
    let one = |Signature { name, position, account, at, .. }: &Signature| {
        let account = account
            .as_ref()
            .map_or("with no account".into(), |account| format!("signed in as {account}"));
        view! {
            <li>
                "Signed by " <b>{name.clone()}</b>
                {position.as_ref().map(|position| format!(", {position}"))}
                <small>{format!("{}, {account}", time(*at))}</small>
            </li>
        }
    };
    view! { <ul class="signatures" aria-label="Signatures">{card.signatures().map(one).collect_view()}</ul> }.into_any()
}

/// Leads to the record of a frozen review.
pub fn frozen(page: &ReviewPage) -> Option<AnyView> {
    page.card.review.record.as_ref()?;
    let text = "This review is frozen. Its record holds what was signed, and this page shows its runs as they now stand.";
    let Some((share, link)) = &page.record else { return Some(notice("", text, ())) };
    let is_open = share.state == ShareState::Open;
    let file = |name| format!("/api/v1/shares/{}/{name}", share.id);
    let view = view! {
        <div class="notice good stacked screen-only" role="status">
            <p>{text}</p>
            {is_open.then(|| copyable("The link to your record", link.clone()))}
            <p class="turn-list">
                {is_open.then(|| view! { <a href=links::shared(&share.token)>"Open the record"</a> })}
                <a href=file("record.html")>"Download its page"</a>
                <a href=file("bundle.zip")>"Download its data"</a>
                <a href="/shares">"Revoke or delete it"</a>
            </p>
        </div>
        {only_here(page.is_exposed)}
    };
    Some(view.into_any())
}

pub fn panel(page: &ReviewPage) -> Option<AnyView> {
    let card = &page.card;
    if card.decision.kind == DecisionKind::Waiting {
        return None;
    }
    let is_lapsed = |one: &&Signature| card.signatures().all(|current| current.name != one.name);
    let lapsed: std::collections::BTreeSet<_> =
        card.review.signatures.iter().filter(is_lapsed).map(|one| &one.name).collect();
    let lapsed = (!lapsed.is_empty()).then(|| {
        notice(
            "caution",
            format!("The scorecard has changed since it was signed by {}.", listed(lapsed)),
            (),
        )
    });

    let typed = typed_for(&page.action("sign"));
    let sign = page.can_change().then(|| {
        view! {
            <form class="fields row" method="post" action=page.action("sign")>
                {typed.input(Field { name: "name", label: "Your name", kind: Kind::Text, default: None, hint: "" })}
                {optional(&typed, "position", "Your position", Kind::Text, "Not stated", "")}
                <div><button class="button">"Sign"</button></div>
                {hidden("version", &card.version.0)}
                {once()}
            </form>
        }
    });
    let typed = typed_for(&page.action("freeze"));
    let freeze = (page.can_change() && card.signatures().next().is_some()).then(|| {
        view! {
            <form class="fields single slim freeze" method="post" action=page.action("freeze")>
                <h3>"Freeze it, once everyone has signed"</h3>
                {form::notes(typed.get("notes"))}
                {optional(&typed, "expires_in_days", "The link expires after, in days", Kind::Whole(1), "Never", "You can revoke it at any time.")}
                <div class="field">
                    {typed.tick("breakages", "Show one breakage for each candidate")}
                    {typed.tick("transcripts", "Include every transcript")}
                    <small>"Either shows code to whoever has the link. Otherwise they see only names, settings, verdicts and figures."</small>
                </div>
                <div><button class="button primary">"Freeze and get the link"</button></div>
                {once()}
            </form>
        }
    });
    let about = "A signature is for these criteria and figures. It lapses if either changes.";
    let signatures = signatures(card);
    Some(view! { <Panel id="sign-off" title="Sign-off" about=about>{signatures}{lapsed}{sign}{freeze}</Panel> }.into_any())
}
