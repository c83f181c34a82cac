//! Composes the scenes that a peer shows: its own seat's entities as predicted, and the others from
//! a confirmed frame.
//!
//! The player's own controls then show at once, while the other seats never jump on a wrong guess
//! at their inputs.

use std::collections::{BTreeMap, VecDeque};

use retick_core::log::{Frame, NetMode, Seat};
use retick_net::{Native, PeerDriver};
use retick_sim::{Column, Entity, Match};
use retick_view::SceneOverride;

/// A predicting seat gets about 60 scenes a second, so that its controls show soon. Any other peer
/// gets about 30.
const PREDICTED_MS: u32 = 16;
const CONFIRMED_MS: u32 = 33;
/// A correction is half gone after this long.
const HALF_LIFE_MS: f32 = 60.0;
/// A correction that is longer than this share of the map's width is a teleport, and is not
/// smoothed.
const LONGEST_CORRECTION: f32 = 0.125;
/// A correction is dropped once it is this short, in map units.
const NEGLIGIBLE: f32 = 1.0 / 512.0;
/// Confirmed frames come unevenly, so the other seats are shown a little behind the newest. They
/// catch up by a frame when that was possible for this many scenes in a row.
const SCENES_BEFORE_CATCHING_UP: u32 = 60;
const REMEMBERED_SCENES: usize = 128;

/// Decides when a scene is due, and which frame each entity in it comes from.
#[derive(Default)]
pub(crate) struct SceneComposer {
    /// The recent scenes, oldest first.
    shown: VecDeque<ShownFrames>,
    /// For how many scenes in a row a newer confirmed frame could have been shown.
    scenes_with_slack: u32,
    /// The frame in which the outcome was first predicted.
    decided: Option<Frame>,
    /// The peer's count of rollbacks at the last scene.
    rollbacks: u64,
    smoothing: Smoothing,
}

/// The frames that a scene was made from.
#[derive(Clone, Copy)]
struct ShownFrames {
    /// The scene's own frame, and that of the predicted entities.
    frame: Frame,
    /// The frame of all other entities.
    others: Frame,
}

impl SceneComposer {
    /// The next scene, if one is due, with the match's columns at these positions. The first always
    /// is.
    pub(crate) fn compose(
        &mut self,
        peer: &PeerDriver<impl Native>,
        shown_columns: &[usize],
    ) -> Option<SceneOverride> {
        let game = peer.game()?;
        let confirmed = peer.confirmed_frame()?;
        let launch = game.launch();
        let frame = game.frame();
        // Spectators and peers in lockstep predict nothing.
        let seat = peer.seat().filter(|_| launch.net_mode == NetMode::Rollback);

        let period_ms = if seat.is_some() { PREDICTED_MS } else { CONFIRMED_MS };
        let last = self.shown.back().copied();
        let passed = last.map_or(0, |last| frame.since(last.frame).unwrap_or(0));
        // The period is rounded to the nearest whole number of frames.
        if last.is_some() && passed < ((period_ms + launch.frame_ms / 2) / launch.frame_ms).max(1) {
            return None;
        }

        // A rollback can take a predicted outcome back, so it is final only once its frame is
        // confirmed.
        if game.outcome().is_some() {
            self.decided.get_or_insert(frame);
        } else {
            self.decided = None;
        }
        let is_decided = self.decided.is_some_and(|decided| decided <= confirmed);

        let others = match (seat, last) {
            (Some(_), _) if launch.predict_all => frame,
            (Some(_), Some(last)) => {
                self.next_others_frame(last.others, passed, confirmed).max(game.oldest_frame())
            }
            _ => confirmed,
        };
        self.shown.push_back(ShownFrames { frame, others });
        self.shown.drain(..self.shown.len().saturating_sub(REMEMBERED_SCENES));
        let Some(seat) = seat else {
            return Some(SceneOverride { is_decided, ..SceneOverride::default() });
        };

        let past = if others < frame { game.columns_at(others).ok() } else { None };
        let past = past.as_deref().unwrap_or(game.columns());
        let owners_now = column_named(game.columns(), "owner");
        let owners_then = column_named(past, "owner");
        // An own entity that the prediction has removed is still known by its earlier owner, or it
        // would be drawn from the past.
        let is_predicted = |entity| {
            launch.predict_all
                || owner(owners_now, entity).or(owner(owners_then, entity)) == Some(seat)
        };

        let rollbacks = peer.statistics().rollbacks;
        if rollbacks != self.rollbacks {
            self.rollbacks = rollbacks;
            self.smoothing.absorb(game, last.map(|last| last.frame));
        }
        self.smoothing.advance(game, passed * launch.frame_ms, is_predicted);

        let lag = frame.0 - others.0;
        let compose = |&index: &usize| {
            self.compose_column(&game.columns()[index], &past[index], lag, is_predicted)
        };
        Some(SceneOverride {
            is_decided,
            columns: Some(shown_columns.iter().map(compose).collect()),
        })
    }

