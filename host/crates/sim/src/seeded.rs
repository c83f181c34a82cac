//! Random but repeatable inputs, for testing scripts and netcode.

use retick_core::log::{Action, Frame, FrameLog, Input, Point, Seat};
use xxhash_rust::xxh3::xxh3_64;

use crate::{ControlKind, Match};

/// Inputs that operate any game's controls at random. Each is a pure function of the seed, the seat
/// and the frame, so they can be asked for in any order.
#[derive(Clone, Debug)]
pub struct SeededInputs {
    seed: u64,
    seats: usize,
    kinds: Vec<ControlKind>,
    map_size: Point,
}

impl SeededInputs {
    /// Inputs for the controls and the map of a match.
    pub fn new(game: &Match, seed: u64) -> Self {
        let kinds = game.controls().iter().map(|control| control.kind).collect();
        Self {
            seed,
            seats: game.players().len(),
            kinds,
            map_size: Point::from_units(game.map().size),
        }
    }

    /// Inputs for one seat of a match that is not at hand.
    #[doc(hidden)]
    pub fn for_one(kinds: Vec<ControlKind>, map_size: [f32; 2], seed: u64) -> Self {
        Self {
            seed,
            seats: 1,
            kinds,
            map_size: Point::from_units(map_size.map(|side| side.max(1.0))),
        }
    }

    /// Every seat's input for a frame.
    pub fn log(&self, frame: Frame) -> FrameLog {
        FrameLog {
            inputs: (0..self.seats as u8).map(|seat| self.input(Seat(seat), frame)).collect(),
            entries: Vec::new(),
        }
    }

    /// One seat's input. As a person's would, buttons and sticks stay as they are for a while,
    /// pointers glide on every frame, and each press comes about once in 50 frames.
    pub fn input(&self, seat: Seat, Frame(frame): Frame) -> Input {
        let mut input = Input::default();
        for (control, kind) in (0..=u8::MAX).zip(&self.kinds) {
            let roll = |time: u32, salt: u64| {
                xxh3_64(bytemuck::bytes_of(&[
                    self.seed,
                    seat.0.into(),
                    control.into(),
                    time.into(),
                    salt,
                ]))
            };
            // Each coordinate takes 31 of the bits, so that it is never negative.
            let spot = |bits: u64| Point {
                x: (bits >> 33) as i32 % self.map_size.x,
                y: (bits as u32 >> 1) as i32 % self.map_size.y,
            };
            // Each control has a period of its own, so that they do not all change together.
            let period = 20 + (roll(0, 0) % 30) as u32;
            let interval = frame / period;
            let elapsed = i64::from(frame % period);
            let action = |at| Action { control, at, origin: None };
            match kind {
                ControlKind::Hold if roll(interval, 1) % 2 == 0 => {
                    input.held.push(action(Point::default()))
                }
                ControlKind::Stick => {
                    let [x, y] = [1, 2].map(|salt| (roll(interval, salt) % 3) as f32 - 1.0);
                    if x != 0.0 || y != 0.0 {
                        input.held.push(action(Point::from_units([x, y])));
                    }
                }
                ControlKind::Pointer => {
                    let from = spot(roll(interval, 1));
                    let to = spot(roll(interval + 1, 1));
                    let glide = |from: i32, to: i32| {
                        from + (i64::from(to - from) * elapsed / i64::from(period)) as i32
                    };
                    input
                        .held
                        .push(action(Point { x: glide(from.x, to.x), y: glide(from.y, to.y) }));
                }
                ControlKind::Press | ControlKind::Drag if roll(frame, 1) % 50 == 0 => {
                    let origin = (*kind == ControlKind::Drag).then(|| spot(roll(frame, 3)));
                    input.presses.push(Action { origin, ..action(spot(roll(frame, 2))) });
                }
                _ => {}
            }
        }
        input
    }
}
