//! The match that is being played, and the system that moves it on.

use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use bevy_time::{Real, Time, Virtual};
use retick::client::{Client, ClientError, Picture};
use retick::net::Motion;
use retick::{Choice, Match, Seat};

use crate::{LayoutError, ScriptEntity};

/// The player's match. Insert it to play, and remove it to leave, which despawns its entities.
///
/// A [`Client`] cannot be shared between threads, so take `ResMut<Session>` even to read it.
#[derive(Resource)]
pub struct Session {
    client: SyncCell<Client>,
    is_local: bool,
}

impl Session {
    /// A match on this machine, with the player in `seat`, or watching. It follows `Time<Virtual>`,
    /// so pausing that pauses the match.
    pub fn local(game: Match, seat: Option<Seat>) -> Self {
        Self { client: SyncCell::new(Client::local(game, seat)), is_local: true }
    }

    /// A match on a server, as [`Client::join`] finds it. This returns at once, and
    /// [`Client::stage`] says how far it has got.
    #[cfg(feature = "client")]
    pub fn join(
        engine: &retick::Engine,
        url: &str,
        options: retick::client::JoinOptions,
    ) -> Result<Self, ClientError> {
        let client = Client::join(engine, url, options)?;
        Ok(Self { client: SyncCell::new(client), is_local: false })
    }

    /// The client beneath. Leave [`Client::update`] to the plug-in, or it will miss changes.
    pub fn client(&mut self) -> &mut Client {
        self.client.get()
    }

    /// The map, the players, the result and all else that is on the screen, once the match runs.
    pub fn picture(&mut self) -> Option<&Picture> {
        self.client().picture()
    }

    /// Presses a `view.button` or picks a `view.pick`, given that component's `index`.
    pub fn choose(&mut self, entity: ScriptEntity, index: u32) {
        self.client().handle_motion(Motion::Choose(Choice::new(entity.0, index)));
    }

    /// Sends a line of chat, in a server's match.
    pub fn say(&mut self, text: impl Into<String>) {
        self.client().handle_motion(Motion::Say(text.into()));
    }
}

/// A match has begun, or has new scripts. All its entities have been spawned anew.
#[derive(Message, Clone, Copy, Debug)]
pub struct MatchLoaded;

/// A line of chat, or of news about the match.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct ChatLine {
    /// Who said it, if a person did.
    pub name: Option<String>,
    /// What it says.
    pub text: String,
}

/// What has gone wrong. Each is logged, and written as a message.
#[derive(Message, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RetickError {
    /// The match cannot go on.
    #[error(transparent)]
    Client(#[from] ClientError),
    /// A struct does not fit the script's component or event, so it is not mirrored.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// A saved mod cannot be swapped in, so the match goes on with its old scripts.
    #[cfg(feature = "reload")]
    #[error(transparent)]
    Reload(#[from] crate::ReloadError),
}

pub(crate) fn report(errors: &mut MessageWriter<RetickError>, error: impl Into<RetickError>) {
    let error = error.into();
    log::error!("{error}");
    errors.write(error);
}

pub(crate) fn advance(
    session: Option<ResMut<Session>>,
    real_time: Res<Time<Real>>,
    virtual_time: Res<Time<Virtual>>,
    mut loads: MessageWriter<MatchLoaded>,
    mut chat: MessageWriter<ChatLine>,
    mut errors: MessageWriter<RetickError>,
) {
    let Some(mut session) = session else { return };
    // A server's match goes on however this machine pauses or slows its own clock.
    let elapsed = if session.is_local { virtual_time.delta() } else { real_time.delta() };
    if let Err(error) = session.client().update(elapsed) {
        report(&mut errors, error);
    }
    let Some(picture) = session.picture() else { return };
    if picture.is_first() {
        loads.write(MatchLoaded);
    }
    for line in picture.messages() {
        chat.write(ChatLine { name: line.name.clone(), text: line.text.clone() });
    }
}
