//! Wishes and orders as people type them.

use retick_queue::*;

use crate::stage::*;

#[test]
fn case_and_spacing_are_free() {
    let mut stage = Stage::usual();
    for (text, max_points) in [
        ("player count>=8 +10", 10.0),
        ("  PLAYER   COUNT == 08   3 ", 3.0),
        ("playercount≥8+2", 2.0),
        ("player count > 8 +10", 0.0),
        ("player count <= 1 +1, ffa+4", 4.0),
        ("Map==MOOR + 7", 7.0),
        ("mod=Tag-2; MOD = race − 1", -1.0),
        ("1V1 5\r\nWater Map +1", 6.0),
        ("Required water map +2, player count > 4 +9", 2.0),
        ("player count < 6 forbidden, small map +9", 0.0),
    ] {
        stage.join([1], text);
        assert_eq!(stage.status(1).max_points, Some(max_points), "{text}");
    }
}

#[test]
fn a_name_may_end_in_a_number() {
    for (text, subject, weight) in [
        ("map = moon-2 required", "map = moon-2", 0),
        ("map = moon-2 -3", "map = moon-2", -3),
        ("map = Tabula 6 +2", "map = Tabula 6", 2),
        ("map = Tabula 6 forbidden", "map = Tabula 6", 0),
        ("map = 1.10 +1", "map = 1.10", 1),
        ("mod = 1944 +1", "mod = 1944", 1),
    ] {
        let wish: Wish = text.parse().unwrap();
        assert_eq!((wish.subject().as_str(), wish.weight), (subject, weight));
    }
}

#[test]
fn a_mistake_is_refused_by_name() {
    let mut stage = Stage::usual();
    for (text, expected) in [
        (
            "FFA +11",
            "the wish `FFA +11` has the weight 11, which is not a whole number from -10 to 10",
        ),
        ("FFA -99999999999999999999", "has the weight -99999999999999999999"),
        ("FFA +2.5", "has the weight +2.5"),
        ("watter map +3", "there is no attribute `watter map`; did you mean `water map`?"),
        ("FFA", "the wish `FFA` needs a weight"),
        ("player count >= 8", "needs a weight"),
        ("player count +3", "needs a comparison and a number"),
        ("player count > inf +3", "needs a comparison and a number"),
        ("map > moor +3", "needs `=` and the name of a map"),
        ("FFA = 3 +3", "takes no comparison"),
        ("= 3 +3", "names no attribute"),
        ("game tag-dual", "did you mean `tag-duel`?"),
        ("size huge", "there is no size `huge`"),
        ("with jam", "there is no extra `jam`"),
        ("deadline soon", "the deadline `soon` is not a time"),
        ("deadline 5ms", "the deadline `5ms` is not a time"),
        ("deadline 9999h", "within a year"),
        (&"FFA +1,".repeat(65), "at most 64 wishes"),
    ] {
        let joined =
            text.parse().and_then(|order| stage.queue.join(ticket_of(1, order), stage.now));
        let error = joined.unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
    let from_page: Order =
        serde_json::from_str(r#"{"wishes": [{"attribute": "FFA", "weight": 11}]}"#).unwrap();
    assert!(
        stage
            .queue
            .join(ticket_of(1, from_page), stage.now)
            .unwrap_err()
            .to_string()
            .contains("`FFA +11`")
    );
}

#[test]
fn an_order_survives_text_and_json() {
    let text = "FFA +4, player count >= 8 -1 required, map = moor forbidden, game tag-ffa, size small teams, \
                without night, with ranked, room tag-ffa/ffa/moor, deadline 90.5, fill, never alone, drop in, always ready";
    let order: Order = text.parse().unwrap();
    assert_eq!(order.to_string(), text);
    assert_eq!(
        serde_json::from_str::<Order>(&serde_json::to_string(&order).unwrap()).unwrap(),
        order
    );
    assert_eq!(
        "Deadline: 2 min; DROP-IN".parse::<Order>().unwrap().to_string(),
        "deadline 120, drop in"
    );
}

#[test]
fn no_text_panics() {
    let pieces = [
        "FFA", "map", "=", "<", "≥", "−", "+", "-", " ", "10", ".", "required", "deadline", "é",
        ",", "1e999", "room",
    ];
    let mut stage = Stage::usual();
    let mut dice = Dice::new(1);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let text: String = (0..dice.within(1, 7)).map(|_| *dice.pick(&pieces)).collect();
        accepted += usize::from(
            text.parse().and_then(|order| stage.queue.join(ticket_of(1, order), stage.now)).is_ok(),
        );
    }
    assert!(accepted > 100);
}
