//! Where a match's frames are kept: in its recording, and on a node also in the log that goes to
//! the store.

use std::path::PathBuf;

use retick_net::Step;
use retick_sim::{Launch, Recorder};

use super::MatchEvent;
use super::job::EventSink;
use crate::storage::recordings::RecordingWriter;

pub struct MatchRecorder {
    tape: RecordingWriter,
    /// It is apart from the tape, so that a match can move even if it is not recorded here.
    log: Option<Recorder<Vec<u8>>>,
}

impl MatchRecorder {
    pub fn new(tape: RecordingWriter, launch: &Launch, has_log: bool) -> Self {
        Self { tape, log: has_log.then(|| Recorder::append(Vec::new()).each_second(launch)) }
    }

    pub fn path(&self) -> PathBuf {
        self.tape.path().into()
    }

    pub fn record(&mut self, step: &Step, tell: &EventSink) {
        self.tape.record(step);
        if let Some(log) = &mut self.log {
            let attached = step.swap.iter().try_for_each(|swap| log.attach(swap));
            attached
                .and_then(|()| log.record(&step.log, step.checksum))
                .expect("a vector takes any bytes");
            tell_of(std::mem::take(log.writer_mut()), tell);
        }
    }

    /// Marks both as whole.
    pub fn finish(self, tell: &EventSink) {
        if let Some(log) = self.log {
            tell_of(log.finish().expect("a vector takes any bytes"), tell);
        }
    }
}

fn tell_of(bytes: Vec<u8>, tell: &EventSink) {
    if !bytes.is_empty() {
        tell(MatchEvent::Log(bytes));
    }
}
