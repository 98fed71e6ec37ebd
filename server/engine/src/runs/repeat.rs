//! Repeating a run from its manifest.

use turnproof_assistants::Endpoints;
use turnproof_domain::{JudgeSettings, Manifest, ModelSettings, Run};

use super::plan::Layout;
use super::{Design, RunRequest, Runs};
use crate::{Error, Result};

impl RunRequest {
    /// Builds the request that repeats a run. It keeps the manifest's endpoints, and an upload's
    /// manifest can name any address and any key: see [`Self::confined_to`].
    pub fn repeating(run: &Run) -> Result<Self> {
        let subject = run
            .manifest
            .subject
            .clone()
            .ok_or_else(|| unrepeatable(run, "its upload does not say how it was made"))?;
        Ok(Self {
            design: Design::SameAs(run.id.clone()),
            subjects: vec![subject],
            judge: run.manifest.judge.clone(),
            history: run.manifest.history,
            replies: run.manifest.replies,
            extraction: run.extraction(),
            gate: run.manifest.gate,
            added_files: run.manifest.added_files.clone(),
            system_prompt: run.manifest.system_prompt.clone(),
            agent: run.manifest.agent.as_ref().map(|agent| agent.name.clone()),
            concurrency: run.manifest.concurrency.unwrap_or(Self::DEFAULT_CONCURRENCY),
            budget: run.budget,
        })
    }

    /// Replaces each endpoint with the operator's matching one, and fails if there is none.
    pub fn confined_to(mut self, endpoints: &Endpoints) -> Result<Self> {
        let judge = self.judge.as_mut().map(|JudgeSettings { model, .. }| model);
        for ModelSettings { endpoint, .. } in self.subjects.iter_mut().chain(judge) {
            let name = endpoints.name_of(endpoint).ok_or_else(|| {
                Error::Input(format!(
                    "the run used {}, which is not set up here in the same way; add it to \
                     turnproof.toml",
                    endpoint.base_url
                ))
            })?;
            *endpoint = endpoints.named(name)?;
        }
        Ok(self)
    }
}

impl Runs<'_> {
    pub(super) async fn layout_of(&self, run: &Run) -> Result<Layout> {
        let earlier = run.manifest.clone();
        if !has_todays_prompts(&earlier) {
            return Err(unrepeatable(run, "it did not use this Turnproof's instructions"));
        }
        let used = earlier.suites;
        let suites = self.engine.suites().used_by(&used).await?;
        if let Some((_, suite)) = used
            .iter()
            .zip(&suites)
            .find(|(used, suite)| used.digest.as_ref() != Some(&suite.digest))
        {
            return Err(unrepeatable(
                run,
                &format!("its version of the suite {} is not here", suite.name),
            ));
        }
        // Copy only the fields that belong to the design. The request supplies the rest.
        let manifest = Manifest {
            suites: used,
            seed: earlier.seed,
            samples: earlier.samples,
            catalogue: earlier.catalogue,
            instructions: earlier.instructions,
            instruction_set: earlier.instruction_set,
            context: earlier.context,
            hints: earlier.hints,
            ..Manifest::uploaded(earlier.protocol, earlier.turns)
        };
        Ok(Layout { suites, keys: self.engine.store.conversation_keys(run).await?, manifest })
    }
}

pub(crate) fn has_todays_prompts(manifest: &Manifest) -> bool {
    manifest.catalogue == Some(turnproof_protocols::for_run(manifest).prompt_digest())
}

fn unrepeatable(run: &Run, why: &str) -> Error {
    Error::Input(format!("run {} cannot be repeated: {why}", run.id))
}
