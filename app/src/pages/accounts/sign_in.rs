//! The sign-in page.

use leptos::prelude::*;

use crate::components::form::{Field, Kind, Typed, hidden, refusal};
use crate::components::layout::Heading;
use crate::pages::Page;

pub struct SignInPage {
    pub form: Typed,
    pub refusal: Option<String>,
}

impl Page for SignInPage {
    const SECTION: &'static str = "/login";

    fn title(&self) -> String {
        "Sign in".into()
    }

    fn body(self) -> AnyView {
        let field = |name, label, kind| {
            self.form.input(Field { name, label, kind, default: None, hint: "" })
        };
        view! {
            <div class="door">
                <Heading
                    title="Sign in"
                    answer="An admin of this Turnproof can give you an account."
                />
                {self.refusal.as_deref().map(refusal)}
                <form class="panel fields single" method="post" action="/login">
                    {self.form.get("next").map(|next| hidden("next", next))}
                    {field("name", "Name", Kind::Text)}
                    {field("password", "Password", Kind::Password("current-password"))}
                    <button class="button primary">"Sign in"</button>
                </form>
            </div>
        }
        .into_any()
    }
}
