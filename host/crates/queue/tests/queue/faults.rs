//! Things that go wrong, or change, while people wait.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use retick_library::Library;
use retick_queue::{Menu, *};
use retick_script::ScriptError;
use retick_sim::{Match, MatchOptions};

use crate::stage::*;

#[test]
fn a_ticket_that_is_cancelled_during_a_pass_is_not_matched() {
    let mut stage = Stage::usual();
    stage.join(1..=2, "1v1 required");
    stage.join(3..=6, "FFA required");
    let Some(Event::Start(first)) = stage.queue.poll(stage.now, &[], 9) else {
        panic!("two games are ready")
    };
    assert_eq!(ids(&first), [1, 2]);
    stage.queue.cancel(TicketId(4), stage.now);
    stage.poll();
    assert_eq!((stage.matches(), stage.queue.waiting()), (vec![(0.0, vec![3, 5, 6])], 0));
}

#[test]
fn a_match_that_cannot_be_set_up_gives_its_players_back_their_waiting_time() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("duel.toml"), "script = \"arena\"\nmode = \"1v1\"").unwrap();
    let library = Library::load(&ENGINE, &[folder.path()]).unwrap();
    let variant = library.variant("duel").unwrap();
    let mut stage = Stage::new(&[variant.as_ref().into(), usual().remove(0)], |_| {});
    stage.join([1], "mod = arena +10, deadline 100");
    stage.run_to(40);
    stage.join([2], "");
    stage.poll();
    let (_, start) = stage.started.pop().unwrap();
    // Its scripts are missing, which fails where a trap would.
    assert!(
        Match::new(
            &ENGINE,
            &start.launch(variant).unwrap(),
            &Default::default(),
            MatchOptions::default()
        )
        .is_err()
    );

    stage.queue.suspend("duel", secs(500), stage.now);
    for ticket in start.tickets {
        stage.queue.restore(ticket, stage.now).unwrap();
    }
    assert_eq!((stage.status(1).waited, stage.status(1).threshold), (40.0, 6.0));
    stage.run_to(200);
    assert_eq!(
        (stage.matches(), stage.started[0].1.game.variant.as_str()),
        (vec![(100.0, vec![1, 2])], "tag-duel")
    );

    stage.join(3..=4, "game duel");
    stage.poll();
    stage.says(3, "could not be started");
    stage.run_to(600);
    assert_eq!(stage.matches()[1], (500.0, vec![3, 4]));
}

/// A scoring script with the attribute `odd`, whose `rate` runs `body` and then returns no numbers.
fn faulty_scorer(body: &str) -> Box<dyn Rater> {
    let mut module = wat::parse_str(format!(
        r#"(module (memory (export "memory") 64) (global $next (mut i32) (i32.const 1024))
            (data (i32.const 0) "\10\00\00\00\01\00\00\00") (data (i32.const 16) "\40\00\00\00\03") (data (i32.const 64) "odd")
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) global.get $next
                (global.set $next (i32.and (i32.add (i32.add (global.get $next) (local.get 3)) (i32.const 7)) (i32.const -8))))
            (func (export "retick:rules/scorer@1.0.0#attributes") (result i32) i32.const 0)
            (func (export "retick:rules/scorer@1.0.0#rate") (param i32 i32 i32 i64 i32 i32) (result i32) {body} i32.const 128))"#
    ))
    .unwrap();
    let mut resolve = wit_parser::Resolve::new();
    let (package, _) = resolve.push_dir(retick_testkit::repository().join("wit")).unwrap();
    let world = resolve.select_world(&[package], Some("scoring")).unwrap();
    wit_component::embed_component_metadata(
        &mut module,
        &resolve,
        world,
        wit_component::StringEncoding::UTF8,
    )
    .unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("scoring.wasm"), module).unwrap();
    Box::new(Library::load(&ENGINE, &[folder.path()]).unwrap().scorer().unwrap())
}

#[test]
fn a_faulty_scoring_script_does_not_stop_the_queue_or_open_a_filter() {
    for body in ["unreachable", "(loop br 0)", ""] {
        let mut stage = Stage::of(Queue::new(
            Offer::new(usual()),
            Some(faulty_scorer(body)),
            QueueOptions::default(),
        ));
        stage.join([0], "odd forbidden");
        stage.join(1..=2, "odd +10");
        assert_eq!(
            stage.status(1).notes,
            ["`odd +10` meets no game, as the scoring script fails on it"]
        );
        stage.run_to(500);
        assert_eq!(stage.matches(), [(0.0, vec![1, 2])]);
        stage.says(0, "`odd forbidden` rules out every game");
    }
}

