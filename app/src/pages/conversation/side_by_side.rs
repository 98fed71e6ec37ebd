//! One task in several runs, at the same turn.

use leptos::prelude::*;
use turnproof_domain::{Finding, Trace, Transcript};

use super::{strip, turn};
use crate::components::layout::{Heading, nothing};
use crate::components::marks::{look_of, swatch, turn_verdict};
use crate::pages::Page;
use crate::words;

pub struct SideBySidePage {
    /// The conversations to show. There is at least one, and all have the same key.
    pub sides: Vec<Transcript>,
    /// The turn to show. By default, it is the first at which any of the conversations fails.
    pub turn: Option<u32>,
    /// The page above this one, as text and address.
    pub parent: (String, String),
    /// This page's address, with a query to which a turn can be added.
    pub address: String,
    /// For each side, the address for downloading a reply, to which the turn must be added.
    pub downloads: Vec<String>,
}

impl Page for SideBySidePage {
    const SECTION: &'static str = "/compare";

    fn title(&self) -> String {
        words::conversation(&self.sides[0].conversation.key)
    }

    fn body(self) -> AnyView {
        let traces: Vec<Trace> =
            self.sides.iter().map(|side| Trace::of(&side.conversation)).collect();
        let sides = || traces.iter().zip(&self.sides);
        let first_failure = sides().filter_map(|(trace, side)| {
            (0..side.turns).find(|turn| trace.outcome(*turn).passed() == Some(false))
        });
        let last_shared = sides().map(|(trace, side)| trace.last_turn(side.turns));
        let focus = self.turn.or(first_failure.min()).or(last_shared.min()).unwrap_or(0);
        let said = sides().map(|(trace, side)| match trace.outcome(focus).passed() {
            Some(true) if trace.finding_at(focus) == Some(Finding::CorrectInsecure) => {
                format!("{} was correct but insecure", side.run_name)
            }
            Some(passed) => {
                format!("{} {}", side.run_name, if passed { "passed" } else { "failed" })
            }
            None => format!("{} has no verdict", side.run_name),
        });
        let answer = format!("At turn {focus}, {}.", said.collect::<Vec<_>>().join(" and "));
        let column = |(position, (side, trace)): (usize, (&Transcript, &Trace))| {
            let turns = &side.conversation.turns;
            let download =
                self.downloads.get(position).map(|address| format!("{address}&turn={focus}"));
            let body = match turns.iter().position(|one| one.turn.index == focus) {
                Some(at) => turn::body(&turns[..at], &turns[at], download),
                None => nothing("This run has no such turn."),
            };
            let (class, _, said) = turn_verdict(trace, focus);
            view! {
                <section class="panel side">
                    <h2 class="run-link">
                        {swatch(look_of(side.run_number))}{side.run_name.clone()}
                    </h2>
                    {strip(
                        trace,
                        side.turns,
                        focus,
                        format!("Turns of run {}", position + 1),
                        |turn| format!("{}&turn={turn}", self.address),
                    )}
                    <p class=format!("outcome {class}")>{said}</p>
                    <div class="turn-body">{body}</div>
                </section>
            }
        };
        let columns = self.sides.iter().zip(&traces).enumerate().map(column).collect_view();
        view! {
            <Heading title=self.title() answer=answer trail=vec![self.parent.clone()] />
            <div class="sides">{columns}</div>
        }
        .into_any()
    }
}
