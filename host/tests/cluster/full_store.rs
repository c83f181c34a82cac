//! A store at its `maxmemory`.

use retick_testkit::server::until;
use serde_json::json;

use crate::rig::{Player, Rig};

impl Rig {
    /// Leaves the store so many bytes more than it has now, or so many fewer.
    fn limit_store(&self, spare_bytes: i64) {
        let info: String = self.store.ask(&["INFO", "memory"]);
        let used: i64 = info
            .lines()
            .find_map(|line| line.strip_prefix("used_memory:"))
            .unwrap()
            .parse()
            .unwrap();
        self.store.ask::<()>(&["CONFIG", "SET", "maxmemory", &(used + spare_bytes).to_string()]);
    }

    fn await_trouble(&self, text: &str) {
        until(&format!("the admin is told `{text}`"), || {
            self.lobby.order(&["nodes"]).contains(text).then_some(())
        });
    }
}

#[test]
fn results_and_a_restart_get_through_a_full_store_and_matches_start_once_it_has_room() {
    let rig = Rig::start("", &[("ranked.toml", b"script = 'arena'\nmode = '1v1'\nranked = true")]);
    let node = rig.node("one", 9);
    let [mut ann, mut bob] = rig.play(["Ann", "Bob"], "ranked", &node);
    rig.store.ask::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    rig.await_trouble("it has reached its `maxmemory`");
    rig.await_trouble("has no room for the log of match");

    let rig = rig.restart_lobby();
    bob.node.send(json!({ "type": "leave" }));
    ann.node.expect_that("status", |status| !status["ranks"].is_null());
    ann.node.send(json!({ "type": "leave" }));
    rig.lobby.await_metric("retick_matches 0");
    assert_eq!(rig.results().0.len(), 1);
    rig.await_trouble("it has reached its `maxmemory`");

    let mut cy = rig.visit("Cy");
    cy.send(json!({ "type": "play", "variant": "arena" }));
    assert_eq!(cy.expect("queued")["full"], true);
    rig.store.ask::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    Player::seated(cy, &node).node.watch(10);
}

#[test]
fn a_store_that_leftovers_have_filled_is_cleared_by_the_lobby() {
    let rig = Rig::start("", &[]);
    let node = rig.node("one", 9);
    let ballast = "x".repeat(8 << 20);
    rig.store.ask::<()>(&["HSET", "retick:2:match:1-gone", "save", &ballast]);
    rig.store.ask::<()>(&["SET", &format!("retick:2:file:{}", "0".repeat(64)), &ballast]);
    rig.limit_store(-12 << 20);
    let rig = rig.restart_lobby();
    rig.play(["Ann"], "arena", &node);
}

#[test]
fn a_save_that_does_not_fit_holds_up_no_report() {
    // Its 8 MiB of memory do not compress.
    let body = "(if (i32.eqz (i32.load (i32.const 65536))) (then (loop $again
        (local.set $tick (i32.add (i32.mul (local.get $tick) (i32.const 1664525)) (i32.const 1013904223)))
        (i32.store offset=65536 (local.get $i) (local.get $tick))
        (local.set $i (i32.add (local.get $i) (i32.const 4)))
        (br_if $again (i32.lt_u (local.get $i) (i32.const 8388608))))))";
    let variant =
        b"script = 'arena'\nabilities = ['bulk']\nparameters.arena = { time-limit = 3600, score-limit = 10000 }";
    let rig = Rig::start(
        "autosave_ms = 1000",
        &[
            ("bulk.wasm", &retick_testkit::fixtures::wat_script(129, "", body)),
            ("bulky.toml", variant),
        ],
    );
    let node = rig.node("one", 9);
    node.await_log("has been through the lobby's");
    rig.limit_store(4 << 20);
    let [_ann] = rig.play(["Ann"], "bulky", &node);
    rig.await_trouble("has no room for the save of match");
    // A newcomer is referred only once the node has reported their booking.
    let [_bob] = rig.play(["Bob"], "bulky", &node);
    rig.store.await_frames(&rig.only_match());
}