    /// The entities and the words of one column, where `confirmed` is `lag` frames behind
    /// `predicted`.
    fn compose_column(
        &self,
        predicted: &Column,
        confirmed: &Column,
        lag: u32,
        is_predicted: impl Fn(Entity) -> bool,
    ) -> (Vec<Entity>, Vec<u32>) {
        let name = &predicted.schema().name;
        let at = predicted.schema().find("at").filter(|at| name == "position" && at.len() == 2);
        // The page reads abilities' timers against the predicted tick, so the others' are moved up
        // to it.
        let timer_shift = if name.starts_with("ability.") { lag } else { 0 };

        let mut entities = Vec::new();
        let mut words = Vec::new();
        for (entity, row) in mix(predicted, confirmed, &is_predicted) {
            let start = words.len();
            let shift = if is_predicted(entity) { 0 } else { timer_shift };
            entities.push(entity);
            // Zero is a timer that is not set, and has to stay so.
            words.extend(
                row.iter().map(|&word| if word == 0 { 0 } else { word.wrapping_add(shift) }),
            );
            if let Some(at) = at.clone()
                && let Some(offset) = self.smoothing.offsets.get(&entity)
            {
                for (word, offset) in words[start..][at].iter_mut().zip(offset) {
                    *word = (f32::from_bits(*word) + offset).to_bits();
                }
            }
        }
        (entities, words)
    }

    /// The frame to draw the other seats from. It advances as evenly as the scenes do, and as
    /// little behind the confirmed frame as that allows.
    fn next_others_frame(&mut self, before: Frame, passed: u32, confirmed: Frame) -> Frame {
        let even = before.0 + passed;
        let slack = confirmed.0.saturating_sub(even);
        self.scenes_with_slack = if slack > 0 { self.scenes_with_slack + 1 } else { 0 };
        // A stall leaves much slack, of which a quarter is made up in each scene.
        let skip = if slack > 4 {
            slack / 4
        } else {
            u32::from(self.scenes_with_slack >= SCENES_BEFORE_CATCHING_UP)
        };
        if skip > 0 {
            self.scenes_with_slack = 0;
        }
        Frame(even + skip).min(confirmed)
    }

    /// The frame that the other seats were at while the page showed frame `seen`.
    pub(crate) fn others_frame_at(&self, seen: Frame) -> Frame {
        let Some(newest) = self.shown.back() else { return seen };
        // `seen` may lie between two scenes, or before all that are remembered.
        let scene =
            self.shown.iter().rev().find(|scene| scene.frame <= seen).unwrap_or(&self.shown[0]);
        let lag = scene.frame.0 - scene.others.0;
        Frame(seen.0.saturating_sub(lag)).min(newest.others)
    }
}

/// Keeps predicted entities from jumping when a rollback moves them.
#[derive(Default)]
struct Smoothing {
    /// Where each was in the last scene, by the prediction of that time.
    positions: Vec<(Entity, [f32; 2])>,
    /// How far from its true position each is drawn.
    offsets: BTreeMap<Entity, [f32; 2]>,
}

impl Smoothing {
    /// After a rollback, adds to the offsets how far each entity has moved in the frame that was
    /// last shown.
    fn absorb(&mut self, game: &Match, shown_frame: Option<Frame>) {
        let Some(columns) = shown_frame.and_then(|frame| game.columns_at(frame).ok()) else {
            return;
        };
        let Some(positions) = column_named(&columns, "position") else { return };
        self.correct(
            |entity| positions.get(entity)?.point("at"),
            game.map().size[0] * LONGEST_CORRECTION,
        );
    }

