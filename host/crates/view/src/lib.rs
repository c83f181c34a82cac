//! What pages are shown of a match: the rows that they may see, packed as whole numbers, and
//! encoded as what has changed. It runs for every word of every view, so unlike the rest of the
//! server it is optimised for speed.

mod delta;
mod packer;
mod rows;

pub use delta::encode;
pub use packer::Packer;
pub use rows::{Rows, SceneEvent, audience, is_well_known, word_offset};
