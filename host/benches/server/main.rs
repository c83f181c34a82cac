//! How many matches a server holds: `cargo bench --bench server`. It reads `/proc`, and so needs
//! Linux.
//!
//! Words after `--` select the parts whose names contain them. `soak` runs only if it is named in
//! full. `seconds=N` sets the length of each measurement, and `matches=N` the matches of a part or
//! of its first trial.

mod soak;

use std::thread::sleep;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use retick::{FrameLog, Library, Match, MatchOptions};
use retick_testkit::fixtures::ENGINE;
use retick_testkit::load::{FOUR, Rig, heavy_script, kib};

const MOST_LATE: f64 = 0.001;
const TRIALS: usize = 5;

/// Nothing is turned away. Saves come six times as often as usual, so that a short measurement has
/// some.
const CONFIG: &str = "autosave_ms = 10000\n[frames]\ncores = 2\nmax_load_percent = 100\n\
    [limits]\nmatches = 4096\nwebsockets = 8192\npeers = 8192\ntickets = 4096\n";

fn main() {
    let words = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let (settings, filters): (Vec<_>, Vec<_>) = words.partition(|word| word.contains('='));
    assert!(
        settings.iter().all(|it| it.starts_with("seconds=") || it.starts_with("matches=")),
        "{settings:?}"
    );
    let setting = |key: &str, usual: usize| {
        let given = settings.iter().find_map(|setting| setting.strip_prefix(key));
        given.map_or(usual, |number| number.parse().expect("a setting is a whole number"))
    };
    for (name, bench, matches, seconds) in [
        ("overhead", overhead as fn(usize, Duration), 500, 10),
        ("memory", memory, 100, 10),
        ("heavy", heavy, 100, 10),
        ("capacity_computers", capacity_computers, 200, 10),
        ("capacity_clients", capacity_clients, 45, 10),
        ("soak", soak::run, 30, 1800),
    ] {
        let is_meant =
            |filter: &String| if name == "soak" { name == filter } else { name.contains(filter) };
        if filters.iter().any(is_meant) || filters.is_empty() && name != "soak" {
            bench(
                setting("matches=", matches),
                Duration::from_secs(setting("seconds=", seconds) as u64),
            );
        }
    }
}

/// What a server did in some time.
struct Spell {
    seconds: f64,
    cpu_seconds: f64,
    frames: f64,
    late: f64,
    heavy_frames: f64,
    heavy_late: f64,
}

impl Spell {
    fn of(rig: &Rig, length: Duration) -> Self {
        let read = || (Instant::now(), cpu_seconds(rig.child.id()), rig.metrics());
        let before = read();
        sleep(length);
        let after = read();
        let rise = |name: &str| after.2[name] - before.2[name];
        assert_eq!(after.2["script_faults_total"], 0.0);
        Self {
            seconds: (after.0 - before.0).as_secs_f64(),
            cpu_seconds: after.1 - before.1,
            frames: rise("frames_total"),
            late: rise("frames_late_total"),
            heavy_frames: rise("heavy_frames_total"),
            heavy_late: rise("heavy_frames_late_total"),
        }
    }

    fn holds(&self) -> bool {
        self.late < MOST_LATE * self.frames
    }
}

impl std::fmt::Display for Spell {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { seconds, cpu_seconds, frames, late, .. } = self;
        let late = 100.0 * late / frames;
        let cores = cpu_seconds / seconds;
        let cost = 1e6 * cpu_seconds / frames;
        write!(
            formatter,
            "{late:.3}% of {frames} frames late; the server took {cores:.2} cores, {cost:.0} us a frame"
        )
    }
}

/// All that a process has had, in the kernel too.
fn cpu_seconds(process: u32) -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let times = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

/// Starts more matches of computer players, until there are so many.
fn fill(rig: &Rig, matches: usize) {
    let first = rig.metrics()["matches_started_total"] as usize;
    let askers = 4;
    std::thread::scope(|scope| {
        for asker in 0..askers {
            let seeds = (first + asker..matches).step_by(askers);
            scope.spawn(move || seeds.for_each(|seed| _ = rig.launch("four", seed).unwrap()));
        }
    });
    rig.until(|now| now["matches_started_total"] == matches as f64);
    sleep(Duration::from_secs(1));
}

