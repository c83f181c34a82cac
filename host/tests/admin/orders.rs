//! Swaps into running matches, moderation, maps and launches, through `retick admin`.

use std::fs;
use std::process::Stdio;
use std::time::UNIX_EPOCH;

use retick::{Entry, Recording};
use retick_testkit::fixtures::assert_contains;
use retick_testkit::server::{retick, until, write};
use retick_testkit::watched_server::{PROBED, WatchedServer, find, probe};
use serde_json::{Value, json};

fn await_match(server: &WatchedServer, person: &str) -> String {
    until("the match is listed", || {
        let listing =
            find(&server.read("lobby")["matches"], |listing| listing["people"][0] == person);
        listing["name"].as_str().map(str::to_owned)
    })
}

#[test]
fn a_running_match_is_swapped_only_as_its_plan_was_shown() {
    let server = WatchedServer::probed();
    let mut page = server.play("Ann", "probed");
    page.watch(30);
    let name = await_match(&server, "Ann");
    assert_eq!(server.order(&["swap", "--yes"]), "No running match has older scripts.\n");
    assert_contains(&server.admin(&["swap", "99"]).1, "there is no running match `99`");

    server.upload("probe.wasm", probe("two")).unwrap();
    server.upload("probed.toml", PROBED.replace("frame_ms = 8", "frame_ms = 9")).unwrap();
    page.watch(1);
    assert_contains(&server.order(&["matches"]), "older");
    let plan = server.order(&["swap", &name]);
    for line in [
        "refused  the change to the frame length",
        "replaced the script `probe`",
        "kept     the script `arena`",
        "add --yes",
    ] {
        assert_contains(&plan, line);
    }
    let id = server.post("plan", json!({})).unwrap()["matches"][0]["id"].clone();
    server.upload("probe.wasm", probe("three")).unwrap();
    assert_contains(
        &server.post("swap", json!({ "plans": [id] })).unwrap_err(),
        "ask for a new plan",
    );
    page.watch(1);
    server.await_log("probe says one.");

    assert_contains(
        &server.order(&["swap", "--yes"]),
        &format!("began to swap the newest scripts into {name}"),
    );
    server.await_log("probe says three.");
    page.watch(30);
    assert_eq!(server.read("lobby")["matches"][0]["outdated"], false);
    assert_contains(&server.order(&["matches"]), "older settings");
    assert!(!server.log().contains("probe says two."));

    server.upload("probed.toml", "script = 'skirmish'").unwrap();
    let (status, text) = server.admin(&["swap", &name, "--yes"]);
    assert!(status == 1 && text.contains("cannot be swapped"), "{status}: {text}");
    server.order(&["remove", "probed"]);
    assert_eq!(server.read("lobby")["matches"][0]["version"], "removed");
}

