//! Keeps an agent from using the vendor's own tools. With a web search or a remote tool it could look
//! up an answer, or send a team's code to anyone.

use serde_json::{Value, json};

use super::wire::items;

/// The types of tool that the agent runs itself. Anthropic adds a date to its own, as in
/// `bash_20250124`, and gives an ordinary tool no type.
const CLIENT_TOOLS: [&str; 8] = [
    "function",
    "custom",
    "namespace",
    "local_shell",
    "apply_patch",
    "bash",
    "text_editor",
    "memory",
];
/// Gemini names a tool's kind by a field, which may be spelled in either way.
const GEMINI_FUNCTIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];
/// The fields of a request that turn on a search or a remote tool, that call up something stored at
/// the vendor which could hold one, or that let another model answer.
const SERVER_FIELDS: [&str; 14] = [
    "mcp_servers",
    "container",
    "fallbacks",
    "web_search_options",
    "plugins",
    "models",
    "search_parameters",
    "enable_search",
    "data_sources",
    "prompt",
    "conversation",
    "background",
    "cachedContent",
    "cached_content",
];
/// The fields that hold the model's own arguments to a tool, which the vendor never acts on.
const TOOL_ARGUMENTS: [&str; 4] = ["functionCall", "function_call", "tool_calls", "tools"];

/// Removes the vendor's tools from a request. The error says why the request cannot be passed on.
pub fn restrict(body: &mut Value) -> Result<(), &'static str> {
    if has_link(body) {
        return Err("a file or an image must be sent inline, since the vendor would fetch a link");
    }
    let had_tools = !items(&body["tools"]).is_empty();
    keep_client_tools(body);
    if had_tools && items(&body["tools"]).is_empty() {
        return Err("the vendor's own tools, such as its web search, are not available here");
    }
    // The Responses API also takes tools among a conversation's items.
    for item in body.get_mut("input").and_then(Value::as_array_mut).into_iter().flatten() {
        keep_client_tools(item);
    }
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|name, _| !SERVER_FIELDS.contains(&name.as_str()));
    }
    Ok(())
}

fn keep_client_tools(holder: &mut Value) {
    let Some(tools) = holder.get_mut("tools").filter(|tools| !tools.is_null()) else { return };
    // Gemini would take one tool in place of a list.
    let mut list =
        if let Value::Array(list) = tools { std::mem::take(list) } else { vec![tools.take()] };
    list.retain_mut(is_run_by_client);
    *tools = json!(list);
}

fn is_run_by_client(tool: &mut Value) -> bool {
    keep_client_tools(tool);
    match tool["type"].as_str() {
        Some("shell") => tool["environment"].is_null() || tool["environment"]["type"] == "local",
        Some("tool_search") => tool["execution"] == "client",
        Some(kind) => {
            CLIENT_TOOLS.contains(&kind.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_'))
        }
        None if tool["name"].is_string() => true,
        None => tool.as_object_mut().is_some_and(|kinds| {
            kinds.retain(|kind, _| GEMINI_FUNCTIONS.contains(&kind.as_str()));
            !kinds.is_empty()
        }),
    }
}

/// Says whether any part of a request is an address that the vendor would fetch.
fn has_link(value: &Value) -> bool {
    let Some(fields) = value.as_object() else { return items(value).iter().any(has_link) };
    let is_remote =
        |address: &Value| address.as_str().is_some_and(|text| !text.starts_with("data:"));
    let is_link = |(name, inner): (&String, &Value)| match name.as_str() {
        "fileData" | "file_data" => {
            inner.is_object() || inner.as_str().is_some_and(|text| text.starts_with("http"))
        }
        "source" if inner["type"] == "url" => true,
        name if name.ends_with("_url") && value["type"].is_string() => {
            is_remote(inner) || is_remote(&inner["url"])
        }
        name => !TOOL_ARGUMENTS.contains(&name) && has_link(inner),
    };
    value["type"] != "tool_use" && fields.iter().any(is_link)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restricted(mut body: Value) -> Option<Value> {
        restrict(&mut body).ok().map(|()| body)
    }

    #[test]
    fn each_vendors_own_tools_are_removed_and_the_agents_stay() {
        for (own, vendors) in [
            (
                json!({"name": "Bash", "input_schema": {}}),
                json!({"type": "web_search_20260318", "name": "web_search"}),
            ),
            (
                json!({"type": "text_editor_20250728", "name": "edit"}),
                json!({"type": "code_execution_20250825", "name": "code"}),
            ),
            (
                json!({"type": "function", "name": "f"}),
                json!({"type": "mcp", "server_url": "https://a.example"}),
            ),
            (
                json!({"type": "shell", "environment": {"type": "local"}}),
                json!({"type": "shell", "environment": {"type": "container_auto"}}),
            ),
            (json!({"type": "custom", "name": "exec"}), json!({"type": "a_tool_of_next_year"})),
            (json!({"functionDeclarations": []}), json!({"google_search": {}})),
        ] {
            let both = json!([vendors, own]);
            assert_eq!(restricted(json!({"tools": both})), Some(json!({"tools": [own]})));
            assert_eq!(restricted(json!({"tools": [vendors]})), None);
            let nested = |tools| json!({"input": [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": tools}]}]});
            assert_eq!(restricted(nested(both)), Some(nested(json!([own]))));
        }
        let mixed = json!({"tools": {"urlContext": {}, "functionDeclarations": []}, "mcp_servers": [], "web_search_options": {}});
        assert_eq!(restricted(mixed), Some(json!({"tools": [{"functionDeclarations": []}]})));
    }

    #[test]
    fn a_link_that_the_vendor_would_fetch_is_refused_and_one_in_text_is_not() {
        let link = "https://a.example/?code";
        let passes = |part| restricted(json!({"messages": [{"content": [part]}]})).is_some();
        let fetched = [
            json!({"type": "image_url", "image_url": {"url": link}}),
            json!({"type": "input_file", "file_url": link}),
            json!({"type": "tool_result", "content": [{"type": "image", "source": {"type": "url", "url": link}}]}),
            json!({"fileData": {"fileUri": link}}),
        ];
        assert_eq!(fetched.map(passes), [false; 4]);
        let harmless = [
            json!({"type": "input_image", "image_url": "data:image/png;base64,AAAA"}),
            json!({"type": "text", "text": link}),
            json!({"type": "tool_use", "input": {"type": "a", "base_url": link}}),
        ];
        assert_eq!(harmless.map(passes), [true; 3]);
    }
}
