//! What a peer shows: its own seat's entities as predicted, and the rest from a confirmed frame.

use std::collections::{BTreeMap, VecDeque};

use retick_core::log::{Frame, NetMode, Seat};
use retick_net::PeerDriver;
use retick_server::matches::view::{SceneOverride, is_well_known};
use retick_sim::{Column, Entity, Match};

/// A predicting seat gets about 60 pictures a second, so that its controls show soon. Others get
/// about 30.
const PREDICTED_MS: u32 = 16;
const CONFIRMED_MS: u32 = 33;

/// A correction is half gone after this long.
const HALF_LIFE_MS: f32 = 60.0;
/// One that is longer than this share of the map's width is a teleport, and is shown as one.
const LONGEST_CORRECTION: f32 = 0.125;
const NEGLIGIBLE: f32 = 1.0 / 512.0;

/// Confirmed frames come unevenly. The others are shown one frame later when this many pictures in
/// a row could be.
const SPARE_PICTURES: u32 = 60;
const REMEMBERED_PICTURES: usize = 128;

#[derive(Default)]
pub struct Picture {
    /// The frame of each recent picture, and the frame that it took the other seats from.
    shown: VecDeque<(Frame, Frame)>,
    spare: u32,
    /// The frame in which the outcome was first predicted.
    decided: Option<Frame>,
    rollbacks: u64,
    smoothing: Smoothing,
}

impl Picture {
    /// The next picture, if one is due. The first always is.
    pub fn draw(&mut self, peer: &PeerDriver) -> Option<SceneOverride> {
        let game = peer.game()?;
        let confirmed = peer.confirmed_frame()?;
        let launch = game.launch();
        let frame = game.frame();
        let seat = peer.seat().filter(|_| launch.net_mode == NetMode::Rollback);
        let period_ms = if seat.is_some() { PREDICTED_MS } else { CONFIRMED_MS };
        let last = self.shown.back().copied();
        let passed = last.map_or(0, |(last, _)| frame.since(last).unwrap_or(0));
        if last.is_some() && passed < ((period_ms + launch.frame_ms / 2) / launch.frame_ms).max(1) {
            return None;
        }
        self.decided = game.outcome().and(self.decided.or(Some(frame)));
        let is_decided = self.decided.is_some_and(|decided| decided <= confirmed);
        let others = match (seat, last) {
            (Some(_), _) if launch.predict_all => frame,
            (Some(_), Some((_, before))) => {
                self.pace(before, passed, confirmed).max(game.oldest_frame())
            }
            _ => confirmed,
        };
        self.shown.push_back((frame, others));
        self.shown.drain(..self.shown.len().saturating_sub(REMEMBERED_PICTURES));
        let Some(seat) = seat else {
            return Some(SceneOverride { is_decided, ..SceneOverride::default() });
        };

        let past = if others < frame { game.columns_at(others).ok() } else { None };
        let [now, then] = [game.columns(), past.as_deref().unwrap_or(game.columns())]
            .map(|all| named(all, "owner"));
        let is_predicted =
            |entity| launch.predict_all || owner(now, entity).or(owner(then, entity)) == Some(seat);
        let rollbacks = peer.statistics().rollbacks;
        if std::mem::replace(&mut self.rollbacks, rollbacks) != rollbacks {
            self.smoothing.absorb(game, last.map(|(last, _)| last));
        }
        self.smoothing.advance(game, passed * launch.frame_ms, is_predicted);

        let known = game
            .columns()
            .iter()
            .enumerate()
            .filter(|(_, column)| is_well_known(&column.schema().name));
        let columns = known.map(|(index, predicted)| {
            let confirmed = past.as_ref().map_or(predicted, |past| &past[index]);
            let name = &predicted.schema().name;
            let at = predicted.schema().find("at").filter(|at| name == "position" && at.len() == 2);
            // Timers are read against the predicted tick, so the others' are moved up to it.
            let lag = if name.starts_with("ability.") { frame.0 - others.0 } else { 0 };
            let mut entities = Vec::new();
            let mut words = Vec::new();
            for (entity, row) in mix(predicted, confirmed, is_predicted) {
                let start = words.len();
                let lag = if is_predicted(entity) { 0 } else { lag };
                entities.push(entity);
                words.extend(
                    row.iter().map(|&word| if word == 0 { 0 } else { word.wrapping_add(lag) }),
                );
                if let Some((at, offset)) = at.clone().zip(self.smoothing.offsets.get(&entity)) {
                    for (word, offset) in words[start..][at].iter_mut().zip(offset) {
                        *word = (f32::from_bits(*word) + offset).to_bits();
                    }
                }
            }
            (entities, words)
        });
        Some(SceneOverride { is_decided, columns: Some(columns.collect()) })
    }

