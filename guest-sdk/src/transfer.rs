//! The transfer buffer of the fast path: the extras that a call is given, and its commands.
//!
//! Outside such a call there are no extras and no room for commands.

#![allow(unsafe_code, reason = "the host writes to the buffer between calls")]

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::slice;

use crate::bindings::batch::{self, Command, Extra};

/// The contract's alignment of the buffer.
const ALIGN: usize = 1024;
/// The header of an extra or a command holds its kind in so many low bits, and then an index.
const KIND_BITS: u32 = 8;

/// The commands that have not gone to the host yet.
struct Commands {
    room: &'static mut [u32],
    used: usize,
}

thread_local! {
    static BUFFER: Cell<Option<(*mut u8, Layout)>> = const { Cell::new(None) };
    static EXTRAS: Cell<&'static [u32]> = const { Cell::new(&[]) };
    static COMMANDS: RefCell<Commands> = const { RefCell::new(Commands { room: &mut [], used: 0 }) };
}

/// Replaces the buffer with one of so many words, and returns its address.
pub fn reserve(words: usize) -> usize {
    if let Some((old, layout)) = BUFFER.take() {
        // SAFETY: it was allocated below with this layout. The host reserves between calls, when
        // nothing borrows from it.
        unsafe { alloc::dealloc(old, layout) };
    }
    let layout = Layout::from_size_align(4 * words.max(1), ALIGN).expect("it fits in memory");
    // SAFETY: the size is not zero.
    let new = unsafe { alloc::alloc(layout) };
    if new.is_null() {
        alloc::handle_alloc_error(layout);
    }
    BUFFER.set(Some((new, layout)));
    new.expose_provenance()
}

/// Runs a system on the first `tuple` words of an input of so many. Returns the words of its
/// commands.
pub fn call(tuple: usize, input: usize, system: impl FnOnce(&mut [u32])) -> usize {
    let (start, layout) = BUFFER.get().expect("the host reserves a buffer first");
    // SAFETY: the host has written all of it. No part is borrowed past this function, which does
    // not run twice at once.
    let buffer = unsafe { slice::from_raw_parts_mut(start.cast::<u32>(), layout.size() / 4) };
    let (input, room) = buffer.split_at_mut(input);
    let (tuple, extras) = input.split_at_mut(tuple);
    EXTRAS.set(extras);
    COMMANDS.with_borrow_mut(|commands| *commands = Commands { room, used: 0 });

    system(tuple);

    EXTRAS.set(&[]);
    COMMANDS.replace(Commands { room: &mut [], used: 0 }).used
}

/// The words of an extra, if this call has it. They last only until the call returns.
pub fn extra(kind: Extra, index: u32) -> Option<&'static [u32]> {
    let wanted = kind as u32 | index << KIND_BITS;
    let mut entries = EXTRAS.get();
    while let [header, count, rest @ ..] = entries {
        let (words, later) = rest.split_at(*count as usize);
        if *header == wanted {
            return Some(words);
        }
        entries = later;
    }
    None
}

/// Adds a command whose words are `first` and then `rest`. If it returns false, there is no room
/// for it and no earlier command waits, so its import can be called in its place.
#[inline]
pub fn queue<const N: usize>(kind: Command, index: u32, first: [u32; N], rest: &[u32]) -> bool {
    let count = N + rest.len();
    COMMANDS.with_borrow_mut(|commands| {
        let Some(entry) = commands.add(2 + count) else { return false };
        entry[0] = kind as u32 | index << KIND_BITS;
        entry[1] = count as u32;
        entry[2..2 + N].copy_from_slice(&first);
        entry[2 + N..].copy_from_slice(rest);
        true
    })
}

/// Has the host carry out the commands so far, before an import that would see what they do.
pub fn flush() {
    COMMANDS.with_borrow_mut(Commands::flush);
}

impl Commands {
    /// Room for an entry of so many words.
    #[inline]
    fn add(&mut self, words: usize) -> Option<&mut [u32]> {
        if words > self.room.len() - self.used {
            self.flush();
        }
        let entry = self.room.get_mut(self.used..self.used + words)?;
        self.used += words;
        Some(entry)
    }

    fn flush(&mut self) {
        if self.used > 0 {
            batch::apply(&self.room[..self.used]);
            self.used = 0;
        }
    }
}
