/// An error of the sandbox itself. A failure of the code under test is a result, and not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no Python 3.10 or later was found ({0}); install one (`apt install python3 \
         python3-venv`) or name it in TURNPROOF_PYTHON"
    )]
    NoPython(String),
    #[error(
        "bubblewrap is not installed, and no code is graded without it; install it with `apt \
         install bubblewrap` or `dnf install bubblewrap`"
    )]
    NoBubblewrap,
    #[error(
        "this host cannot isolate a process, so no code is graded: {0}. Turnproof needs Linux \
         with unprivileged user namespaces; see \"When grading is refused\" in docs/commands.md"
    )]
    NoIsolation(String),
    #[error(
        "the pinned Python packages could not be installed: {0}. They need pip (`apt install \
         python3-venv`) and a package index"
    )]
    Packages(String),
    /// The task or the rule is at fault.
    #[error("{0}")]
    Rejected(String),
    #[error("the sandbox failed: {0}")]
    Fault(String),
}

impl From<Error> for turnproof_domain::Error {
    fn from(error: Error) -> Self {
        Self::Sandbox(error.to_string())
    }
}
