//! How keys, buttons and the game's own input reach a script.

use bevy_input::ButtonState::{Pressed, Released};
use bevy_input::keyboard::KeyCode;
use bevy_input::mouse::MouseButton;
use bevy_math::{Vec2, vec2};
use bevy_retick::{Bindings, MapPlane, PlayerInput};

use crate::harness::{Game, Operated};

/// Which way the pawn goes on the map while some keys are down.
fn heading(game: &mut Game, keys: &[KeyCode]) -> Vec2 {
    let before = game.pawn_translation();
    for key in keys {
        game.key(*key, Pressed);
    }
    game.settle();
    for key in keys {
        game.key(*key, Released);
    }
    game.settle();
    MapPlane::Xy.to_map(game.pawn_translation() - before).normalize_or_zero().round()
}

#[test]
fn a_stick_follows_the_keys_that_its_script_declares() {
    let mut game = Game::probe();
    assert_eq!(heading(&mut game, &[KeyCode::KeyW]), vec2(0.0, -1.0));
    assert_eq!(heading(&mut game, &[KeyCode::ArrowLeft]), vec2(-1.0, 0.0));
    assert_eq!(heading(&mut game, &[KeyCode::KeyS, KeyCode::ArrowRight]), vec2(1.0, 1.0));
    assert_eq!(heading(&mut game, &[KeyCode::KeyA, KeyCode::KeyD]), Vec2::ZERO);
}

#[test]
fn bindings_replace_those_keys_and_can_be_suspended() {
    let mut game = Game::probe();
    let keys = [KeyCode::KeyI, KeyCode::KeyJ, KeyCode::KeyK, KeyCode::KeyL];
    game.resource::<Bindings>().bind("move", keys);
    assert_eq!(heading(&mut game, &[KeyCode::KeyD]), Vec2::ZERO);
    assert_eq!(heading(&mut game, &[KeyCode::KeyL]), Vec2::X);
    game.resource::<Bindings>().is_suspended = true;
    assert_eq!(heading(&mut game, &[KeyCode::KeyL]), Vec2::ZERO);
}

#[test]
fn a_hold_lasts_as_long_as_its_key_and_a_tap_is_not_lost() {
    let mut game = Game::probe();
    game.key(KeyCode::Space, Pressed);
    game.settle();
    assert!(game.pawn().shielded);
    game.key(KeyCode::Space, Released);
    game.settle();
    assert!(!game.pawn().shielded);

    game.tap(KeyCode::Space);
    let mut shielded_pictures = 0;
    for _ in 0..10 {
        game.run(1);
        shielded_pictures += u32::from(game.pawn().shielded);
    }
    assert_eq!(shielded_pictures, 1);
}

#[test]
fn a_press_comes_once_with_the_aim() {
    let mut game = Game::probe();
    game.resource::<PlayerInput>().aim = Some(vec2(5.0, 6.0));
    game.key(KeyCode::KeyF, Pressed);
    game.run(20);
    let press = Operated { control: "mark".into(), at: vec2(5.0, 6.0), origin: Vec2::ZERO };
    assert_eq!(game.messages::<Operated>(), [press]);
}

#[test]
fn a_drag_comes_when_its_button_is_released() {
    let mut game = Game::probe();
    game.resource::<PlayerInput>().aim = Some(vec2(1.0, 2.0));
    game.mouse(MouseButton::Left, Pressed);
    game.settle();
    assert_eq!(game.messages::<Operated>(), []);

    game.resource::<PlayerInput>().aim = Some(vec2(7.0, 8.0));
    game.mouse(MouseButton::Left, Released);
    game.settle();
    game.resource::<PlayerInput>().drag("select", vec2(1.0, 2.0), vec2(7.0, 8.0));
    game.settle();
    let drag = Operated { control: "select".into(), at: vec2(7.0, 8.0), origin: vec2(1.0, 2.0) };
    assert_eq!(game.messages::<Operated>(), [drag.clone(), drag]);
}

#[test]
fn the_games_own_input_takes_the_place_of_the_keys() {
    let mut game = Game::probe();
    let before = game.pawn_translation();
    game.key(KeyCode::KeyA, Pressed);
    for _ in 0..5 {
        game.resource::<PlayerInput>().operate("move", Vec2::X);
        game.resource::<PlayerInput>().operate("no-such-control", Vec2::NAN);
        game.run(1);
    }
    assert!(game.pawn_translation().x > before.x);
}
