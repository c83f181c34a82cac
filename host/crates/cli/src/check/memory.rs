//! Warns of a script that will run out of memory later in a match than a check plays.

use retick_core::text::size;
use retick_sim::Fault;

/// About half an hour.
const LONG_MATCH_FRAMES: u64 = 100_000;

const REMEDY: &str = "Free what it no longer needs";
const TOOLCHAINS: &str = ". Two toolchains cause this by themselves: componentize-py leaks each \
    empty list or string that crosses the boundary, and StarlingMonkey, jco's default engine, \
    collects garbage too late. `retick build` has neither fault, and jco's `--backend quickjs` \
    avoids the second";

/// How a script's memory grew in the second half of a check. The first half is left out, since
/// every script grows as it starts.
pub(super) struct Growth {
    pub frames: u32,
    pub halfway_bytes: usize,
    pub final_bytes: usize,
    pub limit_bytes: usize,
}

impl Growth {
    /// The cause and the remedy, if the script has run out of memory or will in a long match.
    pub fn warning(&self, faults: &[Fault], is_from_source: bool) -> Option<String> {
        let remedy = format!("{REMEDY}{}", if is_from_source { "" } else { TOOLCHAINS });
        if faults.iter().any(|fault| fault.message.contains("more memory than the limit")) {
            return Some(format!("It ran out of memory. {remedy}"));
        }
        let grown_bytes = self.final_bytes.saturating_sub(self.halfway_bytes);
        let growing_frames = self.frames - self.frames / 2;
        let room = self.limit_bytes.saturating_sub(self.final_bytes) as u64;
        let frames_left = (room * u64::from(growing_frames)).checked_div(grown_bytes as u64)?;
        let last_frame = u64::from(self.frames) + frames_left;
        (last_frame < LONG_MATCH_FRAMES).then(|| {
            format!(
                "Its memory grew by {} in the last {growing_frames} frames. At that rate it reaches \
                 the limit of {} near frame {last_frame}. {remedy}",
                size(grown_bytes),
                size(self.limit_bytes)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_growth_that_ends_a_long_match_is_warned_of() {
        let warning = |grown_bytes: usize| {
            let final_bytes = 14 << 20;
            let halfway_bytes = final_bytes - grown_bytes;
            Growth { frames: 1000, halfway_bytes, final_bytes, limit_bytes: 64 << 20 }
                .warning(&[], true)
        };
        assert_eq!(warning(0), None);
        assert_eq!(warning(192 << 10), None);
        assert!(warning(1 << 20).unwrap().contains("limit of 64 MiB near frame 26000"));
    }
}
