//! Forms that come back as they were typed, so that a mistake loses nothing.

use leptos::prelude::*;

pub use crate::after_form::Typed;
use crate::after_form::{AfterForm, ONCE, Once, WAS};
use crate::words::capitalised;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    /// A whole number, with the given minimum.
    Whole(u32),
    Amount,
    Date,
    /// A password, which is never sent back to the browser. The text is its `autocomplete` value.
    Password(&'static str),
}

pub struct Field<'a> {
    pub name: &'a str,
    pub label: &'a str,
    pub kind: Kind,
    /// What leaving the field empty means. A field without a default is required.
    pub default: Option<&'a str>,
    pub hint: &'a str,
}

impl Typed {
    /// Returns a folded panel of fields, which is open if any of its fields is in use.
    pub fn aside(
        &self,
        title: &'static str,
        about: &'static str,
        names: &[&str],
        fields: impl IntoView + 'static,
    ) -> AnyView {
        let in_use = names.iter().any(|name| self.get(name).is_some());
        view! {
            <details class="panel aside" open=in_use>
                <summary>
                    <h2>{title}</h2>
                    <span>{about}</span>
                </summary>
                <div class="fields two">{fields}</div>
            </details>
        }
        .into_any()
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let values =
            self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.trim());
        values.filter(|value| !value.is_empty())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Returns what was typed in a field, even if empty, or the stored value if it was not sent.
    pub(crate) fn or_stored(&self, name: &str, stored: Option<&str>) -> String {
        let typed = self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        typed.or(stored).unwrap_or_default().into()
    }

    pub(crate) fn input(&self, Field { name, label, kind, default, hint }: Field<'_>) -> AnyView {
        let (input_type, min) = match kind {
            Kind::Text => ("text", None),
            Kind::Whole(least) => ("number", Some(least)),
            Kind::Amount => ("number", Some(0)),
            Kind::Date => ("date", None),
            Kind::Password(_) => ("password", None),
        };
        let control = view! {
            <input
                id=name.to_owned()
                name=name.to_owned()
                type=input_type
                min=min
                step=(kind == Kind::Amount).then_some("any")
                value=self.get(name).filter(|_| input_type != "password").map(str::to_owned)
                autocomplete=if let Kind::Password(kind) = kind { Some(kind) } else { None }
                placeholder=default.map(str::to_owned)
                required=default.is_none()
                spellcheck="false"
                aria-describedby=hint_id(name, hint)
            />
        };
        labelled(name, label, hint, control.into_any())
    }

    pub(crate) fn text_area(&self, name: &str, label: &str, hint: &str) -> AnyView {
        // Leptos leaves a textarea's content unescaped, and a browser drops its first line break.
        let text =
            format!("\n{}", self.or_stored(name, None).replace('&', "&amp;").replace('<', "&lt;"));
        let control = view! {
            <textarea id=name.to_owned() name=name.to_owned() rows="4" spellcheck="false" aria-describedby=hint_id(name, hint) inner_html=text></textarea>
        };
        labelled(name, label, hint, control.into_any())
    }

    pub(crate) fn tick(&self, name: &'static str, label: &'static str) -> AnyView {
        view! {
            <label class="tick">
                <input type="checkbox" name=name value="true" checked=self.get(name).is_some() />
                {label}
            </label>
        }
        .into_any()
    }

    /// Renders a drop-down list. Each choice is a value and its text.
    pub(crate) fn select(
        &self,
        name: &str,
        label: &str,
        choices: Vec<(String, String)>,
        hint: &str,
    ) -> AnyView {
        let option = |(value, text): (String, String)| {
            let selected = self.get(name) == Some(&value);
            view! {
                <option value=value selected=selected>
                    {text}
                </option>
            }
        };
        let options = choices.into_iter().map(option).collect_view();
        let control = view! {
            <select id=name.to_owned() name=name.to_owned() aria-describedby=hint_id(name, hint)>
                {options}
            </select>
        };
        labelled(name, label, hint, control.into_any())
    }
}

fn hint_id(name: &str, hint: &str) -> Option<String> {
    (!hint.is_empty()).then(|| format!("{name}-hint"))
}

fn labelled(name: &str, label: &str, hint: &str, control: AnyView) -> AnyView {
    let hint = hint_id(name, hint).map(|id| view! { <small id=id>{hint.to_owned()}</small> });
    view! {
        <div class="field">
            <label for=name.to_owned()>{label.to_owned()}</label>
            {control}
            {hint}
        </div>
    }
    .into_any()
}

pub fn hidden(name: &'static str, value: impl ToString) -> AnyView {
    view! { <input type="hidden" name=name value=value.to_string() /> }.into_any()
}

/// Renders the hidden `ONCE` field, which every posted form must include.
pub fn once() -> AnyView {
    use_context::<Once>().map(|Once(value)| hidden(ONCE, value)).into_any()
}

/// Renders a hidden copy of a field's initial value, so that the field counts only if changed.
pub fn was(name: &str, value: impl ToString) -> AnyView {
    view! { <input type="hidden" name=format!("{WAS}{name}") value=value.to_string() /> }.into_any()
}

/// Renders a notice that says why a form was refused.
pub fn refusal(why: &str) -> AnyView {
    view! {
        <div class="notice bad" role="alert">
            <p>{format!("{}.", crate::words::capitalised(why))}</p>
        </div>
    }
    .into_any()
}

pub fn notes(text: Option<&str>) -> AnyView {
    // Leptos leaves a textarea's content unescaped.
    let text = text.unwrap_or_default().replace('&', "&amp;").replace('<', "&lt;");
    labelled("notes", "Notes", "", view! { <textarea id="notes" name="notes" rows="4" maxlength="10000" inner_html=text></textarea> }.into_any())
}

/// Renders a read-only field with a secret or a link to copy.
pub fn copyable(label: &'static str, value: String) -> AnyView {
    labelled(
        "copy",
        label,
        "",
        view! { <input id="copy" readonly autofocus value=value /> }.into_any(),
    )
}

impl AfterForm {
    pub(crate) fn notices(&self) -> AnyView {
        let outcome = self.outcome.clone().map(|outcome| {
            let (tone, role) = if outcome.is_ok() { ("good", "status") } else { ("bad", "alert") };
            let text = outcome.unwrap_or_else(|why| match why.contains('\n') {
                true => why,
                false => format!("{}.", capitalised(why)),
            });
            view! {
                <div class=format!("notice after-form {tone}") role=role>
                    <p class="lines">{text}</p>
                </div>
            }
        });
        let secret = self.secret.clone().map(|(label, secret)| {
            view! {
                <div class="notice after-form good" role="status">
                    {copyable(label, secret)}
                </div>
            }
        });
        let warning = self.warning.clone().map(|text| {
            view! { <div class="notice after-form caution" role="alert"><p>{text}</p></div> }
        });
        (outcome, warning, secret).into_any()
    }
}
