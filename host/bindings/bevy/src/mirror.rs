//! Copies the picture's components and events into Bevy's world.

use bevy_app::{App, PreUpdate};
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use retick::Column;

use crate::entities::Cursor;
use crate::row::Layout;
use crate::session::report;
use crate::{EntityMap, RetickError, RetickSystems, ScriptRow, Session};

/// Says which of the scripts' components and events an [`App`] wants. The others are not copied.
pub trait MirrorApp {
    /// Keeps a `T` on every entity that has the component [`T::NAME`](ScriptRow::NAME). It is
    /// written only when its row changes, so `Added` and `Changed` work. What you write to it does
    /// not reach the match.
    fn mirror_component<T: ScriptRow + Component<Mutability = Mutable>>(&mut self) -> &mut Self;

    /// Writes a message `T` for each event [`T::NAME`](ScriptRow::NAME). A rollback repeats none.
    fn mirror_event<T: ScriptRow + Message>(&mut self) -> &mut Self;
}

impl MirrorApp for App {
    fn mirror_component<T: ScriptRow + Component<Mutability = Mutable>>(&mut self) -> &mut Self {
        if add_layout::<T>(self) {
            self.add_systems(PreUpdate, copy_rows::<T>.in_set(RetickSystems::Mirror));
        }
        self
    }

    fn mirror_event<T: ScriptRow + Message>(&mut self) -> &mut Self {
        if add_layout::<T>(self) {
            self.add_message::<T>();
            self.add_systems(PreUpdate, write_events::<T>.in_set(RetickSystems::Mirror));
        }
        self
    }
}

/// Whether `T` is new. Two plug-ins of a game may both ask for it, and must not get it twice.
fn add_layout<T: ScriptRow>(app: &mut App) -> bool {
    let is_new = !app.world().contains_resource::<Layout<T>>();
    if is_new {
        app.insert_resource(Layout::<T>::new());
    }
    is_new
}

fn copy_rows<T: ScriptRow + Component<Mutability = Mutable>>(
    mut session: ResMut<Session>,
    map: Res<EntityMap>,
    mut layout: ResMut<Layout<T>>,
    mut components: Query<&mut T>,
    mut commands: Commands,
    mut errors: MessageWriter<RetickError>,
) {
    let Some(picture) = session.picture() else { return };
    let Some(column) = picture.column(T::NAME) else {
        // This is no error, as one app may play several games. But the name may be misspelt.
        if picture.is_first() {
            log::info!("{} shows no component `{}`", picture.title(), T::NAME);
        }
        return;
    };
    let Some(changes) = picture.changes(T::NAME) else { return };
    if let Err(error) = layout.follow(column.schema()) {
        report(&mut errors, error);
    }

    let mut find = map.in_order();
    for entity in changes.removed.iter().filter_map(|id| find(*id)) {
        commands.entity(entity).try_remove::<T>();
    }
    for (entity, value) in read_rows(&changes.added, column, &map, &layout) {
        commands.entity(entity).try_insert(value);
    }
    for (entity, value) in read_rows(&changes.changed, column, &map, &layout) {
        if let Ok(mut component) = components.get_mut(entity) {
            *component = value;
        }
    }
}

/// The Bevy entity and the value for each of these ids, which are in rising order.
fn read_rows<T: ScriptRow>(
    ids: &[retick::Entity],
    column: &Column,
    map: &EntityMap,
    layout: &Layout<T>,
) -> impl Iterator<Item = (Entity, T)> {
    let width = column.schema().words;
    let entities = column.entities();
    let words = column.words();
    let mut cursor = Cursor::default();
    let mut find = map.in_order();
    ids.iter().filter_map(move |&id| {
        let index = cursor.seek(entities, id, |id| *id)?;
        let value = layout.read(&words[index * width..][..width])?;
        Some((find(id)?, value))
    })
}

fn write_events<T: ScriptRow + Message>(
    mut session: ResMut<Session>,
    mut layout: ResMut<Layout<T>>,
    mut messages: MessageWriter<T>,
    mut errors: MessageWriter<RetickError>,
) {
    let Some(picture) = session.picture() else { return };
    for event in picture.events().iter().filter(|event| event.schema.name == T::NAME) {
        if let Err(error) = layout.follow(&event.schema) {
            report(&mut errors, error);
        }
        if let Some(message) = layout.read(&event.words) {
            messages.write(message);
        }
    }
}