/// The same matches in a server, and as bare simulations on one thread, which are measured before
/// and after it.
fn overhead(matches: usize, length: Duration) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("four.toml"), FOUR).unwrap();
    let library = Library::load(&ENGINE, &[folder.path()]).unwrap();
    let start = |seed| {
        let mut launch = library.variant("four").unwrap().launch_for(4, seed).unwrap();
        for player in &mut launch.players {
            player.computer = true;
        }
        // The server retains as much.
        let history = 3000_u32.div_ceil(launch.frame_ms) as usize;
        Match::new(
            &ENGINE,
            &launch,
            library.content(),
            MatchOptions::default().with_history(history),
        )
        .unwrap()
    };
    let mut games = (0..matches as u64).map(start).collect::<Vec<_>>();
    let log = FrameLog::default();
    let mut bare = |frames: usize| {
        let began = ThreadTime::now();
        for _ in 0..frames {
            for game in &mut games {
                assert_eq!(game.step(&log).unwrap().faults, []);
                game.checksum(game.frame()).unwrap();
            }
        }
        began.elapsed().as_secs_f64() / (frames * matches) as f64
    };
    bare(250);
    let before = bare(100);
    let rig = Rig::start(CONFIG, &[]);
    fill(&rig, matches);
    let settled = rig.metrics()["frames_total"] + 250.0 * matches as f64;
    rig.until(|now| now["frames_total"] >= settled);
    let spell = Spell::of(&rig, length);
    drop(rig);
    let after = bare(100);
    println!(
        "overhead: {matches} bare matches took {:.0} us a frame, and then {:.0}",
        before * 1e6,
        after * 1e6
    );
    println!("  in a server: {spell}");
    println!(
        "ratio server_overhead {:.2}",
        spell.cpu_seconds / spell.frames / ((before + after) / 2.0)
    );
}

/// What each further match adds, once its ring is full and it has been saved.
fn memory(matches: usize, length: Duration) {
    let rig = Rig::start(CONFIG, &[]);
    let mebibytes = || kib(&rig.proc("smaps_rollup"), "Pss") as f64 / 1024.0;
    let tables = || kib(&rig.proc("status"), "VmPTE") as f64 / 1024.0;
    let idle = (mebibytes(), tables());
    fill(&rig, matches);
    sleep(length);
    let [each, tables] =
        [mebibytes() - idle.0, tables() - idle.1].map(|total| total / matches as f64);
    println!(
        "memory: {each:.2} MiB for each of {matches} matches, and {tables:.2} of page tables; {:.0} with none",
        idle.0
    );
}

fn heavy(matches: usize, length: Duration) {
    let rig = Rig::start(CONFIG, &[("heavy", &heavy_script())]);
    fill(&rig, matches);
    println!("heavy: {matches} matches alone: {}", Spell::of(&rig, length));
    rig.launch("heavy", 0).unwrap();
    let Spell { frames, late, heavy_frames, heavy_late, seconds, .. } = Spell::of(&rig, length);
    let others = frames - heavy_frames;
    let rate = heavy_frames / seconds;
    println!(
        "  beside a heavy one: {:.3}% of their {others} frames late",
        100.0 * (late - heavy_late) / others
    );
    println!(
        "  the heavy one: {:.0}% late, at {rate:.0} frames a second",
        100.0 * heavy_late / heavy_frames
    );
}

/// The most that has passed a trial, and the least that has failed one.
fn search(name: &str, first: usize, holds: impl Fn(usize) -> bool) {
    println!("{name}:");
    let mut passed = None;
    let mut failed = None;
    let mut next = first;
    for _ in 0..TRIALS {
        *(if holds(next) { &mut passed } else { &mut failed }) = Some(next);
        next = match (passed, failed) {
            (Some(passed), Some(failed)) => usize::midpoint(passed, failed),
            (Some(passed), None) => passed * 4 / 3 + 1,
            (None, _) => (next * 2 / 3).max(1),
        };
    }
    let [passed, failed] =
        [passed, failed].map(|count| count.map_or("none".into(), |count| count.to_string()));
    println!(
        "{name}: the most matches with under 0.1% late frames: {passed}; the fewest with more: {failed}"
    );
}

fn capacity_computers(first: usize, length: Duration) {
    search("capacity_computers", first, |matches| {
        let rig = Rig::start(CONFIG, &[]);
        fill(&rig, matches);
        let spell = Spell::of(&rig, length);
        println!("  {matches}: {spell}");
        spell.holds()
    });
}

/// Half are pages and half peers. They run on the server's own cores.
fn capacity_clients(first: usize, length: Duration) {
    const ARRIVALS: usize = 100;
    const SETTLING: u64 = 3;
    search("capacity_clients", first, |matches| {
        let rig = Rig::start(CONFIG, &[]);
        let half = 2 * matches;
        let seconds = SETTLING + length.as_secs() + 1;
        let load = rig.load(&format!(
            "--variant four --pages {half} --peers {half} --arrivals {ARRIVALS} --seconds {seconds}"
        ));
        sleep(
            Duration::from_secs(SETTLING)
                + Duration::from_secs(4 * matches as u64) / ARRIVALS as u32,
        );
        let at_first = rig.metrics();
        let clients = cpu_seconds(load.0.id());
        let spell = Spell::of(&rig, length);
        let clients = (cpu_seconds(load.0.id()) - clients) / spell.seconds;
        let (status, summary) = load.finish();
        let are_all_in = at_first["peers"] == half as f64 && at_first["matches"] >= matches as f64;
        println!(
            "  {matches}: {spell}; the clients took {clients:.2}; {} matches with {} peers",
            at_first["matches"], at_first["peers"]
        );
        if status != 0 {
            println!("    {}", summary["failures"]);
        }
        spell.holds() && are_all_in && status == 0
    });
}
