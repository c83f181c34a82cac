//! A frame of `skirmish` with 5,000 units, stepped and read through the C functions and in Rust.

#![allow(unsafe_code, reason = "it calls the C functions")]

use std::ffi::{CStr, CString};
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::time::Duration;
use std::{ptr, slice};

use retick::{Engine, EngineOptions, Frame, Limits, Match, MatchOptions};
use retick_c::engine::{RetickEngineOptions, retick_engine_free, retick_engine_new};
use retick_c::game::{
    RetickMatch, retick_match_event_at, retick_match_new, retick_match_rewind, retick_match_step,
    retick_match_world,
};
use retick_c::library::{RetickLaunch, retick_library_free, retick_library_load};
use retick_c::world::retick_world_column_at;
use retick_c::{RetickStatus, retick_last_error};
use retick_testkit::fixtures::Folder;
use retick_testkit::timing::{IDLE, compare, timed};

const UNITS: usize = 5000;
/// Each burst runs the same frames again, in which the computer marches two armies.
const FIRST: u32 = 40;
const FRAMES: u32 = 12;
const HISTORY: u16 = 16;

/// One way to play the match.
trait Side {
    /// Runs a frame, reads every event and every word of every component, and gives their sum.
    fn step_and_read(&mut self) -> u32;

    fn rewind(&mut self, frame: u32);

    fn burst(&mut self, frames: u32) -> Duration {
        self.rewind(FIRST);
        timed(|| {
            for _ in 0..frames {
                black_box(self.step_and_read());
            }
        })
    }
}

pub fn run(key: &str) {
    let variant = format!(
        "script = 'skirmish'\nmaps = ['field']\n\
         [parameters.skirmish]\nstart-units = {UNITS}\nunit-cap = 0"
    );
    let map = "size = [202, 126]\nstarts = [[51, 63], [152, 63]]";
    let folder = Folder::new(&[], &variant).with("maps/field.toml", map);
    let mut c = start_in_c(&folder);
    let mut rust = start_in_rust(&folder);
    for _ in 0..FIRST {
        assert_eq!(c.step_and_read(), rust.step_and_read(), "the two sides read different matches");
    }
    let units = rust.column("skirmish.unit").unwrap().entities().len();
    assert!(units >= UNITS);
    println!("{key}: {units} units");

    let mut c = |frames| c.burst(frames);
    let mut rust = |frames| rust.burst(frames);
    compare(key, FRAMES, [("C", &mut c), ("Rust", &mut rust)]);
}

fn add(sum: u32, words: &[u32]) -> u32 {
    words.iter().fold(sum, |sum, word| sum.wrapping_add(*word))
}

fn start_in_rust(folder: &Folder) -> Match {
    let engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE)).unwrap();
    folder.start_on(&engine, MatchOptions::default().with_history(HISTORY.into()), |launch| {
        for (number, player) in (1..).zip(&mut launch.players) {
            player.computer = true;
            player.name = format!("Bot {number}");
        }
    })
}

impl Side for Match {
    fn step_and_read(&mut self) -> u32 {
        let report = self.step(IDLE).unwrap();
        assert!(report.faults.is_empty());
        let mut sum = 0;
        for event in &report.events {
            sum = add(sum, &event.words);
        }
        for column in self.columns() {
            sum = add(sum, column.entities());
            sum = add(sum, column.words());
        }
        sum
    }

    fn rewind(&mut self, frame: u32) {
        Match::rewind(self, Frame(frame)).unwrap();
    }
}

/// Calls a C function that gives a value through its last argument.
fn get<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> RetickStatus) -> T {
    let mut out = MaybeUninit::uninit();
    let status = call(Some(&mut out));
    // SAFETY: the message ends with a zero byte.
    assert_eq!(status, RetickStatus::Ok, "{:?}", unsafe { CStr::from_ptr(retick_last_error()) });
    // SAFETY: the call has succeeded.
    unsafe { out.assume_init() }
}

fn start_in_c(folder: &Folder) -> Box<RetickMatch> {
    let options = RetickEngineOptions { cache_folder: ptr::null(), loose_limits: true };
    let path = CString::new(folder.path().to_str().unwrap()).unwrap();
    let variant = c"test".as_ptr();
    let launch = RetickLaunch { variant, map: ptr::null(), seed: 1, computer_seats: 3, seats: 2 };
    // SAFETY: the strings outlive the calls, and each new handle is a box.
    unsafe {
        let engine = Box::from_raw(get(|out| retick_engine_new(Some(&options), out)));
        let library = get(|out| retick_library_load(Some(&engine), &path.as_ptr(), 1, out));
        let library = Box::from_raw(library);
        let game = get(|out| retick_match_new(Some(&library), Some(&launch), HISTORY, out));
        retick_library_free(Some(library));
        retick_engine_free(Some(engine));
        Box::from_raw(game)
    }
}

impl Side for RetickMatch {
    fn step_and_read(&mut self) -> u32 {
        // SAFETY: all that is read was borrowed from the match after its step.
        unsafe {
            let report = get(|out| retick_match_step(Some(self), None, out));
            assert_eq!(report.fault_count, 0);
            let mut sum = 0;
            for index in 0..report.event_count {
                let event = get(|out| retick_match_event_at(Some(self), index, out));
                sum = add(sum, slice::from_raw_parts(event.words, event.schema.row_words));
            }
            let world = get(|out| retick_match_world(Some(self), out));
            for index in 0..world.column_count {
                let column = get(|out| retick_world_column_at(Some(&world), index, out));
                let entities = slice::from_raw_parts(column.entities.ids, column.entities.count);
                let words = entities.len() * column.schema.row_words;
                sum = add(sum, entities);
                sum = add(sum, slice::from_raw_parts(column.words, words));
            }
            sum
        }
    }

    fn rewind(&mut self, frame: u32) {
        assert_eq!(retick_match_rewind(Some(self), frame), RetickStatus::Ok);
    }
}
