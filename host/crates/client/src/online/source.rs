//! A server's match, as a client's source.

use std::time::Duration;

use retick_core::log::Frame;
use retick_net::{PeerDriver, PeerNews, quic};
use retick_script::Engine;
use retick_session::{Closed, ControlQueue, Controls, Motion};
use retick_view::protocol;
use serde_json::json;

use super::connector::{Arrival, Connector, MAX_ARRIVALS, Plan};
use super::page_input::input_request;
use super::{JoinOptions, line_state};
use crate::client::{LEFT, Source};
use crate::reader::Reader;
use crate::timeline::Origin;
use crate::{Client, ClientError, PeerViewer, Picture, Stage};

/// A server closes a socket that sends 250 messages a second, and some screens show more pictures
/// than that.
const INPUT_INTERVAL: Duration = Duration::from_millis(12);

struct Online {
    connector: Connector,
    stage: Stage,
    /// It plays as this peer if it has one, and otherwise on views.
    peer: Option<(Box<quic::Client>, PeerViewer)>,
    views: Reader,
    unsent: UnsentControls,
}

/// The controls that are yet to go on the socket.
#[derive(Default)]
struct UnsentControls {
    queue: ControlQueue,
    seen: Frame,
    sent_at: Duration,
    /// Whether the last input held anything, which the server must be told to let go of.
    is_holding: bool,
}

impl Client {
    /// Begins to join a match on a server, and returns at once. It needs the `client` feature.
    ///
    /// `url` is a server's page, where it waits in the queue, or a link to a party, a seat or a
    /// match, or a join address. It then plays as a peer, for which the engine should have
    /// [`Limits::LOOSE`](retick_script::Limits::LOOSE). It plays on the server's views instead if the
    /// match has secrets, or if UDP does not get through.
    pub fn join(engine: &Engine, url: &str, options: JoinOptions) -> Result<Self, ClientError> {
        let plan = Plan::new(engine, url, options);
        let plan = plan.map_err(|error| ClientError::Server(format!("{error:#}")))?;
        let stage =
            if plan.uses_queue() { Stage::Queued("connecting".into()) } else { Stage::Loading };
        let online = Online {
            connector: Connector::start(plan)
                .map_err(|error| ClientError::Server(error.to_string()))?,
            stage: stage.clone(),
            peer: None,
            views: Reader::new(Origin::Server),
            unsent: UnsentControls::default(),
        };
        Ok(Self::new(online, stage))
    }
}

impl Online {
    fn handle_arrival(&mut self, arrival: Arrival, now: Duration) -> Result<(), ClientError> {
        match arrival {
            Arrival::Queued(reason) => self.stage = Stage::Queued(reason),
            Arrival::Booked => self.stage = Stage::Loading,
            Arrival::Peer(peer) => self.peer = Some((peer, PeerViewer::default())),
            Arrival::Setup(setup, seat) => self.views.handle_setup(setup.into(), seat)?,
            Arrival::Status(status) => self.views.handle_status(*status),
            Arrival::View(bytes) => self.views.handle_view(&bytes, now)?,
            Arrival::Ended(reason) => {
                self.views.finish();
                self.stage = Stage::Ended(reason);
            }
            Arrival::Failed(reason) => return Err(ClientError::Server(reason)),
        }
        Ok(())
    }

    fn update_peer(&mut self, now: Duration) -> Result<(), ClientError> {
        let Some((client, viewer)) = &mut self.peer else { return Ok(()) };
        if self.connector.has_left() {
            client.quit();
        }
        let news = client.update()?;
        viewer.line = line_state(client);
        viewer.update(client.peer(), &news, now)?;
        for news in news {
            match news {
                PeerNews::Closed(Closed::Quit) => self.stage = Stage::Ended(LEFT.into()),
                PeerNews::Closed(reason) => self.stage = Stage::Ended(reason.to_string()),
                _ => {}
            }
        }
        Ok(())
    }

    fn send_controls(&mut self, now: Duration) {
        let UnsentControls { queue, seen, sent_at, is_holding } = &mut self.unsent;
        if now < *sent_at + INPUT_INTERVAL {
            return;
        }
        let controls = Controls::from(queue.take(*seen, 0));
        if *is_holding || controls != Controls::default() {
            self.connector.send(input_request(&controls, *seen));
            *is_holding = !controls.held.is_empty();
            *sent_at = now;
        }
    }
}

impl Source for Online {
    fn update(&mut self, now: Duration) -> Result<Stage, ClientError> {
        for _ in 0..MAX_ARRIVALS {
            let Ok(arrival) = self.connector.arrivals.try_recv() else { break };
            self.handle_arrival(arrival, now)?;
        }
        self.update_peer(now)?;
        self.send_controls(now);
        self.views.advance(now);
        if self.stage == Stage::Loading && self.picture().is_some() {
            self.stage = Stage::Playing;
        }
        Ok(self.stage.clone())
    }

    fn picture(&self) -> Option<&Picture> {
        self.peer.as_ref().map_or(self.views.picture(), |(_, viewer)| viewer.picture())
    }

    fn clear_changes(&mut self) {
        match &mut self.peer {
            Some((_, viewer)) => viewer.clear_changes(),
            None => self.views.clear_changes(),
        }
    }

    fn handle_controls(&mut self, controls: &Controls) {
        // Either refuses controls only during an outage or a halt, when they would do nothing.
        if let Some((client, viewer)) = &mut self.peer {
            let mut controls = controls.clone();
            viewer.aim(&mut controls);
            let _ = client.handle_controls(&controls);
        } else if self.views.picture().is_some_and(|picture| picture.seat().is_some()) {
            self.unsent.seen = controls.seen.unwrap_or_default();
            let _ = self.unsent.queue.push(&controls.held, &controls.presses, self.unsent.seen);
        }
    }

    fn handle_motion(&mut self, motion: Motion) {
        if let Some((client, _)) = &mut self.peer {
            let _ = client.handle_motion(motion);
        } else if let Some(motion) = protocol::Motion::of(motion) {
            self.connector.send(json!({ "type": "motion", "motion": motion }));
        }
    }

    fn leave(&mut self) {
        self.connector.leave();
    }

    fn peer(&self) -> Option<&PeerDriver> {
        self.peer.as_ref().map(|(client, _)| client.peer())
    }
}
