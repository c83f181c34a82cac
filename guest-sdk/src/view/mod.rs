//! What players see and hear. Components are drawn for as long as they exist; events play once.
//!
//! Sizes are in map units and angles in radians, clockwise from the right. Things are drawn at the
//! entity's [`Position`](crate::common::Position), by rising `layer`, with the map's walls between
//! layers -1 and 0. To add to the look of another script's entity, make one of your own with
//! [`Attach`].

mod rows;

pub use rows::*;

use crate::data::one_word;

/// A colour as `0xRRGGBBAA`. The default is transparent, and draws nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Colour(pub u32);

one_word!(Colour, Uint, Colour, |colour| colour.0);

impl Colour {
    /// Opaque white.
    pub const WHITE: Self = Self::rgb(0xff_ffff);

    /// An opaque colour from `0xRRGGBB`.
    pub const fn rgb(rgb: u32) -> Self {
        Self(rgb << 8 | 0xff)
    }

    /// The same colour with an opacity from 0 to 1.
    pub const fn opacity(self, opacity: f32) -> Self {
        Self(self.0 & !0xff | (opacity * 255.0) as u8 as u32)
    }
}

/// An image, a sound or a data file in an `assets` folder. Declare it with
/// [`Rules::assets`](crate::Rules::assets).
#[derive(Clone, Copy, Debug, Default)]
pub struct Asset {
    id: u32,
    file_name: &'static str,
}

one_word!(Asset, Uint, |id| Asset { id, file_name: "" }, |asset| asset.id);

impl Asset {
    /// The asset with this file name, in lower case.
    pub const fn new(file_name: &'static str) -> Self {
        let mut id = 0x811c_9dc5_u32;
        let mut rest = file_name.as_bytes();
        while let [byte, tail @ ..] = rest {
            id = (id ^ *byte as u32).wrapping_mul(0x0100_0193);
            rest = tail;
        }
        Self { id, file_name }
    }

    pub(crate) fn file_name(self) -> &'static str {
        self.file_name
    }
}

impl PartialEq for Asset {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
