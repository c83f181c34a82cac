//! The page beside a native peer: `cargo bench --bench browser`. It needs what the browser tests do.
//! Words after `--` select the parts whose names contain them.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use retick::Recording;
use retick_sim::bench::Rollback;
use retick_testkit::fixtures::{ENGINE, repository};
use retick_testkit::timing::{compare, is_wanted, timed};

const BINARY: &str = env!("CARGO_BIN_EXE_retick");
const ROLLBACK_FRAMES: usize = 8;

fn main() {
    if is_wanted("browser_vs_native") {
        browser_vs_native();
    }
    for part in ["browser_bytes", "key_to_picture", "picture_rate"] {
        if is_wanted(part) {
            assert!(node("cost.js").arg(part).status().unwrap().success());
        }
    }
}

fn node(script: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(repository().join("tests/browser/bench").join(script)).env("RETICK", BINARY);
    command
}

/// A restore and 8 frames with their snapshots, in the middle of a fight of eight.
fn browser_vs_native() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("arena.retick");
    let sim = "sim arena --players 8 --bots 8 --seed 5 --frames 1000 --log off --record";
    assert!(
        Command::new(BINARY).args(sim.split(' ')).arg(&file).output().unwrap().status.success()
    );
    let recording = Recording::read(File::open(&file).unwrap()).unwrap();
    let mut native = Rollback::new(&ENGINE, &recording, ROLLBACK_FRAMES).unwrap();
    let checksum = native.run(1).unwrap().to_string();

    let mut browser = node("rollback.js")
        .arg(&file)
        .arg(ROLLBACK_FRAMES.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(browser.stdout.take().unwrap()).lines();
    let mut orders = browser.stdin.take().unwrap();
    let mut in_browser = |times: u32| {
        writeln!(orders, "{times}").unwrap();
        let answer = answers.next().expect("the browser has stopped").unwrap();
        let (milliseconds, its_checksum) = answer.split_once(' ').unwrap();
        assert_eq!(its_checksum, checksum);
        Duration::from_secs_f64(milliseconds.parse::<f64>().unwrap() / 1000.0)
    };
    // A browser optimises only the code that has run for a while.
    in_browser(3000);
    let mut natively = |times: u32| timed(|| native.run(times).unwrap());
    compare("browser_vs_native", 200, [("Chromium", &mut in_browser), ("native", &mut natively)]);
    drop(orders);
    assert!(browser.wait().unwrap().success());
}
