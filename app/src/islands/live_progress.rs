//! Shows the progress of a run, and reloads the page when the run stops.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

/// A run's counts of turns, as the API gives them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Counts {
    pub planned: u32,
    pub passed: u32,
    pub failed: u32,
}

/// Where conversations can end early, the number of planned turns keeps falling. `slots` is then the
/// most turns that there could be, and progress is shown as the share of them that is settled.
#[island]
pub fn LiveProgress(source: String, initial: Counts, slots: Option<u32>) -> impl IntoView {
    let counts = RwSignal::new(initial);
    let reachable = RwSignal::new(true);
    poll_progress(source, counts, reachable);
    let graded = move || counts.get().passed + counts.get().failed;
    let total = slots.unwrap_or(initial.planned).max(1);
    let settled = move || total.saturating_sub(counts.get().planned - graded());
    let status = move || {
        let Counts { planned, passed, failed } = counts.get();
        let notice = match (reachable.get(), graded()) {
            (false, _) => " The server is not answering; trying again.",
            (true, 0) => " Each task's reference is checked before the first call.",
            (true, _) => "",
        };
        let done = match slots {
            Some(_) => {
                format!("{}% done. Turns graded", 100 * u64::from(settled()) / u64::from(total))
            }
            None => format!("{} of {planned} turns graded", graded()),
        };
        format!("{done}: {passed} passed, {failed} failed.{notice}")
    };
    view! {
        <div class="live">
            <progress max=total value=settled aria-label="Turns graded"></progress>
            <p role="status">{status}</p>
        </div>
    }
}

#[cfg(not(feature = "hydrate"))]
fn poll_progress(_source: String, _counts: RwSignal<Counts>, _reachable: RwSignal<bool>) {}

#[cfg(feature = "hydrate")]
fn poll_progress(source: String, counts: RwSignal<Counts>, reachable: RwSignal<bool>) {
    #[derive(Deserialize)]
    struct Run {
        state: String,
        progress: Counts,
    }
    let poll = async move {
        let run =
            async { gloo_net::http::Request::get(&source).send().await?.json::<Run>().await }.await;
        reachable.set(run.is_ok());
        match run {
            Ok(run) if run.state != "running" => return drop(window().location().reload()),
            Ok(run) => counts.set(run.progress),
            Err(_) => {}
        }
        poll_progress(source, counts, reachable);
    };
    set_timeout(|| leptos::task::spawn_local(poll), std::time::Duration::from_secs(1));
}
