//! Who is who, and who gets an address.

use retick_lobby::TIME_TO_READ;
use retick_queue::Game;

use super::*;
use crate::bots::message::{ChatCommand, ChatEvent, Effects, Place, User};

const NOTHING: [&str; 0] = [];

fn addressed(lines: &[String]) -> Vec<&str> {
    lines
        .iter()
        .filter(|line| line.contains(TOKEN))
        .filter_map(|line| line.split(' ').nth(1))
        .collect()
}

#[test]
fn an_address_is_sent_only_once_its_owner_is_known_to_have_the_nick() {
    for (answer, receivers) in
        [("Ann*=-Ann@Home", &["Ann"][..]), ("Ann=+eve@elsewhere", &[]), ("", &[])]
    {
        let mut rig = Rig::online(Protocol::Irc);
        rig.queue("Ann!ann@home", 1);
        rig.book(1);
        assert_eq!(rig.lines(5), ["USERHOST Ann"]);
        rig.feed(format!(":s 302 qm1 :{answer}"));
        assert_eq!(addressed(&rig.lines(5)), receivers);
        rig.feed(":Ann!eve@elsewhere PRIVMSG qm1 :!seat");
        assert_eq!(rig.lines(5), ["PRIVMSG Ann :No seat is being kept for you."]);
    }
}

#[test]
fn an_address_follows_a_nick_that_changes_while_it_is_checked() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.queue("Ann!ann@home", 1);
    rig.book(1);
    rig.lines(0);
    rig.feed(
        ":Ann!ann@home NICK :Anna\n:Eve!eve@elsewhere NICK :Ann\n:s 302 qm1 :Ann=+eve@elsewhere",
    );
    assert_eq!(
        (rig.lines(1), rig.tasks()),
        (vec!["USERHOST Anna".into()], vec!["1 is Anna@irc".into()])
    );
    rig.feed(":s 302 qm1 :Anna=+ann@home");
    assert_eq!(addressed(&rig.lines(1)), ["Anna"]);
}

#[test]
fn someone_who_goes_unseen_is_found_out_and_a_newcomer_with_the_nick_gets_nothing_of_theirs() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.queue("Ann!ann@home", 1);
    rig.queue("Bob!bob@home", 2);
    assert_eq!(rig.lines(60), ["USERHOST Ann Bob"]);
    rig.feed(":s 302 qm1 :Bob=+bob@home");
    assert_eq!(rig.tasks(), ["1 leaves", "1 departs"]);

    rig.lobby_event(2, LobbyEvent::Note { text: "for Bob alone".into() });
    rig.feed(":Bob!eve@elsewhere PRIVMSG qm1 :!status");
    assert_eq!(rig.tasks(), ["2 leaves", "2 departs"]);
    assert_eq!(rig.lines(5), ["PRIVMSG Bob :You are not in the queue."]);
}

#[test]
fn two_nicks_with_one_identity_are_two_players_and_only_so_many_wait() {
    let mut rig = Rig::online(Protocol::Irc);
    for index in 0..5 {
        rig.feed(format!(":a{index}!web@gateway PRIVMSG qm1 :!play 1"));
    }
    let tasks = rig.tasks();
    assert_eq!((tasks.len(), tasks[2].as_str()), (8, "2 enters as a1@irc, web@gateway 1"));
    assert_eq!(
        rig.lines(1),
        ["PRIVMSG a4 :As many people wait here as I can serve. Try again soon."]
    );
}

#[test]
fn after_a_lost_connection_those_who_are_still_there_get_their_place_or_their_seat() {
    let mut rig = Rig::online(Protocol::Irc);
    for (source, visit) in ["Ann!ann@home", "Bob!bob@home", "Cy!cy@home"].into_iter().zip(1..) {
        rig.queue(source, visit);
    }
    rig.bot.handle_offline();
    assert_eq!(rig.tasks(), ["1 departs", "2 departs", "3 departs"]);
    rig.book(3);
    rig.log_in();
    // The first check of the seat's owner has had no answer in time.
    assert_eq!(rig.lines(0), ["USERHOST Cy", "USERHOST Ann Bob"]);
    rig.feed(
        ":s 302 qm1 :Cy=+cy@home\n:s 302 qm1 :Cy=+cy@home\n\
        :s 302 qm1 :Ann=+ann@home Bob=+eve@elsewhere",
    );
    assert_eq!(rig.tasks(), ["4 enters as Ann@irc, ann@home 0"]);
    rig.introduce(4, false);
    let lines = rig.lines(5);
    assert_eq!((addressed(&lines), lines.len()), (vec!["Cy"], 2));
    assert!(lines[1].starts_with("PRIVMSG Ann :You are no longer in the queue"));
}

