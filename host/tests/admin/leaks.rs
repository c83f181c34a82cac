//! After 1,000 swaps, memory, mappings and file descriptors have levelled off.

use std::fs;
use std::path::Path;
use std::process::Command;

use retick::{Content, FrameLog, Match, MatchOptions, ScriptHash, Swap};
use retick_testkit::fixtures::{ENGINE, Folder, assert_contains};
use retick_testkit::server::printed;
use retick_testkit::watched_server::{PROBED, WatchedServer, probe};

/// A script of its own for each number, and so large that keeping them all would show in memory
/// too.
fn numbered(script: &[u8], number: u32) -> Vec<u8> {
    [script, b"\0\x80\x80\x04\x01x", &number.to_le_bytes(), &[7; 65530]].concat()
}

fn assert_levels_off(process: u32, mut swap: impl FnMut(u32)) {
    let process = Path::new("/proc").join(process.to_string());
    let measure = || {
        let read = |name| fs::read_to_string(process.join(name)).unwrap();
        let kib = read("status")
            .split("VmRSS:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap();
        [kib, read("maps").lines().count(), fs::read_dir(process.join("fd")).unwrap().count()]
    };
    (1..=250).for_each(&mut swap);
    let early = measure();
    (251..=1000).for_each(&mut swap);
    let late = measure();
    println!("KiB, mappings and descriptors: {early:?} after 250 swaps, and {late:?} after 1,000");
    for ((early, late), slack) in early.into_iter().zip(late).zip([16 << 10, 40, 6]) {
        assert!(late <= early + slack, "{early} has grown to {late}");
    }
}

#[test]
fn in_a_server_that_takes_new_versions() {
    let folder = retick_testkit::server::folder(&[]);
    // A thousand scripts have no place in the cache that the tests share.
    fs::remove_file(folder.path().join("retick-data/compiled")).unwrap();
    let server = WatchedServer::run(folder);
    let script = probe("one");
    server.upload("probe.wasm", &script).unwrap();
    server.upload("probed.toml", PROBED).unwrap();
    // Each is compiled and offered to the lobby. The trial in play takes longest, so only every
    // twentieth has one.
    let name = |number: u32| if number.is_multiple_of(20) { "probe.wasm" } else { "spare.wasm" };
    assert_levels_off(server.child.id(), |number| {
        _ = server.upload(name(number), numbered(&script, number)).unwrap()
    });
    assert_eq!(
        [&server.file("script/probe")["active"], &server.file("script/spare")["active"]],
        [51, 950]
    );
}

#[test]
fn in_a_running_match() {
    // Other tests would disturb the figures, so it runs itself in a process of its own.
    if std::env::var_os("ALONE").is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone.env("ALONE", "1").args(["--exact", "leaks::in_a_running_match", "--nocapture"]);
        let (_, text) = printed(&alone.output().unwrap());
        println!("{text}");
        return assert_contains(&text, "ok. 1 passed");
    }
    let library = Folder::new(&[], PROBED).with("probe.wasm", probe("one")).library(&ENGINE);
    let launch = library.variant("test").unwrap().launch_for(2, 1).unwrap();
    let component = library.content().get(launch.scripts[1].hash.0).unwrap();
    let mut game =
        Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
    assert_levels_off(std::process::id(), |number| {
        let mut wanted = launch.clone();
        let mut content = Content::clone(game.content());
        wanted.scripts[1].hash = ScriptHash(content.insert(numbered(component, number)));
        let swap = Swap::new(&ENGINE, game.launch(), &wanted, &content).unwrap();
        game.prepare(&swap).unwrap();
        let report =
            game.step(&FrameLog { inputs: Vec::new(), entries: vec![swap.entry()] }).unwrap();
        assert!(report.faults.is_empty() && game.launch().scripts == wanted.scripts);
    });
}
