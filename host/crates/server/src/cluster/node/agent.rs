//! A node's commands in the store: specs come in, and its status, its results and each match's
//! `charge` go out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::content::ContentHash;

use super::manager::ManagerHandle;
use super::match_upload::{MatchUpload, Update};
use crate::cluster::records::NodeStatus;
use crate::cluster::valkey::{Ownership, ValkeyConnection, ValkeyError, ValkeyResult};
use crate::cluster::worker::ValkeyTask;
use crate::matches::results::Outbox;
use crate::matches::runner::{Lease, MatchServices};

pub enum AgentCommand {
    Status(NodeStatus),
    /// It is for the match of this name, under this fence.
    Update(String, u64, Update),
    /// The outbox has a new result.
    Results,
}

pub struct Agent {
    host: ManagerHandle,
    status: NodeStatus,
    lease: Duration,
    contact: Lease,
    outbox: Arc<Outbox>,
    are_results_due: bool,
    /// Since when the lease has been unbroken.
    listed_since: Option<Instant>,
    scripts: Vec<ContentHash>,
    /// A match stays until the lobby has released it, so that its end outlasts a store that
    /// forgets.
    charges: BTreeMap<String, MatchUpload>,
    to_read: BTreeSet<String>,
    to_write: BTreeSet<String>,
}

impl Agent {
    pub fn new(
        host: ManagerHandle,
        status: NodeStatus,
        lease: Duration,
        services: &MatchServices,
    ) -> Self {
        Self {
            host,
            status,
            lease,
            contact: services.contact.clone(),
            outbox: services.outbox.clone(),
            are_results_due: true,
            listed_since: None,
            scripts: Vec::new(),
            charges: BTreeMap::new(),
            to_read: BTreeSet::new(),
            to_write: BTreeSet::new(),
        }
    }

    /// The host's status, with what the store has refused.
    fn full_status(&self) -> NodeStatus {
        let refusal = self.charges.iter().find_map(|(name, charge)| {
            Some(format!(
                "the store is at its `maxmemory`, and has no room for the {} of match {name}",
                charge.refusal()?
            ))
        });
        NodeStatus { trouble: self.status.trouble.clone().or(refusal), ..self.status.clone() }
    }

    fn ownership(&self, fence: u64) -> Ownership {
        Ownership { node: self.status.site.id.clone(), fence }
    }

    fn amend(&mut self, name: String, fence: u64, change: impl FnOnce(&mut MatchUpload)) {
        if let Some(charge) = self.charges.get_mut(&name).filter(|charge| charge.fence == fence) {
            change(charge);
            self.to_write.insert(name);
        }
    }

    fn read(&mut self, session: &mut ValkeyConnection, name: String) -> ValkeyResult<()> {
        let spec = session.spec(&name)?;
        self.to_read.remove(&name);
        let Some((Ownership { fence, .. }, spec)) =
            spec.filter(|(it, _)| *it == self.ownership(it.fence))
        else {
            return Ok(());
        };
        let charge = self.charges.entry(name.clone()).or_default();
        if fence > charge.fence {
            *charge = MatchUpload::new(fence);
        }
        if fence == charge.fence {
            self.host.post(move |host| host.spec(name, fence, spec));
        }
        Ok(())
    }

    fn write(&mut self, session: &mut ValkeyConnection, name: &str) -> ValkeyResult<()> {
        let Some(charge) = self.charges.get_mut(name) else { return Ok(()) };
        let ownership = Ownership { node: self.status.site.id.clone(), fence: charge.fence };
        let before = charge.refusal();
        charge.write(session, name, &ownership)?;
        if let Some(part) = charge.refusal().filter(|_| before.is_none()) {
            tracing::warn!("the store has no room for the {part} of match {name}, which plays on");
        }
        Ok(())
    }

    /// A result stays in the outbox until the lobby's database has it.
    fn offer_results(&self, session: &mut ValkeyConnection) -> ValkeyResult<()> {
        for finished in self.outbox.pending() {
            if session.offer_result(&finished)? {
                self.outbox.remove(&finished.id());
            }
        }
        Ok(())
    }
}

impl ValkeyTask for Agent {
    type Order = AgentCommand;

    fn take(&mut self, order: AgentCommand) {
        match order {
            AgentCommand::Status(status) => self.status = status,
            AgentCommand::Update(name, fence, update) => {
                self.amend(name, fence, |charge| charge.update(update))
            }
            AgentCommand::Results => self.are_results_due = true,
        }
    }

    fn wake(&mut self, names: Vec<String>) {
        self.to_read.extend(names);
    }

    fn beat(&mut self, session: &mut ValkeyConnection) -> ValkeyResult<()> {
        session.check_version()?;
        let names: Vec<_> = self.charges.keys().cloned().collect();
        let asked_at = Instant::now();
        let echo = session.beat(&self.full_status(), &names)?;
        self.contact.renew(asked_at + self.lease);
        self.are_results_due = true;
        let is_fresh = !echo.was_listed || self.listed_since.is_none();
        if is_fresh {
            self.listed_since = Some(Instant::now());
            self.to_read.extend(names.iter().cloned());
            self.charges.values_mut().for_each(MatchUpload::resend);
        }
        // A store that has come back from an old copy may show, for one lease, a lobby that knew
        // fewer matches.
        let is_sure = echo.is_complete
            && self.listed_since.is_some_and(|since| since.elapsed() >= self.lease);
        for (name, (ownership, has_report)) in names.into_iter().zip(echo.matches) {
            let fence = self.charges[&name].fence;
            if ownership == Some(self.ownership(fence)) {
                if is_fresh || !has_report && self.charges[&name].has_report() {
                    self.amend(name, fence, MatchUpload::resend);
                }
            } else if is_sure || ownership.is_some_and(|ownership| ownership.fence > fence) {
                self.charges.remove(&name);
                self.host.post(move |host| host.lose(&name, fence));
            }
        }
        if let Some(scripts) =
            echo.scripts.filter(|scripts| !scripts.is_empty() && *scripts != self.scripts)
        {
            self.scripts.clone_from(&scripts);
            self.host.post(move |host| host.stock(scripts));
        }
        Ok(())
    }

    fn step(&mut self, session: &mut ValkeyConnection) -> ValkeyResult<bool> {
        // A result goes before the report that its match is over.
        if std::mem::take(&mut self.are_results_due) {
            self.offer_results(session)?;
        } else if let Some(name) = self.to_read.first().cloned() {
            self.read(session, name)?;
        } else if let Some(name) = self.to_write.pop_first() {
            self.write(session, &name)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn lose(&mut self, _: &ValkeyError) {
        self.listed_since = None;
    }

    fn leave(&mut self, session: &mut ValkeyConnection) -> ValkeyResult<()> {
        session.sign_off(&self.status.site.id)
    }
}
