//! Parses and writes Markdown's fenced code blocks.

#[derive(Default)]
pub struct Block {
    /// The last line of prose before the block.
    pub caption: String,
    /// Every line of prose since the block before.
    pub introduction: Vec<String>,
    /// All that follows the opening fence on its line.
    pub info: String,
    /// The language named after the opening fence, in lower case.
    pub language: String,
    pub text: String,
}

impl Block {
    pub fn is_diff(&self) -> bool {
        matches!(&*self.language, "diff" | "patch" | "udiff")
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Returns the reply's fenced blocks in order. The last may be unclosed.
pub fn blocks(reply: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = reply.lines();
    let mut introduction: Vec<String> = Vec::new();
    while let Some(line) = lines.next() {
        // A fence may end a sentence, as in "Here it is: ```python".
        let start = line.find("```");
        if let prose = line[..start.unwrap_or(line.len())].trim()
            && !prose.is_empty()
        {
            introduction.push(prose.into());
        }
        let Some(start) = start else { continue };
        let info = line[start..].trim_start_matches('`');
        if info.contains('`') || (start > indent(line) && info.trim().contains(' ')) {
            continue;
        }
        let (fence, margin) = (&line[start..line.len() - info.len()], indent(line));
        let language = info.split_whitespace().next().unwrap_or_default().to_lowercase();
        let mut block = Block {
            caption: introduction.last().cloned().unwrap_or_default(),
            introduction: std::mem::take(&mut introduction),
            info: info.into(),
            language,
            text: String::new(),
        };
        // In a diff, a fence after a space is a line of context.
        let slack = if block.is_diff() { 0 } else { 3 };
        let closes =
            |line: &str| indent(line) <= margin + slack && line.trim_start().starts_with(fence);
        for line in lines.by_ref().take_while(|line| !closes(line)) {
            let line = &line[indent(line).min(margin)..];
            // Models sometimes close a block on its last line of code.
            let glued = line.trim_end().strip_suffix(fence).filter(|code| {
                slack > 0 && !code.trim().is_empty() && !code.contains('#') && !code.ends_with('`')
            });
            block.text.extend([glued.unwrap_or(line), "\n"]);
            if glued.is_some() {
                break;
            }
        }
        blocks.push(block);
    }
    blocks
}

/// Wraps Python code in a fence that is longer than any run of backticks in the code.
pub fn fenced(code: &str) -> String {
    fenced_as("python", code)
}

pub fn fenced_as(language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}
