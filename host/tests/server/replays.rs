//! Listing, watching and downloading recordings.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use retick::{Checksum, Recorder, Recording};
use retick_testkit::server::{Page, Server, retick};
use serde_json::{Value, json};
use tungstenite::Message;

const FRAMES: u32 = 1500;
const FOLDER: &str = "retick-data/recordings";

/// A match of `arena` on seeded inputs.
static TAPE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!("sim arena --players 4 --frames {FRAMES} --seed 7 --record tape");
    assert!(retick(folder.path()).args(arguments.split(' ')).output().unwrap().status.success());
    fs::read(folder.path().join("tape")).unwrap()
});

fn recording() -> Recording {
    Recording::read(&TAPE[..]).unwrap()
}

/// The recorded checksum of the state at a frame after 0.
fn checksum(recording: &Recording, frame: u32) -> String {
    recording.frames().nth(frame as usize - 1).unwrap().unwrap().1.to_string()
}

fn serve(config: &str, recordings: &[(&str, &[u8])]) -> Server {
    let server = Server::start(config, &[]);
    for (name, bytes) in recordings {
        fs::write(server.folder.path().join(FOLDER).join(name), bytes).unwrap();
    }
    server
}

fn list(server: &Server) -> Vec<Value> {
    serde_json::from_slice::<Value>(&server.get("/recordings").1).unwrap()["recordings"]
        .as_array()
        .unwrap()
        .clone()
}

fn watch(server: &Server, name: &str) -> Page {
    server
        .connect_to(&format!("/recordings/{name}/ws"), &format!("http://{}", server.address))
        .unwrap()
}

fn refusal(server: &Server, name: &str) -> String {
    watch(server, name).expect("ended")["reason"].as_str().unwrap().into()
}

/// Gives an order, and waits until the recording stands still after it.
fn steer(page: &mut Page, number: u32, mut order: Value) -> Value {
    order["type"] = json!("replay");
    order["number"] = json!(number);
    page.send(order);
    page.expect_that("playback", |now| {
        now["order"] == number && now["seeking"].is_null() && now["playing"] == false
    })
}

/// The first view after a seek.
fn landing(page: &mut Page, frame: u32) -> Vec<u8> {
    page.send(json!({ "type": "replay", "seek": frame }));
    page.expect("match");
    loop {
        if let Message::Binary(view) = page.socket.read().unwrap() {
            page.send(json!({ "type": "ack" }));
            return view.to_vec();
        }
    }
}

#[test]
fn seeking_either_way_lands_on_the_recorded_state() {
    let server = serve("", &[("a.retick", &TAPE)]);
    let recording = recording();
    let mut page = watch(&server, "a.retick");
    let setup = page.expect("match");
    assert!(setup["seat"].is_null());
    let start = page.expect("playback");
    assert_eq!(
        [&start["frame"], &start["end"], &start["flaw"]],
        [&json!(0), &json!(FRAMES), &Value::Null]
    );

    let stepped_to = landing(&mut page, 1000);
    landing(&mut page, 1400);
    assert_eq!(
        landing(&mut page, 1000),
        stepped_to,
        "a snapshot shows the same, and the steps left no events"
    );

    for (number, frame) in (1..).zip([1377, 251, 250, 249, 3, 900, FRAMES]) {
        let now = steer(&mut page, number, json!({ "seek": frame }));
        assert_eq!((&now["frame"], page.frame), (&json!(frame), frame));
        assert_eq!(now["checksum"], checksum(&recording, frame));
    }
    assert_eq!(steer(&mut page, 20, json!({ "seek": 0 }))["checksum"], start["checksum"]);
    assert_eq!(steer(&mut page, 21, json!({ "seek": u32::MAX, "speed": 1e9 }))["speed"], 8.0);
    let end = steer(&mut page, 22, json!({ "seek": FRAMES - 100, "playing": true }));
    assert_eq!((&end["checksum"], page.frame), (&json!(checksum(&recording, FRAMES)), FRAMES));
}

#[test]
fn a_newer_seek_replaces_an_unfinished_one() {
    let server = serve("", &[("a.retick", &TAPE)]);
    let mut page = watch(&server, "a.retick");
    // Both go in one packet, while the recording is still being loaded.
    for (number, frame) in [(1, FRAMES), (2, 10)] {
        let order = json!({ "type": "replay", "number": number, "seek": frame });
        page.socket.write(Message::text(order.to_string())).unwrap();
    }
    page.socket.flush().unwrap();
    page.expect_that("playback", |now| {
        assert_ne!(now["frame"], FRAMES);
        now["frame"] == 10 && now["seeking"].is_null()
    });
}

#[test]
fn a_recording_that_goes_out_of_step_stops_at_its_last_good_frame() {
    let recording = recording();
    let mut recorder = Recorder::new(Vec::new(), recording.launch(), recording.content()).unwrap();
    for (frame, (log, checksum)) in recording.frames().map(Result::unwrap).enumerate() {
        recorder.record(&log, Checksum(checksum.0 ^ u64::from(frame == 300))).unwrap();
    }
    let server = serve("", &[("a.retick", &recorder.finish().unwrap())]);
    let mut page = watch(&server, "a.retick");
    for (number, order) in
        [(1, json!({ "seek": 900 })), (2, json!({ "seek": 280, "playing": true }))]
    {
        let now = steer(&mut page, number, order);
        assert_eq!((&now["end"], page.frame), (&json!(300), 300));
        assert_eq!(now["checksum"], checksum(&recording, 300));
        assert!(now["flaw"].as_str().unwrap().contains("out of step: frame 300"), "{now}");
    }
}

