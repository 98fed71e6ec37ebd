//! Shows a turn's figures under the pointer, or as the arrow keys move along a chart.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

/// Each curve's name and figure at one turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Readout(pub Vec<(String, String)>);

/// `swatches` holds each curve's sign in the legend, as SVG that Turnproof drew.
#[island]
pub fn ChartHover(readouts: Vec<Readout>, swatches: Vec<String>) -> impl IntoView {
    let swatches = StoredValue::new(swatches);
    let active = RwSignal::new(None::<usize>);
    let last = readouts.len().saturating_sub(1);
    let on_key = move |event: KeyboardEvent| match (event.key().as_str(), active.get()) {
        ("ArrowRight", turn) => active.set(Some(turn.map_or(0, |turn| last.min(turn + 1)))),
        ("ArrowLeft", turn) => active.set(Some(turn.map_or(last, |turn| turn.saturating_sub(1)))),
        ("Escape", _) => active.set(None),
        _ => {}
    };
    let column = move |(turn, readout): (usize, Readout)| {
        let is_late = 2 * turn > last;
        let shown = move || {
            (active.get() == Some(turn)).then(|| tooltip(turn, &readout, swatches.get_value()))
        };
        view! {
            <div
                class="hover-turn"
                class:late=is_late
                on:pointerenter=move |_| active.set(Some(turn))
            >
                {shown}
            </div>
        }
    };
    view! {
        <div
            class="hover"
            tabindex="0"
            role="group"
            aria-label="Figures by turn; use the arrow keys"
            aria-live="polite"
            on:keydown=on_key
            on:pointerleave=move |_| active.set(None)
            on:blur=move |_| active.set(None)
        >
            {readouts.into_iter().enumerate().map(column).collect_view()}
        </div>
    }
}

fn tooltip(turn: usize, readout: &Readout, swatches: Vec<String>) -> AnyView {
    let row = |((name, figure), swatch): ((String, String), String)| {
        view! {
            <p>
                <span class="swatch" aria-hidden="true" inner_html=swatch></span>
                <span>{name}</span>
                <b>{figure}</b>
            </p>
        }
    };
    view! {
        <div class="tip">
            <strong>{format!("Turn {turn}")}</strong>
            {readout.0.iter().cloned().zip(swatches).map(row).collect_view()}
        </div>
    }
    .into_any()
}
