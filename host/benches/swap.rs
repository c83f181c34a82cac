//! What a change of scripts costs: `cargo bench --bench swap`.
//! Words after `--` select the parts whose names contain them.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use retick::{Engine, EngineOptions, Launch, Library, Match, MatchOptions, SeededInputs, Swap};
use retick_testkit::fixtures::repository;
use retick_testkit::server::{Server, until, write};
use retick_testkit::template;
use retick_testkit::timing::{fresh, is_wanted};
use retick_testkit::watched_server::WatchedServer;
use serde_json::json;

const MATCHES: u64 = 4;
const SEATS: usize = 8;
const ROUNDS: u32 = 3;

fn main() {
    for (name, bench) in [
        ("dropped_wasm", dropped_wasm as fn()),
        ("saved_source", saved_source),
        ("swap_stall", swap_stall),
    ] {
        if is_wanted(name) {
            bench();
        }
    }
}

/// The size of the files in a folder, and in those within it.
fn weight(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| weight(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

fn quantile(times: &mut [Duration], share: f64) -> f64 {
    times.sort();
    times[((times.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1000.0
}

/// From writing a Rust ability in the folder of a real server, on which a match runs it.
fn dropped_wasm() {
    let component = fs::read(repository().join("host/assets/scripts/grapple.wasm")).unwrap();
    let server = WatchedServer::start(&[]);
    let mut page = server.play("Ann", "arena-hooks");
    let mut offered = Vec::new();
    let mut running = Vec::new();
    for _ in 0..15 {
        page.watch(30);
        let script = fresh(&component);
        let began = Instant::now();
        server.put("grapple.wasm", &script);
        server.await_use("script/grapple", &script);
        offered.push(began.elapsed());
        let plan = server.post("plan", json!({})).unwrap()["matches"][0]["id"].clone();
        server.post("swap", json!({ "plans": [plan] })).unwrap();
        until("the match has it", || {
            (server.read("lobby")["matches"][0]["outdated"] == false).then_some(())
        });
        running.push(began.elapsed());
    }
    for (what, times) in
        [("new matches get it", &mut offered), ("a running match has it", &mut running)]
    {
        let [median, most] = [0.5, 1.0].map(|share| quantile(times, share));
        println!(
            "dropped_wasm, {} KiB: {what} after {median:.0} ms, and at most {most:.0}",
            component.len() >> 10
        );
    }
}

/// From saving the source of each language's template until the match of `retick dev` has logged the
/// new code's line.
fn saved_source() {
    let rust = median_save("rust");
    for language in ["lua", "js", "python"] {
        println!("ratio save_{language} {:.2}", median_save(language) / rust);
    }
}

/// In milliseconds.
fn median_save(language: &str) -> f64 {
    // Each edit adds a system that logs `@`.
    let (file, place, system) = match language {
        "rust" => {
            ("lib.rs", "rules.parameter", r#"rules.system("say", |_: World| log::info!("@"));"#)
        }
        "lua" => {
            ("main.lua", "rules:parameter", r#"rules:system("say", {}, function() print("@") end)"#)
        }
        "js" => {
            ("main.js", "rules.parameter", r#"rules.system("say", {}, () => console.log("@"));"#)
        }
        _ => ("main.py", "rules.parameter", r#"rules.system("say", lambda world: print("@"));"#),
    };
    let folder = tempfile::tempdir().unwrap();
    let mut new = template::retick(language, folder.path());
    assert!(new.args(["new", "blink", "--lang", language]).status().unwrap().success());
    let source = folder.path().join("blink/src").join(file);
    let log = folder.path().join("log");
    let text = fs::read_to_string(&source).unwrap();
    let save = |edit: u32| {
        let say = format!("{} {place}", system.replace('@', &format!("edit {edit}.")));
        write(&source, text.replacen(place, &say, 1));
    };
    save(0);
    let mut dev = template::retick(language, folder.path());
    dev.args(["dev", "blink", "--listen", "127.0.0.1:0"]);
    let child = dev.stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
    let dev = Server { address: String::new(), folder, child };
    let time = |edit| {
        let began = Instant::now();
        save(edit);
        until("the edit runs", || dev.log().contains(&format!("edit {edit}.")).then_some(()));
        began.elapsed()
    };
    // The first build compiles the SDK or the interpreter too.
    let first = time(0).as_secs_f64();
    let mut times: Vec<_> = (1..8).map(time).collect();
    let [median, most] = [0.5, 1.0].map(|share| quantile(&mut times, share));
    println!(
        "saved_source, {language}: the match runs it after {median:.0} ms, and at most {most:.0}; \
         the first build took {first:.1} s"
    );
    median
}

/// Matches that run a Python ability, each on its thread and at its own pace, as on a server. In
/// one spell a new version is compiled and swapped in by the calls that the server makes. In the
/// next, as long, nothing happens.
fn swap_stall() {
    let component =
        fs::read(template::build("python").join(template::NAME).with_extension("wasm")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let engine =
        Engine::with_cache(EngineOptions::default(), &folder.path().join(".cache")).unwrap();
    write(&folder.path().join("snake.toml"), "script = 'arena'\nabilities = ['python']");
    let revise = || {
        write(&folder.path().join("python.wasm"), fresh(&component));
        let library = Library::load(&engine, &[folder.path()]).unwrap();
        let launch = |seed| library.variant("snake").unwrap().launch_for(SEATS, seed).unwrap();
        let launches: Vec<_> = (0..MATCHES).map(launch).collect();
        (library, launches)
    };
    let (first, launches) = revise();
    let spell = |meanwhile: &mut dyn FnMut() -> Vec<Swap>| {
        let stop = AtomicBool::new(false);
        scope(|scope| {
            let start = |launch: &Launch| {
                let game =
                    Match::new(&engine, launch, first.content(), MatchOptions::default()).unwrap();
                let (sender, swaps) = channel();
                let stop = &stop;
                sleep(launch.frame_length() / MATCHES as u32);
                (sender, scope.spawn(move || play(game, &swaps, stop)))
            };
            let (senders, threads): (Vec<_>, Vec<_>) = launches.iter().map(start).unzip();
            sleep(Duration::from_secs(1));
            for (sender, swap) in senders.iter().zip(meanwhile()) {
                sender.send(swap).unwrap();
            }
            sleep(Duration::from_secs(1));
            stop.store(true, Ordering::Relaxed);
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
        })
    };

    let mut swapping = Vec::new();
    let mut quiet = Vec::new();
    let mut took = Duration::ZERO;
    for _ in 0..ROUNDS {
        swapping.extend(spell(&mut || {
            let cached = weight(&folder.path().join(".cache"));
            let began = Instant::now();
            let swaps = engine.in_background(|| {
                let (next, wanted) = revise();
                let mut content = first.content().clone();
                for hash in &wanted[0].content() {
                    content.insert(next.content().get(*hash).unwrap().clone());
                }
                launches
                    .iter()
                    .map(|running| Swap::new(&engine, running, &wanted[0], &content).unwrap())
                    .collect()
            });
            took = began.elapsed();
            assert!(
                weight(&folder.path().join(".cache")) > cached + (1 << 20),
                "nothing was compiled"
            );
            swaps
        }));
        quiet.extend(spell(&mut || {
            sleep(took);
            Vec::new()
        }));
    }
    assert_eq!(
        swapping.iter().filter(|frame| frame.has_swapped).count(),
        MATCHES as usize * ROUNDS as usize
    );
    println!(
        "{MATCHES} matches of {SEATS}; {:.1} MB compiled in {:.1} s",
        component.len() as f64 / 1e6,
        took.as_secs_f64()
    );
    let [above, below] = [("with a swap", swapping), ("without", quiet)].map(|(name, frames)| {
        let (mut costs, mut delays): (Vec<_>, Vec<_>) = frames.iter().map(|frame| (frame.cost, frame.delay)).unzip();
        let [median, high, most] = [0.5, 0.99, 1.0].map(|share| quantile(&mut costs, share));
        let late = quantile(&mut delays, 0.99);
        println!(
            "  {name}: {} frames, median {median:.2} ms, 99% {high:.2}, most {most:.1}; 99% began within {late:.2}",
            frames.len()
        );
        high
    });
    println!("ratio swap_stall {:.2}", above / below);
}

struct Timing {
    /// From when the frame was due until it began.
    delay: Duration,
    cost: Duration,
    has_swapped: bool,
}

fn play(mut game: Match, swaps: &Receiver<Swap>, stop: &AtomicBool) -> Vec<Timing> {
    let inputs = SeededInputs::new(&game, 1);
    let mut due = Instant::now();
    let mut timings = Vec::new();
    while !stop.load(Ordering::Relaxed) {
        due += game.launch().frame_length();
        sleep(due.saturating_duration_since(Instant::now()));
        let mut log = inputs.log(game.frame());
        let began = Instant::now();
        if let Ok(swap) = swaps.try_recv() {
            game.prepare(&swap).unwrap();
            log.entries.push(swap.entry());
        }
        assert_eq!(game.step(&log).unwrap().faults, []);
        game.checksum(game.frame()).unwrap();
        timings.push(Timing {
            delay: began - due,
            cost: began.elapsed(),
            has_swapped: !log.entries.is_empty(),
        });
    }
    timings
}