#[test]
fn a_killed_servers_recording_plays_up_to_the_cut() {
    let mut crashed = Server::start("queue.deadline_ms = 0", &[]);
    let mut ann = crashed.play("Ann", "arena");
    let launch = ann.expect("match")["launch"].clone();
    let mut bob = crashed.play("Bob", "arena");
    bob.expect_that("status", |status| status["players"][1]["name"] == "Bob");
    bob.watch(1);
    bob.watch(150);
    let path = crashed.recordings().remove(0);
    let name = path.file_name().unwrap().to_str().unwrap();
    assert!(list(&crashed).is_empty() && refusal(&crashed, name).contains("may still be running"));
    crashed.child.kill().unwrap();
    crashed.child.wait().unwrap();

    let bytes = fs::read(&path).unwrap();
    let server = serve("", &[(name, &bytes)]);
    let listed = list(&server).remove(0);
    assert_eq!(
        json!([
            listed["launch"],
            listed["title"],
            listed["people"],
            listed["seats"],
            listed["whole"]
        ]),
        json!([launch, "Arena", ["Ann", "Bob"], 4, false])
    );
    let mut page = watch(&server, name);
    let end = steer(&mut page, 1, json!({ "playing": true, "speed": 8 }));
    assert!(page.frame + 64 > bob.frame, "at most one chunk is lost: {end}");
    assert_eq!(listed["length_ms"], page.frame * 16);
    assert_eq!(end["checksum"], checksum(&Recording::read(&bytes[..]).unwrap(), page.frame));
    assert!(end["flaw"].as_str().unwrap().contains("cut short"));
}

#[test]
fn bad_files_are_explained_and_names_stay_within_the_folder() {
    let mut changed = TAPE.clone();
    changed[TAPE.len() - 200] ^= 1;
    let files: [(&str, &[u8]); 4] = [
        ("changed.retick", &changed),
        ("text.retick", b"hello"),
        ("big.retick", &TAPE),
        ("notes.txt", &TAPE),
    ];
    let server = serve("", &files);
    let root = server.folder.path();
    let folder = server.folder.path().join(FOLDER);
    fs::File::options()
        .write(true)
        .open(folder.join("big.retick"))
        .unwrap()
        .set_len(161 << 20)
        .unwrap();
    let listed = list(&server);
    assert_eq!(listed.len(), 3);
    for (name, why) in
        [("changed", "is damaged"), ("text", "not a Retick recording"), ("big", "limit of 160 MiB")]
    {
        let name = format!("{name}.retick");
        let reason = refusal(&server, &name);
        assert!(reason.contains(why), "{reason}");
        assert!(
            listed.iter().any(|file| file["name"] == name && file["problem"] == reason),
            "{listed:?}"
        );
    }

    let outside = root.join("retick-data/outside.retick");
    fs::write(&outside, &*TAPE).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, folder.join("link.retick")).unwrap();
    let absolute = outside.to_str().unwrap().replace('/', "%2F").replace('\\', "%5C");
    for name in
        ["..%2Foutside.retick", "..%5Coutside.retick", &absolute, "link.retick", "notes.txt", "%00"]
    {
        assert!(refusal(&server, name).contains("no such recording"), "{name}");
        assert!(server.get(&format!("/recordings/{name}")).0.starts_with("http/1.1 404"), "{name}");
    }
}

#[test]
fn a_watcher_past_the_limit_waits_for_a_place() {
    let server = serve("limits.replays = 1", &[("a.retick", &TAPE)]);
    let mut first = watch(&server, "a.retick");
    first.expect("playback");
    let mut second = watch(&server, "a.retick");
    assert_eq!(second.expect("queued")["full"], true);
    // An order that is given while it waits is obeyed.
    second.send(json!({ "type": "replay", "number": 7, "speed": 2 }));
    second.send(json!({ "type": "ping", "at": 1 }));
    second.expect("pong");
    drop(first);
    assert_eq!(second.expect_that("playback", |now| now["order"] == 7)["speed"], 2.0);

    let private = serve("limits.replays = 0", &[("a.retick", &TAPE)]);
    assert!(
        list(&private).is_empty() && refusal(&private, "a.retick").contains("no such recording")
    );
    assert!(private.get("/recordings/a.retick").0.starts_with("http/1.1 404"));
}

#[test]
fn one_file_is_served_with_its_own_assets() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["my #1 match", "other.retick"] {
        fs::write(folder.path().join(name), &*TAPE).unwrap();
    }
    let server = Server::run(folder, &["replay", "my #1 match", "--watch"]);
    assert!(server.get("/").0.contains("location: watch?only&recording=my%20%231%20match"));
    assert!(String::from_utf8(server.get("/watch").1).unwrap().contains(r#"src="replay/page.js""#));
    assert_eq!(server.get("/recordings/my%20%231%20match").1, *TAPE);
    assert!(refusal(&server, "other.retick").contains("no such recording"));

    let mut stream = TcpStream::connect(&server.address).unwrap();
    let mut answer = String::new();
    stream
        .write_all(
            b"GET /recordings HTTP/1.1\r\nHost: elsewhere.invalid\r\nConnection: close\r\n\r\n",
        )
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");

    let mut page = watch(&server, "my%20%231%20match");
    let recording = recording();
    let (head, body) =
        server.get(&format!("/{}", page.expect("match")["assets"][0]["url"].as_str().unwrap()));
    assert!(head.contains("sandbox"), "{head}");
    assert_eq!(body, **recording.content().get(recording.launch().assets[0].hash).unwrap());

    let refused = retick(server.folder.path()).args(["replay", "log", "--watch"]).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&refused.stderr).contains("log: this is not a Retick recording")
    );
}