    fn correct(&mut self, true_position: impl Fn(Entity) -> Option<[f32; 2]>, longest: f32) {
        for &(entity, drawn) in &self.positions {
            let old = self.offsets.remove(&entity).unwrap_or_default();
            let Some(position) = true_position(entity) else { continue };
            let offset = [0, 1].map(|axis| old[axis] + drawn[axis] - position[axis]);
            // A NaN fails this test too, and so is never kept.
            if offset[0].hypot(offset[1]) <= longest {
                self.offsets.insert(entity, offset);
            }
        }
    }

    fn advance(&mut self, game: &Match, elapsed_ms: u32, is_predicted: impl Fn(Entity) -> bool) {
        let rows = game
            .column("position")
            .into_iter()
            .flat_map(Column::rows)
            .filter(|(entity, _)| is_predicted(*entity));
        self.positions =
            rows.filter_map(|(entity, row)| Some((entity, row.point("at")?))).collect();
        self.fade(elapsed_ms);
    }

    fn fade(&mut self, elapsed_ms: u32) {
        let left = 0.5_f32.powf(elapsed_ms as f32 / HALF_LIFE_MS);
        self.offsets.retain(|_, offset| {
            *offset = offset.map(|part| part * left);
            offset[0].hypot(offset[1]) > NEGLIGIBLE
        });
    }
}

fn column_named<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    columns.iter().find(|column| column.schema().name == name)
}

fn owner(owners: Option<&Column>, entity: Entity) -> Option<Seat> {
    owners?.get(entity)?.uint("seat")?.try_into().ok().map(Seat)
}

