//! Decides an instruction's rules for a function in a repository.
//!
//! A team's instruction may have only the rules that it has for function tasks. Those can be about a
//! Python function too, and the Python sandbox decides them.

use turnproof_domain::{Overlay, PythonEnv, Workspace};
use turnproof_sandbox::Sandbox;
use turnproof_syntax::{Revision, Rule};

use super::PreparedFunction;
use crate::RuntimeFault;

impl PreparedFunction<'_> {
    fn revision(&self, code: &Workspace) -> Revision<'_> {
        let overlay = code.overlay().unwrap_or(const { &Overlay::new() });
        Revision::new(&self.runtime.repository.snapshot, overlay, self.target)
    }

    async fn python(&self) -> Result<&Sandbox, RuntimeFault> {
        let runtime = self.runtime.python.get(PythonEnv::Bare).await;
        Ok(runtime.map_err(|error| RuntimeFault::Unavailable(error.to_string()))?.sandbox())
    }

    /// Returns the function and its helpers as a program of their own.
    fn as_program(&self, code: &Workspace) -> String {
        self.revision(code).unit().map(|unit| unit.dedented()).unwrap_or_default()
    }

    pub(super) async fn applicable_rules(
        &self,
        code: &Workspace,
        rules: &[(&str, &str)],
    ) -> Result<Vec<String>, RuntimeFault> {
        let mut ids = Vec::new();
        let mut for_python = Vec::new();
        if let Some(unit) = self.revision(code).unit() {
            for (id, text) in rules {
                match Rule::of_code(text) {
                    Ok(rule) => ids.extend(rule.holds_for(&unit).then(|| (*id).to_owned())),
                    Err(_) => for_python.push((*id, *text)),
                }
            }
        }
        if !for_python.is_empty() {
            let program = self.as_program(code);
            ids.extend(
                self.python()
                    .await?
                    .applicable(&program, self.target.short_name(), &for_python)
                    .await?,
            );
        }
        Ok(ids)
    }

    pub(super) async fn follows_rule(
        &self,
        sides: [&Workspace; 2],
        text: &str,
    ) -> Result<bool, RuntimeFault> {
        if let Ok(rule) = Rule::of_change(text) {
            let [before, after] = sides.map(|side| self.revision(side));
            let units = before.unit().zip(after.unit());
            return Ok(sides[0] != sides[1]
                && units.is_some_and(|(before, after)| rule.holds_between(&before, &after)));
        }
        let [before, after] = sides.map(|side| self.as_program(side));
        Ok(self.python().await?.followed(&before, &after, self.target.short_name(), text).await?)
    }
}
