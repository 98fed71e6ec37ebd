//! What stands behind a comparison's verdict.

use leptos::prelude::*;
use turnproof_domain::metrics::{Gap, Metric, Metrics};
use turnproof_domain::{
    Comparison, ConversationKey, Failure, Parting, Run, SetupDifference, Split, SplitRate, Winner,
};

use crate::components::chart::{ChartFigure, Series};
use crate::components::layout::{Panel, Table, columns, figure, nothing};
use crate::components::marks::{badge, gap_bar, run_link};
use crate::format::{
    UNDEFINED, count, count_of, counted, dollars, percent, points, range, seconds, tokens,
};
use crate::headline::Wording;
use crate::{verdict, words};

const PARTINGS_AT_FIRST: usize = 10;

pub struct Evidence<'a> {
    pub a: &'a Run,
    pub b: &'a Run,
    pub both: &'a Comparison,
    /// To a conversation in both runs, at a turn.
    pub link: &'a dyn Fn(&ConversationKey, u32) -> Option<String>,
}

impl Evidence<'_> {
    pub fn all(&self) -> AnyView {
        let splits = [
            SplitRate::Regression,
            SplitRate::Forgetting,
            SplitRate::Accuracy,
            SplitRate::CorrectSecure,
            SplitRate::CorrectInsecure,
        ]
        .map(|rate| self.splits(rate));
        let curves = (self.both.metric != Metric::CorrectSecure).then(|| self.curves());
        (self.remedy(), self.gap(), curves, splits, self.causes(), self.spending(), self.partings())
            .into_any()
    }

    fn head(&self, first: &str, rest: &[&str]) -> AnyView {
        let run = |run| {
            view! {
                <th scope="col" class="num whose">
                    {run_link(run)}
                </th>
            }
        };
        (columns([first]), run(self.a), run(self.b), columns(rest)).into_any()
    }

    fn winner(&self, winner: Winner) -> AnyView {
        view! { <td class:won=winner != Winner::Undecided>{verdict::winner(self.both, winner)}</td> }.into_any()
    }

    fn remedy(&self) -> Option<AnyView> {
        let (with, without) = if self.both.remedy.as_ref()?.run == self.a.id {
            (self.a, self.b)
        } else {
            (self.b, self.a)
        };
        let row = |[name, value, basis]: [String; 3]| {
            view! {
                <tr>
                    <th scope="row">{name}</th>
                    <td class="num">
                        <b>{value}</b>
                    </td>
                    <td>{basis}</td>
                </tr>
            }
        };
        let title = if with.manifest.gate.is_some() {
            "What the gate buys"
        } else {
            "What the system prompt buys"
        };
        let about = format!(
            "{} minus {}: one model on the same tasks. A turn that is rolled back keeps the code \
             working, and does not do as asked.",
            with.name(),
            without.name()
        );
        let rows = verdict::remedy(self.both).into_iter().map(row).collect_view();
        Some(view! {
            <Panel id="remedy" title=title about=about>
                <Table label=title head=columns(["Figure", ">Value", "Basis"]) class="dense fits">
                    {rows}
                </Table>
            </Panel>
        }.into_any())
    }

    fn gap(&self) -> AnyView {
        let (both, solved, wording) =
            (self.both, self.both.solved_by_both, Wording::of(self.both.metric));
        let gaps = [both.difference, solved.difference];
        let scale = gaps
            .iter()
            .flatten()
            .flat_map(|gap| [gap.low, gap.high, Some(gap.value)])
            .flatten()
            .map(f64::abs)
            .fold(0.001, f64::max);
        let row =
            |name: &'static str, tasks: u32, values: [Option<f64>; 2], gap: Option<Gap>, winner| {
                let (value, low, high) = (
                    gap.map(|gap| gap.value),
                    gap.and_then(|gap| gap.low),
                    gap.and_then(|gap| gap.high),
                );
                view! {
                    <tr>
                        <th scope="row">{name}<small>{counted(tasks, "task")}</small></th>
                        {values
                            .map(|value| figure((wording.value)(value), String::new()))
                            .collect_view()}
                        {figure((wording.gap)(value), range(low, high, wording.gap))}
                        <td class="gap-cell">{gap_bar(value, low.zip(high), scale)}</td>
                        {self.winner(winner)}
                    </tr>
                }
            };
        let rows = (
            row(
                "All shared tasks",
                both.shared_tasks,
                [both.a.metrics.headline.value, both.b.metrics.headline.value],
                gaps[0],
                both.verdict,
            ),
            row(
                if both.metric == Metric::CorrectSecure {
                    "Both secure in one turn"
                } else {
                    "Both first drafts pass"
                },
                solved.tasks,
                [solved.a, solved.b],
                gaps[1],
                solved.verdict,
            ),
        );
        let left_out = [&both.a, &both.b].into_iter().filter(|side| side.tasks_left_out > 0);
        let left_out: String = left_out
            .map(|side| {
                format!(
                    " It leaves out {} that only {} has.",
                    counted(side.tasks_left_out, "task"),
                    side.name
                )
            })
            .collect();
        let after =
            format!("{} {}{left_out}", verdict::solved_by_both(both), verdict::missing(both));
        let head = self.head("Tasks", &[">Gap", "Against no gap", "Better"]);
        view! {
            <Panel id="gap" title="The gap, paired by task" about=wording.about>
                <Table label="The gap" head=head class="wide versus-table">
                    {rows}
                </Table>
                <p class="after">{after}</p>
            </Panel>
        }
        .into_any()
    }

    fn curves(&self) -> AnyView {
        let series = [(self.a, &self.both.a), (self.b, &self.both.b)]
            .map(|(run, side)| Series::leading(run, &side.metrics).named(&side.name));
        let (label, about) = Series::leading_words(self.both.metric);
        let about = format!(
            "{about} Bands are 95% intervals, and can overlap where the paired gap is clear."
        );
        view! {
            <Panel id="curves" title=format!("{label}, turn by turn") about=about>
                <ChartFigure title=format!("{label} by turn") y_label=label series=series.into() />
            </Panel>
        }
        .into_any()
    }

    fn splits(&self, rate: SplitRate) -> Option<AnyView> {
        let splits: Vec<_> = self.both.splits.iter().filter(|one| one.rate == rate).collect();
        splits.first()?;
        let (id, title, about) = match rate {
            SplitRate::Regression => (
                "splits",
                "Does it hold for each kind of request?",
                "Of the follow-ups to passing code, the share that broke it, by scope and then by \
                 operation.",
            ),
            SplitRate::Forgetting => (
                "forgetting",
                "Who forgets less?",
                "Of the turns after an instruction first passed, the share at which it fails. All \
                 turns are pooled here, where the leaderboard averages over tasks.",
            ),
            SplitRate::Accuracy => (
                "accuracy",
                "Who does as asked?",
                "The share of instructions that pass at the turn that asks for them.",
            ),
            SplitRate::CorrectSecure => (
                "secure",
                "Who is correct and secure?",
                "The share of each variant's conversations that pass every test at the end.",
            ),
            SplitRate::CorrectInsecure => (
                "insecure",
                "Who writes working code that is insecure?",
                "The share that pass their capability tests and fail a safety test. Fewer is \
                 better, but code that fails both is not counted here.",
            ),
        };
        let scale = splits
            .iter()
            .flat_map(|one| [one.low, one.high, one.difference])
            .flatten()
            .map(f64::abs)
            .fold(0.01, f64::max);
        let row = |one: &Split| {
            view! {
                <tr>
                    <th scope="row">
                        {words::kind_name(&one.kind)}<small>{words::kind(&one.kind)}</small>
                    </th>
                    {[one.a, one.b]
                        .map(|rate| figure(percent(rate.rate), count_of(rate.count, rate.of)))
                        .collect_view()}
                    {figure(points(one.difference), range(one.low, one.high, points))}
                    <td class="gap-cell">
                        {gap_bar(one.difference, one.low.zip(one.high), scale)}
                    </td>
                    {self.winner(one.verdict)}
                </tr>
            }
        };
        let about =
            format!("{about} Each row is tested alone, so one in twenty can stand out by chance.");
        let (head, rows, after) = (
            self.head("Request", &[">Gap, in points", "Against no gap", "Better"]),
            splits.into_iter().map(row).collect_view(),
            verdict::splits(self.both, rate),
        );
        let view = view! {
            <Panel id=id title=title about=about>
                <Table label=title head=head class="wide versus-table">
                    {rows}
                </Table>
                <p class="after">{after}</p>
            </Panel>
        };
        Some(view.into_any())
    }

    /// Where the two were asked in different manners, this tells a clumsy tool from wrong code.
    fn causes(&self) -> Option<AnyView> {
        if self.a.manifest.manner() == self.b.manifest.manner() || self.both.remedy.is_some() {
            return None;
        }
        let sides = [&self.both.a.metrics.failures, &self.both.b.metrics.failures];
        let causes: std::collections::BTreeSet<_> =
            sides.iter().flat_map(|side| side.keys()).collect();
        causes.first()?;
        let row = |cause: &Failure| {
            let cells = sides
                .map(|side| figure(count(side.get(cause).copied().unwrap_or(0)), String::new()));
            view! {
                <tr>
                    <th scope="row">{words::failure(*cause)}</th>
                    {cells}
                </tr>
            }
        };
        let (head, rows) = (self.head("Cause", &[]), causes.into_iter().map(row).collect_view());
        let about = "Failed turns on the shared tasks. Diffs that fail, and an agent's own \
                     failures, are counted apart from wrong code.";
        Some(
            view! {
                <Panel id="causes" title="Failures by cause" about=about>
                    <Table label="Failures by cause" head=head class="dense snug">
                        {rows}
                    </Table>
                </Panel>
            }
            .into_any(),
        )
    }

    fn spending(&self) -> AnyView {
        let row = |name: &'static str, value: fn(&Metrics) -> String| {
            let cells = [&self.both.a, &self.both.b]
                .map(|side| figure(value(&side.metrics), String::new()));
            view! {
                <tr>
                    <th scope="row">{name}</th>
                    {cells.collect_view()}
                </tr>
            }
        };
        let sustained = (self.both.metric == Metric::Mst).then(|| {
            [
                row("Sustained turns", |metrics| {
                    metrics.spending.sustained_turns.map_or(crate::format::UNDEFINED.into(), count)
                }),
                row("Cost per sustained turn", |metrics| {
                    metrics
                        .spending
                        .cost_per_sustained_turn
                        .map_or_else(|| UNDEFINED.into(), |cost| dollars(Some(cost)))
                }),
            ]
        });
        let cost = row("Cost", |metrics| dollars(metrics.spending.usage.cost));
        let rows = [
            row("Calls", |metrics| count(metrics.spending.usage.calls)),
            row("Tokens in", |metrics| tokens(metrics.spending.usage.tokens.input_tokens)),
            row("Tokens out", |metrics| tokens(metrics.spending.usage.tokens.output_tokens)),
            row("Median reply time", |metrics| {
                seconds(metrics.spending.latency.map(|time| time.median_ms))
            }),
            row("95th percentile", |metrics| {
                seconds(metrics.spending.latency.map(|time| time.p95_ms))
            }),
        ];
        let (head, about) = (self.head("On the shared tasks", &[]), verdict::cost(self.both));
        view! {
            <Panel id="spending" title="Cost and time" about=about>
                <Table label="Cost and time" head=head class="dense snug">
                    {cost}
                    {sustained}
                    {rows.collect_view()}
                </Table>
            </Panel>
        }
        .into_any()
    }

    fn partings(&self) -> AnyView {
        let (both, is_mst) = (self.both, self.both.metric == Metric::Mst);
        let score = |score: u32, of| match both.metric {
            Metric::CorrectSecure => if score > 0 { "Yes" } else { "No" }.into(),
            _ => count_of(score, of),
        };
        let row = |one: &Parting| {
            let broke = if one.a < one.b { &both.a } else { &both.b };
            let story = match one.turn {
                _ if both.metric == Metric::CorrectSecure => {
                    format!("{} ended incorrect or insecure", broke.name)
                }
                turn if !is_mst => format!("At turn {turn}"),
                0 => format!("{} got the first draft wrong", broke.name),
                turn => format!("{} broke it at turn {turn}", broke.name),
            };
            view! {
                <tr>
                    <th scope="row">
                        <a href=(self.link)(&one.key, one.turn)>{words::conversation(&one.key)}</a>
                    </th>
                    {[one.a, one.b]
                        .map(|streak| figure(score(streak, one.of), String::new()))
                        .collect_view()}
                    <td class="told">{story}</td>
                </tr>
            }
        };
        let table = |label, partings: &[Parting]| {
            let (head, rows) =
                (self.head("Task", &["Where they part"]), partings.iter().map(row).collect_view());
            view! {
                <Table label=label head=head class="wide dense fits partings">
                    {rows}
                </Table>
            }
        };
        let (first, rest) = both.partings.split_at(both.partings.len().min(PARTINGS_AT_FIRST));
        let more = (!rest.is_empty()).then(|| {
            view! {
                <details class="example">
                    <summary>{format!("The other {}", count(rest.len() as u64))}</summary>
                    {table("More tasks", rest)}
                </details>
            }
        });
        let ahead = both.partings.iter().filter(|one| one.a > one.b).count() as u32;
        let about = format!(
            "{} {} is ahead in {}, and {} in {}.",
            match both.metric {
                Metric::Mst => "Passes in a row from the first draft.",
                Metric::CorrectSecure => "Whether the last program is correct and secure.",
                _ => "Instructions met at the end.",
            },
            both.a.name,
            counted(ahead, "conversation"),
            both.b.name,
            count(both.partings.len() as u32 - ahead)
        );
        let body = if first.is_empty() {
            nothing("They part on no task.")
        } else {
            (table("Tasks where they part", first), more).into_any()
        };
        view! {
            <Panel id="partings" title="Where they part" about=about>
                {body}
            </Panel>
        }
        .into_any()
    }
}

