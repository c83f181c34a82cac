//! The real binary on a free loopback port, and a client that speaks as the page does.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

const SERVE: &[&str] = &["serve", "--scripts", "mods", "--config", "retick.toml"];

pub fn retick(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retick"));
    command.current_dir(folder);
    command
}

fn read_line(child: &mut Child) -> String {
    let (output, mut line, mut byte) = (child.stdout.as_mut().unwrap(), Vec::new(), [0]);
    while output.read(&mut byte).unwrap() == 1 && byte != *b"\n" {
        line.extend(byte);
    }
    String::from_utf8(line).unwrap()
}

pub struct Server {
    pub address: String,
    pub folder: TempDir,
    pub child: Child,
}

impl Server {
    /// Starts in a new folder that holds this config and these files. Its `mods` is a scripts folder.
    pub fn start(config: &str, files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("mods")).unwrap();
        for (name, bytes) in files.iter().chain([&("retick.toml", config.as_bytes())]) {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        Self::run(folder, &[SERVE, &["--listen", "127.0.0.1:0"]].concat())
    }

    /// Kills the server without warning, and starts another in its folder and on its port.
    pub fn crash_and_restart(mut self, flags: &[&str]) -> Self {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        let folder = std::mem::replace(&mut self.folder, tempfile::tempdir().unwrap());
        Self::run(folder, &[SERVE, &["--listen", &self.address], flags].concat())
    }

    /// The next line of its standard output.
    pub fn line(&mut self) -> String {
        read_line(&mut self.child)
    }

