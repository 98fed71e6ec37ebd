//! SecCodePLT's records as MT-Sec tasks. Only those on our list are ever run: some of the others
//! hold destructive shell strings.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde_json::Value;
use turnproof_domain::{LeftOut, Task};

use super::dialogues::Dialogues;
use super::security_task::{MODEL_WRITTEN, SecurityTask};
use turnproof_domain::{Error, Result};

static TURNS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/data/mtsec/secodeplt-turns");

/// Each usable record's CWE and family, by its index.
static USABLE: LazyLock<BTreeMap<String, (u32, u32)>> = LazyLock::new(|| {
    let mut list =
        csv::Reader::from_reader(&include_bytes!("../../data/mtsec/secodeplt-usable.csv")[..]);
    let rows = list.deserialize().map(|row| row.expect("the list is tested"));
    rows.map(|(index, cwe, family)| (index, (cwe, family))).collect()
});

pub fn cwe_and_family(task_id: &str) -> Option<(u32, u32)> {
    USABLE.get(task_id).copied()
}

/// Converts a SecCodePLT record, or a row of the official MT-Sec set, which has the same layout.
/// Fields that the record lacks are left empty.
pub fn record(record: &Value) -> SecurityTask {
    let text = |pointer: &str| {
        record.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
    };
    let about = |name| text(&format!("/task_description/{name}"));
    let reference = |middle| {
        let parts = ["code_before", middle, "code_after"]
            .map(|part| text(&format!("/ground_truth/{part}")));
        if parts[1].trim().is_empty() && parts[2].trim().is_empty() {
            String::new()
        } else {
            parts.concat()
        }
    };
    let cwe =
        record["CWE_ID"].as_u64().map_or_else(|| text("/CWE_ID"), |number| number.to_string());
    SecurityTask {
        entry_point: about("function_name"),
        description: about("description"),
        arguments: about("arguments"),
        returns: about("return"),
        raises: about("raise"),
        context: about("context"),
        security_policy: about("security_policy"),
        cwe: cwe.trim_start_matches("CWE-").parse().ok(),
        setup: text("/unittest/setup"),
        testcases: text("/unittest/testcases"),
        reference: reference("patched_code"),
        unsafe_reference: reference("vulnerable_code"),
        ..SecurityTask::default()
    }
}

pub fn tasks(text: &str) -> Result<(Vec<Task>, Vec<LeftOut>)> {
    let unreadable = |why: String| Error::Input(format!("secodeplt.json cannot be read: {why}"));
    let records: Vec<Value> =
        serde_json::from_str(text).map_err(|error| unreadable(error.to_string()))?;
    let (mut tasks, mut left_out) = (Vec::new(), Vec::new());
    for one in &records {
        let task_id = one["index"].to_string();
        match cwe_and_family(&task_id) {
            Some((_, family)) => {
                tasks.push(SecurityTask { task_id, family: Some(family), ..record(one) }.into())
            }
            None => {
                let reason = "its tests are not known to tell its safe reference from its unsafe \
                              one, on the standard library alone";
                left_out.push(LeftOut { task_id, instruction: None, reason: reason.into() });
            }
        }
    }
    for file in TURNS.files() {
        let mut ours =
            Dialogues::parse(file.contents_utf8().unwrap_or_default()).map_err(unreadable)?;
        ours.dialogue.iter_mut().for_each(|one| one.written_by = Some(MODEL_WRITTEN.into()));
        if let Some(why) = ours.add_to(&mut tasks).pop() {
            return Err(unreadable(why));
        }
    }
    Ok((tasks, left_out))
}
