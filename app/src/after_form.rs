//! What a page shows of the form that led to it.

use leptos::prelude::*;

/// The field that tells one showing of a form from another, so that each takes effect once.
pub const ONCE: &str = "once";
/// The prefix for the name of a hidden field that holds the value a field was first shown with.
pub const WAS: &str = "was.";

#[derive(Clone, Debug, Default)]
pub struct AfterForm {
    /// What was done, or why it was not.
    pub outcome: Option<Result<String, String>>,
    /// Something that was done as asked, but that the user may not have meant.
    pub warning: Option<String>,
    /// A secret for the user to copy, as its label and its value.
    pub secret: Option<(&'static str, String)>,
    /// The path that a refused form was sent to, and what had been typed in it.
    pub refused: Option<(String, Typed)>,
}

/// The fields of a form, with what was typed in each.
#[derive(Clone, Debug, Default)]
pub struct Typed(pub Vec<(String, String)>);

/// The value of `ONCE` on this page.
#[derive(Clone)]
pub(crate) struct Once(pub String);

impl AfterForm {
    pub fn done(text: impl Into<String>) -> Self {
        Self { outcome: Some(Ok(text.into())), ..Self::default() }
    }

    /// Returns what was typed in the form for this path, if that form was refused.
    pub fn typed_for(&self, path: &str) -> Option<Typed> {
        self.refused.clone().filter(|(sent_to, _)| sent_to == path).map(|(_, typed)| typed)
    }
}

pub(crate) fn typed_for(path: &str) -> Typed {
    use_context::<AfterForm>().and_then(|after| after.typed_for(path)).unwrap_or_default()
}
