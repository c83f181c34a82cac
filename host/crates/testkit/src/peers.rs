//! Peers, as processes and as embedded clients, and a cable that can be cut.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use retick_core::log::{Checksum, Entry};
use retick_net::PeerNews;
use retick_net::quic::{Client, ClientOptions, JoinAddress, JoinError};
use retick_script::{Engine, EngineOptions, Limits};
use retick_sim::Recording;
use serde_json::Value;

use crate::cached_engine;
use crate::server::{PATIENCE, Server, retick, until};

/// The status of the answer to a request that begins with these lines, and its body.
pub fn request(address: &str, head: &str, body: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    let mut answer = String::new();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
        .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
}

impl Server {
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn book(&self, name: &str, variant: &str) -> JoinAddress {
        let ticket = serde_json::json!({ "name": name, "variant": variant }).to_string();
        let (status, body) = request(&self.address, "POST /join HTTP/1.0", &ticket);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str::<Value>(&body).unwrap()["address"].as_str().unwrap().parse().unwrap()
    }

    pub fn await_log(&self, text: &str) {
        until(&format!("the server logs `{text}`"), || self.log().contains(text).then_some(()));
    }

    /// Once the only match has ended: its joins and leaves, and the checksum of each state from
    /// frame 1 on.
    pub fn history(&self) -> (Vec<Entry>, Vec<Checksum>) {
        self.await_metric("retick_matches 0");
        let [path] = &self.recordings()[..] else { panic!("there should be one recording") };
        let recording = Recording::read(File::open(path).unwrap()).unwrap();
        let (logs, checksums): (Vec<_>, _) = recording.frames().map(Result::unwrap).unzip();
        (logs.into_iter().flat_map(|log| log.entries).collect(), checksums)
    }

    /// Starts `retick join` in the server's folder, with a cache of this name.
    pub fn peer(&self, cache: &str, arguments: &[&str]) -> Peer {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let log =
            self.folder.path().join(format!("peer-{}.log", COUNT.fetch_add(1, Ordering::Relaxed)));
        let mut command = retick(self.folder.path());
        command.args(["join", "--log", "debug", "--data", cache]).args(arguments);
        Peer {
            child: command
                .stdout(Stdio::piped())
                .stderr(File::create(&log).unwrap())
                .spawn()
                .unwrap(),
            log,
        }
    }
}

pub struct Peer {
    pub child: Child,
    log: PathBuf,
}

impl Peer {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn await_log(&mut self, text: &str) {
        until(&format!("the peer logs `{text}`"), || {
            let has_exited = self.child.try_wait().unwrap().is_some();
            let log = self.log();
            assert!(!has_exited || log.contains(text), "{log}");
            log.contains(text).then_some(())
        });
    }

    pub fn line(&mut self) -> String {
        let mut line = String::new();
        BufReader::new(self.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        line.trim().into()
    }

    pub fn status(&mut self) -> Option<i32> {
        until("the peer exits", || self.child.try_wait().unwrap()).code()
    }

    /// What `--json` prints.
    pub fn result(&mut self) -> Value {
        assert_eq!(self.status(), Some(0), "{}", self.log());
        serde_json::from_str(&self.line()).unwrap()
    }

    pub fn interrupt(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -INT {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| cached_engine(EngineOptions::default().with_limits(Limits::LOOSE)));

pub fn altered(mut address: JoinAddress, change: impl FnOnce(&mut JoinAddress)) -> JoinAddress {
    change(&mut address);
    address
}

pub fn connect(address: &JoinAddress) -> Result<Client, JoinError> {
    Client::connect(&ENGINE, address, (), ClientOptions::default())
}

/// Updates a client until something is true of it, and returns the news on the way.
pub fn run_until(
    client: &mut Client,
    what: &str,
    holds: impl Fn(&Client) -> bool,
) -> Vec<PeerNews> {
    let mut news = Vec::new();
    until(what, || {
        news.extend(client.update().unwrap());
        holds(client).then_some(())
    });
    news
}

/// Passes datagrams between one client at a time and a server, until it is dropped.
pub struct Cable {
    pub port: u16,
    pub is_cut: Arc<AtomicBool>,
}

impl Cable {
    pub fn to(server: &str) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let server = server.parse().unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
        let cable = Self { port: socket.local_addr().unwrap().port(), is_cut: Arc::default() };
        let is_cut = Arc::downgrade(&cable.is_cut);
        std::thread::spawn(move || {
            let mut buffer = [0; 2000];
            let mut client = None;
            while let Some(is_cut) = is_cut.upgrade() {
                let Ok((length, from)) = socket.recv_from(&mut buffer) else { continue };
                // Only a handshake, whose first bit is set, makes its sender the client.
                if from != server && buffer[0] >= 0x80 {
                    client = Some(from);
                }
                let to = if from == server { client } else { Some(server) };
                if let Some(to) = to.filter(|_| !is_cut.load(Ordering::Relaxed)) {
                    let _ = socket.send_to(&buffer[..length], to);
                }
            }
        });
        cable
    }
}
