//! What a game's own transport carries.

use retick::net::Transmit;

use crate::RetickBytes;
use crate::error::{Error, Result};

// These are constants and not an enum, because C passes them in: an enum with a value that it does
// not list would be undefined behaviour.

/// There is nothing more to send.
pub const RETICK_PACKET_NONE: u32 = 0;
/// Up to 1,100 bytes, which the transport may lose, duplicate and reorder.
pub const RETICK_PACKET_DATAGRAM: u32 = 1;
/// Up to 17 KiB, which the transport must deliver whole, once and in order.
pub const RETICK_PACKET_MESSAGE: u32 = 2;
/// Outgoing: close the connection after its messages. Incoming: it has closed or failed.
pub const RETICK_PACKET_CLOSE: u32 = 3;

/// Something to send, or something that has arrived.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickPacket {
    /// One of RETICK_PACKET_*.
    pub kind: u32,
    /// The number that you gave retick_authority_connect. A peer has no use for it.
    pub connection: u64,
    /// The contents.
    pub bytes: RetickBytes,
}

/// A packet that has arrived.
pub(crate) enum Arrival<'a> {
    Datagram(&'a [u8]),
    Message(&'a [u8]),
    Close,
}

impl RetickPacket {
    /// A packet to send, whose bytes are moved to `kept`.
    pub(crate) fn new(transmit: Transmit, connection: u64, kept: &mut Vec<u8>) -> Self {
        let (kind, bytes) = match transmit {
            Transmit::Datagram(bytes) => (RETICK_PACKET_DATAGRAM, bytes),
            Transmit::Message(bytes) => (RETICK_PACKET_MESSAGE, bytes),
            Transmit::Close => (RETICK_PACKET_CLOSE, Vec::new()),
        };
        *kept = bytes;
        Self { kind, connection, bytes: RetickBytes::new(kept) }
    }

    /// # Safety
    /// Its bytes are valid or null.
    pub(crate) unsafe fn read(&self) -> Result<Arrival<'_>> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { self.bytes.read("packet.bytes") }?;
        match self.kind {
            RETICK_PACKET_DATAGRAM => Ok(Arrival::Datagram(bytes)),
            RETICK_PACKET_MESSAGE => Ok(Arrival::Message(bytes)),
            RETICK_PACKET_CLOSE => Ok(Arrival::Close),
            kind => Err(Error::invalid(format_args!("`packet.kind` cannot be {kind}"))),
        }
    }
}
