//! Puts the picture's blended positions into `Transform`.

use bevy_ecs::prelude::*;
use bevy_math::{Vec2, Vec3};
use bevy_transform::components::Transform;

use crate::entities::Cursor;
use crate::{EntityMap, Session};

/// Marks an entity that has a position now. One that loses it keeps its last `Transform`.
#[derive(Component, Clone, Copy, Debug)]
#[require(Transform)]
pub struct OnMap;

/// How the map lies in Bevy's world. Its top left corner is the origin, and its unit is Bevy's.
///
/// The plug-in sets two coordinates of a translation. The third, the rotation and the scale are
/// yours.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MapPlane {
    /// For 2D. Down the map is along -y.
    #[default]
    Xy,
    /// For 3D, as the ground. Down the map is along +z.
    Xz,
}

impl MapPlane {
    /// A point of the map in the world, at some height above the map.
    pub fn to_world(self, point: Vec2, height: f32) -> Vec3 {
        match self {
            Self::Xy => Vec3::new(point.x, -point.y, height),
            Self::Xz => Vec3::new(point.x, height, point.y),
        }
    }

    /// The point of the map that is beneath a point of the world.
    pub fn to_map(self, point: Vec3) -> Vec2 {
        match self {
            Self::Xy => Vec2::new(point.x, -point.y),
            Self::Xz => Vec2::new(point.x, point.z),
        }
    }

    fn height(self, point: Vec3) -> f32 {
        match self {
            Self::Xy => point.z,
            Self::Xz => point.y,
        }
    }
}

pub(crate) fn place(
    mut session: ResMut<Session>,
    map: Res<EntityMap>,
    plane: Res<MapPlane>,
    mut transforms: Query<(&mut Transform, Has<OnMap>)>,
    mut last_placed: Local<Vec<retick::Entity>>,
    mut commands: Commands,
) {
    let Some(picture) = session.picture() else { return };
    let positions = picture.positions();

    let mut cursor = Cursor::default();
    let mut find = map.in_order();
    for id in last_placed.drain(..) {
        let is_placed = cursor.seek(positions, id, |placed| placed.entity).is_some();
        if !is_placed && let Some(entity) = find(id) {
            commands.entity(entity).try_remove::<OnMap>();
        }
    }
    last_placed.extend(positions.iter().map(|placed| placed.entity));

    let mut find = map.in_order();
    for placed in positions {
        let Some(entity) = find(placed.entity) else { continue };
        let point = Vec2::from(placed.at);
        let Ok((mut transform, is_on_map)) = transforms.get_mut(entity) else {
            let transform = Transform::from_translation(plane.to_world(point, 0.0));
            commands.entity(entity).try_insert((OnMap, transform));
            continue;
        };
        // Bevy works on every transform that is written, so leave those that stand still.
        let translation = plane.to_world(point, plane.height(transform.translation));
        if transform.translation != translation {
            transform.translation = translation;
        }
        if !is_on_map {
            commands.entity(entity).try_insert(OnMap);
        }
    }
}
