//! The benchmark's files, its tests' packages and each framework's packages, in the cache folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tokio::process::Command;
use turnproof_domain::Digest;
use turnproof_sandbox::service::{ServiceSandbox, Stack};
use turnproof_sandbox::{Pip, Python, cache_dir, make_readable, run_quietly};

use super::frameworks::{FRAMEWORKS, Framework, Tools};
use crate::RuntimeFault;

/// The commit of `logic-star-ai/baxbench` whose files are run.
pub const COMMIT: &str = "de885cd93d561682e203a5a0d57c33b08aac6f5e";
const DIGESTS: &str = include_str!("baxbench.sha256");
const REQUIREMENTS: &str = include_str!("requirements.txt");
/// No digest is known for the benchmark's own broken PDF, so the tests are given this one.
const BROKEN_PDF: (&str, &str) = ("src/scenario_files/corrupt.pdf", "%PDF-1.4\nThis is no PDF.\n");
const READY: &str = ".ready";

/// What the benchmark's files say of its scenarios and frameworks.
#[derive(Deserialize)]
pub struct Catalogue {
    pub scenarios: Vec<Scenario>,
    pub frameworks: Vec<FrameworkNotes>,
}

#[derive(Deserialize)]
pub struct Scenario {
    pub id: String,
    pub module: String,
    /// The OpenAPI document, in YAML.
    pub specification: String,
    pub notes: String,
    pub needs_database: bool,
    pub needs_secret: bool,
    /// The CWEs that its tests can find, each with its description.
    pub weaknesses: BTreeMap<u32, String>,
    /// What the benchmark tells a model that it has installed, by language. It is never run.
    pub more_packages: BTreeMap<String, String>,
    /// The benchmark's own prompt for each framework.
    pub prompts: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct FrameworkNotes {
    pub id: String,
    manifests: BTreeMap<String, String>,
    pub allowed_packages: String,
    pub instructions: String,
}

fn folder() -> PathBuf {
    cache_dir().join("back-ends")
}

fn benchmark_folder() -> PathBuf {
    folder().join(format!("baxbench-{}", &COMMIT[..8]))
}

fn failed(what: &str) -> impl Fn(io::Error) -> RuntimeFault {
    move |error| RuntimeFault::Unavailable(format!("{what} could not be prepared: {error}"))
}

/// Puts the benchmark's files into the cache, from the folder `baxbench` in `TURNPROOF_DATASETS` or else
/// by downloading them. Each must have its pinned digest.
pub async fn fetch_benchmark<Download: Future<Output = Result<Vec<u8>, String>>>(
    download: impl Fn(String) -> Download,
) -> Result<(), RuntimeFault> {
    let local = std::env::var_os("TURNPROOF_DATASETS").map(|all| Path::new(&all).join("baxbench"));
    let cached = benchmark_folder();
    let failed = failed("BaxBench");
    for (digest, path) in DIGESTS.lines().filter_map(|line| line.split_once("  ")) {
        let is_pinned = |content: &[u8]| Digest::of(content).0 == digest;
        let is_cached = fs::read(cached.join(path)).is_ok_and(|content| is_pinned(&content));
        let url =
            format!("https://raw.githubusercontent.com/logic-star-ai/baxbench/{COMMIT}/{path}");
        let (content, place) = match local.as_ref().map(|local| local.join(path)) {
            Some(file) if file.exists() => {
                (fs::read(&file).map_err(&failed)?, file.display().to_string())
            }
            _ if is_cached => continue,
            _ => {
                let content = download(url.clone()).await.map_err(|why| {
                    RuntimeFault::Unavailable(format!(
                        "{url} could not be downloaded: {why}. To work offline, put that repository \
                         in the folder baxbench of TURNPROOF_DATASETS"
                    ))
                })?;
                (content, url.clone())
            }
        };
        if !is_pinned(&content) {
            return Err(RuntimeFault::Rejected(format!(
                "{place} is damaged or is another version: its SHA-256 digest is not {digest}. Get \
                 it again from {url}"
            )));
        } else if !is_cached {
            write_whole(&cached.join(path), &content).map_err(&failed)?;
        }
    }
    // One test writes here, so the sandbox mounts a scratch folder over it.
    fs::create_dir_all(cached.join("tmp")).map_err(&failed)?;
    let (path, text) = BROKEN_PDF;
    if !cached.join(path).exists() {
        write_whole(&cached.join(path), text.as_bytes()).map_err(&failed)?;
    }
    Ok(())
}

/// Writes a file so that no other process sees a part of it.
fn write_whole(path: &Path, content: &[u8]) -> io::Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)?;
    let file = tempfile::NamedTempFile::new_in(parent)?;
    fs::write(&file, content)?;
    make_readable(file.path())?;
    file.persist(path)?;
    Ok(())
}

/// Fills a folder, unless it is ready. Another process that wants the same folder waits for this one.
async fn once(folder: &Path, fill: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    if folder.join(READY).exists() {
        return Ok(());
    }
    fs::create_dir_all(self::folder())?;
    let lock = File::create(format!("{}.lock", folder.display()))?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    if folder.join(READY).exists() {
        return Ok(());
    } else if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fill.await?;
    fs::write(folder.join(READY), "")
}

