//! What `retick new` makes, as it stands.

use std::fs;

use retick::queue::{Candidate, Comparison, Condition};
use retick::{Library, Mode};

use crate::play::*;
use crate::projects::*;

#[test]
fn the_same_ability_gives_the_same_world() {
    let runs = in_each(|language| {
        let folder = new(language, "ability", "--name blink");
        build(language, &folder);
        play(&Library::load(&ENGINE, &[folder]).unwrap(), "blink", FRAMES)
    });
    assert_alike(&runs);
    let casts = runs[0].iter().flat_map(|world| &world.events).filter(|(_, words)| words.contains(&0xb388_ffff));
    assert!(casts.count() >= 10);

    // The comparison notices a jump that is longer by the least that a float can be.
    let planted = new("c", "planted", "--name blink");
    edit(&planted.join("src/main.c"), "rt_aim(me), 6)", "rt_aim(me), 6.0000005f)");
    build("c", &planted);
    assert!(difference(&runs[0], &play(&Library::load(&ENGINE, &[planted]).unwrap(), "blink", FRAMES)).is_some());
}

#[test]
fn the_same_scoring_rules_give_the_same_shares() {
    let game = |mode, players, map: &str, tags: &[&str]| Candidate {
        variant: "arena-duel".into(),
        mod_name: if players == 2 { "arena" } else { "skirmish" }.into(),
        mode,
        players,
        map: map.into(),
        map_tags: tags.iter().map(|tag| (*tag).into()).collect(),
    };
    let games = [game(Mode::Duel, 2, "foundry", &["land", "small"]), game(Mode::Teams, 12, "ford", &[])];
    let wishes = [
        ("1v1", Condition::None, [1.0, 0.0]),
        ("crowd", Condition::None, [0.25, 1.0]),
        ("small map", Condition::None, [1.0, 0.0]),
        ("player count", Condition::Number(Comparison::AtLeast, 2.5), [0.0, 1.0]),
        ("map", Condition::Name("Ford".into()), [0.0, 1.0]),
        ("mod", Condition::Name("arena".into()), [1.0, 0.0]),
    ];
    in_each(|language| {
        let folder = new(language, "scoring", "--kind scoring");
        build(language, &folder);
        let mut scorer = Library::load(&ENGINE, &[folder]).unwrap().scorer().unwrap();
        assert_eq!(scorer.attributes().len(), wishes.len());
        for (index, (name, wish, shares)) in wishes.iter().enumerate() {
            assert_eq!(scorer.attributes()[index].name, *name);
            assert_eq!(scorer.rate(index, wish, &games).unwrap(), shares, "{language}: {name}");
        }
    });
}

#[test]
fn a_mistake_is_shown_with_its_place() {
    in_each(|language| {
        let folder = new(language, "mistake", "--kind scoring");
        let main = fs::read_dir(folder.join("src")).unwrap().next().unwrap().unwrap();
        fs::write(main.path(), "\n\n\n\n\n\nnot a ( program").unwrap();
        let output = attempt(&folder, "retick build");
        let errors = String::from_utf8_lossy(&output.stderr);
        let file = main.file_name().into_string().unwrap();
        assert_eq!(output.status.code(), Some(1), "{errors}");
        assert!(errors.contains(&format!("src/{file}:7")) || errors.contains(&format!("{file}\", line 7")), "{errors}");
        assert!(errors.lines().count() < 25, "{errors}");
    });
}

#[test]
fn a_go_module_has_wasi_answered_within_it() {
    let folder = workshop().join("go");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("chat.toml"), "script = 'arena'\nabilities = ['chatter']").unwrap();
    let build = format!("GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o '{}/chatter.wasm'", folder.display());
    run(&repository().join("tests/languages/go"), &format!("GOFLAGS=-buildvcs=false {build}"));

    let worlds = play(&Library::load(&ENGINE, &[folder]).unwrap(), "chat", FRAMES);
    let lines: Vec<_> = worlds.iter().flat_map(|world| &world.lines).collect();
    assert_eq!(lines.len(), 10);
    assert!(lines[0].starts_with("946684800160 true false "), "{lines:?}");
    assert!(lines[9].starts_with("946684814560 true true "), "{lines:?}");
    assert_ne!(lines[0].rsplit(' ').next(), lines[1].rsplit(' ').next());
}
