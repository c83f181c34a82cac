//! A match's state under one ruleset, with its ring of recent frames.

use std::sync::Arc;

use retick_core::log::{Checksum, Entry, Frame};
use retick_script::journal::{Depth, Journal};
use retick_script::{Instance, Script, ScriptError, fits};
use xxhash_rust::xxh3::xxh3_64;

use crate::ruleset::{Ruleset, in_script};
use crate::runner::LoadedScript;
use crate::state::State;
use crate::{Fault, MatchError, migrate};

/// The host's state and the running scripts. Loading a snapshot or applying a swap builds a new
/// one.
pub struct MatchState {
    pub ruleset: Ruleset,
    pub frame: Frame,
    pub state: State,
    /// The recent versions of `state`. Each script has a journal of its own.
    pub journal: Journal,
    /// In the order of the launch.
    pub scripts: Vec<LoadedScript>,
}

impl MatchState {
    /// Starts the scripts afresh, or from `saved`, which has each one's regions from a snapshot.
    pub fn new(
        frame: Frame,
        state: State,
        ruleset: &Ruleset,
        saved: Option<&[Vec<Vec<u8>>]>,
        history: Depth,
    ) -> Result<Self, MatchError> {
        let fast_path = ruleset.launch().fast_path();
        Self::with_instances(frame, state, ruleset, history, |index, script, depth| {
            Instance::new(script.clone(), fast_path, depth, saved.map(|saved| &saved[index][..]))
        })
    }

    fn with_instances(
        frame: Frame,
        mut state: State,
        ruleset: &Ruleset,
        history: Depth,
        mut instance: impl FnMut(usize, &Arc<Script>, Depth) -> Result<Instance, ScriptError>,
    ) -> Result<Self, MatchError> {
        // The host and each script get an equal share.
        let depth = Depth { bytes: history.bytes / (ruleset.scripts.len() + 1), ..history };
        let mut scripts = Vec::with_capacity(ruleset.scripts.len());
        for (index, script) in ruleset.scripts.iter().enumerate() {
            let instance = instance(index, script, depth)
                .map_err(in_script(&ruleset.launch().scripts[index].name))?;
            scripts.push(LoadedScript::new(instance, script.manifest.systems.len()));
        }
        let journal = state.journal(depth);
        Ok(Self { ruleset: ruleset.clone(), frame, state, journal, scripts })
    }

    /// The same frame under the next ruleset. This one stays as it is, so that a rollback can
    /// return to it.
    pub fn after_swap(
        &mut self,
        next: &Ruleset,
        entries: &[Entry],
        history: Depth,
        faults: &mut Vec<Fault>,
    ) -> Result<Self, MatchError> {
        let state = migrate::state(&self.state, &self.ruleset, next);
        let fast_path = next.launch().fast_path();
        Self::with_instances(self.frame, state, next, history, |index, script, depth| {
            let name = &next.launch().scripts[index].name;
            let Some(last) = self.ruleset.script(name) else {
                return Instance::new(script.clone(), fast_path, depth, None);
            };
            let old = &mut self.scripts[last].instance;
            if self.ruleset.scripts[last].hash == script.hash {
                // It is copied and not moved, since a rollback needs the old one.
                return old.fork(depth);
            }
            let mut new = Instance::new(script.clone(), fast_path, depth, None)?;
            let (system, cause) = if entries.contains(&Entry::Reset { script: index as u8 }) {
                (None, "the log says so".into())
            } else if let Err(error) = hand_over(old, &mut new)? {
                (Some("handover".into()), error.to_string())
            } else {
                return Ok(new);
            };
            // The cause of a trap goes on with its source and its stack, which are indented.
            let mut lines = cause.lines();
            faults.push(Fault {
                script: name.clone(),
                index: index as u8,
                system,
                // The swap's frame has been committed already.
                frame: Frame(self.frame.0 - 1),
                message: format!("its private state is reset: {}", lines.next().unwrap_or("")),
                source: String::new(),
                stack: lines
                    .filter_map(|line| Some(format!("at {}", line.strip_prefix("  at ")?)))
                    .collect(),
                switched_off: false,
                in_handover: true,
            });
            Ok(new)
        })
    }

    /// The oldest frame that it retains.
    pub fn oldest(&self) -> Frame {
        let scripts = self.scripts.iter().map(|loaded| loaded.instance.retained());
        // Each journal drops versions by its own size, and a frame needs them all.
        let retained = scripts.fold(self.journal.retained(), usize::min);
        Frame(self.frame.0.saturating_sub(retained as u32))
    }

    pub fn footprint(&self) -> usize {
        let scripts: usize = self.scripts.iter().map(|loaded| loaded.instance.footprint()).sum();
        self.journal.footprint() + scripts
    }

    /// Records the frame that has just run, and moves on to the next.
    pub fn commit(&mut self) {
        self.state.commit(&mut self.journal);
        self.frame = self.frame.next();
        for loaded in &mut self.scripts {
            loaded.instance.commit();
        }
    }

    /// Goes back so many frames. With 0, it undoes only what has not been committed.
    pub fn rewind(&mut self, back: usize) -> Result<(), MatchError> {
        self.state.rewind(&mut self.journal, back);
        self.frame.0 -= back as u32;
        for (loaded, used) in self.scripts.iter_mut().zip(&self.state.setup.launch.scripts) {
            loaded.instance.rewind(back).map_err(in_script(&used.name))?;
        }
        Ok(())
    }

    pub fn checksum(&mut self, back: usize) -> Checksum {
        let scripts = self.scripts.iter_mut().map(|loaded| loaded.instance.checksum(back));
        let parts: Vec<u64> = [self.journal.checksum(back)].into_iter().chain(scripts).collect();
        Checksum(xxh3_64(bytemuck::cast_slice(&parts)))
    }
}

/// Passes private state from a script's old version to its new one. The inner error is a fault of
/// either version, after which the new one is still fresh.
fn hand_over(
    old: &mut Instance,
    new: &mut Instance,
) -> Result<Result<(), ScriptError>, ScriptError> {
    // What the fresh version saves shows which items it takes, and in which types.
    let (mut items, wanted) = match (old.save()?, new.save()?) {
        (Ok(items), Ok(wanted)) => (items, wanted),
        (Err(error), _) | (_, Err(error)) => return Ok(Err(error)),
    };
    items.retain(|item| fits(item, &wanted));
    if items.is_empty() { Ok(Ok(())) } else { new.load(&items) }
}
