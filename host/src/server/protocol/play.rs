//! The parts of the messages that are about a running match.

use serde::{Deserialize, Serialize};

use crate::log::{Action, Frame, Point};
use crate::session::Controls;
use crate::{Control, Map, Player, Rect, Schema};

/// What a player asks of a match, besides its controls.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Motion {}

/// An [`Action`] in map units.
#[derive(Debug, Deserialize)]
pub struct Gesture {
    control: u8,
    #[serde(default)]
    at: [f32; 2],
    origin: Option<[f32; 2]>,
}

/// The controls in a [`Request::Input`](super::Request::Input).
pub fn controls(held: Vec<Gesture>, presses: Vec<Gesture>, seen: Frame) -> Controls {
    let actions = |gestures: Vec<Gesture>| gestures.into_iter().map(Action::from).collect();
    Controls { held: actions(held), presses: actions(presses), seen: Some(seen) }
}

impl From<Gesture> for Action {
    fn from(Gesture { control, at, origin }: Gesture) -> Self {
        Self { control, at: Point::from_units(at), origin: origin.map(Point::from_units) }
    }
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Loading {
    pub text: String,
    /// From 0 to 1, while something is being fetched.
    pub done: Option<f32>,
}

#[derive(Default, Serialize)]
pub struct Terrain {
    title: String,
    size: [f32; 2],
    walls: Vec<[f32; 4]>,
}

impl From<&Map> for Terrain {
    fn from(map: &Map) -> Self {
        let wall = |Rect { min, max }: &Rect| [min[0], min[1], max[0] - min[0], max[1] - min[1]];
        Self { title: map.title.clone(), size: map.size, walls: map.walls.iter().map(wall).collect() }
    }
}

/// What stays the same throughout a match.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub title: String,
    pub frame_ms: u32,
    /// The hash of the launch, by which the match's recording is found.
    pub launch: String,
    pub map: Terrain,
    pub controls: Vec<Control>,
    pub components: Vec<Schema>,
    pub events: Vec<Schema>,
    pub assets: Vec<AssetLink>,
}

#[derive(Clone, Serialize)]
pub struct AssetLink {
    pub name: String,
    pub url: String,
    #[serde(rename = "type")]
    pub content_type: &'static str,
}

/// What changes now and then.
#[derive(Clone, Default, Serialize)]
pub struct Status {
    pub players: Vec<Player>,
    /// Each team's, once the match is decided.
    pub ranks: Option<Vec<u32>>,
    /// The latest few.
    pub faults: Vec<String>,
    /// Why the match stands still.
    pub notice: Option<String>,
    pub figures: Vec<(&'static str, String)>,
}
