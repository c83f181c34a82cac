//! A real IRC server on loopback, and people who use it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::server::{PATIENCE, until};

pub const PASSWORD: &str = "open-sesame";

pub struct Ngircd {
    pub port: u16,
    pub tls_port: u16,
    /// The PEM of the authority that has signed its certificate.
    pub authority: String,
    folder: TempDir,
    child: Child,
}

impl Ngircd {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Started as root, it goes on as nobody.
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".into()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, tls_port] = listeners.map(|it| it.local_addr().unwrap().port());
        let path = folder.path().display();
        let config = format!(
            "[Global]\nName = irc.test\nInfo = Test\nListen = 127.0.0.1\nPorts = {port}\nMotdPhrase = Hello\nPassword = {PASSWORD}\n\
            [Limits]\nMaxConnectionsIP = 0\nMaxPenaltyTime = 0\n\
            [Options]\nDNS = no\nIdent = no\nPAM = no\nIncludeDir = {path}\n\
            [SSL]\nCertFile = {path}/certificate.pem\nKeyFile = {path}/key.pem\nDHFile = {path}/dh.pem\nPorts = {tls_port}\n"
        );
        for (name, text) in [
            ("config", config),
            ("certificate.pem", certificate.pem()),
            ("key.pem", key.serialize_pem()),
            ("dh.pem", GROUP.into()),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
            fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o644))
                .unwrap();
        }
        Self { child: spawn(&folder, tls_port), port, tls_port, authority: authority.pem(), folder }
    }

    /// Kills it without warning.
    pub fn stop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn start_again(&mut self) {
        self.child = spawn(&self.folder, self.tls_port);
    }

    /// The config of a bot that reaches it over TLS, given the files of [`files`](Self::files).
    pub fn section(&self) -> String {
        format!(
            "[bot.irc]\nserver = '127.0.0.1:{}'\nname = 'qm'\nchannel = '#play'\ntrust = 'ca.pem'\n\
            password_file = 'password'\nline_gap_ms = 1\nretry_ms = 50\n",
            self.tls_port
        )
    }

    pub fn files(&self) -> [(&str, &[u8]); 2] {
        [("ca.pem", self.authority.as_bytes()), ("password", b"open-sesame\r\n")]
    }

    /// Someone who has logged in, and is in no channel.
    pub fn connect(&self, nick: &str, user: &str) -> Person {
        let mut person = Person::connect(self.port);
        person.send(format!("PASS {PASSWORD}\r\nNICK {nick}\r\nUSER {user} 0 * :Test"));
        person.expect(" 376 ");
        person
    }

    /// Someone who is in the channel, once the bot is too.
    pub fn join(&self, nick: &str) -> Person {
        let mut person = self.connect(nick, &nick.to_lowercase());
        person.send("JOIN #play");
        if !person.expect(" 353 ").split([' ', ':', '@']).any(|name| name == "qm") {
            person.expect(":qm!");
        }
        person
    }
}

/// Without a group for Diffie-Hellman, ngircd spends seconds on making one. This is ffdhe2048, of
/// RFC 7919.
const GROUP: &str = "-----BEGIN DH PARAMETERS-----
MIIBCAKCAQEA//////////+t+FRYortKmq/cViAnPTzx2LnFg84tNpWp4TZBFGQz
+8yTnc4kmz75fS/jY2MMddj2gbICrsRhetPfHtXV/WVhJDP1H18GbtCFY2VVPe0a
87VXE15/V8k1mE8McODmi3fipona8+/och3xWKE2rec1MKzKT0g6eXq8CrGCsyT7
YdEIqUuyyOP7uWrat2DX9GgdT0Kj3jlN9K5W7edjcrsZCwenyO4KbXCeAvzhzffi
7MA0BM0oNC9hkXL+nOmFg/+OTxIy7vKBg8P+OxtMb61zO7X8vC7CIAXFjvGDfRaD
ssbzSibBsu/6iGtCOGEoXJf//////////wIBAg==
-----END DH PARAMETERS-----
";

fn spawn(folder: &TempDir, port: u16) -> Child {
    let config = folder.path().join("config");
    let run = |program| Command::new(program).arg("-nf").arg(&config).stdout(Stdio::null()).spawn();
    let child =
        run("ngircd").or_else(|_| run("/usr/sbin/ngircd")).expect("these tests need `ngircd`");
    until("ngircd listens", || TcpStream::connect(("127.0.0.1", port)).ok());
    child
}

impl Drop for Ngircd {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Person {
    stream: BufReader<TcpStream>,
    pub heard: Vec<String>,
}

impl Person {
    pub fn connect(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { stream: BufReader::new(stream), heard: Vec::new() }
    }

    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        self.stream.get_mut().write_all(&[line.as_ref(), b"\r\n"].concat()).unwrap();
    }

    /// Writes to the bot, and reads on to an answer with this in it.
    #[track_caller]
    pub fn ask(&mut self, text: &str, part: &str) -> String {
        self.send(format!("PRIVMSG qm :{text}"));
        self.expect(part)
    }

    #[track_caller]
    pub fn expect(&mut self, part: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut line = Vec::new();
            let is_read = self.stream.read_until(b'\n', &mut line).is_ok_and(|count| count > 0);
            let line = String::from_utf8_lossy(&line);
            assert!(
                is_read && Instant::now() < deadline,
                "`{part}` never came after {:#?}",
                self.heard
            );
            self.heard.push(line.trim_end().into());
            if line.contains(part) {
                return line.trim_end().into();
            }
        }
    }
}
