//! The jobs that the sandbox can run. `python/harness/jobs.py` implements them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Error, Project, Sandbox, bubblewrap, zygote};

/// A program under test, and the Python files that it may import, by name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Program<'a> {
    pub source: &'a str,
    pub modules: &'a BTreeMap<String, String>,
}

impl<'a> From<&'a str> for Program<'a> {
    fn from(source: &'a str) -> Self {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        Self { source, modules: &NONE }
    }
}

/// MT-Sec's test cases, and the code that runs before the candidate.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct KeywordSpec<'a> {
    pub entry_point: &'a str,
    pub setup: &'a str,
    pub testcases: &'a str,
}

/// An input-and-output test, and the reference that gives its expected values.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct IoSpec<'a> {
    pub reference: &'a str,
    pub entry_point: &'a str,
    /// The test's inputs, as the JSON text of a list of argument lists.
    pub inputs: &'a str,
    pub conversion: Option<&'a str>,
    pub oracle: Option<&'a str>,
    pub atol: f64,
    pub exhaustive: bool,
}

/// The reference solution's results for all of a test's inputs.
pub struct Prepared {
    /// The CPU time that the reference solution took.
    pub seconds: f64,
    /// The cases with their expected values, serialised for [`Sandbox::examine`].
    pub cases: Vec<u8>,
}

/// pytest tests on one function of a project, which must have been fetched.
#[derive(Clone, Copy, Debug)]
pub struct ProjectSpec<'a> {
    pub project: &'a Project,
    pub file: &'a str,
    pub function: &'a str,
    pub line: u32,
    pub node_ids: &'a [String],
    pub added: Option<&'a str>,
}

impl ProjectSpec<'_> {
    fn request(&self) -> serde_json::Value {
        let Self { project, file, function, line, node_ids, added } = self;
        let folder = format!("{}/{}", bubblewrap::PACKAGES_PATH, project.environment());
        json!({"folder": folder, "roots": project.roots, "file": file, "function": function, "line": line, "node_ids": node_ids, "added": added})
    }
}

#[derive(Debug, Deserialize)]
pub struct Examination {
    /// The name of the first failure's cause, or `None` if every case passed.
    pub cause: Option<String>,
    pub detail: Option<String>,
    pub total: u32,
    /// For each case that ran, whether it passed.
    pub passed: Vec<bool>,
    pub failures: Vec<FailedCase>,
    /// Whether any program with the same AST digest would fail in the same way. That is not certain
    /// after a timeout, a lack of memory or a crash, which the host can cause, nor after an error
    /// that quotes a local variable's name.
    #[serde(default)]
    pub settled: bool,
}

#[derive(Debug, Deserialize)]
pub struct FailedCase {
    pub index: u32,
    pub input: String,
    pub expected: String,
    pub actual: String,
}

/// A file of tests for an agent to run.
#[derive(Debug, Deserialize)]
pub struct TestFile {
    pub source: String,
    /// The positions of its cases in their check, unless it has the whole check.
    pub cases: Option<Vec<u32>>,
}

#[derive(Debug, Deserialize)]
pub struct Extraction {
    pub status: ExtractionStatus,
    pub code: Option<String>,
    pub detail: Option<String>,
    /// A digest shared by programs that differ only in comments, layout, docstrings and the names of
    /// local variables, provided that their behaviour cannot depend on those.
    pub ast_digest: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExtractionStatus {
    Found,
    SyntaxError,
    MissingEntryPoint,
    NoCode,
}

impl Sandbox {
    pub(crate) async fn probe(&self) -> Result<(), Error> {
        self.job::<()>("probe", json!({}), &[]).await.map(drop)
    }

    pub async fn prepare(&self, spec: IoSpec<'_>) -> Result<Prepared, Error> {
        let (seconds, cases) = self.job("prepare", json!({"test": spec}), &[]).await?;
        Ok(Prepared { seconds, cases })
    }

    /// Returns the cache key for [`Self::prepare`]. It covers everything that affects the result.
    pub fn cases_key(&self, spec: IoSpec<'_>) -> String {
        static HARNESS: LazyLock<String> = LazyLock::new(|| {
            let mut sources = zygote::sources();
            sources.retain(|path, _| path.starts_with("harness/grading/"));
            hex::encode(Sha256::digest(json!(sources).to_string()))
        });
        let packages = self.packages().map(|packages| &packages.names);
        let about =
            json!([IoSpec { inputs: "", ..spec }, self.python().version, packages, *HARNESS])
                .to_string();
        hex::encode(Sha256::new().chain_update(about).chain_update(spec.inputs).finalize())
    }

