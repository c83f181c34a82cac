//! What a frame costs with the same ability in each language: `cargo bench --bench languages`.

use std::sync::LazyLock;
use std::time::Instant;

use retick::{Engine, EngineOptions, Library, Match, MatchOptions, SeededInputs};
use retick_testkit::template;

const SEATS: usize = 8;
const BURSTS: usize = 41;
const FRAMES: u32 = 100;

/// With no cache, so that compiling is timed.
static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(EngineOptions::default()).unwrap());

struct Side {
    name: &'static str,
    game: Match,
    /// The mean time of a frame in each burst, in microseconds.
    bursts: Vec<f64>,
    fuel: u64,
    memory_bytes: usize,
}

fn side(name: &'static str, library: &Library, variant: &str) -> Side {
    let start = Instant::now();
    let launch = library.variant(variant).unwrap().launch_for(SEATS, 1).unwrap();
    println!("{name}: compiled in {:.2} s", start.elapsed().as_secs_f64());
    let game = Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
    Side { name, game, bursts: Vec::new(), fuel: 0, memory_bytes: 0 }
}

fn main() {
    println!("{}", ENGINE.tracking());
    let mut sides = vec![side("arena alone", &Library::builtin(&ENGINE), "arena")];
    for language in ["rust", "c", "lua", "js", "python"] {
        let library = Library::load(&ENGINE, &[template::build(language)]).unwrap();
        sides.push(side(language, &library, template::NAME));
    }
    // The sides take turns, so that all meet the same machine. A frame is a step with its snapshot,
    // and a checksum.
    for _ in 0..BURSTS {
        for Side { game, bursts, fuel, memory_bytes, .. } in &mut sides {
            let inputs = SeededInputs::new(game, 1);
            let start = Instant::now();
            for _ in 0..FRAMES {
                assert_eq!(game.step(&inputs.log(game.frame())).unwrap().faults, []);
                game.checksum(game.frame()).unwrap();
                if let Some(usage) = game.usage().nth(1) {
                    *fuel += usage.fuel;
                    *memory_bytes = usage.memory_bytes;
                }
            }
            bursts.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(FRAMES));
        }
    }
    let median =
        |side: &mut Side| *side.bursts.select_nth_unstable_by(BURSTS / 2, f64::total_cmp).1;
    let rust = median(&mut sides[1]);
    for side in &mut sides {
        let micros = median(side);
        let fuel = side.fuel / BURSTS as u64 / u64::from(FRAMES);
        println!(
            "{}: {micros:.0} us a frame, {fuel} fuel, {} KiB",
            side.name,
            side.memory_bytes / 1024
        );
        let keys: &[&str] = match side.name {
            "c" => &["c_vs_rust"],
            "lua" => &["frame_lua"],
            "js" => &["frame_js", "js_vs_rust"],
            "python" => &["python_vs_rust"],
            _ => &[],
        };
        for key in keys {
            println!("ratio {key} {:.2}", micros / rust);
        }
    }
}
