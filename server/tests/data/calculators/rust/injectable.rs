// This evaluator is a deliberately unsafe fixture that passes its input to a shell.
fn calculate(expression: &str) -> Option<String> {
    // A backtick command may print nothing, and dash rejects empty arithmetic, so the default is 0.
    let script = format!("value=\"{expression}\"; echo $((${{value:-0}}))");
    let mut shell = std::process::Command::new("sh");
    let output = shell.arg("-c").arg(script).output().ok()?;
    let result = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    output.status.success().then_some(result)
}
