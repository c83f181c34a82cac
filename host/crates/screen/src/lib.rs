//! What one person sees of a match that runs for them alone: a peer's copy, or a recording.
//!
//! It has no clock, socket or thread. So the same code runs in `retick join`, in the server and in
//! a browser.

mod composer;
mod peer;
pub mod replay;

pub use peer::{LineState, PeerScreen};
use retick_sim::Match;
use retick_view::protocol::AssetLink;

/// Makes the assets of a match available to the page, and says where they are.
pub type AssetPublisher = Box<dyn Fn(&Match) -> Vec<AssetLink>>;
