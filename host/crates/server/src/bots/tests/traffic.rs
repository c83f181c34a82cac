//! Floods, loops, silence and logins.

use super::*;
use crate::bots::connection::backoff;
use crate::bots::session::BURST;

#[test]
fn a_busy_waiting_room_keeps_to_the_pace_and_holds_up_no_address_or_answer() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.queue("Ann!ann@home", 1);
    for number in 0..100 {
        rig.chat("Bob", &format!("line {number}"), None);
    }
    let first = rig.lines(3);
    assert_eq!(
        (first.len(), first[0].as_str()),
        (BURST as usize + 3, "PRIVMSG #play :<Bob> line 76")
    );
    rig.book(1);
    rig.feed(":Cy!cy@home PRIVMSG qm1 :!status");
    assert_eq!(rig.lines(1), ["USERHOST Ann"]);
    rig.feed(":s 302 qm1 :Ann=+ann@home");
    let next = rig.lines(3);
    assert!(next[0].contains(TOKEN) && next[1].starts_with("PRIVMSG Cy"), "{next:?}");
    assert!(rig.lines(30).last().unwrap().ends_with("76 lines are left out."));
}

#[test]
fn a_flood_of_messages_or_of_strangers_does_not_reach_the_lobby() {
    let mut rig = Rig::online(Protocol::Irc);
    for _ in 0..1000 {
        rig.feed(":Ann!ann@home PRIVMSG qm1 :!play 1\n:Ann!ann@home PRIVMSG #play :spam");
    }
    assert_eq!(rig.tasks().len(), 1 + 10 + 8);
    assert_eq!(
        rig.lines(60),
        ["PRIVMSG Ann :You are writing too fast, and some of your messages are ignored."]
    );

    let entries = |rig: &mut Rig| rig.tasks().iter().filter(|task| task.contains("enters")).count();
    for index in 0..1000 {
        rig.feed(format!(":a{index}!a{index}@h PRIVMSG #play :spam"));
    }
    assert_eq!(entries(&mut rig), 20);
    rig.lines(60);
    for index in 0..1000 {
        rig.feed(format!(":b{index}!b{index}@h PRIVMSG qm1 :!invite {index}"));
    }
    assert_eq!(entries(&mut rig), 8);
}

#[test]
fn a_line_never_goes_back_where_it_came_from_nor_round_through_another_bridge() {
    let mut rig = Rig::online(Protocol::Irc);
    rig.chat("Ann@irc", "from here", Some(ChatSource { network: "irc", is_battle: false }));
    rig.chat("Bob@spring", "from there", Some(ChatSource { network: "spring", is_battle: false }));
    assert_eq!(rig.lines(2), ["PRIVMSG #play :<Bob@spring> from there"]);
    for text in
        ["<qm1> <Ann@irc> from here", "[discord] qm1: <Bob@spring> from there", "<Cy> from there"]
    {
        rig.feed(format!(":Bridge!b@h PRIVMSG #play :{text}"));
    }
    assert_eq!(rig.tasks()[1..], ["1 says <Cy> from there"]);
}

#[test]
fn a_bot_that_answers_every_message_is_soon_left_alone() {
    let mut rig = Rig::online(Protocol::Irc);
    let mut answers = |text: &str| {
        rig.feed(format!(":Away!a@h PRIVMSG qm1 :{text}"));
        rig.lines(3).len()
    };
    assert_eq!([(); 7].map(|()| answers("I am away")), [1, 1, 1, 1, 1, 0, 0]);
    assert_eq!([answers("!games"), answers("!what")], [1, 1]);
}

#[test]
fn a_long_line_is_divided_between_words_and_each_piece_names_its_speaker() {
    let mut rig = Rig::online(Protocol::Irc);
    let text = "!kick ännä ".repeat(38);
    rig.chat("Ann", &text, None);
    let lines = rig.lines(2);
    let pieces: Vec<_> =
        lines.iter().map(|line| line.strip_prefix("PRIVMSG #play :<Ann> ").unwrap()).collect();
    assert_eq!((pieces.len(), pieces.join(" ").as_str()), (2, text.trim_end()));
}

