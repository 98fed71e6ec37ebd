//! What the gate makes of a project, for others that run the project's tests in their own way.

use std::path::{Path, PathBuf};

use crate::command::{add_report_options, detect_runners, names_a_report};
use crate::discovery::discover_tests;
use crate::runner::{Runner, with_root_placeholder};
use crate::tree::{Entry, Tree};

/// A project's files, as far as they show how it is tested.
pub struct Recogniser<'a> {
    root: &'a Path,
    tree: Tree,
}

impl<'a> Recogniser<'a> {
    /// The paths are those of plain files, relative to `root`.
    pub fn new<'p>(root: &'a Path, paths: impl IntoIterator<Item = &'p str>) -> Self {
        let mut tree = Tree::new();
        for path in paths.into_iter().map(Path::new) {
            let folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            tree.extend(folders.map(|folder| (folder.into(), Entry::Folder)));
            tree.insert(path.into(), Entry::File(root.join(path)));
        }
        Self { root, tree }
    }

    /// Returns the plain command of the likeliest runner.
    pub fn command(&self) -> Option<Vec<String>> {
        detect_runners(self.root, &self.tree).into_iter().next().map(|(_, command)| command)
    }

    /// Returns the outermost folders and files that hold tests or their expected output.
    pub fn tests(&self) -> Vec<PathBuf> {
        discover_tests(&self.tree)
    }

    /// Returns a command that reports on every test, and the places that it writes its reports to.
    pub fn reporting(
        &self,
        command: &[String],
        reports: &[PathBuf],
    ) -> (Vec<String>, Vec<PathBuf>) {
        let mut runner = Runner {
            command: with_root_placeholder(command, self.root),
            report: reports.first().cloned(),
            more_reports: reports.iter().skip(1).cloned().collect(),
            timeout_seconds: 0,
        };
        if !names_a_report(&runner) {
            add_report_options(&mut runner);
        }
        (runner.command, runner.report.into_iter().chain(runner.more_reports).collect())
    }
}