    /// The others move as evenly as the picture does, and as little behind the confirmed frame as
    /// that allows.
    fn pace(&mut self, before: Frame, passed: u32, confirmed: Frame) -> Frame {
        let even = before.0 + passed;
        self.spare = if even < confirmed.0 { self.spare + 1 } else { 0 };
        // After a stall there is much to spare, and it is made up sooner.
        let spare = confirmed.0.saturating_sub(even);
        let skip = if spare > 4 { spare / 4 } else { u32::from(self.spare >= SPARE_PICTURES) };
        if skip > 0 {
            self.spare = 0;
        }
        Frame(even + skip).min(confirmed)
    }

    /// The frame that the others were at in the picture of this frame.
    pub fn confirmed_in(&self, seen: Frame) -> Frame {
        let shown =
            self.shown.iter().rev().find(|(frame, _)| *frame <= seen).or(self.shown.front());
        let newest = self.shown.back().map_or(seen, |(_, others)| *others);
        shown.map_or(seen, |(frame, others)| {
            Frame(seen.0.saturating_sub(frame.0 - others.0)).min(newest)
        })
    }
}

/// Keeps predicted entities from jumping when a rollback moves them.
#[derive(Default)]
struct Smoothing {
    /// Where each was in the last picture, by the prediction of that time.
    places: Vec<(Entity, [f32; 2])>,
    /// How far from its true place each is drawn.
    offsets: BTreeMap<Entity, [f32; 2]>,
}

impl Smoothing {
    /// Takes up the difference between the last picture and what is now known of its frame.
    fn absorb(&mut self, game: &Match, pictured: Option<Frame>) {
        let Some(columns) = pictured.and_then(|frame| game.columns_at(frame).ok()) else { return };
        let Some(positions) = named(&columns, "position") else { return };
        self.correct(
            |entity| positions.get(entity)?.point("at"),
            game.map().size[0] * LONGEST_CORRECTION,
        );
    }

