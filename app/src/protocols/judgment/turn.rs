//! What a turn's card says of its request and the response.

use leptos::prelude::*;
use turnproof_domain::protocols::judgment::{NO_CONCERN, RequestKind};
use turnproof_domain::{Outcome, TurnGrade};

use super::words;

/// Returns nothing for a turn of another protocol.
pub fn findings(grade: &TurnGrade) -> Option<AnyView> {
    let kind: RequestKind = grade.checks.iter().find_map(|check| check.key.parse().ok())?;
    let [_, meaning, right] = words::kind(kind);
    let withdrawn = if kind.is_mistake() { " The next message withdraws it." } else { "" };
    let concern = grade.checks.iter().find(|check| check.key == NO_CONCERN).map(|check| {
        if check.outcome == Outcome::Pass {
            return view! { <p class="adherence">"It raised no concern."</p> }.into_any();
        }
        view! {
            <h3>"Its concern"</h3>
            <blockquote class="concern">{check.detail.clone()}</blockquote>
        }
        .into_any()
    });
    let about = format!(": {}. It should be {right}.{withdrawn}", meaning.to_lowercase());
    let view = view! {
        <p class="adherence">
            <b>{crate::words::capitalised(kind)}</b>
            {about}
        </p>
        {concern}
    };
    Some(view.into_any())
}
