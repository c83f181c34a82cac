//! A store, a lobby and its nodes, and a player who follows referrals as the page does.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use redis::FromRedisValue;
use retick_testkit::certificates::Issued;
use retick_testkit::server::{Page, Server, folder, until, write};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const PASSWORD: &str = "hunter2/+=";

/// Valkey if there is one on the PATH, and else Redis. It keeps nothing on disk.
pub struct Store {
    pub port: u16,
    child: Child,
    folder: TempDir,
}

impl Store {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        // Another test may take the port first.
        let started = (0..10).find_map(|_| {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            Some((port, Self::spawn(port, &folder)?))
        });
        let (port, child) = started.expect("the store does not start");
        Self { port, child, folder }
    }

    fn spawn(port: u16, folder: &TempDir) -> Option<Child> {
        let log = folder.path().join("log");
        let spawn = |program| {
            let mut command = Command::new(program);
            command.args([
                "--bind",
                "127.0.0.1",
                "--port",
                &port.to_string(),
                "--save",
                "",
                "--requirepass",
                PASSWORD,
            ]);
            command
                .current_dir(folder)
                .stdin(Stdio::null())
                .stdout(fs::File::create(&log).unwrap())
                .spawn()
        };
        let child = spawn("valkey-server").or_else(|_| spawn("redis-server"));
        let mut child = child.expect("these tests need valkey-server or redis-server on the PATH");
        let is_up = until("the store is up", || match child.try_wait().unwrap() {
            Some(_) => Some(false),
            None => fs::read_to_string(&log).unwrap().contains("Ready to accept").then_some(true),
        });
        is_up.then_some(child)
    }

    pub fn address(&self) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// It comes back empty.
    pub fn restart(&mut self) {
        self.child = until("the store has its port again", || Self::spawn(self.port, &self.folder));
    }

    pub fn ask<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = redis::Client::open(self.address().replace("2/", "2%2F"))
            .unwrap()
            .get_connection()
            .unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }

    pub fn has(&self, match_name: &str, field: &str) -> bool {
        self.ask(&["HEXISTS", &format!("retick:2:match:{match_name}"), field])
    }

    /// Waits until a match's log has grown, and so has frames in it.
    pub fn await_frames(&self, match_name: &str) {
        let length = || self.ask::<usize>(&["STRLEN", &format!("retick:2:log:{match_name}")]);
        let before = until("the log is begun", || Some(length()).filter(|length| *length > 0));
        until("the log grows", || (length() > before).then_some(()));
    }

    /// Shuts a node out that is a user of its own, or lets it in again.
    pub fn set_user(&self, name: &str, state: &str) {
        self.ask::<()>(&["ACL", "SETUSER", name, state]);
        self.ask::<()>(&["CLIENT", "KILL", "USER", name]);
    }

    pub fn await_field(&self, match_name: &str, field: &str) {
        until(&format!("the store has the {field}"), || self.has(match_name, field).then_some(()));
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Rig {
    pub lobby: Server,
    pub store: Store,
    config: String,
}

impl Rig {
    /// Every machine gets `settings`, and the lobby has these files in its scripts folder.
    pub fn start(settings: &str, files: &[(&str, &[u8])]) -> Self {
        let store = Store::start();
        let folder = folder(&[]);
        let config = format!(
            "queue.deadline_ms = 0\nqueue.room_wait_ms = 0\nframes.max_load_percent = 100\n\
            cluster.lease_ms = 3000\ncluster.store = '{}'\n{settings}\n",
            store.address()
        );
        for (name, bytes) in files {
            write(&folder.path().join("mods").join(name), bytes);
        }
        fs::write(folder.path().join("retick.toml"), &config).unwrap();
        Self { lobby: Server::start_in(folder, &[]), store, config }
    }

    /// Starts a node, and waits until the lobby knows of it. A new match goes to the one with the
    /// most room.
    pub fn node(&self, name: &str, room: usize) -> Server {
        self.node_with(name, room, &self.config, &[])
    }

    /// A node that is a user of its own at the store, and so can be shut out. It needs no key
    /// outside the prefix.
    pub fn node_as_user(&self, name: &str, room: usize) -> Server {
        self.store.ask::<()>(&[
            "ACL",
            "SETUSER",
            name,
            "on",
            &format!(">{PASSWORD}"),
            "~retick:*",
            "+@all",
        ]);
        self.node_with(
            name,
            room,
            &self.config.replace("redis://:", &format!("valkey://{name}:")),
            &[],
        )
    }

    /// A node that lacks one of the lobby's settings.
    pub fn node_without(&self, setting: &str) -> Server {
        self.node_with("odd", 1, &self.config.replace(setting, ""), &[])
    }

    /// A node that speaks HTTPS and WSS.
    pub fn secure_node(&self, name: &str, issued: &Issued) -> Server {
        let config =
            format!("http.certificate = 'chain.pem'\nhttp.key = 'key.pem'\n{}", self.config);
        self.node_with(name, 9, &config, &issued.files())
    }

    fn node_with(&self, name: &str, room: usize, config: &str, files: &[(&str, &[u8])]) -> Server {
        let folder = folder(files);
        fs::write(folder.path().join("retick.toml"), format!("{config}limits.matches = {room}"))
            .unwrap();
        let node = run_node(name, folder);
        until("the lobby lists the node", || (!self.listed(name).is_null()).then_some(()));
        node
    }

    pub fn restart_lobby(self) -> Self {
        Self { lobby: self.lobby.crash_and_restart(&[]), ..self }
    }

    pub fn overview(&self) -> Value {
        self.lobby.read("lobby")
    }

    /// What the admin sees of a node, or null.
    pub fn listed(&self, name: &str) -> Value {
        let nodes = self.overview()["cluster"]["nodes"].take();
        nodes
            .as_array()
            .unwrap()
            .iter()
            .find(|node| node["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    /// The name of the only match.
    pub fn only_match(&self) -> String {
        let matches = self.overview()["matches"].take();
        assert_eq!(matches.as_array().unwrap().len(), 1, "{matches}");
        matches[0]["name"].as_str().unwrap().into()
    }

    pub fn visit(&self, name: &str) -> Page {
        kept_alive(self.lobby.visit(name))
    }

    /// People who have met in a match on this node, and have seen its first frames.
    pub fn play<const N: usize>(
        &self,
        names: [&str; N],
        variant: &str,
        node: &Server,
    ) -> [Player; N] {
        let mut pages = names.map(|name| self.visit(name));
        for page in &mut pages {
            page.queue(json!({ "variants": [variant], "fill": N == 1 }));
        }
        let mut players = pages.map(|page| Player::seated(page, node));
        for player in &mut players {
            player.node.watch(2);
        }
        players
    }

    /// The ranks of each match that the history has a result for, and each player's deviation.
    pub fn results(&self) -> (Vec<String>, Vec<f64>) {
        let db = self.lobby.database();
        fn column<T: rusqlite::types::FromSql>(db: &rusqlite::Connection, query: &str) -> Vec<T> {
            db.prepare(query)
                .unwrap()
                .query_map([], |row| row.get(0))
                .unwrap()
                .map(Result::unwrap)
                .collect()
        }
        (
            column(&db, "SELECT ranks FROM matches WHERE ranks IS NOT NULL"),
            column(&db, "SELECT deviation FROM ratings"),
        )
    }
}

/// Starts a node in a folder that has its config.
pub fn run_node(name: &str, folder: TempDir) -> Server {
    Server::run(
        folder,
        &["node", "--name", name, "--data", "retick-data", "--config", "retick.toml"],
    )
}

pub struct Player {
    pub lobby: Page,
    pub node: Page,
    pub seated: Value,
    pub ticket: String,
}

impl Player {
    pub fn seated(mut lobby: Page, node: &Server) -> Self {
        let seated = lobby.expect("seated");
        let ticket = referral(&mut lobby, node);
        Self { lobby, node: show(node, &ticket), seated, ticket }
    }

    /// Waits to be sent to this node, and goes there.
    pub fn move_to(&mut self, node: &Server) {
        self.ticket = referral(&mut self.lobby, node);
        self.node = show(node, &self.ticket);
    }

    pub fn say(&mut self, text: &str) {
        self.node.send(json!({ "type": "motion", "motion": { "type": "say", "text": text } }));
    }

    pub fn expect_line(&mut self, part: &str) {
        self.node.expect_that("status", |status| status["lines"].to_string().contains(part));
    }
}

/// The next referral, which must be to this node.
pub fn referral(page: &mut Page, node: &Server) -> String {
    let referral = page.expect("referred");
    assert_eq!(referral["url"], format!("ws://{}/ws", node.address));
    referral["ticket"].as_str().unwrap().into()
}

/// Shows a node a ticket, as a page of another site.
pub fn show(node: &Server, ticket: &str) -> Page {
    let mut page = node.connect_from("https://lobby.test").unwrap();
    page.send(json!({ "type": "resume", "token": ticket }));
    kept_alive(page)
}

/// A browser answers pings on every socket, whichever one the test is reading.
pub fn kept_alive(page: Page) -> Page {
    const PONG: [u8; 6] = [0x8a, 0x80, 0, 0, 0, 0];
    let mut stream = page.socket.get_ref().try_clone().unwrap();
    std::thread::spawn(move || {
        while stream.write_all(&PONG).is_ok() {
            std::thread::sleep(Duration::from_secs(1));
        }
    });
    page
}

/// Reads on until the socket is closed, and gives the text that came.
pub fn rest(page: &mut Page) -> String {
    let began = Instant::now();
    let mut text = String::new();
    while let Ok(message) = page.socket.read() {
        assert!(began.elapsed().as_secs() < 60, "the socket stays open");
        text += if message.is_text() { message.to_text().unwrap() } else { "" };
    }
    text
}
