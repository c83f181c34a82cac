//! Where a match's frames are kept: in its recording, and on a node also in the log that goes to
//! Valkey.

use std::path::PathBuf;

use retick_net::Step;
use retick_sim::{Launch, Recorder};

use super::MatchEvent;
use super::job::EventSink;
use crate::storage::recordings::RecordingWriter;

pub struct MatchRecorder {
    recording: RecordingWriter,
    /// It is separate from the recording, so that a match can move even if it is not recorded here.
    log: Option<Recorder<Vec<u8>>>,
}

impl MatchRecorder {
    pub fn new(recording: RecordingWriter, launch: &Launch, has_log: bool) -> Self {
        Self { recording, log: has_log.then(|| Recorder::append(Vec::new()).each_second(launch)) }
    }

    pub fn path(&self) -> PathBuf {
        self.recording.path().into()
    }

    pub fn record(&mut self, step: &Step, emit: &EventSink) {
        self.recording.record(step);
        if let Some(log) = &mut self.log {
            if let Some(swap) = &step.swap {
                log.attach(swap).expect("a vector takes any bytes");
            }
            log.record(&step.log, step.checksum).expect("a vector takes any bytes");
            emit_log(std::mem::take(log.writer_mut()), emit);
        }
    }

    /// Marks both as whole.
    pub fn finish(self, emit: &EventSink) {
        if let Some(log) = self.log {
            emit_log(log.finish().expect("a vector takes any bytes"), emit);
        }
    }
}

fn emit_log(bytes: Vec<u8>, emit: &EventSink) {
    if !bytes.is_empty() {
        emit(MatchEvent::Log(bytes));
    }
}