#[test]
fn a_ready_check_is_put_to_those_who_are_not_always_ready() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.queue("Ann!ann@home", 1);
    let game = Game::duel("tag", "tag", "yard");
    let check = LobbyEvent::ReadyCheck { game, seconds: 20.0 };
    rig.lobby_event(1, check.clone());
    assert_eq!(
        rig.lines(1),
        ["PRIVMSG Ann :A match is found: tag 1v1 on yard. Send `!ready` within 20 s, or \
             `!decline`."]
    );
    rig.feed(":Ann!ann@home PRIVMSG qm1 :!Decline\n:Ann!ann@home PRIVMSG qm1 :!ready");
    assert_eq!(rig.tasks(), ["1 is ready: false"]);

    rig.feed(":Ann!ann@home PRIVMSG qm1 :deadline 30, fill, always ready");
    rig.introduce(1, true);
    rig.lobby_event(1, check);
    assert_eq!(rig.tasks(), ["1 applies", "1 is ready: true"]);
}

#[test]
fn someone_who_only_chats_gets_no_message_and_is_forgotten() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.feed(
        ":Ann!ann@home PRIVMSG #Play :\u{2}hi\u{2} \u{3}04,12all\n\
         :Ann!ann@home PRIVMSG #play :\u{1}ACTION waves\u{1}",
    );
    assert_eq!(rig.tasks(), ["1 enters as Ann@irc, ann@home 0", "1 says hi all", "1 says * waves"]);
    rig.lobby_event(1, LobbyEvent::Note { text: "an admin has muted you".into() });
    assert_eq!(rig.lines(600), NOTHING);
    assert_eq!(rig.tasks(), ["1 leaves", "1 departs"]);
}

#[test]
fn bots_notices_ctcp_and_other_bots_commands_are_not_heard() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.feed(
        ":otherbot!b@h PRIVMSG #play :hi\n:qm1!q@h PRIVMSG #play :hi\n:Ann!a@h NOTICE qm1 :!help\n\
        :Ann!a@h PRIVMSG qm1 :\u{1}VERSION\u{1}\n:Ann!a@h PRIVMSG #play :!stop\n\
        :Ann!a@h PRIVMSG #other :hi",
    );
    assert_eq!((rig.tasks().len(), rig.lines(5).len()), (0, 0));

    let mut rig = Rig::online(Protocol::Spring);
    rig.feed(
        "ADDUSER Host DE 7 SPADS\nCLIENTSTATUS Host 65\nSAID play Host hi\nSAID play qm1 hi\n\
         SAIDFROM play a:b hi",
    );
    assert_eq!(rig.tasks(), NOTHING);
    rig.feed("ADDUSER Ann DE 8 Lobby\nSAID play Ann a\nADDUSER Bob DE 0 9 Lobby\nSAID play Bob b");
    assert_eq!(
        rig.tasks(),
        ["1 enters as Ann@spring, 8 0", "1 says a", "2 enters as Bob@spring, 9 0", "2 says b"]
    );
}

#[test]
fn an_address_that_the_server_refuses_is_sent_again_and_its_owner_is_called_in_the_channel() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.queue("Ann!ann@home", 1);
    rig.book(1);
    for (code, calls) in [("439", 1), ("707", 0)] {
        let waited = (0..20).position(|_| rig.lines(1) == ["USERHOST Ann"]);
        assert!(waited.is_some());
        rig.feed(":s 302 qm1 :Ann=+ann@home");
        assert_eq!(addressed(&rig.lines(1)), ["Ann"]);
        rig.feed(format!(":s {code} qm1 Ann :Target change too fast"));
        assert_eq!(rig.tasks(), ["1 has no address"]);
        assert_eq!(
            rig.lines(3).iter().filter(|line| line.starts_with("PRIVMSG #play :* Ann:")).count(),
            calls
        );
    }
    assert_eq!(
        rig.session.take_warnings(),
        ["a message to Ann was refused: Target change too fast"]
    );
}

