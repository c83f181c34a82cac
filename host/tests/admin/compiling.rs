//! Nothing waits for a script that takes long to compile.

use std::process::Stdio;

use retick_testkit::fixtures::wat_script;
use retick_testkit::server::{retick, until, write};
use retick_testkit::watched_server::{WatchedServer, probe};

#[test]
fn other_orders_and_a_stop_go_ahead_while_a_script_is_compiled() {
    // It is within the limits. The process's number keeps it out of the cache of compiled code.
    let branches =
        "(if (local.get 0) (then (i32.store (i32.const 8) (local.get 0))))".repeat(25_000);
    let function = |number| {
        format!(
            "(func (export \"f{number}\") (param i32) (drop (i32.const {})) {branches})",
            std::process::id()
        )
    };
    let server = WatchedServer::probed();
    write(&server.path("slow.wasm"), wat_script(1, &(0..40).map(function).collect::<String>(), ""));
    let mut upload = retick(server.folder.path());
    upload
        .args(["admin", "--server", &server.address, "upload", "slow.wasm"])
        .stderr(Stdio::null());
    let mut upload = upload.spawn().unwrap();
    let is_compiling = || server.read("files")["checking"].to_string().contains("slow");
    until("it is being compiled", || is_compiling().then_some(()));

    server.order(&["off", "arena"]);
    server.upload("probe.wasm", probe("two")).unwrap();
    server.order(&["revert", "probe"]);
    assert!(is_compiling());
    server.signal("INT");
    assert!(!upload.wait().unwrap().success());
    until("it has stopped", || server.log().contains("stopped").then_some(()));
    assert!(!server.log().contains("of script/slow"), "{}", server.log());
}
