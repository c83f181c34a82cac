use std::collections::BTreeSet;

use super::*;
use crate::{Attribute, Comparison, Condition, Mode, Operand, ScriptError};

const GATHER: Duration = Duration::from_secs(1);
const START: Duration = Duration::ZERO;

/// Rates as a scoring script would. Its last attribute faults.
struct Judge(Vec<Attribute>);

impl Rater for Judge {
    fn attributes(&self) -> &[Attribute] {
        &self.0
    }

    fn rate(&mut self, attribute: usize, condition: &Condition, games: &[Candidate]) -> Result<Vec<f32>, ScriptError> {
        let grants = |game: &Candidate| match (attribute, condition) {
            (0, _) => Ok(game.mode == Mode::Duel),
            (1, Condition::Number(_, least)) => Ok(f64::from(game.players) >= *least),
            (2, Condition::Name(name)) => Ok(game.map == *name),
            _ => Err(ScriptError::Failed { call: "rate", cause: "it trapped".into() }),
        };
        games.iter().map(|game| grants(game).map(f32::from)).collect()
    }
}

fn games() -> Vec<Game> {
    let line_ups = [(Mode::Duel, 2), (Mode::Ffa, 4), (Mode::Teams, 4), (Mode::Ffa, 6)];
    let mut games = Vec::new();
    for variant in ["tag", "race"] {
        for (line_up, (mode, players)) in line_ups.into_iter().enumerate() {
            for (map, name) in ["moor", "yard"].into_iter().enumerate() {
                let (variant, mod_name) = (variant.into(), variant.into());
                let candidate = Candidate { variant, mod_name, mode, players, map: name.into(), map_tags: Vec::new() };
                games.push(Game { candidate, line_up, map });
            }
        }
    }
    games
}

fn seeded(seed: u64) -> Queue {
    let attributes = [
        ("1v1", Operand::None),
        ("player count", Operand::Number),
        ("map", Operand::MapName),
        ("broken", Operand::None),
    ];
    let attributes = attributes.map(|(name, operand)| Attribute { name: name.into(), about: String::new(), operand });
    Queue::new(games(), Some(Box::new(Judge(attributes.into()))), QueueOptions { gather: GATHER, max_tickets: 8, seed })
}

fn ticket(id: u64, wishes: &[Wish]) -> Ticket {
    Ticket { id: TicketId(id), variant: Some("tag".into()), wishes: wishes.into(), ..Ticket::default() }
}

fn wish(attribute: &str, weight: i64) -> Wish {
    Wish { attribute: attribute.into(), condition: Condition::None, weight }
}

fn map(name: &str, weight: i64) -> Wish {
    Wish { condition: Condition::Name(name.into()), ..wish("map", weight) }
}

fn queue_of(tickets: impl IntoIterator<Item = Ticket>) -> Queue {
    let mut queue = seeded(1);
    tickets.into_iter().for_each(|ticket| queue.join(ticket, START).unwrap());
    queue
}

#[track_caller]
fn started(queue: &mut Queue, now: Duration) -> (Candidate, Vec<u64>) {
    match queue.poll(now, &[], true) {
        Some(Placement::Start { game, people, .. }) => {
            (queue.games()[game].candidate.clone(), people.iter().map(|person| person.id.0).collect())
        }
        other => panic!("expected a match to start, not {other:?}"),
    }
}

#[test]
fn a_lone_ticket_gets_the_usual_game_after_the_gathering_time() {
    let mut queue = queue_of([ticket(1, &[])]);
    assert!(queue.poll(GATHER / 2, &[], true).is_none());
    assert_eq!(queue.next_poll(GATHER / 2), Some(GATHER));
    let (game, people) = started(&mut queue, GATHER);
    assert_eq!((game.variant.as_str(), game.mode, game.players, people), ("tag", Mode::Ffa, 4, vec![1]));
    assert_eq!((queue.waiting(), queue.next_poll(GATHER)), (0, None));
}

#[test]
fn tickets_within_the_gathering_time_play_together_unless_their_variants_differ() {
    let mut queue = queue_of([ticket(1, &[])]);
    queue.join(Ticket { variant: Some("Race".into()), ..ticket(2, &[]) }, GATHER / 2).unwrap();
    queue.join(Ticket { variant: None, ..ticket(3, &[]) }, GATHER / 2).unwrap();
    assert_eq!(started(&mut queue, GATHER).1, [1, 3]);
    assert!(queue.poll(GATHER, &[], true).is_none());
    let (game, people) = started(&mut queue, GATHER * 2);
    assert_eq!((game.variant.as_str(), people), ("race", vec![2]));
}

#[test]
fn a_crowd_gets_a_bigger_game_and_the_rest_another() {
    let mut queue = queue_of((1..=8).map(|id| ticket(id, &[])));
    assert_eq!(queue.join(ticket(9, &[]), START), Err(TicketError::Full(8)));
    assert_eq!(started(&mut queue, GATHER).1, [1, 2, 3, 4, 5, 6]);
    assert_eq!(started(&mut queue, GATHER).1, [7, 8]);
}

