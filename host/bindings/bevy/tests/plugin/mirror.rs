//! What a local match puts in Bevy's world.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use bevy_input::ButtonState::Pressed;
use bevy_input::keyboard::KeyCode;
use bevy_math::{Vec2, vec2, vec3};
use bevy_retick::retick::Seat;
use bevy_retick::{
    EntityMap, MapPlane, MatchLoaded, MirrorApp, OnMap, PlayerInput, RetickError, ScriptEntity,
    Session, script_row,
};
use bevy_time::{Time, Virtual};
use bevy_transform::components::Transform;

use crate::harness::{Game, Marker, Operated, PROBE, Pawn, start};

#[test]
fn every_kind_of_field_is_read_by_its_name() {
    let mut game = Game::probe();
    game.resource::<PlayerInput>().aim = Some(vec2(1.5, 2.25));
    game.settle();
    let expected = Pawn {
        r#type: [7, 8, 9],
        aim: vec2(1.5, 2.25),
        marker: ScriptEntity(0),
        shielded: false,
        top_speed: 5.0,
        debt: -3,
        name: "Zoë".into(),
    };
    assert_eq!(*game.pawn(), expected);
    assert_eq!(game.messages::<MatchLoaded>().len(), 1);
    assert!(game.messages::<RetickError>().is_empty());
}

#[test]
fn an_entity_appears_loses_its_components_and_goes() {
    let mut game = Game::probe();
    game.resource::<PlayerInput>().operate("mark", vec2(3.0, 4.0));
    game.settle();
    let marker = game.only::<Marker>();
    let id = game.pawn().marker;
    assert_eq!(game.resource::<EntityMap>().get(id), Some(marker));
    assert_eq!(*game.get::<ScriptEntity>(marker), id);
    assert_eq!(game.get::<Transform>(marker).translation, vec3(3.0, -4.0, 0.0));
    assert!(game.entities::<OnMap>().contains(&marker));

    game.tap(KeyCode::KeyF);
    game.settle();
    assert_eq!(game.entities::<Marker>(), []);
    assert!(!game.entities::<OnMap>().contains(&marker));
    assert_eq!(game.resource::<EntityMap>().get(id), Some(marker));

    game.tap(KeyCode::KeyF);
    game.settle();
    assert!(game.app.world().get_entity(marker).is_err());
    assert_eq!(game.resource::<EntityMap>().get(id), None);
}

#[test]
fn a_position_leaves_the_height_to_the_game() {
    let mut game = Game::probe();
    assert_eq!(game.pawn_translation(), vec3(10.0, -20.0, 0.0));
    let pawn = game.only::<Pawn>();
    game.app.world_mut().get_mut::<Transform>(pawn).unwrap().translation.z = 3.0;
    game.settle();
    assert_eq!(game.pawn_translation(), vec3(10.0, -20.0, 3.0));

    let mut game = Game::local(start(PROBE, "probe", 2));
    game.app.insert_resource(MapPlane::Xz);
    game.settle();
    assert_eq!(game.pawn_translation(), vec3(10.0, 0.0, 20.0));
    assert_eq!(MapPlane::Xz.to_map(game.pawn_translation()), vec2(10.0, 20.0));
}

#[test]
fn only_what_changes_is_marked_as_changed() {
    let mut game = Game::probe();
    let count = |pawns: Query<(), Changed<Pawn>>, moved: Query<(), Changed<Transform>>| {
        [pawns.iter().count(), moved.iter().count()]
    };
    let changes = game.app.world_mut().register_system(count);
    game.app.world_mut().run_system(changes).unwrap();
    game.settle();
    assert_eq!(game.app.world_mut().run_system(changes).unwrap(), [0, 0]);

    game.key(KeyCode::KeyD, Pressed);
    game.settle();
    assert_eq!(game.app.world_mut().run_system(changes).unwrap(), [0, 1]);
}

