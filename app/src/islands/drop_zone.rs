//! Uploads files as soon as they are dropped or chosen, and shows the upload's progress.

use leptos::html::Form;
use leptos::prelude::*;

#[island]
pub fn DropZone() -> impl IntoView {
    let form = NodeRef::<Form>::new();
    let sent = RwSignal::new(None::<f64>);
    let hovering = RwSignal::new(false);
    let status = move || match sent.get() {
        None => "or click to choose them".to_owned(),
        Some(share) if share < 1.0 => format!("Sending: {:.0}%", share * 100.0),
        Some(_) => "Reading…".to_owned(),
    };
    view! {
        <form
            class="drop"
            method="post"
            action="/upload"
            enctype="multipart/form-data"
            node_ref=form
        >
            <label for="files" class:hovering=hovering>
                <b>"Drop files here"</b>
                <span role="status">{status}</span>
                <progress
                    max="1"
                    value=move || sent.get().unwrap_or(0.0)
                    hidden=move || sent.get().is_none()
                ></progress>
                // The input covers the whole zone, so the browser itself takes the drop.
                <input
                    id="files"
                    type="file"
                    name="file"
                    multiple
                    required
                    on:dragenter=move |_| hovering.set(true)
                    on:dragleave=move |_| hovering.set(false)
                    on:change=move |_| send(form, sent)
                />
            </label>
            <button class="button primary">"Preview"</button>
        </form>
    }
}

#[cfg(not(feature = "hydrate"))]
fn send(_form: NodeRef<Form>, _sent: RwSignal<Option<f64>>) {}

/// Uploads the form and reports progress in `sent`. If anything goes wrong, the form is submitted
/// the plain way, and the server's page shows the error.
#[cfg(feature = "hydrate")]
fn send(form: NodeRef<Form>, sent: RwSignal<Option<f64>>) {
    use wasm_bindgen::JsValue;
    use wasm_bindgen::closure::Closure;
    use web_sys::{FormData, ProgressEvent, XmlHttpRequest};

    let Some(form) = form.get_untracked() else { return };
    let listener = |act: Box<dyn Fn(ProgressEvent)>| Closure::wrap(act).into_js_value().into();
    let start = || -> Result<(), JsValue> {
        let request = XmlHttpRequest::new()?;
        request.open("POST", "/upload")?;
        let on_progress =
            move |event: ProgressEvent| sent.set(Some(event.loaded() / event.total().max(1.0)));
        request.upload()?.set_onprogress(Some(&listener(Box::new(on_progress))));
        let finished = request.clone();
        let plain = form.clone();
        let on_end = move |_| match finished.status() {
            Ok(200) => drop(window().location().assign(&finished.response_url())),
            _ => drop(plain.submit()),
        };
        request.set_onloadend(Some(&listener(Box::new(on_end))));
        request.send_with_opt_form_data(Some(&FormData::new_with_form(&form)?))
    };
    sent.set(Some(0.0));
    if start().is_err() {
        drop(form.submit());
    }
}
