//! A frame of 5,000 units, stepped and read through the plug-in, over the same through
//! `retick::client`. Each side reads every position, shape and unit.
//!
//! Under `cargo test` it runs a few frames, and only checks that both sides read the same.

use std::hint::black_box;
use std::time::{Duration, Instant};

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_math::Vec2;
use bevy_retick::retick::client::Client;
use bevy_retick::retick::{Engine, EngineOptions, Library, Match, MatchOptions};
use bevy_retick::{MapPlane, MirrorApp, OnMap, RetickPlugin, Session, script_row};
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::components::Transform;

/// The frames in which the armies are spawned and set out.
const WARM_UP: u32 = 40;
const FRAMES_IN_A_BURST: u32 = 8;
const BURSTS: usize = 41;

script_row! {
    #[derive(Component)]
    struct Shape as "view.shape" { size: Vec2, angle: f32, fill: u32 }

    #[derive(Component)]
    struct Unit as "skirmish.unit" { stance: u32, towards: Vec2 }
}

/// What a side has read of one picture. The sum does not depend on the order of reading.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
struct Digest {
    units: u32,
    sum: u32,
}

impl Digest {
    fn add(&mut self, words: impl IntoIterator<Item = u32>) {
        self.sum = words.into_iter().fold(self.sum, u32::wrapping_add);
    }
}

fn main() {
    let cache = env!("CARGO_TARGET_TMPDIR").as_ref();
    let engine = Engine::with_cache(EngineOptions::default(), cache).unwrap();
    let library = Library::builtin(&engine);
    let mut launch = library.variant("skirmish-horde").unwrap().launch_for(2, 7).unwrap();
    for player in &mut launch.players {
        player.computer = true;
    }
    let start =
        || Match::new(&engine, &launch, library.content(), MatchOptions::default()).unwrap();
    let mut bevy = through_bevy(start());
    let mut rust = through_rust(start());

    let is_timed = std::env::args().any(|argument| argument == "--bench");
    let (_, digest) = run(&mut bevy, WARM_UP);
    assert_eq!(digest, run(&mut rust, WARM_UP).1);
    assert!(digest.units >= 4900, "{digest:?}");
    if !is_timed {
        return println!("both sides read the same of {} units", digest.units);
    }

    // The sides take turns, so that both meet the same machine, and the median burst counts.
    let mut bevy_times = Vec::new();
    let mut rust_times = Vec::new();
    for _ in 0..BURSTS {
        let (bevy_time, bevy_digest) = burst(&mut bevy);
        let (rust_time, rust_digest) = burst(&mut rust);
        assert_eq!(bevy_digest, rust_digest);
        bevy_times.push(bevy_time);
        rust_times.push(rust_time);
    }
    let bevy_micros = median_micros(bevy_times);
    let rust_micros = median_micros(rust_times);
    println!("bevy_vs_rust: Bevy {bevy_micros:.2} us, Rust {rust_micros:.2} us");
    println!("ratio bevy_vs_rust {:.2}", bevy_micros / rust_micros);
}

/// The mean time of a frame, and what the last one read.
fn run(side: &mut impl FnMut() -> Digest, frames: u32) -> (Duration, Digest) {
    let began = Instant::now();
    let mut digest = Digest::default();
    for _ in 0..frames {
        digest = black_box(side());
    }
    (began.elapsed() / frames, digest)
}

fn burst(side: &mut impl FnMut() -> Digest) -> (Duration, Digest) {
    // The first frames after the other side's turn meet cold caches.
    run(side, FRAMES_IN_A_BURST / 4);
    run(side, FRAMES_IN_A_BURST)
}

fn median_micros(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

fn through_bevy(game: Match) -> impl FnMut() -> Digest {
    let mut app = App::new();
    app.add_plugins((TimePlugin, RetickPlugin));
    app.insert_resource(TimeUpdateStrategy::ManualDuration(game.launch().frame_length()));
    app.mirror_component::<Shape>().mirror_component::<Unit>();
    app.init_resource::<Digest>().add_systems(Update, read_world);
    // No time passes in an app's first update, so the match joins after it.
    app.update();
    app.insert_resource(Session::local(game, None));
    move || {
        app.update();
        *app.world().resource()
    }
}

fn read_world(
    transforms: Query<&Transform, With<OnMap>>,
    shapes: Query<&Shape>,
    units: Query<&Unit>,
    mut result: ResMut<Digest>,
) {
    let mut digest = Digest::default();
    for transform in &transforms {
        digest.add(MapPlane::Xy.to_map(transform.translation).to_array().map(f32::to_bits));
    }
    for Shape { size, angle, fill } in &shapes {
        digest.add([size.x.to_bits(), size.y.to_bits(), angle.to_bits(), *fill]);
    }
    for Unit { stance, towards } in &units {
        digest.add([*stance, towards.x.to_bits(), towards.y.to_bits()]);
        digest.units += 1;
    }
    *result = digest;
}

fn through_rust(game: Match) -> impl FnMut() -> Digest {
    let frame_length = game.launch().frame_length();
    let mut client = Client::local(game, None);
    move || {
        client.update(frame_length).unwrap();
        let picture = client.picture().unwrap();
        let mut digest = Digest::default();
        for placed in picture.positions() {
            digest.add(placed.at.map(f32::to_bits));
        }
        // Fields are found once and not for each row, so that this side is as quick as it can be.
        let shapes = picture.column("view.shape").unwrap();
        let [size, angle, fill] =
            ["size", "angle", "fill"].map(|name| shapes.schema().find(name).unwrap().start);
        for row in shapes.words().chunks_exact(shapes.schema().words) {
            digest.add([row[size], row[size + 1], row[angle], row[fill]]);
        }
        let units = picture.column("skirmish.unit").unwrap();
        let [stance, towards] =
            ["stance", "towards"].map(|name| units.schema().find(name).unwrap().start);
        for row in units.words().chunks_exact(units.schema().words) {
            digest.add([row[stance], row[towards], row[towards + 1]]);
            digest.units += 1;
        }
        digest
    }
}