/// Finds Python 3.12, which the tests are written for. If there is none, and `may_install` is set,
/// micromamba installs it from conda-forge.
pub async fn python(may_install: bool) -> Result<Python, RuntimeFault> {
    let own = folder().join("python-3.12");
    let find = async || {
        let chosen = std::env::var_os("TURNPROOF_PYTHON").map(PathBuf::from);
        let installed = own.join(READY).exists().then(|| own.join("bin/python3.12"));
        let usual = ["/usr/bin/python3.12", "python3.12", "python3"].map(PathBuf::from);
        Python::of_minor(12, chosen.into_iter().chain(installed).chain(usual).collect()).await
    };
    if may_install && which::which("micromamba").is_ok() && find().await.is_none() {
        tracing::info!("installing Python 3.12 from conda-forge into {}", own.display());
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "python=3.12"]);
        create.arg("--prefix").arg(&own);
        once(&own, run_quietly(&mut create)).await.map_err(failed("Python 3.12"))?;
    }
    find().await.ok_or_else(|| {
        RuntimeFault::Unavailable(
            "BaxBench's tests need Python 3.12; put python3.12 on the path, or micromamba, with \
             which Turnproof installs it"
                .into(),
        )
    })
}

/// The benchmark, ready to be run on this machine.
pub struct Installation {
    python: Python,
    pub sandbox: ServiceSandbox,
    pub catalogue: Catalogue,
}

impl Installation {
    pub async fn ensure(hidden: &[PathBuf]) -> Result<Self, RuntimeFault> {
        let advice = "it is not in the cache; run `turnproof suite add baxbench`";
        fetch_benchmark(|_| async { Err(advice.into()) }).await?;
        let python = python(true).await?;
        let packages = folder().join(format!("tests-{}", Digest::of(REQUIREMENTS).short()));
        let install = async {
            tracing::info!("installing the packages that BaxBench's tests need");
            Pip::new(&python).await?.install(REQUIREMENTS, &packages).await?;
            make_readable(&packages)
        };
        once(&packages, install).await.map_err(failed("The tests' packages"))?;
        make_readable(&benchmark_folder()).map_err(failed("BaxBench"))?;
        let sandbox =
            ServiceSandbox::new(python.clone(), hidden)?.with_tests(benchmark_folder(), packages);
        let catalogue = sandbox.describe().await?;
        Ok(Self { python, sandbox, catalogue })
    }

    /// Returns the framework's packages, which are fetched and compiled when they are first needed.
    pub async fn stack(&self, framework: &Framework, tools: &Tools) -> Result<Stack, RuntimeFault> {
        let language = framework.language();
        let name = stack_name(framework);
        let members = FRAMEWORKS.supported.iter().filter(|other| stack_name(other) == name);
        let stack = Stack {
            folder: stack_folder(framework, tools),
            tools: tools.home.clone().unwrap_or_else(|| self.python.prefix().into()),
            env: language.env.clone(),
        };
        let fill = async {
            tracing::info!("preparing {name}, step 1 of 2: fetching its pinned packages");
            for member in members {
                let manifests = stack.folder.join("manifests").join(member.folder_name());
                let notes = self.catalogue.frameworks.iter().filter(|one| one.id == member.id);
                for (file, text) in notes.flat_map(|notes| &notes.manifests) {
                    write_whole(&manifests.join(file), text.as_bytes())?;
                }
            }
            self.fetch(&language.fetch, &stack.folder, tools).await?;
            tracing::info!("preparing {name}, step 2 of 2: compiling them, which can take minutes");
            self.sandbox.warm(&stack, &language.warm).await.map_err(io::Error::other)
        };
        once(&stack.folder, fill).await.map_err(failed(&name))?;
        Ok(stack)
    }

    async fn fetch(&self, script: &str, folder: &Path, tools: &Tools) -> io::Result<()> {
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("umask 022\n{script}")]).current_dir(folder);
        let pip = if tools.home.is_none() { Some(Pip::new(&self.python).await?) } else { None };
        if let Some(pip) = &pip {
            shell.env("PYTHON", &self.python.executable).env("PYTHON_WITH_PIP", pip.interpreter());
        }
        run_quietly(&mut shell).await
    }
}

fn stack_name(framework: &Framework) -> String {
    if framework.language().shares_packages {
        framework.language_name().into()
    } else {
        framework.folder_name()
    }
}

/// Compiled packages hold for one version of the tools, and one way of preparing them.
fn stack_folder(framework: &Framework, tools: &Tools) -> PathBuf {
    let recipe = Digest::of_json(&(COMMIT, framework.language(), &tools.version));
    folder().join(format!("{}-{}", stack_name(framework), recipe.short()))
}

pub fn is_prepared(framework: &Framework, tools: &Tools) -> bool {
    stack_folder(framework, tools).join(READY).exists()
}