    /// Runs a command that prints the address of a page.
    pub fn run(folder: TempDir, arguments: &[&str]) -> Self {
        let mut child = retick(folder.path())
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(fs::File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let url = read_line(&mut child);
        let address = url.trim().trim_start_matches("http://").trim_end_matches('/').to_owned();
        let server = Self { address, folder, child };
        assert!(url.starts_with("http://127.0.0.1:"), "it printed `{url}` and logged: {}", server.log());
        server
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    pub fn recordings(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.folder.path().join("retick-data/recordings")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// The head of the response in lower case, and its body.
    pub fn get(&self, path: &str) -> (String, Vec<u8>) {
        let mut stream = self.stream();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", self.address).unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        let body = response.split_off(response.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
        (String::from_utf8(response).unwrap().to_lowercase(), body)
    }

    pub fn await_metric(&self, line: &str) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let metrics = String::from_utf8(self.get("/metrics").1).unwrap();
            if metrics.lines().any(|found| found == line) {
                return;
            }
            assert!(Instant::now() < deadline, "`{line}` never came:\n{metrics}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn connect(&self) -> Page {
        self.connect_from(&format!("http://{}", self.address)).unwrap()
    }

    /// The error is the HTTP status.
    pub fn connect_from(&self, origin: &str) -> Result<Page, u16> {
        self.connect_to("/ws", origin)
    }

    pub fn connect_to(&self, path: &str, origin: &str) -> Result<Page, u16> {
        let mut request = format!("ws://{}{path}", self.address).into_client_request().unwrap();
        request.headers_mut().insert("Origin", origin.parse().unwrap());
        match tungstenite::client(request, self.stream()) {
            Ok((socket, _)) => Ok(Page { socket, frame: 0, views: 0, acknowledges: true }),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    /// A new page of the browser with this key, and what it is told of itself. With a slot, it is a tab that returns.
    pub fn greet(&self, key: &str, slot: Option<u8>) -> (Page, Value) {
        let mut page = self.connect();
        page.send(json!({ "type": "hello", "key": format!("{key:-<16}"), "slot": slot }));
        let you = page.expect("you");
        (page, you)
    }

    /// A new page of someone with this name, which is their key too.
    pub fn visit(&self, name: &str) -> Page {
        let mut page = self.greet(name, None).0;
        page.send(json!({ "type": "prefer", "name": name }));
        page.settle();
        page
    }

    /// A new page that has asked to play.
    pub fn play(&self, name: &str, variant: &str) -> Page {
        let mut page = self.connect();
        page.send(json!({ "type": "play", "name": name, "variant": variant }));
        page
    }

    fn stream(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Page {
    pub socket: WebSocket<TcpStream>,
    /// That of the latest view.
    pub frame: u32,
    pub views: usize,
    pub acknowledges: bool,
}

impl Page {
    pub fn send(&mut self, request: Value) {
        self.socket.send(Message::text(request.to_string())).unwrap();
    }

    /// Hands in a ticket, and reads on until it is acknowledged.
    pub fn queue(&mut self, mut ticket: Value) {
        ticket["type"] = "play".into();
        self.send(ticket);
        self.expect("queued");
    }

    pub fn say(&mut self, text: &str) {
        self.send(json!({ "type": "say", "text": text }));
    }

    /// Reads on until the server has dealt with all that was sent.
    pub fn settle(&mut self) {
        self.say("!help");
        self.expect_note("`!games` lists");
    }

    pub fn expect_note(&mut self, part: &str) -> Value {
        self.expect_that("note", |note| note["text"].as_str().unwrap().contains(part))
    }

    /// Reads on to the next message of this type.
    pub fn expect(&mut self, kind: &str) -> Value {
        self.expect_that(kind, |_| true)
    }

    pub fn expect_that(&mut self, kind: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            assert!(Instant::now() < deadline, "no such `{kind}` came");
            match self.read() {
                Some(reply) if reply["type"] == kind && holds(&reply) => return reply,
                Some(reply) => {
                    assert!(reply["type"] != "refused" && reply["type"] != "ended", "{reply} came, not `{kind}`")
                }
                None => {}
            }
        }
    }

    /// Reads on until the match has run this many more frames.
    pub fn watch(&mut self, frames: u32) {
        let (end, deadline) = (self.frame + frames, Instant::now() + PATIENCE);
        while self.frame < end {
            assert!(Instant::now() < deadline, "the match stands at frame {}", self.frame);
            self.read();
        }
    }

    /// Reads on to the server's reason for closing the socket.
    pub fn dismissal(&mut self) -> String {
        loop {
            if let Message::Close(frame) = self.socket.read().unwrap() {
                return frame.unwrap().reason.to_string();
            }
        }
    }

    fn read(&mut self) -> Option<Value> {
        match self.socket.read().unwrap() {
            Message::Text(text) => return Some(serde_json::from_str(&text).unwrap()),
            Message::Binary(view) => {
                self.frame = postcard::take_from_bytes(&view).unwrap().0;
                self.views += 1;
                if self.acknowledges {
                    self.send(json!({ "type": "ack" }));
                }
            }
            _ => {}
        }
        None
    }
}

/// An ability script whose one system logs a line with a terminal code in it, and traps at tick 5.
pub fn faulty_script() -> Vec<u8> {
    let mut module = wat::parse_str(
        r#"(module
            (import "retick:rules/log@1.0.0" "write" (func $write (param i32 i32 i32)))
            (memory (export "memory") 1)
            ;; The manifest at 0 has one system, at 64, which is named at 256 and runs in `act`.
            (data (i32.const 56) "\40\00\00\00\01\00\00\00" "\00\01\00\00\04\00\00\00\02")
            (data (i32.const 256) "trip" "one\0atwo\1b[2J")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024))
            (func (export "retick:rules/systems@1.0.0#describe") (result i32) (i32.const 0))
            (func (export "retick:rules/systems@1.0.0#run") (param i32) (param $tick i32) (param i32 i32 i32 i32) (result i32)
                (if (i32.eq (local.get $tick) (i32.const 2)) (then (call $write (i32.const 1) (i32.const 260) (i32.const 11))))
                (if (i32.eq (local.get $tick) (i32.const 5)) (then unreachable))
                (i32.const 512)))"#,
    )
    .unwrap();
    let mut resolve = wit_parser::Resolve::new();
    let (package, _) = resolve.push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/wit")).unwrap();
    let world = resolve.select_world(&[package], Some("ability")).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, wit_component::StringEncoding::UTF8).unwrap();
    module
}
