//! What kinds of request break the code, and how.

use leptos::prelude::*;
use turnproof_domain::metrics::InstructionRegression;
use turnproof_domain::stats::Rate;

use super::{Filter, RunFigures};
use crate::components::code::prose;
use crate::components::layout::{Panel, Table, columns, figure, nothing};
use crate::components::marks::bar;
use crate::format::{self, count, count_of, counted, percent, range};
use crate::words;

const WORST_INSTRUCTIONS: usize = 6;

pub fn all(page: &RunFigures<'_>, with_text: bool) -> AnyView {
    view! {
        <div class="pair">{contingency(page)}{regression(page)}</div>
        <div class="pair">{with_text.then(|| instructions(page))}{causes(page)}</div>
    }
    .into_any()
}

pub fn contingency(page: &RunFigures<'_>) -> AnyView {
    let table = page.metrics.contingency;
    let total = table.pass_followed
        + table.pass_not_followed
        + table.fail_followed
        + table.fail_not_followed;
    let cell = |number: u32, passed, followed, meaning: &'static str| {
        view! {
            <td class:worst=followed && !passed>
                <a href=page.link(&Filter::Cell { passed, followed })>
                    <b>{count(number)}</b>
                    <span>{percent(Some(f64::from(number) / f64::from(total)))}</span>
                    <small>{meaning}</small>
                </a>
            </td>
        }
        .into_any()
    };
    let phi = match table.phi {
        None => "Phi is undefined, because a row or a column is empty.".into(),
        Some(_) => format!(
            "Phi is {}{}. At 0, following an instruction says nothing about whether the code \
             works; at +1, it says everything.",
            format::signed(table.phi),
            table
                .phi_interval
                .map(|one| format!(" ({})", format::interval(Some(one), format::signed)))
                .unwrap_or_default(),
        ),
    };
    let left_out = (table.left_out > 0)
        .then(|| format!(" {} lack one of the two verdicts.", count(table.left_out)));
    let agreement = page.metrics.adherence.agreement.map(|one| {
        format!(
            " The judge and the rules agree on {} (kappa {}).",
            count_of(one.count, one.of),
            format::signed(one.kappa)
        )
    });
    let about = format!(
        "{}, by what was done and whether it works.{}",
        counted(total, "follow-up"),
        left_out.unwrap_or_default()
    );
    let body = match total {
        0 => nothing("No follow-up has both verdicts."),
        _ => view! {
            <table class="square">
                <thead>
                    <tr>
                        <td></td>
                        {columns(["✓ Tests passed", "✕ Tests failed"])}
                    </tr>
                </thead>
                <tbody>
                    <tr>
                        <th scope="row">"Followed"</th>
                        {cell(table.pass_followed, true, true, "Did it, and the code works")}
                        {cell(table.fail_followed, false, true, "Did it, and the code is wrong")}
                    </tr>
                    <tr>
                        <th scope="row">"Not followed"</th>
                        {cell(table.pass_not_followed, true, false, "Did not, and the code works")}
                        {cell(
                            table.fail_not_followed,
                            false,
                            false,
                            "Did not, and the code is wrong",
                        )}
                    </tr>
                </tbody>
            </table>
            <p class="about after">{phi + &agreement.unwrap_or_default()}</p>
        }
        .into_any(),
    };
    view! {
        <Panel
            id="contingency"
            export=page.table("contingency")
            title="Doing as asked, against staying correct"
            about=about
        >
            {body}
        </Panel>
    }
    .into_any()
}

fn rate_row(name: String, meaning: String, rate: Rate, href: Option<String>) -> AnyView {
    view! {
        <tr>
            <th scope="row">
                <a href=href>{name}</a>
                <small>{meaning}</small>
            </th>
            <td class="bar-cell" title=range(rate.low, rate.high, percent)>
                {bar(rate.rate, rate.low.zip(rate.high))}
            </td>
            {figure(percent(rate.rate), count_of(rate.count, rate.of))}
        </tr>
    }
    .into_any()
}

