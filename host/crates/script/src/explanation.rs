//! Saying why a call failed, and where in the script's source.

use std::collections::BTreeMap;
use std::fmt;

use retick_core::text::printable;
use serde::Serialize;

use crate::wit::call_stack::Frame;

/// The lines that are shown before and after the one that faulted.
const CONTEXT_LINES: usize = 2;
const MAX_STACK_LINES: usize = 16;
const MAX_LINE_BYTES: usize = 300;

/// The text of a script's source files, by path. It is empty for a compiled script.
pub type SourceTexts = BTreeMap<String, String>;

/// Why a call failed. All of its text is safe to log.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// One line, which ends with the file and the line if they are known.
    pub message: String,
    /// The source around that line, or nothing.
    pub source: String,
    /// A line for each call that was under way, innermost first.
    pub stack: Vec<String>,
}

/// Some lines of a source file, around the one that matters.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Excerpt {
    pub file: String,
    pub line: usize,
    /// The number of the first of `lines`.
    pub first: usize,
    pub lines: Vec<String>,
}

impl Explanation {
    /// One that names no place.
    pub fn plain(message: String) -> Self {
        Self { message, ..Self::default() }
    }

    /// One that names the innermost of these frames that is in the script's own source.
    pub fn located(message: &str, mut frames: Vec<Frame>, sources: &SourceTexts) -> Self {
        // The SDK's frames would only hide the modder's.
        frames.retain(|frame| sources.is_empty() || sources.contains_key(&frame.file));
        let (named, message) = split_place(message, sources);
        // A syntax error has a place that no call has reached.
        let place = named.or_else(|| frames.first().map(|frame| (&*frame.file, frame.line)));
        let Some((file, line)) = place else { return Self::plain(message.into()) };
        let excerpt = sources.get(file).and_then(|text| Excerpt::around(file, text, line as usize));
        Self {
            message: format!("{message} (at {}:{line})", printable(file, MAX_LINE_BYTES)),
            source: excerpt.map(|excerpt| excerpt.to_string()).unwrap_or_default(),
            stack: stack_lines(&frames),
        }
    }
}

/// Takes off the `FILE:LINE: ` with which Lua begins a message. It is kept only if that file is one
/// of these, and not the SDK's.
fn split_place<'a>(message: &'a str, sources: &SourceTexts) -> (Option<(&'a str, u32)>, &'a str) {
    let parts = message.split_once(": ").and_then(|(place, rest)| {
        let (file, line) = place.rsplit_once(':')?;
        Some((file, line.parse().ok()?, rest))
    });
    match parts {
        Some((file, line, rest)) if sources.contains_key(file) => (Some((file, line)), rest),
        Some((file, _, rest)) if file.starts_with("sdk/") => (None, rest),
        _ => (None, message),
    }
}

fn stack_lines(frames: &[Frame]) -> Vec<String> {
    let mut lines = Vec::new();
    // Runaway recursion gives the same frame over and over.
    for run in frames.chunk_by(|one, other| one.file == other.file && one.line == other.line) {
        if lines.len() == MAX_STACK_LINES {
            lines.push("and more".into());
            break;
        }
        let Frame { file, line, function } = &run[0];
        let mut text = match function.as_str() {
            "" => format!("at {file}:{line}"),
            function => format!("at {file}:{line}, in {function}"),
        };
        if run.len() > 2 {
            text += ", many times";
        }
        lines.push(printable(&text, MAX_LINE_BYTES));
    }
    lines
}

/// Writes what follows a message: the source, and then the stack. Every line is indented, so that
/// none can pass for a line of the log.
pub fn write_trace(
    formatter: &mut fmt::Formatter<'_>,
    source: &str,
    stack: &[String],
) -> fmt::Result {
    for line in source.lines().chain(stack.iter().map(String::as_str)) {
        write!(formatter, "\n  {line}")?;
    }
    Ok(())
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        write_trace(formatter, &self.source, &self.stack)
    }
}

impl std::error::Error for Explanation {}

impl Excerpt {
    /// The lines around this one, if the text has it.
    pub fn around(file: &str, text: &str, line: usize) -> Option<Self> {
        text.lines().nth(line.checked_sub(1)?)?;
        let first = line.saturating_sub(CONTEXT_LINES).max(1);
        let lines = text.lines().take(line + CONTEXT_LINES).skip(first - 1);
        let lines = lines.map(|line| printable(&line.replace('\t', "    "), MAX_LINE_BYTES));
        Some(Self { file: file.into(), line, first, lines: lines.collect() })
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = (self.line + CONTEXT_LINES).to_string().len();
        for (number, text) in (self.first..).zip(&self.lines) {
            let mark = if number == self.line { '>' } else { ' ' };
            writeln!(formatter, "{}", format!("{mark} {number:>width$} | {text}").trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explained(message: &str, frames: &[(&str, u32, &str)]) -> String {
        let sources = [("a.lua".into(), "one\n\ttwo\x1b\n\nfour\nfive".into())].into();
        let frame = |&(file, line, function): &(&str, u32, &str)| Frame {
            file: file.into(),
            line,
            function: function.into(),
        };
        Explanation::located(message, frames.iter().map(frame).collect(), &sources).to_string()
    }

    #[test]
    fn a_fault_shows_the_modders_own_lines() {
        let frames = [("sdk/world.lua", 9, "get"), ("a.lua", 2, "jump"), ("a.lua", 5, "")];
        let expected = "no luck (at a.lua:2)\n    1 | one\n  > 2 |     two\\u{1b}\n    3 |\n    \
                        4 | four\n  at a.lua:2, in jump\n  at a.lua:5";
        assert_eq!(explained("sdk/world.lua:9: no luck", &frames), expected);
    }

    #[test]
    fn a_place_in_the_message_counts_only_if_it_is_in_the_source() {
        assert!(explained("a.lua:5: bad", &[]).starts_with("bad (at a.lua:5)\n    3 |\n"));
        assert_eq!(explained("a.lua:0: bad", &[]), "bad (at a.lua:0)");
        assert_eq!(explained("at 12:30: lunch", &[]), "at 12:30: lunch");
    }

    #[test]
    fn a_deep_stack_is_cut_short() {
        let same = explained("deep", &[("a.lua", 9, "again"); 60]);
        assert_eq!(same, "deep (at a.lua:9)\n  at a.lua:9, in again, many times");
        let mutual = explained("deep", &[("a.lua", 8, "ping"), ("a.lua", 9, "pong")].repeat(30));
        assert_eq!(mutual.lines().count(), 1 + MAX_STACK_LINES + 1);
    }
}