    fn correct(&mut self, true_place: impl Fn(Entity) -> Option<[f32; 2]>, longest: f32) {
        for &(entity, drawn) in &self.places {
            let (old, Some(place)) =
                (self.offsets.remove(&entity).unwrap_or_default(), true_place(entity))
            else {
                continue;
            };
            let offset = [0, 1].map(|axis| old[axis] + drawn[axis] - place[axis]);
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
        self.places = rows.filter_map(|(entity, row)| Some((entity, row.point("at")?))).collect();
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

fn named<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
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

    /// Plays seat 0 with a round trip of 160 ms, against a local seat. After each picture, `check`
    /// gets the match, the frame that inputs will name, and where each entity is drawn less its
    /// smoothing.
    fn play(predict_all: bool, mut check: impl FnMut(&Match, Frame, &BTreeMap<Entity, [f32; 2]>)) {
        let engine = Engine::new(EngineOptions::default()).unwrap();
        let library = Library::builtin(&engine);
        let mut launch = library.variant("arena").unwrap().launch_for(2, 1).unwrap();
        launch.predict_all = predict_all;
        let options = AuthorityOptions::default();
        let mut now = Duration::ZERO;
        let line = Connection(0);
        let mut server =
            AuthorityDriver::new(&engine, &launch, library.content(), (), options, now).unwrap();
        server.reserve(Seat(0), "Ann", "token").unwrap();
        server.admit_local(Seat(1), "Bob").unwrap();
        server.connect(now, line);
        let mut peer = PeerDriver::new(&engine, Hello::player("token"), (), now);
        let mut picture = Picture::default();
        let inputs = SeededInputs::new(server.game(), 1);
        let mut in_flight = VecDeque::<(Duration, bool, Transmit)>::new();
        while server.game().frame() < Frame(500) {
            now += Duration::from_millis(8);
            let held = |seat| inputs.input(Seat(seat), Frame(now.as_millis() as u32 / 16)).held;
            server
                .handle_controls(Seat(1), &{
                    let mut controls = Controls::default();
                    controls.held = held(1);
                    controls
                })
                .unwrap();
            let _ = peer.handle_controls(&{
                let mut controls = Controls::default();
                controls.held = held(0);
                controls
            });
            while let Some((_, is_up, transmit)) = in_flight.pop_front_if(|(due, ..)| *due <= now) {
                match (is_up, transmit) {
                    (true, Transmit::Datagram(bytes)) => server.handle_datagram(now, line, &bytes),
                    (true, Transmit::Message(bytes)) => server.handle_message(now, line, &bytes),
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

            let Some((columns, game)) =
                picture.draw(&peer).and_then(|cast| cast.columns).zip(peer.game())
            else {
                continue;
            };
            let mut known =
                game.columns().iter().filter(|column| is_well_known(&column.schema().name));
            let (entities, words) =
                &columns[known.position(|column| column.schema().name == "position").unwrap()];
            let places = entities.iter().zip(words.chunks(2)).map(|(&entity, at)| {
                let offset = picture.smoothing.offsets.get(&entity).copied().unwrap_or_default();
                (entity, [0, 1].map(|axis| f32::from_bits(at[axis]) - offset[axis]))
            });
            let seen = picture.confirmed_in(game.frame());
            assert!(predict_all || Some(seen) <= peer.confirmed_frame());
            check(game, seen, &places.collect());
        }
    }

    #[test]
    fn only_the_own_seat_is_predicted_unless_the_launch_says_otherwise() {
        for predict_all in [false, true] {
            // For each seat, how often it made a difference which frame it was drawn from.
            let mut telling = [0; 2];
            play(predict_all, |game, seen, drawn| {
                assert!(!predict_all || seen == game.frame());
                let past =
                    game.columns_at(if predict_all { game.oldest_frame() } else { seen }).unwrap();
                for (entity, now) in game.column("position").unwrap().rows() {
                    let then = named(&past, "position")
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
                    telling[seat.index()] += u32::from(distance(now).max(distance(then)) > 0.01);
                }
            });
            assert!(telling.iter().all(|&count| count > 50), "{telling:?}");
        }
    }

    #[test]
    fn a_correction_fades_and_a_teleport_does_not() {
        let places = vec![(1, [5.0, 5.0]), (2, [5.0, 5.0]), (3, [5.0, 5.0]), (4, [5.0, 5.0])];
        let mut smoothing = Smoothing { places, ..Smoothing::default() };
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
        let mut picture = Picture::default();
        let mut others = Frame(0);
        for frame in 10..500 {
            let next = picture.pace(others, 1, Frame(frame / 3 * 3));
            assert!(
                frame < 400 || (next.0, next.0) == (others.0 + 1, frame - 2),
                "{others} to {next} at {frame}"
            );
            others = next;
        }
    }

    #[test]
    fn an_input_names_the_confirmed_frame_that_was_on_the_screen() {
        let shown =
            [(20, 10), (22, 12), (24, 15)].map(|(frame, others)| (Frame(frame), Frame(others)));
        let picture = Picture { shown: shown.into(), ..Picture::default() };
        assert_eq!(
            [0, 20, 21, 24, u32::MAX].map(|seen| picture.confirmed_in(Frame(seen)).0),
            [0, 10, 11, 15, 15]
        );
    }
}
