//! What the sandbox can be asked. `python/harness/jobs.py` is the other side.

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Error, Project, Sandbox, bubblewrap, zygote};

/// An input-and-output test, and the reference that gives its expected values.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct IoSpec<'a> {
    pub reference: &'a str,
    pub entry_point: &'a str,
    /// JSON text of a list of argument lists.
    pub inputs: &'a str,
    pub conversion: Option<&'a str>,
    pub oracle: Option<&'a str>,
    pub atol: f64,
    pub exhaustive: bool,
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
    /// The name of the first failure's cause. Absent when every case passed.
    pub cause: Option<String>,
    pub detail: Option<String>,
    pub total: u32,
    /// For each case that ran, whether it passed.
    pub passed: Vec<bool>,
    pub failures: Vec<FailedCase>,
}

#[derive(Debug, Deserialize)]
pub struct FailedCase {
    pub index: u32,
    pub input: String,
    pub expected: String,
    pub actual: String,
}

#[derive(Debug, Deserialize)]
pub struct Extraction {
    pub status: ExtractionStatus,
    pub code: Option<String>,
    pub detail: Option<String>,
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

    /// Runs the reference on every input, and returns the packed cases for [`Self::examine`].
    pub async fn prepare(&self, spec: IoSpec<'_>) -> Result<Vec<u8>, Error> {
        let ((), cases) = self.job("prepare", json!({"test": spec}), &[]).await?;
        Ok(cases)
    }

    /// A name for what [`Self::prepare`] returns. It changes with anything that could change that.
    pub fn cases_key(&self, spec: IoSpec<'_>) -> String {
        let mut sources = zygote::sources();
        sources.retain(|path, _| path.starts_with("harness/grading/"));
        let identity = json!([spec, self.python().version, sources]);
        hex::encode(Sha256::digest(identity.to_string()))
    }

    pub async fn examine(
        &self,
        program: &str,
        spec: IoSpec<'_>,
        cases: &[u8],
    ) -> Result<Examination, Error> {
        let spec = IoSpec { inputs: "", ..spec };
        Ok(self.job("examine", json!({"program": program, "test": spec}), cases).await?.0)
    }

    /// Runs test code on a program. Unlike in [`Self::examine`], the two share a process.
    pub async fn run_tests(
        &self,
        program: &str,
        entry_point: &str,
        tests: &str,
    ) -> Result<Examination, Error> {
        let request = json!({"program": program, "entry_point": entry_point, "tests": tests});
        Ok(self.job("run_tests", request, &[]).await?.0)
    }

    /// Runs a program and then a test, as one file.
    pub async fn run_appended(&self, program: &str, test: &str) -> Result<Examination, Error> {
        Ok(self.job("run_appended", json!({"program": program, "test": test}), &[]).await?.0)
    }

    pub async fn run_project(
        &self,
        program: &str,
        spec: ProjectSpec<'_>,
    ) -> Result<Examination, Error> {
        Ok(self
            .job("run_project", json!({"program": program, "test": spec.request()}), &[])
            .await?
            .0)
    }

    /// Rejects a project's test that is broken as written, and otherwise gives the project's own function.
    pub async fn vet_project(&self, spec: ProjectSpec<'_>, kind: &str) -> Result<String, Error> {
        Ok(self.job("vet_project", json!({"test": spec.request(), "kind": kind}), &[]).await?.0)
    }

    /// Rejects test code that cannot run, or that a function which does nothing would pass.
    pub async fn vet_tests(&self, entry_point: &str, tests: &str) -> Result<(), Error> {
        let request = json!({"entry_point": entry_point, "tests": tests});
        self.job::<()>("vet_tests", request, &[]).await.map(drop)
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

    /// Whether a change satisfies an adherence rule. Unchanged code never does.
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