pub fn differences(both: &Comparison) -> AnyView {
    let row = |one: &SetupDifference| {
        let value = |value: &Option<String>| {
            view! {
                <td>
                    {value
                        .as_deref()
                        .map_or_else(
                            || "None, or not stated".into(),
                            |text| words::clipped(text, 1000),
                        )}
                </td>
            }
        };
        let mark = (one.splits_cohorts && both.remedy.is_none()).then(|| {
            badge(
                "Not like for like",
                "caution",
                "Runs that differ in this are not ranked together.",
            )
        });
        view! {
            <tr>
                <th scope="row">{one.setting}" "{mark}</th>
                {value(&one.a)}
                {value(&one.b)}
            </tr>
        }
    };
    let about = match both.comparable {
        true => "They are in one cohort. This is all that is recorded to differ.",
        false => "This is all that is recorded to differ.",
    };
    let (head, rows) = (
        columns(["Setting", &both.a.name, &both.b.name]),
        both.differences.iter().map(row).collect_view(),
    );
    let body = match both.differences.is_empty() {
        true => nothing("Nothing that is recorded differs."),
        false => view! {
            <Table label="Differences" head=head class="wide dense fits setup">
                {rows}
            </Table>
        }
        .into_any(),
    };
    view! {
        <Panel id="differences" title="How the set-ups differ" about=about>
            {body}
        </Panel>
    }
    .into_any()
}