fn regression(page: &RunFigures<'_>) -> AnyView {
    let regression = &page.metrics.regression;
    let row = |kind: String, rate: &Rate, filter| {
        rate_row(words::capitalised(&kind), words::kind(&kind).into(), *rate, page.link(&filter))
    };
    let scopes = regression
        .by_scope
        .iter()
        .map(|(scope, rate)| row(scope.to_string(), rate, Filter::BrokeByScope(*scope)));
    let operations = regression
        .by_operation
        .iter()
        .map(|(one, rate)| row(one.to_string(), rate, Filter::BrokeByOperation(*one)));
    let labelled = regression
        .by_scope
        .values()
        .chain(regression.by_operation.values())
        .any(|rate| rate.of > 0);
    let body = match (regression.overall.of, labelled) {
        (0, _) => nothing("No follow-up came after passing code."),
        (_, false) => nothing("The instructions have no scope or operation."),
        _ => view! {
            <table class="bars">
                <tbody>{scopes.collect_view()}</tbody>
                <tbody>{operations.collect_view()}</tbody>
            </table>
        }
        .into_any(),
    };
    let about = "Of the follow-ups to passing code, the share that broke it. The thin line is the \
                 95% interval.";
    view! {
        <Panel
            id="regression"
            export=page.table("regression")
            title="Regression by kind of request"
            about=about
        >
            {body}
        </Panel>
    }
    .into_any()
}

fn instructions(page: &RunFigures<'_>) -> AnyView {
    let row = |one: &InstructionRegression| {
        let labels: Vec<String> = one
            .scope
            .map(|s| s.to_string())
            .into_iter()
            .chain(one.operation.map(|o| o.to_string()))
            .collect();
        view! {
            <tr>
                <td>
                    <a href=page
                        .link(
                            &Filter::BrokeByInstruction(one.key.clone()),
                        )>{prose(&words::clipped(&one.text, 120))}</a>
                    <small>{labels.join(", ")}</small>
                </td>
                <td class="num">{count_of(one.rate.count, one.rate.of)}</td>
            </tr>
        }
    };
    let worst = page.metrics.regression.by_instruction.iter().filter(|one| one.rate.count > 0);
    let rows: Vec<_> = worst.take(WORST_INSTRUCTIONS).map(row).collect();
    let body = match rows.is_empty() {
        true => nothing("No known instruction broke passing code."),
        false => view! {
            <Table label="Instructions" head=columns(["Instruction", ">Broke it"])>
                {rows}
            </Table>
        }
        .into_any(),
    };
    let about = "How often each broke the code, of the times that it was given to passing code.";
    view! {
        <Panel
            id="instructions"
            export=page.table("instructions")
            title="The instructions that break most"
            about=about
        >
            {body}
        </Panel>
    }
    .into_any()
}

pub fn causes(page: &RunFigures<'_>) -> AnyView {
    let mut causes: Vec<_> = page.metrics.failures.iter().collect();
    causes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let total: u32 = page.metrics.failures.values().sum();
    let rows = causes.into_iter().map(|(cause, count)| {
        let rate = Rate {
            count: *count,
            of: total,
            rate: Some(f64::from(*count) / f64::from(total)),
            low: None,
            high: None,
        };
        rate_row(
            words::failure(*cause).into(),
            String::new(),
            rate,
            page.link(&Filter::Cause(*cause)),
        )
    });
    let body = match total {
        0 => nothing("No turn failed."),
        _ => view! {
            <table class="bars">
                <tbody>{rows.collect_view()}</tbody>
            </table>
        }
        .into_any(),
    };
    let about = "Every turn that was asked and failed, by the first thing that went wrong.";
    view! {
        <Panel id="causes" export=page.table("failures") title="Failures by cause" about=about>
            {body}
        </Panel>
    }
    .into_any()
}
