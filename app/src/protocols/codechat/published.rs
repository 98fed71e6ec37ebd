//! The figures of CodeChat-Eval's paper. They are cited, and never become runs.

use leptos::prelude::*;

use crate::components::layout::{Table, columns};
use crate::format::{UNDEFINED, signed};

/// The model, its relative change in percent on HumanEval+ and on MBPP+, and its MST@10.
const FIGURES: [(&str, f64, f64, Option<f64>); 8] = [
    ("GPT-5", -20.26, -27.12, Some(6.894)),
    ("GPT-5 Nano", -19.21, -24.41, Some(6.423)),
    ("DeepSeek-V3", -23.45, -26.64, None),
    ("Qwen2.5-Coder 32B", -33.82, -42.86, None),
    ("Qwen2.5-Coder 14B", -27.86, -39.65, None),
    ("Qwen2.5-Coder 7B", -47.90, -52.03, None),
    ("Llama 3.3 70B", -50.39, -56.38, None),
    ("Llama 3.1 8B", -66.67, -69.20, Some(2.308)),
];

pub fn panel() -> AnyView {
    let row = |(model, humaneval, mbpp, mst): (&'static str, f64, f64, Option<f64>)| {
        let change =
            |percent| view! { <td class="num">{format!("{}%", signed(Some(percent)))}</td> };
        view! {
            <tr>
                <th scope="row">{model}</th>
                {change(humaneval)}
                {change(mbpp)}
                <td class="num">{mst.map_or_else(|| UNDEFINED.into(), |mst| mst.to_string())}</td>
            </tr>
        }
    };
    let head = columns([
        "Model",
        ">Change on HumanEval+",
        ">Change on MBPP+",
        ">Sustainable turns, of 10",
    ]);
    view! {
        <details class="panel aside" id="published">
            <summary>
                <h2>"Figures from the CodeChat-Eval paper"</h2>
                <span>"Not measured here, and not directly comparable"</span>
            </summary>
            <p class="about">
                "Guo, Tantithamthavorn, Neelofar, Qi and Aleti, "
                <a href="https://arxiv.org/abs/2606.25747" rel="noreferrer">
                    "arXiv 2606.25747"
                </a>
                ", as given in published accounts of the paper. Its prompts and instructions differ from \
                 Turnproof's, so these figures cannot be ranked with runs made here. A dash is a figure \
                 that those accounts do not give."
            </p>
            <Table label="Published figures" head=head class="compact">
                {FIGURES.map(row).collect_view()}
            </Table>
        </details>
    }
    .into_any()
}