#[test]
fn a_struct_that_does_not_fit_is_reported_once_and_not_mirrored() {
    script_row! {
        #[derive(Component)]
        struct WrongName as "position" { place: Vec2 }

        #[derive(Component)]
        struct WrongLength as "position" { at: [f32; 3] }

        #[derive(Component)]
        struct WrongKind as "position" { at: [u32; 2] }
    }
    let mut game = Game::local(start(PROBE, "probe", 2));
    game.app.mirror_component::<WrongName>();
    game.app.mirror_component::<WrongLength>().mirror_component::<WrongKind>();
    game.key(KeyCode::KeyD, Pressed);
    game.run(20);

    let errors: Vec<_> = game.messages::<RetickError>().iter().map(ToString::to_string).collect();
    assert_eq!(errors.len(), 3);
    let text = "WrongLength` wants the field `at: [f32; 3]`, but `position` is {at: float×2}";
    assert!(errors.iter().any(|error| error.ends_with(text)), "{errors:?}");
    assert_eq!(game.entities::<WrongLength>(), []);
    assert_eq!(game.entities::<Pawn>().len(), 1);
}

#[test]
fn an_event_that_is_asked_for_twice_comes_once() {
    let mut game = Game::probe();
    game.app.mirror_event::<Operated>();
    game.tap(KeyCode::KeyF);
    game.run(20);
    assert_eq!(game.messages::<Operated>().len(), 1);
}

#[test]
fn pausing_virtual_time_pauses_the_match() {
    let mut game = Game::probe();
    let frame = game.session().picture().unwrap().frame();
    game.resource::<Time<Virtual>>().pause();
    game.settle();
    assert_eq!(game.session().picture().unwrap().frame(), frame);
    game.resource::<Time<Virtual>>().unpause();
    game.settle();
    assert!(game.session().picture().unwrap().frame() > frame);
}

#[test]
fn a_session_takes_its_entities_with_it() {
    let mut game = Game::probe();
    let first = game.only::<Pawn>();
    game.app.insert_resource(Session::local(start(PROBE, "probe", 2), Some(Seat(0))));
    game.settle();
    assert_ne!(game.only::<Pawn>(), first);

    game.app.world_mut().remove_resource::<Session>();
    game.run(1);
    assert_eq!(game.entities::<ScriptEntity>(), []);
}

#[test]
fn the_game_may_despawn_a_mirrored_entity() {
    let mut game = Game::probe();
    let pawn = game.only::<Pawn>();
    game.app.world_mut().despawn(pawn);
    game.key(KeyCode::KeyD, Pressed);
    game.tap(KeyCode::KeyF);
    game.settle();
    assert_eq!(game.entities::<Pawn>(), []);
    assert_eq!(game.entities::<Marker>().len(), 1);
}

#[test]
fn the_world_agrees_with_every_picture_of_a_fight() {
    script_row! {
        #[derive(Component)]
        struct Shape as "view.shape" { size: Vec2 }
    }
    let mut game = Game::local(start(PROBE, "arena", 4));
    game.app.mirror_component::<Shape>();
    let mut gone = 0;
    for _ in 0..600 {
        game.run(1);
        let picture = game.session().picture().unwrap();
        gone += picture.gone().len();
        let places: BTreeMap<_, _> =
            picture.positions().iter().map(|placed| (placed.entity, placed.at)).collect();
        let rows = picture.column("view.shape").unwrap().rows();
        let sizes: BTreeMap<_, _> =
            rows.map(|(id, row)| (id, row.point("size").unwrap())).collect();

        let world = game.app.world_mut();
        let mut query = world.query_filtered::<(&ScriptEntity, &Transform), With<OnMap>>();
        let on_map = |transform: &Transform| MapPlane::Xy.to_map(transform.translation).to_array();
        let mirrored = query.iter(world).map(|(id, transform)| (id.0, on_map(transform)));
        assert_eq!(places, mirrored.collect());
        let mut query = world.query::<(&ScriptEntity, &Shape)>();
        let mirrored = query.iter(world).map(|(id, shape)| (id.0, shape.size.to_array()));
        assert_eq!(sizes, mirrored.collect());
    }
    assert!(gone > 0, "nothing was destroyed, so this has shown little");
}