/// Rows in rising order. Ids that are new since the confirmed frame are above all of its own, so
/// none clash.
fn mix<'a>(
    predicted: &'a Column,
    confirmed: &'a Column,
    is_predicted: impl Fn(Entity) -> bool,
) -> Vec<(Entity, &'a [u32])> {
    let own = predicted.rows().filter(|(entity, _)| is_predicted(*entity));
    let others = confirmed.rows().filter(|(entity, _)| !is_predicted(*entity));
    let mut rows: Vec<_> = own.chain(others).map(|(entity, row)| (entity, row.words())).collect();
    rows.sort_by_key(|(entity, _)| *entity);
    rows
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use retick_library::Library;
    use retick_net::{AuthorityDriver, AuthorityOptions, Hello};
    use retick_script::{Engine, EngineOptions};
    use retick_session::{Connection, Controls, Transmit};
    use retick_sim::SeededInputs;

    use super::*;

    /// Plays seat 0 with a round trip of 160 ms, against a local seat. After each scene, `check`
    /// gets the match, the frame that inputs will name, and where each entity is drawn less its
    /// smoothing.
    fn play(predict_all: bool, mut check: impl FnMut(&Match, Frame, &BTreeMap<Entity, [f32; 2]>)) {
        let engine = Engine::new(EngineOptions::default()).unwrap();
        let library = Library::builtin(&engine);
        let mut launch = library.variant("arena").unwrap().launch_for(2, 1).unwrap();
        launch.predict_all = predict_all;
        let options = AuthorityOptions::default();
        let mut now = Duration::ZERO;
        let connection = Connection(0);
        let mut server =
            AuthorityDriver::new(&engine, &launch, library.content(), (), options, now).unwrap();
        server.reserve(Seat(0), "Ann", "token").unwrap();
        server.admit_local(Seat(1), "Bob").unwrap();
        server.connect(now, connection);
        let mut peer = PeerDriver::new(&engine, Hello::player("token"), (), now);
        let mut composer = SceneComposer::default();
        let inputs = SeededInputs::new(server.game(), 1);
        let mut in_flight = VecDeque::<(Duration, bool, Transmit)>::new();
        while server.game().frame() < Frame(500) {
            now += Duration::from_millis(8);
            let held = |seat| inputs.input(Seat(seat), Frame(now.as_millis() as u32 / 16)).held;
            server.handle_controls(Seat(1), &Controls::new(held(1), Vec::new())).unwrap();
            let _ = peer.handle_controls(&Controls::new(held(0), Vec::new()));
            while let Some((_, is_up, transmit)) = in_flight.pop_front_if(|(due, ..)| *due <= now) {
                match (is_up, transmit) {
                    (true, Transmit::Datagram(bytes)) => {
                        server.handle_datagram(now, connection, &bytes)
                    }
                    (true, Transmit::Message(bytes)) => {
                        server.handle_message(now, connection, &bytes)
                    }
                    (false, Transmit::Datagram(bytes)) => peer.handle_datagram(now, &bytes),
                    (false, Transmit::Message(bytes)) => peer.handle_message(now, &bytes),
                    (_, Transmit::Close) => panic!("the connection ended"),
                }
            }
            while server.step(now).unwrap().is_some() {}
            peer.update(now).unwrap();
            let due = now + Duration::from_millis(80);
            in_flight.extend(
                std::iter::from_fn(|| server.poll_transmit()).map(|(_, down)| (due, false, down)),
            );
            in_flight.extend(std::iter::from_fn(|| peer.poll_transmit()).map(|up| (due, true, up)));

            let Some(game) = peer.game() else { continue };
            let mut columns = game.columns().iter();
            let index = columns.position(|column| column.schema().name == "position").unwrap();
            let Some(columns) = composer.compose(&peer, &[index]).and_then(|scene| scene.columns)
            else {
                continue;
            };
            let (entities, words) = &columns[0];
            let positions = entities.iter().zip(words.chunks(2)).map(|(&entity, at)| {
                let offset = composer.smoothing.offsets.get(&entity).copied().unwrap_or_default();
                (entity, [0, 1].map(|axis| f32::from_bits(at[axis]) - offset[axis]))
            });
            let seen = composer.others_frame_at(game.frame());
            assert!(predict_all || Some(seen) <= peer.confirmed_frame());
            check(game, seen, &positions.collect());
        }
    }

    #[test]
    fn only_the_own_seat_is_predicted_unless_the_launch_says_otherwise() {
        for predict_all in [false, true] {
            // For each seat, how often it made a difference which frame it was drawn from.
            let mut differences = [0; 2];
            play(predict_all, |game, seen, drawn| {
                assert!(!predict_all || seen == game.frame());
                let past =
                    game.columns_at(if predict_all { game.oldest_frame() } else { seen }).unwrap();
                for (entity, now) in game.column("position").unwrap().rows() {
                    let then = column_named(&past, "position")
                        .unwrap()
                        .get(entity)
                        .and_then(|row| row.point("at"));
                    let Some((seat, then)) = owner(game.column("owner"), entity).zip(then) else {
                        continue;
                    };
                    let now = now.point("at").unwrap();
                    let expected = if predict_all || seat == Seat(0) { now } else { then };
                    let distance =
                        |[x, y]: [f32; 2]| (x - drawn[&entity][0]).hypot(y - drawn[&entity][1]);
                    assert!(distance(expected) < 0.001, "seat {seat} at frame {}", game.frame());
                    differences[seat.index()] +=
                        u32::from(distance(now).max(distance(then)) > 0.01);
                }
            });
            assert!(differences.iter().all(|&count| count > 50), "{differences:?}");
        }
    }

    #[test]
    fn a_correction_fades_and_a_teleport_does_not() {
        let positions = vec![(1, [5.0, 5.0]), (2, [5.0, 5.0]), (3, [5.0, 5.0]), (4, [5.0, 5.0])];
        let mut smoothing = Smoothing { positions, ..Smoothing::default() };
        smoothing.correct(
            |entity| [[4.0, 7.0], [30.0, 5.0], [f32::NAN; 2]].get(entity as usize - 1).copied(),
            4.0,
        );
        assert_eq!(smoothing.offsets, [(1, [1.0, -2.0])].into());
        smoothing.fade(60);
        assert_eq!(smoothing.offsets, [(1, [0.5, -1.0])].into());
        smoothing.fade(600);
        assert!(smoothing.offsets.is_empty());
    }

    #[test]
    fn the_others_move_evenly_though_frames_are_confirmed_in_threes() {
        let mut composer = SceneComposer::default();
        let mut others = Frame(0);
        for frame in 10..500 {
            let next = composer.next_others_frame(others, 1, Frame(frame / 3 * 3));
            assert!(
                frame < 400 || (next.0, next.0) == (others.0 + 1, frame - 2),
                "{others} to {next} at {frame}"
            );
            others = next;
        }
    }

    #[test]
    fn an_input_names_the_confirmed_frame_that_was_on_the_screen() {
        let shown = [(20, 10), (22, 12), (24, 15)]
            .map(|(frame, others)| ShownFrames { frame: Frame(frame), others: Frame(others) });
        let composer = SceneComposer { shown: shown.into(), ..SceneComposer::default() };
        assert_eq!(
            [0, 20, 21, 24, u32::MAX].map(|seen| composer.others_frame_at(Frame(seen)).0),
            [0, 10, 11, 15, 15]
        );
    }
}
