//! A match on the game's own machine.

use std::time::Duration;

use retick::client::{Client, Stage};
use retick::net::Motion;
use retick::{Choice, Library, Swap};
use retick_testkit::fixtures::ENGINE;

use crate::support::*;

const QUARTER_FRAME: Duration = Duration::from_millis(4);

fn play(client: &mut Client, mirror: &mut Mirror, pictures: usize) -> Vec<f32> {
    let mut show = || {
        mirror.update(client, QUARTER_FRAME);
        let picture = client.picture()?;
        Some(picture.position(runner(picture)?)?[0])
    };
    (0..pictures).filter_map(|_| show()).collect()
}

fn started() -> (Client, Mirror) {
    let mut client = local(&library(RUNNERS), "runners");
    let mut mirror = Mirror::default();
    play(&mut client, &mut mirror, 200);
    (client, mirror)
}

#[test]
fn a_runner_moves_in_every_picture_and_a_jump_is_not_blended() {
    let (mut client, mut mirror) = started();
    client.handle_controls(&run(client.picture().unwrap()));
    let places = play(&mut client, &mut mirror, 100);
    // It runs an eighth of a unit in a frame.
    for pair in places[12..].windows(2) {
        assert!((0.01..0.05).contains(&(pair[1] - pair[0])), "{places:?}");
    }

    client.handle_controls(&jump(client.picture().unwrap()));
    let places = play(&mut client, &mut mirror, 40);
    let leaps = places.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 1.0);
    assert_eq!(leaps.collect::<Vec<_>>(), [20.0]);
    assert_eq!((mirror.jumps, mirror.first_pictures), (vec![1], 1));
}

#[test]
fn a_picture_has_the_map_own_components_and_only_this_seats_attachments() {
    let (mut client, mut mirror) = started();
    let picture = client.picture().unwrap();
    assert_eq!((picture.title(), picture.map_size()), ("Runners", [100.0, 9.0]));
    assert_eq!((picture.walls()[0].min, picture.walls()[0].max), ([4.0, 5.0], [6.0, 6.0]));
    let tally = picture.column("tally").unwrap().get(runner(picture).unwrap()).unwrap();
    assert_eq!(tally.float("fine"), Some(0.0001));
    let places = |client: &Client| -> Vec<_> {
        client.picture().unwrap().positions().iter().map(|placed| placed.at).collect()
    };
    assert_eq!(places(&client), [[1.0, 1.0], [1.0, 1.5], [1.0, 2.0]]);

    client.handle_motion(Motion::Choose(Choice::new(0, 0)));
    play(&mut client, &mut mirror, 20);
    assert_eq!(places(&client), [[1.0, 1.0], [1.0, 2.0]]);
}

#[test]
fn a_swap_that_changes_a_component_starts_afresh_and_loses_no_state() {
    let (mut client, mut mirror) = started();
    client.handle_controls(&jump(client.picture().unwrap()));
    play(&mut client, &mut mirror, 20);

    let wider = library(&RUNNERS.replace(
        "{ rt.field.uint(\"jumps\"), ",
        "{ rt.field.int(\"new\"), rt.field.uint(\"jumps\"), ",
    ));
    let game = client.game().unwrap();
    let mut content = game.content().clone();
    content.extend(wider.content());
    let wanted = wider.variant("runners").unwrap().launch_for(2, 1).unwrap();
    client.swap(&Swap::new(&ENGINE, game.launch(), &wanted, &content).unwrap()).unwrap();
    client.handle_controls(&jump(client.picture().unwrap()));
    assert_eq!(play(&mut client, &mut mirror, 20).last(), Some(&41.0));
    assert_eq!(client.picture().unwrap().column("tally").unwrap().schema().words, 3);
    assert_eq!((mirror.jumps, mirror.first_pictures), (vec![1, 2], 2));
}

#[test]
fn bluff_is_played_to_its_end_without_sight_of_the_other_hand() {
    let mut client = local(&Library::builtin(&ENGINE), "bluff");
    let mut mirror = Mirror::default();
    let mut choices = 0;
    for _ in 0..20_000 {
        mirror.update(&mut client, Duration::from_millis(200));
        let picture = client.picture().unwrap();
        assert!(picture.column("retick.secret").is_none());
        if picture.result().is_some() {
            break;
        }
        if let Some(choice) = bluff_choice(picture) {
            client.handle_motion(choice);
            choices += 1;
        }
    }
    assert!(choices > 5 && client.picture().unwrap().result().is_some(), "{choices}");

    client.leave();
    mirror.update(&mut client, Duration::ZERO);
    assert_eq!(*client.stage(), Stage::Ended("you have left the match".into()));
}
