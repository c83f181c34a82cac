//! What the fuzzer tells guests to do.
//!
//! The host makes and drops guests as it likes, so they all take their moves from one queue.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::components::IMPORTS;

/// One thing that a guest does during a call of an export. In postcard most numbers come out small,
/// and so make plausible indexes, addresses and lengths.
#[derive(Clone, Serialize, Deserialize)]
pub enum Move {
    /// Returns the address of the export's result in the image.
    Return,
    ReturnValue(u32),
    Trap,
    /// Calls one of the module's imports. Missing arguments are 0.
    Call {
        import: u8,
        arguments: Vec<u64>,
    },
    /// Writes a word of its memory, by the word's number.
    Store {
        word: u16,
        value: u32,
    },
    Write {
        address: u16,
        bytes: Vec<u8>,
    },
    Grow,
    /// Has the allocator return this address, once it has given so many more good blocks. This also
    /// takes effect between calls, so that it can hit the arguments of an export.
    BadBlock {
        after: u8,
        address: u32,
    },
    /// Writes these words after the input in the transfer buffer, and returns their number.
    ReturnCommands(Vec<u32>),
}

impl Move {
    /// A call of one of [`IMPORTS`].
    pub fn call(name: &str, arguments: &[u32]) -> Self {
        let import = IMPORTS.iter().position(|import| import == name);
        let import = import.unwrap_or_else(|| panic!("the WIT has no `{name}`")) as u8;
        Self::Call { import, arguments: arguments.iter().copied().map(u64::from).collect() }
    }
}

thread_local! {
    static MOVES: RefCell<VecDeque<Move>> = const { RefCell::new(VecDeque::new()) };
    /// The fields of the latest [`Move::BadBlock`], until it has happened.
    static BAD_BLOCK: Cell<Option<(u8, u32)>> = const { Cell::new(None) };
}

/// Replaces the moves that are still to come.
pub fn play(moves: &[Move]) {
    MOVES.set(moves.iter().cloned().collect());
    BAD_BLOCK.set(None);
    take_bad_blocks();
}

/// The next move. After the last, every call returns at once.
pub fn next() -> Move {
    let next = MOVES.with_borrow_mut(VecDeque::pop_front);
    take_bad_blocks();
    next.unwrap_or(Move::Return)
}

/// Counts one allocation, and gives the address that it is to return in place of a good one.
pub fn bad_block() -> Option<u32> {
    let (after, address) = BAD_BLOCK.take()?;
    if after == 0 {
        return Some(address);
    }
    BAD_BLOCK.set(Some((after - 1, address)));
    None
}

fn take_bad_blocks() {
    MOVES.with_borrow_mut(|moves| {
        while let Some(&Move::BadBlock { after, address }) = moves.front() {
            BAD_BLOCK.set(Some((after, address)));
            moves.pop_front();
        }
    });
}
