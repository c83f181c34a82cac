//! A GGRS sync test over native state. A save copies into the buffer that its cell had, and so
//! allocates nothing. The checksum is XXH3, with the widest instructions that the processor has.

#[path = "../side.rs"]
mod side;

use bytemuck::Pod;
use ggrs::{Config, GgrsRequest, PredictRepeatLast, SessionBuilder, SyncTestSession};
use side::orbit;

const ROLLBACK: usize = 8;

struct Native<T>(std::marker::PhantomData<T>);

impl<T: 'static> Config for Native<T> {
    type Input = u8;
    type InputPredictor = PredictRepeatLast;
    /// The tick, and the data.
    type State = (u32, Vec<T>);
    type Address = ();
}

struct Game<T: 'static, F> {
    session: SyncTestSession<Native<T>>,
    tick: u32,
    data: Vec<T>,
    rule: F,
}

impl<T: Pod, F: Fn(u32, &mut [T])> side::Side for Game<T, F> {
    fn frame(&mut self) {
        for player in 0..2 {
            self.session.add_local_input(player, 0).unwrap();
        }
        for request in self.session.advance_frame().unwrap() {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let old =
                        cell.data().map(|mut old| std::mem::take(&mut old.as_mut_dangerous().1));
                    let mut copy = old.unwrap_or_default();
                    copy.clone_from(&self.data);
                    let checksum = twox_hash::XxHash3_64::oneshot(bytemuck::cast_slice(&self.data));
                    cell.save(frame, Some((self.tick, copy)), Some(checksum.into()));
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    let saved = cell.data().unwrap();
                    self.tick = saved.0;
                    self.data.copy_from_slice(&saved.1);
                }
                GgrsRequest::AdvanceFrame { .. } => {
                    (self.rule)(self.tick, &mut self.data);
                    self.tick += 1;
                }
            }
        }
    }

    fn state(&self) -> Vec<u8> {
        bytemuck::cast_slice(&self.data).to_vec()
    }
}

fn play<T: Pod>(data: Vec<T>, rule: impl Fn(u32, &mut [T])) {
    let builder = SessionBuilder::new()
        .with_max_prediction_window(ROLLBACK + 1)
        .with_check_distance(ROLLBACK);
    side::serve(Game { session: builder.start_synctest_session().unwrap(), tick: 0, data, rule });
}

fn each_body<T>(rule: impl Fn(&mut T, &mut T)) -> impl Fn(u32, &mut [T]) {
    move |_, bodies| {
        let (places, speeds) = bodies.split_at_mut(bodies.len() / 2);
        for (at, speed) in places.iter_mut().zip(speeds) {
            rule(at, speed);
        }
    }
}

fn main() {
    let (rule, size) = side::arguments();
    match rule.as_str() {
        "fixed" => play(side::bodies(size), each_body(orbit::gravity)),
        "double" => play(side::bodies(size), each_body(orbit::double_gravity)),
        "contiguous" => play((0..size).collect(), orbit::contiguous),
        "scattered" => play((0..size).collect(), orbit::scattered),
        other => panic!("there is no rule `{other}`"),
    }
}
