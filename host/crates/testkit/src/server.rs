//! The real binary on a free loopback port, its admin, and a client that speaks as the page does.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use retick_tls::trust::Trust;
use serde_json::{Value, json};
use tempfile::TempDir;
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

const SERVE: &[&str] = &["serve", "--scripts", "mods", "--config", "retick.toml"];

pub fn retick(folder: &Path) -> Command {
    let mut command = Command::new(crate::binary());
    command
        .current_dir(folder)
        .env_remove("RETICK_CONFIG")
        .env_remove("RETICK_STORE")
        .env_remove("RETICK_ADMIN_TOKEN");
    command
}

/// The exit status, and all that it printed.
pub fn printed(output: &Output) -> (i32, String) {
    (
        output.status.code().unwrap(),
        String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap(),
    )
}

/// Waits until something is found.
#[track_caller]
pub fn until<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// A server's folder with these files, a scripts folder `mods`, and compiled code that all tests
/// share.
pub fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("mods")).unwrap();
    for (name, bytes) in files {
        write(&folder.path().join(name), bytes);
    }
    #[cfg(unix)]
    crate::share_compiled_code(&folder.path().join("retick-data"));
    folder
}

fn read_line(child: &mut Child) -> String {
    let output = child.stdout.as_mut().unwrap();
    let mut line = Vec::new();
    let mut byte = [0];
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
    /// Starts in a new folder that holds this config and these files. Its `mods` is a scripts
    /// folder.
    pub fn start(config: &str, files: &[(&str, &[u8])]) -> Self {
        Self::start_in(folder(&[files, &[("retick.toml", config.as_bytes())]].concat()), &[])
    }

    /// Starts in a folder that has its `retick.toml` and `mods`.
    pub fn start_in(folder: TempDir, flags: &[&str]) -> Self {
        Self::run(
            folder,
            &[SERVE, &["--listen", "127.0.0.1:0", "--data", "retick-data"], flags].concat(),
        )
    }

    /// Kills the server without warning, and starts another in its folder and on its port.
    pub fn crash_and_restart(mut self, flags: &[&str]) -> Self {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        let address = self.address.clone();
        Self::run(self.into_folder(), &[SERVE, &["--listen", &address], flags].concat())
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
        let address = url.split('/').nth(2).unwrap_or_default().to_owned();
        let server = Self { address, folder, child };
        assert!(
            server.address.starts_with("127.0.0.1:"),
            "it printed `{url}` and logged: {}",
            server.log()
        );
        server
    }

    /// Kills it, if it still runs.
    pub fn into_folder(mut self) -> TempDir {
        std::mem::replace(&mut self.folder, TempDir::new().unwrap())
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// A connection to its database, as an admin's own tool would make.
    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("retick-data/retick.db")).unwrap()
    }

    pub fn recordings(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.folder.path().join("retick-data/recordings")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// The head of the response in lower case, and its body.
    pub fn get(&self, path: &str) -> (String, Vec<u8>) {
        self.get_with(path, "Accept: */*")
    }

    /// The same, with this line in the request's head.
    pub fn get_with(&self, path: &str, line: &str) -> (String, Vec<u8>) {
        let mut stream = stream(&self.address);
        write!(
            stream,
            "GET {path} HTTP/1.1\r\nHost: {}\r\n{line}\r\nConnection: close\r\n\r\n",
            self.address
        )
        .unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        let body = response
            .split_off(response.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
        (String::from_utf8(response).unwrap().to_lowercase(), body)
    }

    /// The names of the recordings that are listed for the browser with this key.
    pub fn recordings_for(&self, key: &str) -> Vec<String> {
        let list: Value = serde_json::from_slice(
            &self.get_with("/recordings", &format!("Retick-Key: {key:-<16}")).1,
        )
        .unwrap();
        list["recordings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|listing| listing["name"].as_str().unwrap().into())
            .collect()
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
        Page::open(&self.address, path, origin)
    }

    /// A new page of the browser with this key, and what it is told of itself. With a slot, it is a
    /// tab that returns.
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
}

fn stream(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

/// What its admin does.
impl Server {
    pub fn token(&self) -> String {
        fs::read_to_string(self.path("retick-data/admin-token")).unwrap().trim().into()
    }

    /// The status and the body of an answer of the admin's API.
    pub fn request(
        &self,
        method: &str,
        route: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> (u16, Value) {
        // reqwest is built without a crypto provider, so it needs TLS settings even for plain HTTP.
        let client = reqwest::blocking::Client::builder()
            .tls_backend_preconfigured(Trust::nobody().into_config())
            .no_proxy()
            .timeout(None)
            .build()
            .unwrap();
        let url = format!("http://{}/admin/api/{route}", self.address);
        let mut request = client.request(method.parse().unwrap(), url).body(body.to_vec());
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let response = request.send().unwrap();
        let status = response.status().as_u16();
        (status, serde_json::from_slice(&response.bytes().unwrap()).unwrap_or_default())
    }

    /// The same with the token. The error is the server's reason.
    pub fn send(&self, method: &str, route: &str, body: &[u8]) -> Result<Value, String> {
        match self.request(
            method,
            route,
            &[("Authorization", &format!("Bearer {}", self.token()))],
            body,
        ) {
            (200, answer) => Ok(answer),
            (status, answer) => {
                Err(answer["error"].as_str().unwrap_or_else(|| panic!("{route}: {status}")).into())
            }
        }
    }

    pub fn read(&self, route: &str) -> Value {
        self.send("GET", route, b"").unwrap()
    }

    pub fn post(&self, route: &str, form: Value) -> Result<Value, String> {
        self.send("POST", route, form.to_string().as_bytes())
    }

    pub fn upload(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<Value, String> {
        self.send("POST", &format!("upload?name={name}"), bytes.as_ref())
    }

    /// Runs `retick admin` beside it. Gives the exit status, and all that it printed.
    pub fn admin(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = retick(self.folder.path());
        printed(
            &command
                .args(["--log", "warn", "admin", "--server", &self.address])
                .args(arguments)
                .output()
                .unwrap(),
        )
    }

    /// What a `retick admin` that must succeed printed.
    #[track_caller]
    pub fn order(&self, arguments: &[&str]) -> String {
        let (status, text) = self.admin(arguments);
        assert_eq!(status, 0, "{arguments:?}: {text}");
        text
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
    /// The error is the HTTP status.
    pub fn open(address: &str, path: &str, origin: &str) -> Result<Self, u16> {
        let mut request = format!("ws://{address}{path}").into_client_request().unwrap();
        request.headers_mut().insert("Origin", origin.parse().unwrap());
        match tungstenite::client(request, stream(address)) {
            Ok((socket, _)) => Ok(Self { socket, frame: 0, views: 0, acknowledges: true }),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Err(response.status().as_u16())
            }
            Err(error) => panic!("{error}"),
        }
    }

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
                    assert!(
                        reply["type"] != "refused" && reply["type"] != "ended",
                        "{reply} came, not `{kind}`"
                    )
                }
                None => {}
            }
        }
    }

    /// Reads on until the match has run this many more frames.
    pub fn watch(&mut self, frames: u32) {
        let end = self.frame + frames;
        let deadline = Instant::now() + PATIENCE;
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
    crate::fixtures::embed_wit(
        "ability",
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
}

impl Server {
    #[track_caller]
    pub fn await_exit(&mut self) {
        let status = until("the server exits", || self.child.try_wait().unwrap());
        assert!(status.success(), "{status}: {}", self.log());
    }

    /// A connection from 127.0.0.`host`.
    pub fn dial(&self, host: u8) -> TcpStream {
        dial(host, &self.address)
    }
}

pub fn dial(host: u8, to: &str) -> TcpStream {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let stream = runtime.block_on(async {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::from(([127, 0, 0, host], 0))).unwrap();
        socket.connect(to.parse().unwrap()).await.unwrap().into_std().unwrap()
    });
    stream.set_nonblocking(false).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}
