//! One Bevy entity for each entity of the match.

use bevy_ecs::prelude::*;

use crate::Session;

/// An entity's id in the match. Every mirrored entity has it, and an `entity` field is read as it.
/// In a field, 0 means none.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[component(immutable)]
pub struct ScriptEntity(pub retick::Entity);

/// Finds the Bevy entity of an entity of the match.
// A match's ids keep rising, so a table indexed by id would grow for as long as it runs. This list
// is in order of id, as are all of a picture's, so they can be walked side by side.
#[derive(Resource, Default)]
pub struct EntityMap(Vec<(retick::Entity, Entity)>);

impl EntityMap {
    /// The Bevy entity, if the player can see that entity now.
    pub fn get(&self, entity: ScriptEntity) -> Option<Entity> {
        let index = self.0.binary_search_by_key(&entity.0, |(id, _)| *id).ok()?;
        Some(self.0[index].1)
    }

    /// A quicker `get` for ids that are asked for in rising order.
    pub(crate) fn in_order(&self) -> impl FnMut(retick::Entity) -> Option<Entity> {
        let mut cursor = Cursor::default();
        move |id| {
            let index = cursor.seek(&self.0, id, |(id, _)| *id)?;
            Some(self.0[index].1)
        }
    }
}

/// A place in a list that is in order of id. It only moves forwards.
#[derive(Default)]
pub(crate) struct Cursor(usize);

impl Cursor {
    /// The index of an id, which must not be lower than the last one sought.
    pub fn seek<T>(
        &mut self,
        list: &[T],
        wanted: retick::Entity,
        id_of: impl Fn(&T) -> retick::Entity,
    ) -> Option<usize> {
        while id_of(list.get(self.0)?) < wanted {
            self.0 += 1;
        }
        (id_of(&list[self.0]) == wanted).then_some(self.0)
    }
}

pub(crate) fn spawn_and_despawn(
    mut session: Option<ResMut<Session>>,
    mut map: ResMut<EntityMap>,
    mut commands: Commands,
) {
    let picture = session.as_mut().and_then(|session| session.picture());
    // After a first picture, an id may mean another entity, and a component may have other fields.
    if picture.is_none_or(|picture| picture.is_first()) {
        for (_, entity) in map.0.drain(..) {
            // Each command is a `try_`, as the game may have despawned the entity itself.
            commands.entity(entity).try_despawn();
        }
    }
    let Some(picture) = picture else { return };

    if !picture.gone().is_empty() {
        let mut cursor = Cursor::default();
        map.0.retain(|(id, entity)| {
            let is_gone = cursor.seek(picture.gone(), *id, |id| *id).is_some();
            if is_gone {
                commands.entity(*entity).try_despawn();
            }
            !is_gone
        });
    }
    for &id in picture.appeared() {
        let entity = commands.spawn(ScriptEntity(id)).id();
        map.0.push((id, entity));
    }
    // An old entity can appear too, as after a rollback. This sort merges two runs in one pass.
    if !picture.appeared().is_empty() {
        map.0.sort_by_key(|(id, _)| *id);
    }
}