#[test]
fn tickets_keep_their_place_when_the_offer_changes_and_hear_of_what_has_gone() {
    let mut stage = Stage::usual();
    stage.join([1], "FFA +10, deadline 100");
    stage.join([2], "game race-teams");
    stage.join([3], "game tag-duel, game race-teams");
    stage.run_to(30);
    let scorer = || Some(Box::new(LIBRARY.scorer().unwrap()) as Box<dyn Rater>);
    let news = stage.queue.set_offer(Offer::new(usual()[..2].into()), scorer(), stage.now);
    assert_eq!(news.iter().map(|(id, _)| id.0).collect::<Vec<_>>(), [2, 3]);
    assert!(news[0].1.starts_with("there is no game `race-teams`"), "{news:?}");
    stage.run_to(60);
    assert_eq!((stage.status(1).threshold, stage.started.len()), (4.0, 0));

    let news = stage.queue.set_offer(Offer::new(usual()), None, stage.now);
    assert_eq!(
        news,
        [(TicketId(1), "`FFA +10` meets no game, as there is no attribute `FFA`".into())]
    );
    stage.poll();
    assert_eq!(stage.matches(), [(60.0, vec![1, 3])]);
    stage.says(2, "needs 3 more players");
}

#[test]
fn a_number_never_comes_to_mean_another_game() {
    let before = Offer::new(usual());
    let mut menu = Menu::default();
    assert!(menu.update(&before) && !menu.update(&before));
    assert_eq!(
        menu.play("!PLAY 3, 1 ,tag-duel", &before).unwrap().variants,
        ["race-teams", "tag-duel"]
    );
    let mut listings = usual();
    listings[1].name = "another".into();
    let after = Offer::new(listings);
    let mut menu: Menu = serde_json::from_str(&serde_json::to_string(&menu).unwrap()).unwrap();
    menu.update(&after);
    assert_eq!(menu.entries(&after), [(1, "tag-duel"), (3, "race-teams"), (4, "another")]);
    for (text, expected) in [
        ("!play 1,2", "game 2, `tag-ffa`, is no longer on offer"),
        ("!play 9", "there is no game 9"),
        ("!play", "say which"),
    ] {
        let error = menu.play(text, &after).unwrap_err().to_string();
        assert!(
            error.starts_with(expected) && error.ends_with("1 tag-duel, 3 race-teams, 4 another"),
            "{error}"
        );
    }
}

/// The shipped scoring script, and a count of the games that it is asked about.
struct Counted(Scorer, Arc<AtomicUsize>);

impl Rater for Counted {
    fn attributes(&self) -> &[Attribute] {
        self.0.attributes()
    }

    fn rate(
        &mut self,
        attribute: usize,
        condition: &Condition,
        games: &[Candidate],
    ) -> Result<Vec<f32>, ScriptError> {
        self.1.fetch_add(games.len(), Ordering::Relaxed);
        self.0.rate(attribute, condition, games)
    }
}

#[test]
fn new_wishes_are_scored_in_turns_at_a_set_rate_and_hold_up_nobody_else() {
    let asked = Arc::new(AtomicUsize::new(0));
    let offer = Offer::new(usual());
    let mut options = QueueOptions::default();
    let rater =
        || Some(Box::new(Counted(LIBRARY.scorer().unwrap(), asked.clone())) as Box<dyn Rater>);
    let wishes = || asked.load(Ordering::Relaxed) / offer.games().count();
    // Ten wishes a second.
    options.scoring_rate = Some(10 * offer.games().count() as u32);
    let mut stage = Stage::of(Queue::new(offer.clone(), rater(), options));
    let novel = |from: u32| {
        (from..from + 64).map(|least| format!("player count < {least} +1,")).collect::<String>()
    };
    stage.join([1], &novel(100));
    stage.join([2], &novel(200));
    stage.join(3..=4, "game race-teams");
    stage.join(5..=6, "game race-teams, land map +1, deadline 0");
    assert_eq!(wishes(), 3);
    stage.says(1, "being scored");
    assert_eq!(stage.queue.affinity(TicketId(1), TicketId(3)), None);
    assert_eq!(
        stage.queue.arrange(&[ticket(9, &novel(300))], stage.now).unwrap_err(),
        TicketError::Unscored
    );

    stage.run_to(5);
    assert!((50..=53).contains(&wishes()), "{}", wishes());
    assert!(
        matches!(&stage.matches()[..], [(..1.0, ids)] if *ids == [3, 4, 5, 6]),
        "{:?}",
        stage.matches()
    );

    // A swap makes every wish new again.
    let before = wishes();
    assert_eq!(stage.queue.set_offer(offer.clone(), rater(), stage.now), []);
    assert_eq!((wishes() - before, stage.status(1).waited), (3, 5.0));
    stage.run_to(60);
    assert_eq!((wishes() - before, stage.matches()[1].1.clone()), (128, vec![1, 2]));
}

#[test]
fn an_explanation_calls_a_game_by_its_title() {
    let mut listings = usual();
    listings[0].title = "Tag, You're It".into();
    let mut stage = Stage::new(&listings, |_| {});
    stage.join([1], "1v1 +1, map = moor +1");
    stage.poll();
    assert_eq!(stage.status(1).reason, "Tag, You're It 1v1 on moor needs 1 more player.");
}
