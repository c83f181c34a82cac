//! A node's errands in the store: briefs come in, and its status, reports and saves go out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::host::HostHandle;
use crate::server::cluster::courier::Errands;
use crate::server::cluster::exchange::{Outcome, Session, Tenure};
use crate::server::cluster::records::{Report, Status};
use crate::{Content, ContentHash};

/// A larger save would hold up the beats, and fill the store.
const MAX_SAVE_BYTES: u64 = 64 << 20;

/// All but the status are about the match of this name, under this fence.
pub enum Order {
    Status(Status),
    Report(String, u64, Box<Report>),
    /// The files that it is played with now.
    Files(String, u64, Vec<ContentHash>, Content),
    Save(String, u64, PathBuf),
}

pub struct Agent {
    host: HostHandle,
    status: Status,
    lease: Duration,
    /// Since when the lease has been unbroken.
    listed_since: Option<Instant>,
    scripts: Vec<ContentHash>,
    /// A match stays until the lobby has released it, so that its result outlasts a store that forgets.
    charges: BTreeMap<String, Charge>,
    to_read: BTreeSet<String>,
    to_write: BTreeSet<String>,
}

#[derive(Default)]
struct Charge {
    fence: u64,
    report: Option<Box<Report>>,
    files: (Vec<ContentHash>, Content),
    save: Option<PathBuf>,
    are_files_due: bool,
    is_save_due: bool,
}

impl Agent {
    pub fn new(host: HostHandle, status: Status, lease: Duration) -> Self {
        let (charges, to_read, to_write) = Default::default();
        Self { host, status, lease, listed_since: None, scripts: Vec::new(), charges, to_read, to_write }
    }

    fn tenure(&self, fence: u64) -> Tenure {
        Tenure { node: self.status.site.id.clone(), fence }
    }

    fn amend(&mut self, name: String, fence: u64, change: impl FnOnce(&mut Charge)) {
        if let Some(charge) = self.charges.get_mut(&name).filter(|charge| charge.fence == fence) {
            change(charge);
            self.to_write.insert(name);
        }
    }

    fn read(&mut self, session: &mut Session, name: String) -> Outcome<()> {
        let brief = session.brief(&name)?;
        self.to_read.remove(&name);
        let Some((Tenure { fence, .. }, brief)) = brief.filter(|(it, _)| *it == self.tenure(it.fence)) else {
            return Ok(());
        };
        let charge = self.charges.entry(name.clone()).or_default();
        if fence > charge.fence {
            *charge = Charge { fence, ..Charge::default() };
        }
        if fence == charge.fence {
            self.host.post(move |host| host.brief(name, fence, brief));
        }
        Ok(())
    }

    /// The files go first and the report last, since each speaks of the one before. What the store refuses is
    /// settled by the next beat.
    fn write(&mut self, session: &mut Session, name: &str) -> Outcome<()> {
        let Some(tenure) = self.charges.get(name).map(|charge| self.tenure(charge.fence)) else { return Ok(()) };
        let Some(charge) = self.charges.get_mut(name) else { return Ok(()) };
        let is_save_due = std::mem::take(&mut charge.is_save_due);
        if std::mem::take(&mut charge.are_files_due) || is_save_due {
            session.offer(&charge.files.0, &charge.files.1)?;
        }
        if let Some(path) = charge.save.as_ref().filter(|_| is_save_due) {
            let read = std::fs::metadata(path).and_then(|file| match file.len() {
                ..=MAX_SAVE_BYTES => std::fs::read(path),
                _ => Err(std::io::Error::other("it is larger than the limit of 64 MiB")),
            });
            match read {
                Ok(save) => charge.is_save_due = !session.put_save(name, &tenure, &save)?,
                Err(error) => tracing::warn!("match {name} cannot move with {}: {error}", path.display()),
            }
        }
        charge.report.iter().try_for_each(|report| session.put_report(name, &tenure, report).map(drop))
    }
}

impl Errands for Agent {
    type Order = Order;

    fn take(&mut self, order: Order) {
        match order {
            Order::Status(status) => self.status = status,
            Order::Report(name, fence, report) => self.amend(name, fence, |charge| charge.report = Some(report)),
            Order::Files(name, fence, hashes, content) => {
                self.amend(name, fence, |charge| (charge.files, charge.are_files_due) = ((hashes, content), true));
            }
            Order::Save(name, fence, path) => {
                self.amend(name, fence, |charge| (charge.save, charge.is_save_due) = (Some(path), true));
            }
        }
    }

    fn wake(&mut self, names: Vec<String>) {
        self.to_read.extend(names);
    }

    fn beat(&mut self, session: &mut Session) -> Outcome<()> {
        session.check_version()?;
        let names: Vec<_> = self.charges.keys().cloned().collect();
        let echo = session.beat(&self.status, &names)?;
        let is_fresh = !echo.was_listed || self.listed_since.is_none();
        if is_fresh {
            self.listed_since = Some(Instant::now());
            self.to_read.extend(names.iter().cloned());
            self.charges.values_mut().for_each(|charge| charge.is_save_due = true);
        }
        // A store that has come back from an old copy may show, for one lease, a lobby that knew fewer matches.
        let is_sure = echo.is_complete && self.listed_since.is_some_and(|since| since.elapsed() >= self.lease);
        for (name, (tenure, has_report)) in names.into_iter().zip(echo.matches) {
            let fence = self.charges[&name].fence;
            if tenure == Some(self.tenure(fence)) {
                if is_fresh || !has_report && self.charges[&name].report.is_some() {
                    self.amend(name, fence, |charge| (charge.are_files_due, charge.is_save_due) = (true, true));
                }
            } else if is_sure || tenure.is_some_and(|tenure| tenure.fence > fence) {
                self.charges.remove(&name);
                self.host.post(move |host| host.lose(&name, fence));
            }
        }
        if let Some(scripts) = echo.scripts.filter(|scripts| !scripts.is_empty() && *scripts != self.scripts) {
            self.scripts.clone_from(&scripts);
            self.host.post(move |host| host.stock(scripts));
        }
        Ok(())
    }

    fn step(&mut self, session: &mut Session) -> Outcome<bool> {
        if let Some(name) = self.to_read.first().cloned() {
            self.read(session, name)?;
        } else if let Some(name) = self.to_write.pop_first() {
            self.write(session, &name)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn lose(&mut self) {
        self.listed_since = None;
    }

    fn leave(&mut self, session: &mut Session) -> Outcome<()> {
        session.sign_off(&self.status.site.id)
    }
}