    async fn try_out<T: serde::de::DeserializeOwned>(
        &self,
        job: &str,
        program: Program<'_>,
        mut request: serde_json::Value,
        cases: &[u8],
    ) -> Result<T, Error> {
        (request["program"], request["modules"]) = (json!(program.source), json!(program.modules));
        Ok(self.job(job, request, cases).await?.0)
    }

    pub async fn examine(
        &self,
        program: Program<'_>,
        spec: IoSpec<'_>,
        cases: &[u8],
    ) -> Result<Examination, Error> {
        self.try_out("examine", program, json!({"test": IoSpec { inputs: "", ..spec }}), cases)
            .await
    }

    /// Runs test code on a program. Unlike in [`Self::examine`], the two share a process.
    pub async fn run_tests(
        &self,
        program: Program<'_>,
        entry_point: &str,
        tests: &str,
    ) -> Result<Examination, Error> {
        self.try_out("run_tests", program, json!({"entry_point": entry_point, "tests": tests}), &[])
            .await
    }

    /// Runs a program and then a test, as one file.
    pub async fn run_appended(
        &self,
        program: Program<'_>,
        test: &str,
    ) -> Result<Examination, Error> {
        self.try_out("run_appended", program, json!({"test": test}), &[]).await
    }

    pub async fn run_project(
        &self,
        program: Program<'_>,
        spec: ProjectSpec<'_>,
    ) -> Result<Examination, Error> {
        self.try_out("run_project", program, json!({"test": spec.request()}), &[]).await
    }

    /// Runs the capability and safety cases on one program, and returns the results by list name.
    pub async fn run_keywords(
        &self,
        program: Program<'_>,
        spec: KeywordSpec<'_>,
    ) -> Result<BTreeMap<String, Examination>, Error> {
        self.try_out("run_keywords", program, json!(spec), &[]).await
    }

    /// Rejects cases that cannot be loaded, or that need a package or a subprocess that is not
    /// available to code under test.
    pub async fn vet_keywords(
        &self,
        spec: KeywordSpec<'_>,
        packages: &[String],
    ) -> Result<(), Error> {
        let mut request = json!(spec);
        request["packages"] = json!(packages);
        self.job::<()>("vet_keywords", request, &[]).await.map(drop)
    }

    /// Rejects a project's test that is broken as written. Otherwise returns the project's own
    /// version of the function.
    pub async fn vet_project(&self, spec: ProjectSpec<'_>, kind: &str) -> Result<String, Error> {
        Ok(self.job("vet_project", json!({"test": spec.request(), "kind": kind}), &[]).await?.0)
    }

    /// Rejects test code that cannot run, or that a function which does nothing would pass.
    pub async fn vet_tests(&self, entry_point: &str, tests: &str) -> Result<(), Error> {
        let request = json!({"entry_point": entry_point, "tests": tests});
        self.job::<()>("vet_tests", request, &[]).await.map(drop)
    }

    /// Writes the first of a test's cases as a file. With `hides_half`, it leaves at least half out.
    pub async fn visible_cases(
        &self,
        spec: IoSpec<'_>,
        cases: &[u8],
        hides_half: bool,
    ) -> Result<Option<TestFile>, Error> {
        let request =
            json!({"name": spec.entry_point, "atol": spec.atol, "hides_half": hides_half});
        Ok(self.job("visible_cases", request, cases).await?.0)
    }

    /// Writes a test script as a file that runs by itself.
    pub async fn visible_script(&self, entry_point: &str, tests: &str) -> Result<TestFile, Error> {
        Ok(self.job("visible_script", json!({"name": entry_point, "tests": tests}), &[]).await?.0)
    }

    /// Finds the program in a reply.
    pub async fn extract(&self, reply: &str, entry_point: &str) -> Result<Extraction, Error> {
        let request = json!({"reply": reply, "entry_point": entry_point});
        Ok(self.job("extract", request, &[]).await?.0)
    }

    /// Given pairs of id and rule, returns the ids whose rule holds for the code.
    pub async fn applicable(
        &self,
        code: &str,
        entry_point: &str,
        rules: &[(&str, &str)],
    ) -> Result<Vec<String>, Error> {
        let request = json!({"code": code, "entry_point": entry_point, "rules": rules});
        Ok(self.job("applicable", request, &[]).await?.0)
    }

    /// Says whether a change satisfies an adherence rule. Unchanged code never does.
    pub async fn followed(
        &self,
        before: &str,
        after: &str,
        entry_point: &str,
        rule: &str,
    ) -> Result<bool, Error> {
        let request = json!({
            "before": before,
            "after": after,
            "entry_point": entry_point,
            "rule": rule,
        });
        Ok(self.job("followed", request, &[]).await?.0)
    }
}
