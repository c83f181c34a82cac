use std::collections::BTreeMap;
use std::time::Duration;

use retick::client::{Client, Picture};
use retick::net::{Controls, Motion};
use retick::{Action, Choice, Entity, Library, Match, MatchOptions, Seat};
use retick_testkit::fixtures::ENGINE;

pub const RUNNERS: &str = include_str!("runners.lua");
pub const TRACK: &str = "size = [100, 9]\nstarts = [[1, 1], [2, 2]]\nwalls = [[4, 5, 2, 1]]";

pub fn library(script: &str) -> Library {
    let files = [("runners.lua", script.as_bytes()), ("maps/track.toml", TRACK.as_bytes())];
    Library::from_bytes(&ENGINE, files).unwrap()
}

/// A match of two in which the computer has the second seat.
pub fn local(library: &Library, variant: &str) -> Client {
    let variant = library.variant(variant).unwrap_or_else(|error| panic!("{error}"));
    let mut launch = variant.launch_for(2, 1).unwrap();
    launch.players[1].computer = true;
    let game = Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
    Client::local(game, Some(Seat(0)))
}

pub fn action(picture: &Picture, control: &str) -> Vec<Action> {
    vec![Action { control: picture.control(control).unwrap(), ..Action::default() }]
}

pub fn run(picture: &Picture) -> Controls {
    Controls::new(action(picture, "run"), Vec::new())
}

pub fn jump(picture: &Picture) -> Controls {
    Controls::new(Vec::new(), action(picture, "jump"))
}

/// The player's own runner, once it is there.
pub fn runner(picture: &Picture) -> Option<Entity> {
    let seat = picture.seat().map(|seat| u32::from(seat.0));
    let mut owners = picture.column("owner")?.rows();
    owners.find(|(_, owner)| owner.uint("seat") == seat).map(|(entity, _)| entity)
}

/// What a player of `bluff` who always plays one card, and always calls, would choose.
pub fn bluff_choice(picture: &Picture) -> Option<Motion> {
    let buttons = picture.column("view.button")?.rows();
    let button = buttons.filter(|(_, button)| button.uint("disabled") == Some(0)).last();
    let (entity, row) = button.or(picture.column("view.pick")?.rows().next())?;
    Some(Motion::Choose(Choice::new(entity, row.uint("index")?)))
}

/// A game's own copy of a match, which is kept up to date by the pictures' changes alone.
#[derive(Default)]
pub struct Mirror {
    pub entities: BTreeMap<Entity, BTreeMap<String, Vec<u32>>>,
    /// The number in each event `jumped`.
    pub jumps: Vec<u32>,
    pub messages: Vec<String>,
    pub first_pictures: usize,
}

impl Mirror {
    pub fn update(&mut self, client: &mut Client, elapsed: Duration) {
        client.update(elapsed).unwrap();
        self.follow(client.picture());
    }

    /// Applies the changes, and checks that this leads to the picture's columns.
    pub fn follow(&mut self, picture: Option<&Picture>) {
        let Some(picture) = picture else { return };
        self.first_pictures += usize::from(picture.is_first());
        for entity in picture.gone() {
            assert!(self.entities.remove(entity).is_some());
        }
        for entity in picture.appeared() {
            assert!(self.entities.insert(*entity, BTreeMap::new()).is_none());
        }
        let mut expected = BTreeMap::<Entity, BTreeMap<_, _>>::new();
        for column in picture.columns() {
            let name = &column.schema().name;
            let changes = picture.changes(name).unwrap();
            for entity in changes.added.iter().chain(&changes.changed) {
                let row = column.get(*entity).unwrap().words().to_vec();
                let old = self.entities.get_mut(entity).unwrap().insert(name.clone(), row.clone());
                assert_eq!(old.is_none(), changes.added.contains(entity));
                assert_ne!(old, Some(row));
            }
            for entity in &changes.removed {
                self.entities.entry(*entity).and_modify(|rows| _ = rows.remove(name));
            }
            for (entity, row) in column.rows() {
                expected.entry(entity).or_default().insert(name.clone(), row.words().to_vec());
            }
        }
        assert_eq!(self.entities, expected);
        let jumped = picture.events().iter().filter(|event| event.schema.name == "jumped");
        self.jumps.extend(jumped.map(|event| event.row().uint("jumps").unwrap()));
        self.messages.extend(picture.messages().iter().map(|line| line.text.clone()));
    }
}