#[test]
fn a_page_and_a_peer_play_through_a_swap_and_its_recording_replays() {
    let server = WatchedServer::probed();
    let mut page = server.play("Ann", "probed");
    page.watch(10);
    let mut join = retick(server.folder.path());
    let site = format!("http://{}", server.address);
    join.args([
        "--log",
        "off",
        "join",
        &site,
        "--variant",
        "probed",
        "--name",
        "Bob",
        "--data",
        "peer",
    ]);
    // It ends with the match, or with the server if this test fails.
    let peer = join.args(["--frames", "100000", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut play_until = |text: &str| {
        until(text, || {
            page.watch(1);
            server.log().contains(text).then_some(())
        });
        page.watch(200);
    };
    play_until("`Bob` took seat");
    server.upload("probe.wasm", probe("two")).unwrap();
    server.order(&["swap", "--yes"]);
    play_until("probe says two.");
    server.order(&["end", &await_match(&server, "Ann")]);

    let played: Value = serde_json::from_slice(&peer.wait_with_output().unwrap().stdout).unwrap();
    server.await_metric("retick_matches 0");
    let file = &server.recordings()[0];
    let recording = Recording::read(fs::File::open(file).unwrap()).unwrap();
    let (logs, checksums): (Vec<_>, Vec<_>) = recording.frames().map(Result::unwrap).unzip();
    let first =
        |is_it: fn(&Entry) -> bool| logs.iter().position(|log| log.entries.iter().any(is_it));
    let swapped = first(|entry| matches!(entry, Entry::Swap { .. })).unwrap();
    assert!(
        first(|entry| matches!(entry, Entry::Leave { .. })).is_none_or(|left| left > swapped + 150)
    );
    let frame = played["frame"].as_u64().unwrap() as usize;
    assert!(frame > swapped && played["desync_frame"].is_null(), "{played}");
    assert_eq!(played["checksum"], checksums[frame - 1].to_string());
    assert!(
        retick(server.folder.path())
            .args(["--log", "off", "replay"])
            .arg(file)
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn pages_are_offered_only_the_variants_that_are_on() {
    let server = WatchedServer::start(&[]);
    let mut page = server.visit("Ann");
    let has_duel = |offer: &Value| {
        !find(&offer["variants"], |variant| variant["name"] == "arena-duel").is_null()
    };
    assert!(has_duel(&server.connect().expect("lobby")));
    server.order(&["off", "arena-duel"]);
    page.expect_that("lobby", |offer| !has_duel(offer));
    assert_contains(&server.order(&["variants"]), "arena-duel      off");
    server.order(&["on", "arena-duel"]);
    page.expect_that("lobby", has_duel);
    assert_contains(&server.admin(&["off", "arena-dual"]).1, "did you mean `arena-duel`?");
}

#[test]
fn queued_players_keep_their_place_and_one_whose_variant_has_gone_is_told() {
    let server = WatchedServer::start(&[("duel.toml", b"script = 'arena'\nmode = '1v1'")]);
    let [mut ann, mut bob] = ["Ann", "Bob"].map(|name| server.visit(name));
    ann.queue(json!({ "variants": ["duel"], "fill": false }));
    bob.queue(json!({ "variants": ["arena-teams"], "fill": false }));
    let waited = || {
        find(&server.read("lobby")["queue"], |row| row["name"] == "Ann")["waited_ms"]
            .as_u64()
            .unwrap()
    };
    let before = until("she has waited", || Some(waited()).filter(|waited| *waited > 1500));

    server.upload("duel.toml", "script = 'arena'\nmode = '1v1'\ntitle = 'Second'").unwrap();
    server.order(&["off", "arena-teams"]);
    bob.expect_that("note", |note| note["text"].as_str().unwrap().contains("arena-teams"));
    assert!(waited() >= before);
    assert_contains(&server.order(&["queue"]), "duel");
    bob.queue(json!({ "variants": ["duel"], "fill": false }));
    assert_eq!(ann.expect("match")["title"], "Second");
}

#[test]
fn a_mute_a_ban_and_an_invite_code_hold_across_a_restart() {
    let server = WatchedServer::start(&[]);
    let [mut ann, mut bob, mut cy] = ["Ann", "Bob", "Cy"].map(|name| server.visit(name));
    server.order(&["mute", "Ann"]);
    ann.expect_note("muted");
    server.order(&["ban", "Bob", "--reason", "spam"]);
    assert_eq!(bob.expect("dismissed")["cause"], "banned");
    server.order(&["invite", "sesame"]);
    server.order(&["kick", "Cy"]);
    assert_eq!(cy.expect("dismissed")["cause"], "kicked");

    let server = WatchedServer::run(server.kill());
    let knock = |key: &str, invite: &str| {
        let mut page = server.connect();
        page.send(json!({ "type": "hello", "key": format!("{key:-<16}"), "invite": invite }));
        page
    };
    assert_contains(knock("Bob", "sesame").expect("dismissed")["reason"].as_str().unwrap(), "spam");
    assert_eq!(knock("Di", "barley").expect("dismissed")["cause"], "uninvited");
    knock("Di", "sesame").expect("you");
    let [mut ann, mut cy] = ["Ann", "Cy"].map(|name| server.greet(name, None).0);
    ann.say("unheard");
    ann.expect_note("muted");
    server.order(&["unmute", "Ann"]);
    ann.say("heard");
    assert_eq!(cy.expect("chat")["text"], "heard");
    server.order(&["unban", "Bob"]);
    knock("Bob", "sesame").expect("you");
}

#[test]
fn a_name_that_looks_like_a_number_does_not_catch_another_players_pardon() {
    let server = WatchedServer::start(&[]);
    let _ann = server.visit("Ann");
    let number = |name: &str| {
        format!("#{}", find(&server.read("lobby")["players"], |row| row["name"] == name)["id"])
    };
    let ann = number("Ann");
    let _impostor = server.visit(&ann);
    server.order(&["ban", &number(&ann)]);
    server.order(&["ban", &ann]);
    assert_eq!(server.order(&["unban", &ann]), "unbanned Ann\n");
}

#[test]
fn moderation_reaches_the_players_and_the_audit_log() {
    let server = WatchedServer::start(&[]);
    let mut ann = server.play("Ann", "arena");
    ann.watch(1);
    let name = await_match(&server, "Ann");
    server.order(&["announce", "Back", "in\u{1b}[2J", "five"]);
    ann.expect_that("status", |status| status["lines"][0]["kind"] == "announcement");
    server.order(&["mute", "ann", "--minutes", "10"]);
    assert!(
        server
            .order(&["players"])
            .lines()
            .any(|line| line.contains("playing") && line.ends_with(" min"))
    );
    server.order(&["unmute", "Ann"]);
    server.order(&["end", &name, "--reason", "enough"]);
    assert_contains(ann.expect("ended")["reason"].as_str().unwrap(), "enough");
    server.order(&["kick", "Ann"]);
    assert_eq!(
        server.admin(&["kick", "Nobody"]),
        (1, "refused: there is no player `Nobody`\n".into())
    );
    server.order(&["ban", "Ann", "--reason", "spam", "--minutes", "90"]);
    assert_contains(&server.order(&["players"]), "min  spam");
    let left = server.read("lobby")["bans"][0]["until"].as_u64().unwrap()
        - UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert!((5000..=5400).contains(&left), "{left}");
    server.order(&["unban", "Ann"]);
    server.order(&["invite", "sesame"]);
    assert_contains(&server.order(&["players"]), "The invite code is sesame");
    server.order(&["invite", "--off"]);
    let expected = [
        "announced: Back in\\u{1b}[2J five",
        "muted Ann for 10 min",
        "unmuted Ann",
        &format!("ended the match {name}: enough"),
        "kicked Ann",
        "refused to kick Nobody",
        "banned Ann for 90 min: spam",
        "unbanned Ann",
        "required an invite code",
        "opened the server to all",
    ];
    assert_eq!(server.audit(), expected.map(|what| format!("admin: {what}")));
    assert!(!server.order(&["audit"]).contains('\u{1b}'));
    assert_eq!(server.order(&["queue"]), "Nobody is waiting.\n");
}

#[test]
fn saved_boxes_are_in_the_launch_file_which_starts_a_match_by_hand() {
    let server = WatchedServer::start(&[(
        "duel.toml",
        b"script = 'arena'\nmode = '1v1'\nmaps = ['foundry']",
    )]);
    assert_contains(&server.admin(&["boxes", "foundry", "2", "1,1,4,4"]).1, "2 teams need 2 boxes");
    assert_contains(
        &server.admin(&["boxes", "foundry", "2", "1,1,4,4", "1,1,4000,4"]).1,
        "box 2 must",
    );
    assert_contains(&server.admin(&["boxes", "fondry", "ffa"]).1, "did you mean `foundry`?");
    server.order(&["boxes", "Foundry", "2", "1,1,4,4", "9, 1, 4.5, 4"]);
    assert_contains(&server.order(&["maps"]), "2 teams");

    server.play("Ann", "duel").watch(1);
    let file =
        fs::read_dir(server.path("retick-data/launches")).unwrap().next().unwrap().unwrap().path();
    assert_contains(&fs::read_to_string(&file).unwrap(), "4.5");
    let launched: Value =
        serde_json::from_str(&server.order(&["launch", file.to_str().unwrap(), "--json"])).unwrap();
    let mut page = server.connect();
    page.send(json!({ "type": "resume", "token": launched["seats"][0]["token"] }));
    page.watch(10);

    write(&server.path("bad.toml"), "\nvariant = 7");
    assert_contains(&server.admin(&["launch", "bad.toml"]).1, "bad.toml:2");
    write(
        &server.path("maps.json"),
        r#"[{"name": "Long Lake", "terrain": ["sea"], "max_players": 8}]"#,
    );
    server.order(&["catalogue", "maps.json"]);
    let lake = find(&WatchedServer::run(server.kill()).read("maps")["maps"], |map| {
        map["title"] == "Long Lake"
    });
    assert_eq!(
        (&lake["playable"], find(&lake["tags"], |tag| tag == "water")),
        (&json!(false), json!("water"))
    );
}

#[test]
fn boxes_on_walls_are_refused_and_forgotten_ones_are_not_used_again() {
    let map = b"size = [20, 10]\nstarts = [[2, 5], [18, 5]]\nwalls = [[8, 0, 4, 9]]";
    let server = WatchedServer::start(&[
        ("maps/field.toml", map),
        ("duel.toml", b"script = 'arena'\nmaps = ['field']"),
    ]);
    assert_contains(
        &server.admin(&["boxes", "field", "2", "1,1,4,4", "9,1,2,2"]).1,
        "box 2 lies on walls",
    );
    server.order(&["boxes", "field", "2", "1,1,4,4", "14,1,4,4"]);
    server.play("Ann", "duel").watch(1);
    server.order(&["boxes", "field", "2"]);
    let field = find(&server.read("maps")["maps"], |map| map["name"] == "field");
    assert_eq!(field["modes"][0]["source"], "none");
}

#[test]
fn a_muted_player_who_has_left_is_listed() {
    let server = WatchedServer::start(&[]);
    let page = server.visit("Ann");
    server.order(&["mute", "Ann"]);
    drop(page);
    until("she is forgotten", || {
        server.read("lobby")["players"].as_array().unwrap().is_empty().then_some(())
    });
    assert_eq!(server.read("lobby")["mutes"][0]["name"], "Ann");
    server.order(&["unmute", "Ann"]);
    assert_contains(&server.order(&["players"]), "Nobody is muted.");
}