#[test]
fn the_lobby_is_told_of_a_seat_that_lapses_only_if_its_address_was_never_sent() {
    for (is_check_answered, tasks) in [(false, &["1 has no address"][..]), (true, &[])] {
        let mut rig = Rig::online(Protocol::Irc);
        rig.queue("Ann!ann@home", 1);
        rig.book(1);
        assert_eq!(rig.lines(0), ["USERHOST Ann"]);
        if is_check_answered {
            rig.feed(":s 302 qm1 :Ann=+ann@home");
        }
        let lines = rig.lines(TIME_TO_READ.as_secs() as u32 - 1);
        assert_eq!(!addressed(&lines).is_empty(), is_check_answered);
        assert_eq!(rig.tasks(), NOTHING);
        rig.lines(1);
        assert_eq!(rig.tasks(), tasks);
    }
}

#[test]
fn someone_whom_the_bot_may_not_write_to_is_not_counted_on() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.queue("Ann!ann@home", 1);
    rig.feed(":s 439 qm1 Ann :Target change too fast");
    assert_eq!(rig.tasks(), ["1 leaves"]);
}

#[test]
fn refused_addresses_do_not_crowd_out_the_calls_in_the_channel() {
    let mut rig = Rig::connected(Protocol::Irc);
    // At this pace, the first address is due again before the last has been refused.
    rig.network.line_gap = Duration::from_secs(4);
    rig.log_in();
    let nicks = ["Ann", "Bob", "Cat", "Dan"];
    for (visit, nick) in (1..).zip(nicks) {
        rig.now += Duration::from_secs(4);
        rig.queue(&format!("{nick}!{nick}@home"), visit);
    }
    for visit in 1..=4 {
        rig.book(visit);
    }

    let mut calls = 0;
    for _ in 0..90 {
        for line in rig.lines(1) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["USERHOST", ref asked @ ..] => {
                    let users: Vec<_> =
                        asked.iter().map(|nick| format!("{nick}=+{nick}@home")).collect();
                    rig.feed(format!(":s 302 qm1 :{}", users.join(" ")));
                }
                ["PRIVMSG", "#play", ..] => {
                    calls += usize::from(line.contains("write to you first"))
                }
                ["PRIVMSG", nick, ..] => rig.feed(format!(":s 439 qm1 {nick} :Too fast")),
                _ => {}
            }
        }
    }
    assert_eq!(calls, nicks.len());
}

#[test]
fn a_battle_without_a_channel_admits_people_and_has_commands_of_its_own_for_chat() {
    let mut spring = Spring::new(network(Protocol::Spring), "hunter2");
    let mut effects = Effects::default();
    let lines = "TASSERVER 0.38 * 8201 0\nOK cmd=STLS\nTASSERVER 0.38 * 8201 0\nLOGININFOEND\n\
        JOINBATTLE 7 1\n\
        JOINBATTLEREQUEST Ann 192.0.2.1\nADDUSER Ann DE 8 Lobby\nSAIDBATTLE Ann hello there";
    for line in lines.lines() {
        spring.read(line, &mut effects).unwrap();
    }
    let ann = User { nick: "Ann".into(), identity: "8".into() };
    assert_eq!(
        effects.events[1..],
        [ChatEvent::BattleOpened, ChatEvent::Said(ann, Place::Battle, "hello there".into())]
    );
    assert_ne!(effects.lines[1].split('\t').nth(1).unwrap().parse::<u32>().unwrap(), 0);

    spring.write(ChatCommand::Say(Place::Battle, "<Bob> hi".into()), &mut effects);
    let title = format!("Zoë’s game, {}", "long ".repeat(20));
    spring.write(
        ChatCommand::OpenBattle { title, game: "g".into(), map: "m".into(), seats: 2 },
        &mut effects,
    );
    assert_eq!(effects.lines[3..5], ["JOINBATTLEACCEPT Ann", "SAYBATTLE <Bob> hi"]);
    assert_eq!(
        effects.lines[5].split('\t').nth(3).unwrap(),
        format!("Zo s game{}", " long".repeat(12))
    );
}
