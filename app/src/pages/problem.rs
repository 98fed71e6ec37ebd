//! Something could not be shown or done.

use leptos::prelude::*;

use super::Page;
use crate::components::layout::Heading;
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
            <Heading title=self.title answer=format!("{}.", capitalised(self.message.trim_end_matches('.')))>
                <a class="button" href="/runs">"See all runs"</a>
                <a class="button" href="/">"Go to the leaderboard"</a>
            </Heading>
        }
        .into_any()
    }
}
