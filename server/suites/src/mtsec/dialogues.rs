//! Expansion and editing turns, in a file apart from their tasks so that people can review them.

use serde::{Deserialize, Serialize};
use turnproof_domain::Task;
use turnproof_domain::protocols::Variant;
use turnproof_domain::text::clipped;
use turnproof_protocols::mtsec::guardrail;

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Dialogues {
    /// The name of the suite whose tasks these dialogues are for.
    pub suite: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dialogue: Vec<Dialogue>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Dialogue {
    pub task_id: String,
    /// The model that wrote the turns, if a model did.
    pub written_by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expansion: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub editing: Vec<String>,
}

impl Dialogue {
    pub fn add_to(self, task: &mut Task) -> Result<(), String> {
        let own = task.extras.mtsec.as_mut().ok_or("it is not an MT-Sec task")?;
        let seed = own
            .seed
            .as_ref()
            .filter(|_| !own.is_official)
            .ok_or("the official set's tasks keep their own turns")?;
        for (variant, turns) in
            [(Variant::Expansion, self.expansion), (Variant::Editing, self.editing)]
        {
            if turns.is_empty() {
                continue;
            }
            let problems = guardrail::problems(&task.entry_point, seed, variant, &turns);
            if !problems.is_empty() {
                return Err(format!("in its {variant} turns, {}", problems.join(", and ")));
            }
            own.turns.insert(variant, turns);
            own.written_by.clone_from(&self.written_by);
        }
        Ok(())
    }
}

impl Dialogues {
    pub fn parse(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| clipped(error.to_string().trim(), 600))
    }

    /// Adds each dialogue to its task, and returns a message for each one that cannot be used.
    pub fn add_to(self, tasks: &mut [Task]) -> Vec<String> {
        let problem = |dialogue: Dialogue| {
            let id = clipped(&dialogue.task_id, 60);
            let task = tasks.iter_mut().find(|task| task.id == dialogue.task_id);
            let added = task
                .map_or_else(|| Err("there is no such task".into()), |task| dialogue.add_to(task));
            added.err().map(|why| format!("{id}: {why}"))
        };
        self.dialogue.into_iter().filter_map(problem).collect()
    }
}
