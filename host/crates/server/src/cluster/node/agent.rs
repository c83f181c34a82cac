//! A node's work in Valkey: specs come in, and its status, its results and each match's
//! `match_upload` go out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::content::ContentHash;

use super::match_upload::{MatchUpload, Update};
use super::message::{ManagerHandle, Message};
use crate::cluster::records::NodeStatus;
use crate::cluster::valkey::{Ownership, StoredMatch, ValkeyConnection, ValkeyError, ValkeyResult};
use crate::cluster::worker::ValkeyTask;
use crate::matches::results::Outbox;
use crate::matches::runner::{Lease, MatchServices};

/// What the manager sends the agent.
pub enum AgentCommand {
    Status(NodeStatus),
    /// It is for the match of this name, under this fence.
    Update(String, u64, Update),
    /// The outbox has a new result.
    Results,
}

/// Commands only mark what is due, and each `step` does one piece of it.
pub struct Agent {
    manager: ManagerHandle,
    status: NodeStatus,
    lease_length: Duration,
    lease: Lease,
    outbox: Arc<Outbox>,
    are_results_due: bool,
    /// Since when the lease has been unbroken.
    listed_since: Option<Instant>,
    scripts: Vec<ContentHash>,
    /// A match stays until the lobby has released it, so that its last report can be written again
    /// if Valkey loses it.
    uploads: BTreeMap<String, MatchUpload>,
    to_read: BTreeSet<String>,
    to_write: BTreeSet<String>,
}

impl Agent {
    pub fn new(
        manager: ManagerHandle,
        status: NodeStatus,
        lease_length: Duration,
        services: &MatchServices,
    ) -> Self {
        Self {
            manager,
            status,
            lease_length,
            lease: services.lease.clone(),
            outbox: services.outbox.clone(),
            are_results_due: true,
            listed_since: None,
            scripts: Vec::new(),
            uploads: BTreeMap::new(),
            to_read: BTreeSet::new(),
            to_write: BTreeSet::new(),
        }
    }

    /// The manager's status, with what Valkey has refused.
    fn full_status(&self) -> NodeStatus {
        let refusal = self.uploads.iter().find_map(|(name, upload)| {
            Some(format!(
                "the store is at its `maxmemory`, and has no room for the {} of match {name}",
                upload.refusal()?
            ))
        });
        NodeStatus { trouble: self.status.trouble.clone().or(refusal), ..self.status.clone() }
    }

    fn ownership(&self, fence: u64) -> Ownership {
        Ownership { node: self.status.address.id.clone(), fence }
    }

    fn update_upload(&mut self, name: String, fence: u64, change: impl FnOnce(&mut MatchUpload)) {
        if let Some(upload) = self.uploads.get_mut(&name).filter(|upload| upload.fence == fence) {
            change(upload);
            self.to_write.insert(name);
        }
    }

    fn read(&mut self, connection: &mut ValkeyConnection, name: String) -> ValkeyResult<()> {
        let spec = connection.spec(&name)?;
        // Only now, so that a read which has failed is repeated.
        self.to_read.remove(&name);
        let Some((Ownership { fence, .. }, spec)) =
            spec.filter(|(ownership, _)| ownership.node == self.status.address.id)
        else {
            return Ok(());
        };
        let upload = self.uploads.entry(name.clone()).or_default();
        if fence > upload.fence {
            *upload = MatchUpload::new(fence);
        }
        if fence == upload.fence {
            self.manager.send(Message::Spec { name, fence, spec: spec.into() });
        }
        Ok(())
    }

    fn write(&mut self, connection: &mut ValkeyConnection, name: &str) -> ValkeyResult<()> {
        let Some(upload) = self.uploads.get_mut(name) else { return Ok(()) };
        let ownership = Ownership { node: self.status.address.id.clone(), fence: upload.fence };
        let before = upload.refusal();
        upload.write(connection, name, &ownership)?;
        if let Some(part) = upload.refusal().filter(|_| before.is_none()) {
            tracing::warn!("the store has no room for the {part} of match {name}, which plays on");
        }
        Ok(())
    }

    /// A result stays in the outbox until the lobby's database has it.
    fn offer_results(&self, connection: &mut ValkeyConnection) -> ValkeyResult<()> {
        for finished in self.outbox.pending() {
            if connection.offer_result(&finished)? {
                self.outbox.remove(&finished.id());
            }
        }
        Ok(())
    }
}

impl ValkeyTask for Agent {
    type Command = AgentCommand;

    fn handle_command(&mut self, command: AgentCommand) {
        match command {
            AgentCommand::Status(status) => self.status = status,
            AgentCommand::Update(name, fence, update) => {
                self.update_upload(name, fence, |upload| upload.update(update))
            }
            AgentCommand::Results => self.are_results_due = true,
        }
    }

    fn handle_changed(&mut self, names: Vec<String>) {
        self.to_read.extend(names);
    }

    fn heartbeat(&mut self, connection: &mut ValkeyConnection) -> ValkeyResult<()> {
        connection.check_version()?;
        let names: Vec<_> = self.uploads.keys().cloned().collect();
        let asked_at = Instant::now();
        let reply = connection.heartbeat(&self.full_status(), &names)?;
        // Valkey began the lease no earlier than it was asked, so this never overestimates it.
        self.lease.renew(asked_at + self.lease_length);
        self.are_results_due = true;
        // After a lapse Valkey may have lost anything, and specs may have changed unnoticed.
        let is_new_lease = !reply.was_listed || self.listed_since.is_none();
        if is_new_lease {
            self.listed_since = Some(Instant::now());
            self.to_read.extend(names.iter().cloned());
            for upload in self.uploads.values_mut() {
                upload.resend();
            }
        }
        // A match that is missing has been released only if the lobby has written all of its own.
        // If Valkey has come back from an old copy, it may show, for one lease, a lobby that knew
        // fewer matches.
        let is_match_list_complete = reply.is_complete
            && self.listed_since.is_some_and(|since| since.elapsed() >= self.lease_length);
        for (name, StoredMatch { ownership, has_report }) in names.into_iter().zip(reply.matches) {
            let fence = self.uploads[&name].fence;
            if ownership == Some(self.ownership(fence)) {
                if is_new_lease || !has_report && self.uploads[&name].has_report() {
                    self.update_upload(name, fence, MatchUpload::resend);
                }
            } else if is_match_list_complete
                || ownership.is_some_and(|ownership| ownership.fence > fence)
            {
                self.uploads.remove(&name);
                self.manager.send(Message::Revoked { name, fence });
            }
        }
        if let Some(scripts) =
            reply.scripts.filter(|scripts| !scripts.is_empty() && *scripts != self.scripts)
        {
            self.scripts.clone_from(&scripts);
            self.manager.send(Message::Preload(scripts));
        }
        Ok(())
    }

    fn step(&mut self, connection: &mut ValkeyConnection) -> ValkeyResult<bool> {
        // Results are written before reports, so that the lobby has a result before it learns that
        // the match is over.
        if self.are_results_due {
            self.are_results_due = false;
            self.offer_results(connection)?;
        } else if let Some(name) = self.to_read.first().cloned() {
            self.read(connection, name)?;
        } else if let Some(name) = self.to_write.pop_first() {
            self.write(connection, &name)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn handle_disconnect(&mut self, _: &ValkeyError) {
        self.listed_since = None;
    }

    fn sign_off(&mut self, connection: &mut ValkeyConnection) -> ValkeyResult<()> {
        connection.sign_off(&self.status.address.id)
    }
}
