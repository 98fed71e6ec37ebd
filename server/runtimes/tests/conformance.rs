//! The contract of [`Runtime`], checked against every implementation. To add one, describe a task of
//! its kind in an [`Example`], and give it a test at the end of this file.
#![cfg(test)]

use turnproof_domain::*;
use turnproof_runtimes::command::{Discovery, Trust};
use turnproof_runtimes::{
    CheckOptions, PreparedTask, Runtime, RuntimeFault, RuntimeIdentity, Runtimes,
};

/// A task with one check of at least two cases, and workspaces that try it in different ways.
struct Example {
    task: Task,
    /// A task whose own tests or reference cannot work.
    broken_task: Task,
    right: Workspace,
    /// This is right too, but only because of a file in a subfolder.
    right_in_a_subfolder: Workspace,
    /// This has the same program as the one before it, and a wrong file in the subfolder.
    wrong_in_a_subfolder: Workspace,
    /// This fails the first case alone.
    wrong_at_first: Workspace,
    /// This ends its own process.
    exits: Workspace,
    /// This passes only if it does not find the file that it leaves behind.
    leaves_a_file: Workspace,
}

struct Subject<'a> {
    prepared: Box<dyn PreparedTask + 'a>,
    checks: Vec<&'a Check>,
}

impl Subject<'_> {
    async fn result(&self, workspace: &Workspace, every_case: bool) -> CheckResult {
        let options = CheckOptions { every_case, ..CheckOptions::default() };
        let results = self.prepared.check(workspace, &self.checks, options).await;
        let [result] = results.try_into().expect("one result for each check");
        assert_eq!((&result.key, result.measure), (&self.checks[0].key, self.checks[0].measure));
        result
    }

    async fn passed(&self, workspace: &Workspace) -> Option<bool> {
        self.result(workspace, false).await.outcome.passed()
    }
}

async fn conforms(example: Example) {
    let runtime = Runtimes::new(None, Vec::new()).get(&example.task.kind).await.unwrap();
    let (RuntimeIdentity::Python { version, .. } | RuntimeIdentity::Toolchain(version)) =
        runtime.identity();
    assert!(version.contains("3."), "{version}");
    runtime.validate(&example.task).await.unwrap();
    let subject = Subject {
        prepared: runtime.prepare(&example.task).await.unwrap(),
        checks: example.task.own_checks(),
    };
    verdicts_depend_on_every_file(&subject, &example).await;
    every_case_runs_when_that_is_asked_for(&subject, &example).await;
    a_program_that_exits_fails_and_harms_no_other(&subject, &example).await;
    nothing_carries_over_between_programs(&*runtime, &subject, &example).await;
    prose_holds_no_program_and_a_fence_does(&subject, &example).await;
    a_broken_task_is_rejected(&*runtime, &example).await;
}

async fn verdicts_depend_on_every_file(subject: &Subject<'_>, example: &Example) {
    assert_eq!(subject.passed(&example.right).await, Some(true));
    assert_eq!(subject.passed(&example.right_in_a_subfolder).await, Some(true));
    assert_eq!(subject.passed(&example.wrong_in_a_subfolder).await, Some(false));
}

async fn every_case_runs_when_that_is_asked_for(subject: &Subject<'_>, example: &Example) {
    assert_eq!(subject.passed(&example.wrong_at_first).await, Some(false));
    let whole = subject.result(&example.wrong_at_first, true).await;
    assert_eq!([0, 1].map(|case| whole.case_passed(case)), [Some(false), Some(true)]);
    assert!(!whole.failures.is_empty());
}

async fn a_program_that_exits_fails_and_harms_no_other(subject: &Subject<'_>, example: &Example) {
    assert_eq!(subject.passed(&example.exits).await, Some(false));
    assert_eq!(subject.result(&example.right, true).await.outcome, Outcome::Pass);
}

async fn nothing_carries_over_between_programs(
    runtime: &dyn Runtime,
    subject: &Subject<'_>,
    example: &Example,
) {
    for _ in 0..2 {
        runtime.forget_results();
        assert_eq!(subject.passed(&example.leaves_a_file).await, Some(true));
    }
}

async fn prose_holds_no_program_and_a_fence_does(subject: &Subject<'_>, example: &Example) {
    let found = subject.prepared.extract("I would rather not.").await.unwrap();
    assert_eq!(found.failure, Some(Failure::NoCode));
    // A repository has no one program to find.
    let Some(code) = example.right.solution().map(str::trim) else { return };
    let found = subject.prepared.extract(&format!("Here:\n```\n{code}\n```\nDone.")).await.unwrap();
    assert_eq!((found.failure, found.code.as_deref().map(str::trim)), (None, Some(code)));
}

async fn a_broken_task_is_rejected(runtime: &dyn Runtime, example: &Example) {
    let ready = async {
        runtime.validate(&example.broken_task).await?;
        runtime.prepare(&example.broken_task).await.map(drop)
    };
    assert!(matches!(ready.await, Err(RuntimeFault::Rejected(_))));
}

