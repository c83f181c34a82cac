//! Many matches on one server: the pool, admission, shared memory, and `retick load`.

use std::collections::BTreeSet;
use std::fs::File;

use retick::{Entry, Recording};
use retick_testkit::fixtures::{assert_contains, wat_script};
use retick_testkit::load::{Rig, heavy_script, kib};
use serde_json::json;

#[test]
fn a_heavy_match_fills_the_server_and_everyone_is_told() {
    let rig = Rig::start(
        "queue.deadline_ms = 0\n[frames]\ncores = 1\nmax_load_percent = 2",
        &[("heavy", &heavy_script())],
    );
    let name = rig.launch("heavy", 1).unwrap();
    rig.until(|now| {
        (now["heavy_matches"], now["full"]) == (1.0, 1.0) && now["heavy_frames_late_total"] > 10.0
    });
    rig.until(|_| rig.log().contains("the server is full, at a load of"));

    let mut page = rig.play("Ann", "four");
    assert_eq!(page.expect("queued")["full"], true);
    page.expect_that("standing", |standing| {
        standing["reason"].as_str().unwrap().contains("no room")
    });
    assert_contains(&rig.launch("four", 1).unwrap_err(), "as many matches as it");
    assert_eq!(rig.metrics()["matches_started_total"], 1.0);

    rig.end(&name);
    page.expect("seated");
}

#[cfg(target_os = "linux")]
#[test]
fn matches_share_the_threads_and_the_pages_that_they_only_read() {
    // It reads a byte of each page of 2 MiB, and writes to the last.
    let fields = format!("(data (memory $main) (i32.const 65536) \"{}\")", "x".repeat(2 << 20));
    let body = "(loop $again
        (local.set $i (i32.add (local.get $i) (i32.const 4096)))
        (if (i32.ne (i32.load8_u offset=61440 (local.get $i)) (i32.const 120)) (then unreachable))
        (br_if $again (i32.lt_u (local.get $i) (i32.const 2097152))))
        (i32.store offset=61444 (local.get $i) (local.get $tick))";
    let rig = Rig::start(
        "[frames]\ncores = 2\nmax_load_percent = 100",
        &[("reader", &wat_script(33, &fields, body))],
    );
    let names: Vec<_> = (0..8).map(|seed| rig.launch("reader", seed).unwrap()).collect();
    for name in &names {
        // Nobody has been watching, so the match has had to take up making scenes again.
        let mut page = rig.connect();
        page.send(json!({ "type": "watch", "name": name }));
        page.watch(2);
        page.watch(2);
    }
    assert_eq!(rig.metrics()["script_faults_total"], 0.0);

    let threads = rig.threads();
    let count = |lane: &str| threads.iter().filter(|name| name.starts_with(lane)).count();
    assert_eq!(["frames-", "chores-", "slow-", "match"].map(count), [2, 2, 2, 0], "{threads:?}");

    if rig.log().contains("the kernel guards and shares") {
        let maps = rig.proc("smaps");
        let shared =
            maps.split("retick-script").skip(1).map(|rest| rest.split("VmFlags").next().unwrap());
        let shared: String = shared.filter(|mapping| kib(mapping, "Size") >= 2048).collect();
        let [mapped, own] = ["Rss", "Anonymous"].map(|name| kib(&shared, name));
        assert!(
            mapped >= 8 * 2048 && (8 * 4..=8 * 32).contains(&own),
            "{own} KiB of {mapped} are not shared"
        );
    }
}

#[test]
fn each_kind_of_made_up_player_takes_a_seat_and_plays() {
    let rig = Rig::start("", &[]);
    // A run ends by the clock, so a busy machine may need a longer one.
    let is_enough = |seconds: u32| {
        let (status, summary) = rig
            .load(&format!("--variant four --pages 1 --peers 1 --full-peers 1 --seconds {seconds}"))
            .finish();
        rig.until(|now| now["matches"] == 0.0);
        status == 0
            && summary["peer_frames"].as_u64() > Some(200)
            && summary["server"]["frames"].as_u64() > Some(100)
    };
    assert!([5, 20, 60].into_iter().any(is_enough), "{}", rig.log());

    let newest = rig.recordings().into_iter().max().unwrap();
    let recording = Recording::read(File::open(newest).unwrap()).unwrap();
    let logs: Vec<_> = recording.frames().map(|frame| frame.unwrap().0).collect();
    let is_leave = |entry: &Entry| matches!(entry, Entry::Leave { .. });
    let end =
        logs.iter().position(|log| log.entries.iter().any(is_leave)).expect("the players quit");
    // By then the peers have long had their seats.
    let moving =
        logs[end.saturating_sub(60)..end].iter().flat_map(|log| log.inputs.iter().enumerate());
    let seats: BTreeSet<_> =
        moving.filter(|(_, input)| !input.held.is_empty()).map(|(seat, _)| seat).collect();
    assert_eq!((seats.len(), rig.metrics()["desyncs_total"]), (3, 0.0));
}

#[test]
fn a_load_that_is_refused_says_why_and_fails() {
    let rig = Rig::start("", &[]);
    let (status, summary) = rig.load("--variant fuor --pages 1 --seconds 3").finish();
    assert_eq!((status, &summary["seats"]), (1, &json!(0)));
    assert_contains(&summary["failures"].to_string(), "fuor");
    for flags in ["", "--pages 5001", "--pages 1 --seconds 0"] {
        assert_eq!(rig.load(flags).finish().0, 2, "{flags}");
    }
}

#[test]
fn matches_are_admitted_by_the_memory_that_they_take() {
    // It rewrites 2 MiB in each frame, and so takes all that a match may keep of its past.
    let script =
        wat_script(33, "", "(memory.fill (i32.const 65536) (local.get $tick) (i32.const 2097152))");
    let rig = Rig::start(
        "queue.deadline_ms = 0\n[frames]\nmax_load_percent = 100\nmemory_mib = 256",
        &[("churn", &script)],
    );
    let first = rig.launch("churn", 1).unwrap();
    rig.launch("churn", 2).unwrap();
    assert_contains(&rig.launch("churn", 3).unwrap_err(), "as many matches as it");
    rig.until(|now| now["full"] == 1.0 && now["frames_total"] > 200.0);
    let taken_mib = rig.metrics()["match_memory_bytes"] / f64::from(1 << 20);
    assert!((128.0..192.0).contains(&taken_mib), "{taken_mib}");
    rig.until(|_| rig.log().contains("the server is full, as its memory is taken"));

    let mut page = rig.play("Ann", "churn");
    assert_eq!(page.expect("queued")["full"], true);
    rig.end(&first);
    page.expect("seated");

    let small = Rig::start("frames.memory_mib = 32", &[("churn", &script)]);
    assert_contains(
        &small.launch("churn", 1).unwrap_err(),
        "MiB of memory, and the server has 23 MiB to spare",
    );
}