#[test]
fn silence_ends_a_connection_and_the_pauses_grow_to_five_minutes() {
    let mut rig = Rig::online(Protocol::Spring);
    let mut at = |seconds| {
        let sent = rig.session.transmit(&mut rig.bot, Duration::from_secs(seconds));
        sent.map_err(|error| error.to_string())
    };
    assert_eq!([at(29), at(30)], [Ok(String::new()), Ok("PING\n".into())]);
    assert_eq!(at(61), Err("the server has stopped answering".into()));
    let pauses = [0, 1, 7, 8, u32::MAX]
        .map(|failures| backoff(Duration::from_secs(2), failures, 0).as_secs());
    assert_eq!(
        (pauses, backoff(Duration::from_secs(4), 0, u32::MAX).as_secs()),
        ([2, 4, 256, 300, 300], 3)
    );
}

#[test]
fn the_password_goes_neither_in_the_clear_nor_into_the_log() {
    for (answer, error) in [
        ("SERVERMSG STLS failed. Unknown command.", "the server does not start TLS"),
        ("TASSERVER 0.38 * 8201 0", "the server does not start TLS"),
        ("OK cmd=STLS\nTASSERVER 0.38 * 8201 0", "the server sent more in the clear"),
    ] {
        let mut rig = Rig::connected(Protocol::Spring);
        assert!(
            rig.try_feed(format!("TASSERVER 0.38 * 8201 0\n{answer}"))
                .unwrap_err()
                .starts_with(error)
        );
        assert_eq!(rig.session.transmit(&mut rig.bot, rig.now).unwrap(), "STLS\n");
    }
    let mut rig = Rig::online(Protocol::Spring);
    // The Base64 of the MD5 of `hunter2`.
    rig.feed("SERVERMSG LOGIN failed: KrljkMfb40Od500MmwsXZw==\u{1b}");
    assert_eq!(rig.session.take_warnings(), ["the server says: LOGIN failed: …\\u{1b}"]);
    let error = Rig::connected(Protocol::Irc).try_feed("ERROR :hunter2 is wrong").unwrap_err();
    assert_eq!(error, "the server says: … is wrong");
}

#[test]
fn a_taken_nick_and_a_lost_channel_are_asked_for_again() {
    let mut rig = Rig::connected(Protocol::Irc);
    rig.feed(
        ":s 433 * qm1 :In use\n:s 001 qm1_1 :Hello\n:qm1_1!q@h JOIN #play\n\
        :Op!o@h KICK #play qm1_1 :Out",
    );
    assert_eq!(rig.lines(30)[3..], ["NICK qm1_1", "JOIN #play", "NICK qm1", "JOIN #play"]);
    rig.feed(":qm1_1!q@h NICK :qm1\n:qm1!q@h JOIN #play");
    assert_eq!(rig.lines(30).len(), 0);
}

#[test]
fn the_usual_pace_never_runs_ahead_of_what_ircu_allows() {
    let mut rig = Rig::connected(Protocol::Irc);
    rig.network.line_gap = Duration::from_secs(2);
    rig.log_in();
    for _ in 0..24 {
        rig.chat("Bob", &"word ".repeat(64), None);
    }
    // ircu reads a line only while the client's debt is under 10 s, and drops one that has too much
    // unread.
    let mut paid_until = 0;
    let mut count = 0;
    for _ in 0..120 {
        for line in rig.lines(1) {
            assert!(paid_until < rig.now.as_secs() + 10, "{line}");
            paid_until = paid_until.max(rig.now.as_secs()) + 2 + line.len() as u64 / 120;
            count += 1;
        }
    }
    assert_eq!(count, 24);
}

#[test]
fn a_line_for_a_spring_channel_is_never_long_enough_to_be_cut() {
    let mut rig = Rig::online(Protocol::Spring);
    rig.chat("Bob", &"word ".repeat(60), None);
    assert_eq!(
        rig.lines(2).iter().map(|line| line.len() - "SAY play ".len()).collect::<Vec<_>>(),
        [255, 55]
    );
}
