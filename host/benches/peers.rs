//! Retick beside Lua, LuaJIT, Extism and GGRS: `cargo bench --bench peers`. Their sides are
//! programs of the workspace `tests/peers`, which take turns with ours. Words after `--` select the
//! ratios whose keys contain them.

#[allow(dead_code)]
#[path = "../../tests/scripts/src/orbit.rs"]
mod orbit;

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use retick::{Engine, EngineOptions, Frame, Limits, Match, MatchOptions};
use retick_sim::bench;
use retick_testkit::fixtures::{ENGINE, Folder, repository};
use retick_testkit::timing::{IDLE, Side, compare, is_wanted, timed};

const ROLLBACK: u32 = 8;
const WORDS_IN_16_MIB: u32 = 4 << 20;

/// What we do for each of the other side's frames.
#[derive(Clone, Copy)]
enum Work {
    /// Run the frame.
    Run,
    /// Run it and take a snapshot, which the other side cannot.
    Step,
    /// Roll back, run the frames again, compare each one's checksum with its first, and run one
    /// more.
    SyncTest,
    /// The same, hashing only the frame that can no longer be rolled back, as a match does.
    Rollback,
}

/// The key, the other side, the rule, its size, our work, and the frames in a burst.
const CONTESTS: [(&str, &str, &str, u32, Work, u32); 14] = [
    ("vs_lua54", "lua54", "fixed", 10_000, Work::Run, 8),
    ("vs_lua54_double", "lua54", "double", 10_000, Work::Run, 8),
    ("vs_lua54_with_snapshots", "lua54", "fixed", 10_000, Work::Step, 8),
    ("vs_luajit", "luajit", "fixed", 10_000, Work::Run, 20),
    ("vs_luajit_double", "luajit", "double", 10_000, Work::Run, 20),
    ("vs_extism", "extism", "fixed", 64, Work::Run, 200),
    ("vs_extism_double", "extism", "double", 64, Work::Run, 200),
    ("vs_extism_with_snapshots", "extism", "fixed", 64, Work::Step, 200),
    ("vs_ggrs_small", "ggrs", "fixed", 1000, Work::SyncTest, 20),
    ("vs_ggrs_small_double", "ggrs", "double", 1000, Work::SyncTest, 20),
    ("vs_ggrs_small_confirmed", "ggrs", "fixed", 1000, Work::Rollback, 20),
    ("vs_ggrs_large", "ggrs", "contiguous", WORDS_IN_16_MIB, Work::SyncTest, 2),
    ("vs_ggrs_scattered", "ggrs", "scattered", WORDS_IN_16_MIB, Work::SyncTest, 1),
    ("vs_ggrs_scattered_confirmed", "ggrs", "scattered", WORDS_IN_16_MIB, Work::Rollback, 1),
];

