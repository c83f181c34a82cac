//! Nothing waits for a script that takes long to compile.

use std::process::Stdio;

use crate::depot::{Depot, probe};
use crate::harness::{retick, until, write};
use crate::support::wat_script;

#[test]
fn other_orders_and_a_stop_go_ahead_while_a_script_is_compiled() {
    // It is within the limits. The process's number keeps it out of the cache of compiled code.
    let branches = "(if (local.get 0) (then (i32.store (i32.const 8) (local.get 0))))".repeat(25_000);
    let function = |number| {
        format!("(func (export \"f{number}\") (param i32) (drop (i32.const {})) {branches})", std::process::id())
    };
    let depot = Depot::probed();
    write(&depot.path("slow.wasm"), wat_script(1, &(0..40).map(function).collect::<String>(), ""));
    let mut upload = retick(depot.folder.path());
    upload.args(["admin", "--server", &depot.address, "upload", "slow.wasm"]).stderr(Stdio::null());
    let mut upload = upload.spawn().unwrap();
    let is_compiling = || depot.read("files")["checking"].to_string().contains("slow");
    until("it is being compiled", || is_compiling().then_some(()));

    depot.order(&["off", "arena"]);
    depot.upload("probe.wasm", probe("two")).unwrap();
    depot.order(&["revert", "probe"]);
    assert!(is_compiling());
    depot.signal("INT");
    assert!(!upload.wait().unwrap().success());
    until("it has stopped", || depot.log().contains("stopped").then_some(()));
    assert!(!depot.log().contains("of script/slow"), "{}", depot.log());
}
