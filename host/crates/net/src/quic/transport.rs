//! The QUIC settings that a peer and a server share.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn::rustls::crypto::{self, CryptoProvider};
use quinn::{TransportConfig, VarInt};
use quinn_proto::RttEstimator;

pub use super::address::{HostPortError, split_server};

/// The protocol's name in the TLS handshake. Its version is in the hello, which can explain a
/// mismatch.
pub const ALPN: &[u8] = b"retick";

/// Longer than a halted match waits for a heartbeat.
const IDLE_MS: u32 = 30_000;
const KEEP_ALIVE: Duration = Duration::from_secs(2);

/// Room for the chunks that a transfer keeps in flight.
const STREAM_WINDOW_BYTES: u32 = 320 << 10;
const INCOMING_DATAGRAM_BYTES: usize = 64 << 10;
/// Past this the oldest datagrams are dropped, which costs nothing: newer ones repeat them.
const OUTGOING_DATAGRAM_BYTES: usize = 8 << 10;

/// The session paces itself below this. Without a floor, random loss shrinks the window until
/// inputs queue.
const LEAST_WINDOW_BYTES: u64 = 16 << 10;

/// The ciphers of both sides.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which secrets that last one match do not need"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

/// Settings under which the other side may open so many streams for both ways, and for one.
pub fn config(streams: u8, one_way_streams: u8) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(streams.into())
        .max_concurrent_uni_streams(one_way_streams.into())
        .stream_receive_window(STREAM_WINDOW_BYTES.into())
        .receive_window(STREAM_WINDOW_BYTES.into())
        .send_window(STREAM_WINDOW_BYTES.into())
        .datagram_receive_buffer_size(Some(INCOMING_DATAGRAM_BYTES))
        .datagram_send_buffer_size(OUTGOING_DATAGRAM_BYTES)
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_MS).into()))
        .keep_alive_interval(Some(KEEP_ALIVE))
        .initial_rtt(Duration::from_millis(150))
        .mtu_discovery_config(None)
        .congestion_controller_factory(Arc::new(FlooredCubic));
    Arc::new(config)
}

/// Makes a [`Floored`] for each connection.
struct FlooredCubic;

impl ControllerFactory for FlooredCubic {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Floored(Arc::new(CubicConfig::default()).build(now, mtu)))
    }
}

/// CUBIC congestion control, with a window of at least [`LEAST_WINDOW_BYTES`].
struct Floored(Box<dyn Controller>);

impl Controller for Floored {
    fn window(&self) -> u64 {
        self.0.window().max(LEAST_WINDOW_BYTES)
    }

    fn on_ack(
        &mut self,
        now: Instant,
        sent: Instant,
        bytes: u64,
        app_limited: bool,
        round_trip: &RttEstimator,
    ) {
        self.0.on_ack(now, sent, bytes, app_limited, round_trip);
    }

    fn on_congestion_event(
        &mut self,
        now: Instant,
        sent: Instant,
        is_persistent: bool,
        lost_bytes: u64,
    ) {
        self.0.on_congestion_event(now, sent, is_persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.0.on_mtu_update(mtu);
    }

    fn initial_window(&self) -> u64 {
        self.0.initial_window()
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self(self.0.clone_box()))
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
