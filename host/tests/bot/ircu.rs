//! The bot at its usual pace on a real ircu, which drops a client that writes too much.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use retick_testkit::ngircd::Person;
use retick_testkit::server::{Server, until};
use tempfile::TempDir;

use crate::support::*;

const NOBODY: u32 = 65534;

/// Debian's build cannot start as it comes: it is compiled for a million clients, which ircu itself
/// refuses. So the test runs a copy in which each of those numbers is about a thousand. The copy
/// also has, in place of the installed path by which ircu would restart itself, one of the same
/// length that every machine has.
const MEND: &str = r#"LC_ALL=C sed -e 's|\([\xe3\xe4\xfb\xfc]\)\xff\x0f\x00|\1\x03\x00\x00|g' \
    -e 's|/usr/sbin/ircd-ircu|/bin/././././././sh|g' "$(command -v ircd-ircu)" > ircu && chmod 755 ircu config"#;

struct Ircu {
    port: u16,
    child: Child,
    _folder: TempDir,
}

impl Ircu {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let config = format!(
            r#"General {{ name = "irc.test"; description = "Test"; numeric = 1; }};
            Class {{ name = "all"; pingfreq = 600; sendq = 160000; maxlinks = 100; }};
            Client {{ host = "*@*"; ip = "*"; class = "all"; }};
            Port {{ vhost = "127.0.0.1"; port = {port}; }};
            features {{ "NODNS" = "TRUE"; "NOIDENT" = "TRUE"; "PPATH" = "pid"; "IPCHECK_CLONE_LIMIT" = "200"; }};
            "#
        );
        fs::write(folder.path().join("config"), config).unwrap();
        let copied = Command::new("sh").args(["-c", MEND]).current_dir(&folder).status().unwrap();
        assert!(copied.success(), "these tests need `ircd-ircu` on the PATH");
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();

        let mut command = Command::new(folder.path().join("ircu"));
        command.args(["-n", "-f", "config", "-d"]).arg(folder.path());
        // It refuses to run as root.
        if fs::metadata(&folder).unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        let ircu = Self { port, child: command.spawn().unwrap(), _folder: folder };
        until("ircu listens", || TcpStream::connect(("127.0.0.1", port)).ok());
        ircu
    }

    fn connect(&self, nick: &str) -> Person {
        let mut person = Person::connect(self.port);
        person.send(format!("NICK {nick}\r\nUSER {nick} 0 * :Test"));
        let challenge = person.expect("PING :");
        person.send(challenge.replace("PING", "PONG"));
        person.expect(" 001 ");
        person
    }
}

impl Drop for Ircu {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn start_bot(irc: &Ircu, config: &str) -> Server {
    let bot =
        format!("server = '127.0.0.1:{}'\ntls = false\nname = 'qm'\nchannel = '#play'", irc.port);
    start(&format!("{PROMPT}\n{config}\n[bot.irc]\n{bot}"), &[])
}

#[test]
fn eight_calls_for_help_do_not_get_the_bot_dropped_and_a_seat_still_gets_through() {
    let irc = Ircu::start();
    let mut people: Vec<_> = (1..=8).map(|number| irc.connect(&format!("guest{number}"))).collect();
    people[0].send("JOIN #play");
    people[0].expect(" 366 ");
    let server = start_bot(&irc, "");
    people[0].expect(":qm!");

    for person in &mut people {
        person.send("PRIVMSG qm :!help");
    }
    for person in &mut people {
        person.expect(" PRIVMSG guest");
    }
    let message = people[0].ask("game duel, deadline 0, fill", "Your match is ready");
    assert!(open_seat(&server, &message).1.contains(&"guest1@irc".into()));
    assert!(!people[0].heard.concat().contains("QUIT"), "{:#?}", people[0].heard);
}

/// ircu lets a client begin to write to about ten others, and then to one more every two minutes.
#[test]
fn someone_whom_the_bot_may_not_write_to_is_called_in_the_channel_and_leaves_the_queue() {
    let irc = Ircu::start();
    let mut people: Vec<_> =
        (1..=14).map(|number| irc.connect(&format!("guest{number}"))).collect();
    for person in &mut people {
        person.send("JOIN #play");
        person.expect(" 366 ");
    }
    let server = start_bot(&irc, "limits.matches = 1");
    people[0].expect(":qm!");
    for person in &mut people {
        person.send("PRIVMSG #play :!play skirmish-horde");
    }
    let call = people[0].expect("will not let me write to you first");
    let nick = word(&call, "guest").trim_end_matches(':');
    await_log(&server, &format!("a message to {nick} was refused"), 1);
    until("they are out of the queue", || {
        let queue = server.read("lobby")["queue"].to_string();
        (!queue.contains(&format!("{nick}@"))).then_some(())
    });
}
