//! Picks the functions that are worth refactoring, spread over the project.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use turnproof_domain::{Error, Excerpt, Repository, Result, TargetFunction};
use turnproof_runtimes::command::{is_pinned, languages_under_test};
use turnproof_syntax::{Function, Language, SourceFile};

const MIN_STATEMENTS: usize = 2;
/// A function of at least this many statements gives a reviewer enough to ask for.
const ROOMY_STATEMENTS: usize = 4;
const MAX_LINES: usize = 300;
/// Folders whose code is not the product's own, unless `--only` names them.
const SIDE_FOLDERS: [&str; 15] = [
    "vendor",
    "third_party",
    "example",
    "examples",
    "doc",
    "docs",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "dist",
    "build",
    "generated",
    "migrations",
    "fuzz",
];
const SIDE_FILES: [&str; 5] = ["setup.py", ".min.js", ".d.ts", "_version.py", "versioneer.py"];
/// How much of its callers a model is shown with a function.
const MAX_CALLER_CHARS: usize = 8_000;
const CALLER_CONTEXT_LINES: usize = 4;

pub struct Candidate {
    /// The task's id, as in `src/money.py::Invoice.total`.
    pub id: String,
    pub target: TargetFunction,
    statements: usize,
}

pub fn check_language(repository: &Repository) -> Result<()> {
    if repository.snapshot.0.keys().any(|path| Language::of_path(path).is_some()) {
        return Ok(());
    }
    let endings =
        repository.snapshot.0.keys().filter_map(|path| Path::new(path).extension()?.to_str());
    let mut endings: Vec<_> = endings.map(|ending| format!(".{ending}")).collect();
    endings.sort();
    endings.dedup();
    let has = if endings.is_empty() {
        "no source files".into()
    } else {
        format!("files ending in {}", endings[..endings.len().min(8)].join(", "))
    };
    Err(Error::Input(format!(
        "the repository's language is not supported: it has {has}, and none in {}. For another language, pin its tests with `turnproof gate pin`",
        Language::NAMES
    )))
}

/// Lists the candidates in the order to try them: each file's largest first, a file at a time.
pub fn all(repository: &Repository, only: &[String]) -> Result<Vec<Candidate>> {
    let languages = languages_under_test(repository);
    let is_wanted = |path: &str| match only {
        [] => {
            !path.split('/').any(|name| SIDE_FOLDERS.contains(&name) && !path.contains("/java/"))
                && !SIDE_FILES.iter().any(|end| path.ends_with(end))
        }
        _ => only.iter().any(|one| Path::new(path).starts_with(one)),
    };
    let mut ranked = Vec::new();
    for file in
        product_files(repository, is_wanted).filter(|file| languages.contains(&file.language))
    {
        let mut own = of_file(&file);
        own.sort_by_key(|one| Reverse(one.statements));
        ranked.extend(own.into_iter().enumerate());
    }
    ranked.sort_by_key(|(rank, one)| {
        (one.statements < ROOMY_STATEMENTS, *rank, Reverse(one.statements))
    });
    if ranked.is_empty() {
        let place = if only.is_empty() { "outside the tests" } else { "in what --only names" };
        return Err(Error::Input(format!(
            "there is no function {place} that is worth refactoring: one needs at least {MIN_STATEMENTS} statements and at most {MAX_LINES} lines, in the language that the tests run"
        )));
    }
    Ok(ranked.into_iter().map(|(_, one)| one).collect())
}

/// Parses the source files that are neither tests nor generated.
fn product_files(
    repository: &Repository,
    is_wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = SourceFile> {
    let paths = repository.snapshot.0.keys().filter(|path| Language::of_path(path).is_some());
    paths.filter(move |path| is_wanted(path) && !is_pinned(repository, path)).filter_map(|path| {
        let text = repository.snapshot.text(path)?;
        let is_generated = text
            .lines()
            .take(5)
            .any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"));
        SourceFile::parse(path, text).filter(|_| !is_generated)
    })
}

fn of_file(file: &SourceFile) -> Vec<Candidate> {
    // JavaScript keeps much of a module inside one function, and elsewhere a nested one is a detail.
    let may_be_nested = matches!(file.language, Language::JavaScript | Language::TypeScript);
    let is_findable = |one: &Function<'_>| {
        file.function(&one.name, &one.signature()).is_some_and(|found| found.lines() == one.lines())
    };
    let mut seen = HashMap::<String, u32>::new();
    let mut candidates = Vec::new();
    for function in file.functions() {
        let count = seen.entry(function.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let overload = if *count > 1 { format!("#{count}") } else { String::new() };
        let id = format!("{}::{}{overload}", file.path, function.name);
        let statements = function.statement_count();
        let is_worth_it = statements >= MIN_STATEMENTS
            && function.lines().len() <= MAX_LINES
            && !function.mutations().is_empty();
        // A comma separates tasks on the command line.
        let has_a_plain_id = turnproof_domain::check_name(&id).is_ok() && !id.contains(',');
        if is_worth_it
            && has_a_plain_id
            && !function.is_test()
            && (may_be_nested || !function.is_nested())
            && is_findable(&function)
        {
            let target = TargetFunction {
                path: file.path.clone(),
                signature: function.signature(),
                name: function.name,
                ..TargetFunction::default()
            };
            candidates.push(Candidate { id, target, statements });
        }
    }
    candidates
}

/// Returns the lines of other files that name a function, with some around them. Those of the nearest
/// files come first, as far as the budget goes.
pub fn callers(repository: &Repository, target: &TargetFunction) -> Vec<Excerpt> {
    let name = target.short_name();
    let label = |path: &str| {
        Language::of_path(path).map(|language| {
            if language == Language::TypeScript { Language::JavaScript } else { language }
        })
    };
    let may_call = |path: &str| {
        path != target.path
            && label(path) == label(&target.path)
            && repository.snapshot.text(path).is_some_and(|text| text.contains(name))
    };
    let mut excerpts = Vec::new();
    for file in product_files(repository, may_call) {
        let lines: Vec<&str> = file.text.split_inclusive('\n').collect();
        let rows: Vec<usize> = file.lines_mentioning(name).collect();
        for near in rows.chunk_by(|a, b| b - a <= 2 * CALLER_CONTEXT_LINES) {
            let start = near[0].saturating_sub(CALLER_CONTEXT_LINES);
            let end = lines.len().min(near[near.len() - 1] + CALLER_CONTEXT_LINES + 1);
            excerpts.push(Excerpt {
                path: file.path.clone(),
                line: start + 1,
                text: lines[start..end].concat(),
            });
        }
    }
    excerpts.sort_by_key(|one| {
        Reverse(one.path.split('/').zip(target.path.split('/')).take_while(|(a, b)| a == b).count())
    });
    let mut room = MAX_CALLER_CHARS;
    excerpts.retain(|one| room.checked_sub(one.text.len()).map(|left| room = left).is_some());
    excerpts
}
