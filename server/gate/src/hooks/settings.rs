//! Installs the gate for the agents whose hooks are entries in a JSON file.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{COMMAND_MARKER, Host};
use crate::{Error, Result, read_text, write_file};

struct Convention {
    file: &'static str,
    /// The events that follow a tool, and the tools that can edit.
    after_tool: (&'static [&'static str], &'static str),
    stop: &'static str,
}

fn convention(host: Host) -> Convention {
    let (file, after_tool, stop): (_, (&[_], _), _) = match host {
        // A command that edits and then fails fires only the second event.
        Host::Claude => (
            ".claude/settings.json",
            (&["PostToolUse", "PostToolUseFailure"], "Edit|MultiEdit|Write|NotebookEdit|Bash"),
            "Stop",
        ),
        Host::Codex => (".codex/hooks.json", (&["PostToolUse"], "apply_patch|Bash"), "Stop"),
        Host::Gemini => (
            ".gemini/settings.json",
            (&["AfterTool"], "write_file|replace|run_shell_command"),
            "AfterAgent",
        ),
        // Cursor and OpenHands show the model nothing that a hook says after an edit.
        Host::Cursor => (".cursor/hooks.json", (&[], ""), "stop"),
        _ => (".openhands/hooks.json", (&[], ""), "stop"),
    };
    Convention { file, after_tool, stop }
}

pub fn install(
    root: &Path,
    host: Host,
    command: &str,
    seconds: u64,
    only_on_stop: bool,
) -> Result<(PathBuf, bool)> {
    let Convention { file, after_tool: (tool_events, tools), stop } = convention(host);
    let timeout = if host == Host::Gemini { seconds * 1000 } else { seconds };
    let hooks = json!([{"type": "command", "command": command, "timeout": timeout}]);
    let on_stop = match host {
        Host::Cursor => json!({"command": command, "timeout": timeout}),
        Host::Openhands => json!({"matcher": "*", "hooks": hooks}),
        _ => json!({"hooks": hooks}),
    };
    let path = root.join(file);
    let unreadable = |why: String| {
        Error::Input(format!(
            "{file} was left as it is, since {why}. Add this to its hooks for {stop} by hand: {on_stop}"
        ))
    };
    let text = read_text(&path)?;
    let before: Value = match text.trim_start_matches('\u{feff}').trim() {
        "" if host == Host::Cursor => json!({"version": 1}),
        "" => json!({}),
        text => serde_json::from_str(text)
            .map_err(|error| unreadable(format!("it is not plain JSON ({error})")))?,
    };
    let mut settings = before.clone();
    // OpenHands also reads Claude Code's layout, and takes no mixture of the two.
    let (events, stop) = match (host, settings.get("hooks").is_some()) {
        (Host::Openhands, false) => (settings.as_object_mut(), stop),
        (_, has_hooks) => {
            let hooks = settings.as_object_mut().map(|all| all.entry("hooks").or_insert(json!({})));
            (
                hooks.and_then(Value::as_object_mut),
                if host == Host::Openhands && has_hooks { "Stop" } else { stop },
            )
        }
    };
    let events = events.ok_or_else(|| unreadable("it has no place for hooks".into()))?;
    let after_tool = (!only_on_stop).then(|| json!({"matcher": tools, "hooks": hooks}));
    let wanted = tool_events
        .iter()
        .map(|event| (*event, after_tool.clone()))
        .chain([(stop, Some(on_stop.clone()))]);
    let is_ours = |entry: &Value| entry.to_string().contains(COMMAND_MARKER);
    for (event, entry) in wanted {
        if entry.is_none() && !events.contains_key(event) {
            continue;
        }
        let entries = events.entry(event).or_insert(json!([])).as_array_mut();
        let entries = entries.ok_or_else(|| unreadable("its hooks are not a list".into()))?;
        match entry {
            Some(entry) if !entries.iter().any(is_ours) => entries.push(entry),
            Some(_) => {}
            // The user may have put a hook of their own in the same entry.
            None => entries.retain_mut(|entry| {
                let was_ours = is_ours(entry);
                let Some(hooks) = entry.get_mut("hooks").and_then(Value::as_array_mut) else {
                    return true;
                };
                hooks.retain(|hook| !is_ours(hook));
                !(was_ours && hooks.is_empty())
            }),
        }
    }
    if settings != before {
        write_file(&path, format!("{settings:#}\n").as_bytes())?;
    }
    Ok((path, settings != before))
}
