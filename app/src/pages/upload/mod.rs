//! The upload pages, which show how a file was understood before it is imported.

mod passed_over;
mod preview;

use leptos::prelude::*;

use super::Page;
use crate::components::layout::{Heading, Panel, working};
use crate::format::count;
use crate::islands::DropZone;
pub use preview::PreviewPage;

const EXAMPLE: &str = "model,task_id,turn,passed\nours,parse-date,0,true\nours,parse-date,1,false";

pub struct UploadPage {
    pub max_bytes: u64,
    /// Each format that can be read, as its name and a line about it.
    pub formats: &'static [(&'static str, &'static str)],
}

impl Page for UploadPage {
    const SECTION: &'static str = "/upload";

    fn title(&self) -> String {
        "Upload".into()
    }

    fn body(self) -> AnyView {
        let formats = self
            .formats
            .iter()
            .map(|&(name, about)| {
                view! {
                    <div>
                        <dt>{name}</dt>
                        <dd>{about}</dd>
                    </div>
                }
            })
            .collect_view();
        let about = format!(
            "Recognised by content, whatever the files are called. Up to {} MiB.",
            count(self.max_bytes >> 20)
        );
        view! {
            <Heading
                title="Upload results"
                answer="You will see what was understood before anything is stored."
            />
            <DropZone />
            <div class="pair">
                <Panel id="formats" title="What can be read" about=about>
                    <dl class="formats">{formats}</dl>
                </Panel>
                <Panel
                    id="example"
                    title="The least that is needed"
                    about="Turn 0 is the first draft. An empty verdict counts as missing, never as a failure."
                >
                    <pre>{EXAMPLE}</pre>
                    <p class="about after">
                        "Add a reply or code column, and Turnproof can check the verdicts with its own grader."
                    </p>
                </Panel>
            </div>
        }
        .into_any()
    }
}

/// The page that shows an import's progress. It counts turns while they are stored, and then
/// conversations while they are graded.
pub struct ImportingPage {
    pub done: usize,
    pub total: usize,
}

impl Page for ImportingPage {
    const SECTION: &'static str = "/upload";

    fn title(&self) -> String {
        "Importing".into()
    }

    fn is_waiting(&self) -> bool {
        true
    }

    fn body(self) -> AnyView {
        let status = match self.total {
            0 => "Checking the files.".into(),
            total => {
                format!("{} of {} done in this step.", count(self.done as u64), count(total as u64))
            }
        };
        view! {
            <Heading
                title="Importing"
                answer="This page goes to the result when it is ready. The import goes on if you leave."
            />
            {working(self.done, self.total, status)}
        }
        .into_any()
    }
}