#[test]
fn the_best_total_wins() {
    let big = Wish { condition: Condition::Number(Comparison::AtLeast, 5.0), ..wish("Player  Count", 3) };
    let mut queue =
        queue_of([ticket(1, &[map("moor", 5), big]), ticket(2, &[map("YARD", 4)]), ticket(3, &[map("yard", 2)])]);
    let (game, people) = started(&mut queue, GATHER);
    assert_eq!((game.map.as_str(), game.players, people), ("yard", 6, vec![1, 2, 3]));
}

#[test]
fn nobody_is_put_in_a_game_that_they_dislike_while_there_is_another() {
    let mut queue = queue_of([ticket(1, &[wish("1v1", 10)]), ticket(2, &[wish("1v1", -1)])]);
    let (game, people) = started(&mut queue, GATHER);
    assert_eq!((game.mode, people), (Mode::Duel, vec![1]));
    assert_eq!(started(&mut queue, GATHER).0.mode, Mode::Ffa);

    let mut queue = queue_of([ticket(1, &[map("moor", -9), map("yard", -2)])]);
    assert_eq!(started(&mut queue, GATHER).0.map, "yard");
}

#[test]
fn the_seed_breaks_ties() {
    let choice = |seed| {
        let mut queue = seeded(seed);
        queue.join(Ticket::default(), START).unwrap();
        let game = started(&mut queue, GATHER).0;
        (game.variant, game.map)
    };
    assert_eq!(choice(7), choice(7));
    assert_eq!((0..64).map(choice).collect::<BTreeSet<_>>().len(), 4);
}

#[test]
fn a_ticket_may_wait_for_a_person_without_holding_others_up() {
    let other_game = Ticket { variant: Some("race".into()), ..ticket(2, &[]) };
    let mut queue = queue_of([Ticket { wait_for_person: true, ..ticket(1, &[]) }, other_game]);
    assert_eq!(started(&mut queue, GATHER).1, [2]);
    assert!(queue.poll(GATHER * 1000, &[], true).is_none());
    assert_eq!(queue.next_poll(GATHER * 1000), None);
    queue.join(ticket(3, &[]), GATHER * 1000).unwrap();
    assert_eq!(started(&mut queue, GATHER * 1000).1, [1, 3]);
}

#[test]
fn a_ticket_drops_in_at_once_where_nothing_suits_it_better() {
    let find = |variant: &str, map: &str| {
        games().iter().position(|game| game.candidate.variant == variant && game.candidate.map == map).unwrap()
    };
    let openings = [
        Opening { game: find("race", "moor"), seats: 1 },
        Opening { game: find("tag", "yard"), seats: 0 },
        Opening { game: find("tag", "moor"), seats: 1 },
    ];
    let mut queue = queue_of([ticket(1, &[map("yard", 1)]), ticket(2, &[])]);
    let placement = queue.poll(START, &openings, false);
    assert!(matches!(placement, Some(Placement::DropIn { opening: 2, person: Ticket { id: TicketId(2), .. } })));
    assert!(queue.poll(START, &openings, false).is_none());
}

#[test]
fn nothing_starts_on_a_full_server_or_for_a_cancelled_ticket() {
    let mut queue = queue_of([ticket(1, &[]), ticket(2, &[]), ticket(2, &[])]);
    assert!(queue.poll(GATHER, &[], false).is_none());
    queue.cancel(TicketId(1));
    assert_eq!(started(&mut queue, GATHER).1, [2]);
}

#[test]
fn a_bad_ticket_is_refused_by_name() {
    let refusal = |ticket| seeded(1).join(ticket, START).unwrap_err().to_string();
    let wishing = |wish| refusal(ticket(1, &[wish]));
    assert_eq!(wishing(wish("1v1", 11)), "the wish for `1v1` has the weight 11, which is not from -10 to 10");
    assert_eq!(wishing(wish("mop", 1)), "there is no attribute `mop`; did you mean `map`?");
    assert_eq!(wishing(map("harbour", 1)), "there is no map `harbour`; there are: moor, yard");
    assert_eq!(wishing(wish("player count", 1)), "the wish for `player count` needs a comparison and a number");
    assert_eq!(wishing(Wish { attribute: "1v1".into(), ..map("moor", 1) }), "the wish for `1v1` takes no condition");
    assert_eq!(refusal(ticket(1, &vec![wish("1v1", 1); 65])), "a ticket may have at most 64 wishes");
    let misspelt = Ticket { variant: Some("tog".into()), ..Ticket::default() };
    assert_eq!(refusal(misspelt), "there is no variant `tog`; did you mean `tag`?");
}

#[test]
fn a_faulty_or_missing_scoring_script_does_not_stop_the_queue() {
    let mut queue = queue_of([ticket(1, &[wish("broken", 5)])]);
    assert_eq!(started(&mut queue, GATHER).1, [1]);

    let mut queue = Queue::new(games(), None, QueueOptions { gather: GATHER, max_tickets: 8, seed: 1 });
    queue.join(ticket(1, &[]), START).unwrap();
    assert_eq!(started(&mut queue, GATHER).1, [1]);
}

#[test]
fn people_are_spread_over_the_teams() {
    let mut chairs = [0, 0, 0, 1, 1].map(|team| Chair { team, taken: false });
    let mut order = Vec::new();
    while let Some(seat) = next_seat(&chairs) {
        chairs[seat.index()].taken = true;
        order.push(seat.0);
    }
    assert_eq!(order, [0, 3, 1, 4, 2]);
}
