//! What a script logs and prints in one call.

use retick_core::text::printable;

use crate::LogLevel;

/// Lines past this many in one call are dropped.
const MAX_LINES: usize = 32;
pub const MAX_LINE_BYTES: usize = 1000;

/// Collects whole log lines, and splits printed bytes into lines.
#[derive(Default)]
pub struct Lines {
    whole: Vec<(LogLevel, String)>,
    /// What has been printed since the last line feed.
    open: Option<(LogLevel, Vec<u8>)>,
}

impl Lines {
    /// Adds a whole line, which must be safe to log already.
    pub fn push(&mut self, level: LogLevel, line: String) {
        self.end_line();
        if self.whole.len() < MAX_LINES {
            self.whole.push((level, line));
        }
    }

    /// Adds raw output. It is decoded only when a line ends, since a character may span two writes.
    pub fn print(&mut self, level: LogLevel, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.open.as_ref().is_some_and(|(open, _)| *open != level) {
                self.end_line();
            }
            if self.whole.len() == MAX_LINES {
                return;
            }
            let (_, line) = self.open.get_or_insert((level, Vec::new()));
            // A little more than fits, so that the cut is marked.
            line.extend(piece.iter().take((MAX_LINE_BYTES + 8).saturating_sub(line.len())));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// Ends the call, so that nothing of it is kept outside a snapshot.
    pub fn take(&mut self) -> Vec<(LogLevel, String)> {
        self.end_line();
        std::mem::take(&mut self.whole)
    }

    fn end_line(&mut self) {
        if let Some((level, line)) = self.open.take() {
            let text = String::from_utf8_lossy(&line);
            self.whole.push((level, printable(text.trim_end(), MAX_LINE_BYTES)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::LogLevel::{Info, Warn};
    use super::*;

    #[test]
    fn printed_pieces_become_lines() {
        let mut lines = Lines::default();
        for (level, piece) in
            [(Info, &b"caf\xc3"[..]), (Info, b"\xa9\r\nau"), (Warn, b"lait\n"), (Info, b"\xff")]
        {
            lines.print(level, piece);
        }
        let expected = [(Info, "café"), (Info, "au"), (Warn, "lait"), (Info, "\u{fffd}")];
        assert_eq!(lines.take(), expected.map(|(level, line)| (level, line.to_owned())));

        lines.print(Info, &[&[b'x'; 5000][..], &[b'\n'; 100]].concat());
        let flood = lines.take();
        assert_eq!(
            (flood.len(), &flood[0].1),
            (MAX_LINES, &format!("{}…", "x".repeat(MAX_LINE_BYTES)))
        );
    }
}