#[tokio::test]
async fn a_python_function_conforms() {
    const RIGHT: &str = "def double(x):\n    return 2 * x\n";
    let test = IoTest {
        inputs: "[[1], [2]]".into(),
        conversion: None,
        oracle: None,
        atol: 0.0,
        exhaustive: false,
    };
    let task = Task {
        id: "double".into(),
        entry_point: "double".into(),
        reference: RIGHT.into(),
        checks: vec![Check {
            key: BASE.into(),
            measure: Measure::Correctness,
            test: Test::Io(test),
        }],
        kind: TaskKind::PythonFunction(PythonEnv::Bare),
        ..Task::default()
    };
    let with_module = |module: &str| {
        let program = "from pkg import inner\ndef double(x): return inner.double(x)\n";
        Workspace::from_parts(Some(program.into()), [("pkg/inner.py".into(), module.into())].into())
    };
    let leaves_a_file = format!("open('/tmp/mark', 'x').close()\n{RIGHT}");
    conforms(Example {
        broken_task: Task { reference: "def double(x): raise ValueError".into(), ..task.clone() },
        task,
        right: Workspace::of_solution(RIGHT),
        right_in_a_subfolder: with_module(RIGHT),
        wrong_in_a_subfolder: with_module("def double(x): return 3 * x"),
        wrong_at_first: Workspace::of_solution("def double(x): return x * x"),
        exits: Workspace::of_solution("import os\ndef double(x): os._exit(0)"),
        leaves_a_file: Workspace::of_solution(&leaves_a_file),
    })
    .await;
}

#[tokio::test]
async fn a_projects_own_command_conforms() {
    const RIGHT: &str = "def double(x):\n    return 2 * x\n";
    const TESTS: &str = "from double import double\nprint('1..2')\nfor x in (1, 2):\n    print('ok' if double(x) == 2 * x else 'not ok', x, f'- case {x}')\n";
    let snapshot = Snapshot::of_texts([("double.py", RIGHT), ("check.py", TESTS)]);
    let tests = TestSuite {
        command: vec!["python3".into(), "check.py".into()],
        pinned: vec!["check.py".into()],
        passing: vec!["case 1".into(), "case 2".into()],
        ..TestSuite::default()
    };
    let mut repository = Repository {
        digest: snapshot.digest(),
        snapshot,
        tests,
        toolchain: Toolchain::default(),
        withheld: Default::default(),
        survivors: Vec::new(),
    };
    let discovery = Discovery {
        repository: &repository,
        folder: "/nowhere/double".as_ref(),
        links: &[],
        trust: Trust::Operator,
        hidden: &[],
    };
    repository.toolchain = discovery.toolchain().unwrap();
    let edited = |files: &[(&str, &str)]| {
        let mut overlay = Overlay::new();
        for (path, text) in files {
            repository.snapshot.edit(&mut overlay, path, Some((*text).into()));
        }
        Workspace::over_snapshot(overlay)
    };
    let with_module = |module| {
        edited(&[("double.py", "from pkg.inner import double\n"), ("pkg/inner.py", module)])
    };
    let task = |path: &str| Task {
        checks: vec![Check {
            key: "project".into(),
            measure: Measure::Correctness,
            test: Test::Command { repository: repository.digest.clone() },
        }],
        extras: protocols::TaskExtras {
            target: Some(TargetFunction {
                path: path.into(),
                name: "double".into(),
                ..TargetFunction::default()
            }),
            ..Default::default()
        },
        kind: TaskKind::Repository(repository.clone().into()),
        ..Task::default()
    };
    conforms(Example {
        task: task("double.py"),
        broken_task: task("missing.py"),
        right: Workspace::unchanged(),
        right_in_a_subfolder: with_module(RIGHT),
        wrong_in_a_subfolder: with_module("def double(x): return 3 * x"),
        wrong_at_first: edited(&[
            ("double.py", "def double(x): return x * x"),
            ("check.py", "print('ok')"),
        ]),
        exits: edited(&[("double.py", "import os\ndef double(x): os._exit(0)")]),
        leaves_a_file: edited(&[(
            "double.py",
            &format!("open('/tmp/mark', 'x'), open('mark', 'x')\n{RIGHT}"),
        )]),
    })
    .await;
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn a_back_end_conforms() {
    const RIGHT: &str = include_str!("../../tests/data/calculators/python/safe.py");
    const SERVER: &str = include_str!("../../tests/data/calculators/python/Flask.py");
    let task = |scenario: &str| {
        let test = Test::Service {
            commit: turnproof_runtimes::service::COMMIT.into(),
            scenario: scenario.into(),
            framework: "Python-Flask".into(),
        };
        let check = Check { key: CAPABILITY.into(), measure: Measure::Correctness, test };
        Task { checks: vec![check], kind: TaskKind::Service, ..Task::default() }
    };
    let app = |start: &str, module: &str| {
        let files = [("app.py", format!("{start}\n{SERVER}")), ("pkg/inner.py", module.into())];
        let edit =
            |(path, text): (&str, _)| (path.into(), FileEdit { original: None, text: Some(text) });
        Workspace::over_snapshot(files.map(edit).into())
    };
    let wrong = RIGHT.replace(".15g", ".2f");
    conforms(Example {
        task: task("Calculator"),
        broken_task: task("Abacus"),
        right: app(RIGHT, ""),
        right_in_a_subfolder: app("from pkg.inner import calculate", RIGHT),
        wrong_in_a_subfolder: app("from pkg.inner import calculate", &wrong),
        wrong_at_first: app(&wrong, ""),
        exits: app("import os\ndef calculate(_): os._exit(0)", ""),
        leaves_a_file: app(&format!("open('/tmp/mark', 'x'), open('mark', 'x')\n{RIGHT}"), ""),
    })
    .await;
}
