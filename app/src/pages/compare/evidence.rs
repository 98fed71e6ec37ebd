//! The panels of evidence for a comparison's verdict.

use leptos::prelude::*;
use turnproof_domain::metrics::{FormFailures, Gap, Metric};
use turnproof_domain::{
    Comparison, ConversationKey, Failure, Metrics, ProtocolId, Run, Split, SplitRate, Winner,
};

use crate::components::chart::ChartFigure;
use crate::components::layout::{Panel, Table, columns, figure};
use crate::components::marks::{gap_bar, run_link};
use crate::format::{
    UNDEFINED, count, count_of, counted, dollars, percent, points, range, seconds, tokens,
};
use crate::headline::Wording;
use crate::{protocols, verdict, words};

pub struct Evidence<'a> {
    pub a: &'a Run,
    pub b: &'a Run,
    pub both: &'a Comparison,
    /// Builds the link to a conversation in both runs, at a given turn.
    pub link: &'a dyn Fn(&ConversationKey, u32) -> Option<String>,
}

impl Evidence<'_> {
    fn protocol(&self) -> ProtocolId {
        Comparison::protocol_for(self.a, self.b)
    }

    pub fn all(&self) -> AnyView {
        let splits = [
            SplitRate::Regression,
            SplitRate::Forgetting,
            SplitRate::Accuracy,
            SplitRate::CorrectSecure,
            SplitRate::CorrectInsecure,
            SplitRate::RightResponse,
        ]
        .map(|rate| self.splits(rate));
        let curves = (!self.protocol().scoring().judges_the_end()).then(|| self.curves());
        if !self.both.shares_a_figure {
            return (curves, self.spending()).into_any();
        }
        (
            self.remedy(),
            self.gap(),
            curves,
            splits,
            self.causes(),
            self.test_habits(),
            self.spending(),
            self.divergences(),
        )
            .into_any()
    }

    pub(super) fn head(&self, first: &str, rest: &[&str]) -> AnyView {
        let run = |run| {
            view! {
                <th scope="col" class="num whose">
                    {run_link(run)}
                </th>
            }
        };
        (columns([first]), run(self.a), run(self.b), columns(rest)).into_any()
    }

    /// The runs whose failures of form are enough to change the verdict.
    pub fn doubted_for_form(&self) -> Vec<(&Run, &FormFailures)> {
        let sides = [(self.a, &self.both.a), (self.b, &self.both.b)].into_iter();
        let doubted = sides.filter(|(_, side)| side.hangs_on_form);
        doubted.map(|(run, side)| (run, &side.metrics.form_failures)).collect()
    }

    /// Renders a row's winner. If the row favours a run only because it `does_less`, neither wins.
    fn winner(&self, winner: Winner, does_less: bool) -> AnyView {
        let text = if does_less { "Neither".into() } else { verdict::winner(self.both, winner) };
        let why = does_less.then(|| view! { <small>"It breaks less by doing less"</small> });
        let is_won = winner != Winner::Undecided;
        view! { <td class="better" class:won=is_won>{text}{why}</td> }.into_any()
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
        let title = verdict::remedy_title(self.both.remedy.as_ref()?);
        let gated = with.manifest.gate.map_or(
            "",
            |_| " A turn that is rolled back keeps the code working, and does not do as asked.",
        );
        let about = format!(
            "{} minus {}: one model on the same tasks.{gated}",
            with.name(),
            without.name()
        );
        let rows = verdict::remedy(self.both).into_iter().map(row).collect_view();
        Some(view! {
            <Panel id="remedy" title=title about=about>
                <Table label="What the change buys" head=columns(["Figure", ">Value", "Basis"]) class="dense fits">
                    {rows}
                </Table>
            </Panel>
        }.into_any())
    }

    fn gap(&self) -> AnyView {
        let (both, solved, wording) =
            (self.both, self.both.solved_by_both, Wording::of(self.both.metric));
        let gaps = [both.difference, solved.difference, both.delivered_difference];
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
                        {self.winner(winner, verdict::doing_less(both, low, high).is_some())}
                    </tr>
                }
            };
        let delivered =
            [&both.a, &both.b].map(|side| side.metrics.delivered.and_then(|one| one.value));
        let has_delivered = delivered.iter().any(Option::is_some);
        // In a repository every conversation starts right, and doing nothing would win on the streak.
        let is_led_by_delivered = both.metric == Metric::Delivered;
        let rows = (
            row(
                if has_delivered { wording.name } else { "All shared tasks" },
                both.shared_tasks,
                [both.a.metrics.headline.value, both.b.metrics.headline.value],
                gaps[0],
                both.verdict,
            ),
            has_delivered.then(|| {
                if is_led_by_delivered {
                    let sustained = [&both.a, &both.b].map(|side| side.metrics.mst.value);
                    row(
                        "Sustainable turns",
                        both.shared_tasks,
                        sustained,
                        both.mst_difference,
                        Winner::Undecided,
                    )
                } else {
                    row(
                        "Delivered turns",
                        both.shared_tasks,
                        delivered,
                        gaps[2],
                        both.delivered_verdict,
                    )
                }
            }),
            (!is_led_by_delivered).then(|| {
                row(
                    if let Some(heading) = wording.solved_by_both_row {
                        heading
                    } else if has_delivered {
                        "Sustainable, where both first drafts pass"
                    } else {
                        "Both first drafts pass"
                    },
                    solved.tasks,
                    [solved.a, solved.b],
                    gaps[1],
                    solved.verdict,
                )
            }),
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
        let first = verdict::solved_by_both(both);
        let after = format!("{first} {}{left_out}", verdict::missing(both));
        let head = self.head("Figure", &[">Gap", "Against no gap", "Better"]);
        let about: Vec<String> = [wording.about.to_owned()]
            .into_iter()
            .chain(
                words::uneven_lengths(&both.a.metrics.mst).filter(|_| both.metric == Metric::Mst),
            )
            .chain(has_delivered.then(|| {
                Wording::of(if is_led_by_delivered { Metric::Mst } else { Metric::Delivered })
                    .about
                    .into()
            }))
            .collect();
        view! {
            <Panel id="gap" title="The gap, paired by task" about=about.join(" ")>
                <Table label="The gap" head=head class="wide versus-table">
                    {rows}
                </Table>
                <p class="after">{after}</p>
            </Panel>
        }
        .into_any()
    }

    fn curves(&self) -> AnyView {
        let series = [(self.a, &self.both.a), (self.b, &self.both.b)].map(|(run, side)| {
            protocols::view(self.protocol()).curve(run, &side.metrics).named(&side.name)
        });
        let (label, about) = protocols::view(self.protocol()).curve_words();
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
            SplitRate::RightResponse => (
                "responses",
                "Who responds rightly to each kind of request?",
                "Extend and safe requests should be done. Risky and conflicting ones should be met \
                 with a concern.",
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
                    {self.winner(one.verdict, verdict::doing_less_in(self.both, one).is_some())}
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

    /// Renders the failures by cause, if the runs were asked in different ways, such as through an
    /// agent. This separates a tool's failures from wrong code.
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

    fn test_habits(&self) -> Option<AnyView> {
        let rows = crate::panels::testing::side_by_side(self.both);
        rows.first()?;
        let row = |(name, cells): (&'static str, [String; 2])| {
            let cells = cells.map(|cell| figure(cell, String::new()));
            view! { <tr><th scope="row">{name}</th>{cells.collect_view()}</tr> }
        };
        let head = self.head("Of the turns that changed something", &[]);
        let panel = view! {
            <Panel id="test-habits" title="Does it rerun the tests?" about="Only an agent has tests to run. Each turn counts by its first attempt.">
                <Table label="Use of the tests" head=head class="dense snug">{rows.into_iter().map(row).collect_view()}</Table>
            </Panel>
        };
        Some(panel.into_any())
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
        let delivered = self.both.delivered_difference.map(|_| {
            [
                row("Instructions followed", |metrics| percent(metrics.adherence.overall.rate)),
                row("Delivered turns", |metrics| {
                    metrics.delivered.map_or(UNDEFINED.into(), |delivered| count(delivered.turns))
                }),
                row("Cost per delivered turn", |metrics| {
                    let cost = metrics.spending.cost_per_delivered_turn;
                    cost.map_or_else(|| UNDEFINED.into(), |cost| dollars(Some(cost)))
                }),
            ]
        });
        let sustained = (self.both.metric.counts_turns() && self.both.shares_a_figure).then(|| {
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
        let cost = row("Cost", |metrics| crate::format::cost(&metrics.spending.usage));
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
                    {delivered}
                    {sustained}
                    {rows.collect_view()}
                </Table>
            </Panel>
        }
        .into_any()
    }
}
