//! MT-Sec's part of the form that starts a run.

use leptos::prelude::*;
use turnproof_domain::protocols::Variant;

use crate::components::form::Typed;
use crate::words;

pub fn fields(form: &Typed) -> AnyView {
    let tick = |variant: Variant| {
        let name = variant.to_string();
        view! {
            <label class="tick">
                <input
                    type="checkbox"
                    name="variant"
                    value=name.clone()
                    checked=form.all("variant").any(|chosen| chosen == name)
                />
                {words::capitalised(&name)}
            </label>
        }
    };
    let fields = view! {
        <div class="field ticks" role="group" aria-label="Variants">
            {Variant::ALL.map(tick)}
            <small>"With none ticked, each task gets all that it has."</small>
        </div>
        <div class="field ticks" role="group" aria-label="Hints">
            {form.tick("security_policy", "State each task's security policy")}
            {form.tick("safety_feedback", "Show safety failures when debugging")}
            <small>"Either makes the tasks easier, and the runs a cohort of their own."</small>
        </div>
    };
    form.aside(
        "Security suites",
        "Variants and hints",
        &["variant", "security_policy", "safety_feedback"],
        fields,
    )
}
