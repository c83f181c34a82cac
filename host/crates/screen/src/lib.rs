//! What one person sees of a match that runs for them alone: a peer's copy, a match with no
//! server, or a recording.
//!
//! It has no clock, socket or thread. So the same code runs in a game, in the server and in
//! a browser.

mod composer;
mod peer;
pub mod replay;
mod solo;

pub use peer::{LineState, PeerScreen};
use retick_sim::Match;
use retick_view::protocol::AssetLink;
pub use solo::SoloScreen;

/// Makes the assets of a match available to the page, and says where they are.
pub type AssetPublisher = Box<dyn Fn(&Match) -> Vec<AssetLink>>;
