//! CodeChat-Eval's pages, which are the usual ones for streaks.

mod published;

use leptos::prelude::*;
use turnproof_domain::Run;

use super::{Method, ProtocolView};

pub struct CodeChatView;

impl ProtocolView for CodeChatView {
    fn method(&self) -> Method {
        Method {
            conversations: "A model writes a first draft for each task, and is then asked for \
                            changes that must keep its behaviour.",
            source: "After CodeChat-Eval (Guo and others, arXiv 2606.25747).",
        }
    }

    fn caveat(&self, run: &Run) -> Option<&'static str> {
        run.manifest.catalogue.as_ref().and(Some(
            "The prompts and instructions are Turnproof's own, so the figures are not directly \
             comparable with the CodeChat-Eval paper's.",
        ))
    }

    fn published(&self) -> Option<AnyView> {
        Some(published::panel())
    }

    fn task_note(&self) -> Option<&'static str> {
        Some(
            "Runs with the same seed get the same instruction whenever it applies to both programs.",
        )
    }
}