fn main() {
    println!("{}", ENGINE.tracking());
    for (key, side, rule, size, work, frames) in
        CONTESTS.into_iter().filter(|contest| is_wanted(contest.0))
    {
        let mut theirs = Other::start(side, rule, size);
        let mut ours = Ours::start(rule, size);
        // Ours has run its first frame with its set-up.
        theirs.run(1);
        let mut run_ours = |frames| timed(|| (0..frames).for_each(|_| ours.frame(work)));
        let mut sides: [Side<'_>; 2] =
            [(side, &mut |frames| theirs.run(frames)), ("Retick", &mut run_ours)];
        for (_, run) in &mut sides {
            run(2 * ROLLBACK);
        }
        compare(key, frames, sides);
        assert_eq!(theirs.digest(), ours.digest(), "the two sides of {key} disagree");
    }
    if is_wanted("frame_growth") {
        frame_growth();
    }
}

/// A program that follows `tests/peers/side.rs`.
struct Other {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Other {
    fn start(side: &str, rule: &str, size: u32) -> Self {
        let mut build = Command::new("bash");
        build.arg(repository().join("tests/peers/build")).arg(side).env("CARGO_TERM_QUIET", "true");
        assert!(build.status().unwrap().success(), "{side} does not build");
        let sides = repository().join("target/peers/sides");
        let mut command = Command::new(sides.join(side));
        command.arg(rule).arg(size.to_string()).env("PLUGIN", sides.join("plugin.wasm"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn run(&mut self, frames: u32) -> Duration {
        self.child.stdin.as_ref().unwrap().write_all(format!("{frames}\n").as_bytes()).unwrap();
        Duration::from_nanos(self.answer())
    }

    fn digest(mut self) -> u32 {
        assert!(self.child.wait().unwrap().success());
        self.answer().try_into().unwrap()
    }

    fn answer(&mut self) -> u64 {
        (&mut self.answers)
            .lines()
            .next()
            .expect("the other side has failed")
            .unwrap()
            .parse()
            .unwrap()
    }
}

struct Ours {
    game: Match,
    /// The first checksum of each of the latest frames.
    checksums: VecDeque<retick::Checksum>,
}

impl Ours {
    fn start(rule: &str, size: u32) -> Self {
        let (script, parameters) = match rule {
            "fixed" => ("gravity", format!("bodies = {size}")),
            "double" => ("comets", format!("bodies = {size}")),
            _ => ("hoard", format!("words = {size}\nscattered = {}", rule == "scattered")),
        };
        let folder = Folder::new(
            &[script],
            &format!("script = '{script}'\n[parameters.{script}]\n{parameters}"),
        );
        let options = MatchOptions::default().with_history(ROLLBACK as usize);
        let mut ours =
            Self { game: folder.start_on(&ENGINE, options, |_| {}), checksums: VecDeque::new() };
        ours.step();
        ours
    }

    fn step(&mut self) {
        assert!(self.game.step(IDLE).unwrap().faults.is_empty());
    }

    fn frame(&mut self, work: Work) {
        match work {
            Work::Run => assert!(bench::run_frame(&mut self.game, IDLE)),
            Work::Step => self.step(),
            Work::SyncTest => {
                self.go_back(self.checksums.len() as u32);
                for nth in 0..self.checksums.len() {
                    self.step();
                    assert_eq!(
                        retick_testkit::fixtures::checksum(&mut self.game),
                        self.checksums[nth]
                    );
                }
                self.step();
                self.checksums.push_back(retick_testkit::fixtures::checksum(&mut self.game));
                self.checksums.drain(..self.checksums.len().saturating_sub(ROLLBACK as usize));
            }
            Work::Rollback => {
                let back = ROLLBACK.min(self.game.frame().0 - 1);
                self.go_back(back);
                retick_testkit::fixtures::checksum(&mut self.game);
                for _ in 0..=back {
                    self.step();
                }
            }
        }
    }

    fn go_back(&mut self, frames: u32) {
        self.game.rewind(Frame(self.game.frame().0 - frames)).unwrap();
    }

    fn digest(mut self) -> u32 {
        if let [Some(places), Some(speeds)] = ["place", "speed"].map(|name| self.game.column(name))
        {
            return orbit::digest(&[places.words(), speeds.words()].concat());
        }
        retick_testkit::fixtures::step(&mut self.game, &["digest"]);
        retick_testkit::fixtures::values(&self.game, "tally", "count")[0]
    }
}

/// Whole frames of `skirmish`, with their snapshots and checksums, while the computer marches two
/// armies. Both matches go over the same frames again and again, as the smaller armies would meet
/// sooner.
fn frame_growth() {
    const FIRST: u32 = 40;
    const FRAMES: u32 = 12;
    let engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE)).unwrap();
    let mut games = [50_000, 5000].map(|units| {
        let side = |at_50_000: f64| (at_50_000 * (f64::from(units) / 50_000.0).sqrt()).round();
        let [width, height, left, right, middle] = [640.0, 400.0, 160.0, 480.0, 200.0].map(side);
        let map = format!("size = [{width}, {height}]\nstarts = [[{left}, {middle}], [{right}, {middle}]]");
        let variant = format!(
            "script = 'skirmish'\nmaps = ['field']\n[parameters.skirmish]\nstart-units = {units}\nunit-cap = 0"
        );
        let folder = Folder::new(&[], &variant).with("maps/field.toml", map);
        let mut game = folder.start_on(&engine, MatchOptions::default(), |launch| {
            for player in &mut launch.players { player.computer = true; }
        });
        retick_testkit::fixtures::idle(&mut game, FIRST as _);
        game
    });
    let [mut large, mut small] = games.each_mut().map(|game| {
        move |frames| {
            if frames < FRAMES {
                game.rewind(Frame(FIRST)).unwrap();
            }
            let frame = |_| {
                assert!(game.step(IDLE).unwrap().faults.is_empty());
                retick_testkit::fixtures::checksum(game);
            };
            timed(|| (0..frames).for_each(frame))
        }
    });
    compare("frame_growth", FRAMES, [("50,000 units", &mut large), ("5,000 units", &mut small)]);
    for game in games {
        let units = game.column("skirmish.unit").unwrap();
        let marching = units.rows().filter(|(_, unit)| unit.uint("stance") == Some(1)).count();
        println!("frame_growth: {marching} of {} units are marching", units.entities().len());
    }
}
