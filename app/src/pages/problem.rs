//! The error page, for when something could not be shown or done.

use leptos::prelude::*;
use turnproof_domain::Role;

use super::Page;
use crate::components::layout::{Heading, link_button};
use crate::words::capitalised;

pub struct ProblemPage {
    pub title: &'static str,
    pub message: String,
}

impl Page for ProblemPage {
    const SECTION: &'static str = "";

    fn title(&self) -> String {
        self.title.into()
    }

    fn body(self) -> AnyView {
        view! {
            <Heading
                title=self.title
                answer=format!("{}.", capitalised(self.message.trim_end_matches('.')))
            >
                {link_button(Role::Viewer, "/runs".into(), "See all runs")}
                {link_button(Role::Viewer, "/".into(), "Go to the leaderboard")}
            </Heading>
        }
        .into_any()
    }
}
