//! The lobby's errands in the store: briefs and files go out, and reports and the list of nodes come in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::courier::{Courier, Errands};
use super::exchange::{Exchange, KEPT, NEWS, Outcome, Session, Tenure};
use super::posting::Posting;
use super::records::{Report, Status};
use crate::server::config::cluster::{Settings, StoreAddress};
use crate::{Content, ContentHash, Library};

/// How often everything is written again, so that nothing in use expires.
const RENEWAL: Duration = Duration::from_secs(KEPT.as_secs() / 24);

/// The lobby's end.
pub struct Dispatch(Courier<Order>);

pub enum Event {
    Roll(Roll),
    /// A match's name, the fence under which the report was written, and the report.
    Report(String, u64, Box<Report>),
    /// Files that a match's posting lacked.
    Files(String, Content),
}

#[derive(Default)]
pub struct Roll {
    pub is_connected: bool,
    /// Whether the store has been there for long enough that a node which is not listed has gone.
    pub is_sure: bool,
    pub nodes: Vec<Status>,
}

/// A posting, as the store is to have it.
pub struct Assignment {
    pub tenure: Tenure,
    pub brief: Vec<u8>,
    pub files: Vec<ContentHash>,
    pub content: Content,
}

enum Order {
    Assign(String, Assignment),
    Release(String),
    Library(Arc<Library>),
}

struct Dispatcher<F> {
    lobby: String,
    lease: Duration,
    tell: F,
    library: Arc<Library>,
    is_library_due: bool,
    /// Those of the library that have been offered.
    scripts: Vec<ContentHash>,
    assignments: BTreeMap<String, Assignment>,
    to_write: BTreeSet<String>,
    to_read: BTreeSet<String>,
    /// Since when the lease has been unbroken, and when everything was last due to be written.
    held: Option<(Instant, Instant)>,
    /// Whether all has been written and read since the lease was taken.
    is_ready: bool,
}

impl Dispatch {
    /// `lobby` tells this lobby from others, across restarts. Any match in the store that is not among `postings` is
    /// called off. The first roll comes with it.
    pub fn start<'a>(
        (address, settings): (&StoreAddress, &Settings),
        lobby: String,
        library: Arc<Library>,
        postings: impl Iterator<Item = &'a Posting>,
        tell: impl Fn(Event) + Send + 'static,
    ) -> std::io::Result<(Self, Roll)> {
        let exchange = Exchange::new(address, settings);
        let nodes = exchange.try_out(|session| session.claim(&lobby, false, &[]).and_then(|_| session.nodes()))?;
        tracing::info!("matches are played on the nodes of the store {address}");
        let dispatcher = Dispatcher {
            lobby,
            lease: settings.lease,
            tell,
            library,
            is_library_due: true,
            scripts: Vec::new(),
            assignments: postings.filter_map(|it| Some((it.name().to_owned(), it.assignment()?))).collect(),
            to_write: BTreeSet::new(),
            to_read: BTreeSet::new(),
            held: None,
            is_ready: false,
        };
        let roll = Roll { is_connected: nodes.is_some(), is_sure: false, nodes: nodes.unwrap_or_default() };
        Ok((Self(Courier::spawn(&exchange, NEWS.into(), dispatcher)?), roll))
    }

    pub fn assign(&self, posting: &Posting) {
        if let Some(assignment) = posting.assignment() {
            self.0.send(Order::Assign(posting.name().into(), assignment));
        }
    }

    /// The lobby has done with a match. Its node drops it, if it still runs.
    pub fn release(&self, name: &str) {
        self.0.send(Order::Release(name.into()));
    }

    /// Has nodes compile these scripts before any match needs them.
    pub fn publish(&self, library: Arc<Library>) {
        self.0.send(Order::Library(library));
    }
}

impl<F: Fn(Event) + Send + 'static> Errands for Dispatcher<F> {
    type Order = Order;

    fn take(&mut self, order: Order) {
        match order {
            Order::Assign(name, assignment) => {
                self.assignments.insert(name.clone(), assignment);
                self.to_write.insert(name);
            }
            // While the store is away, nothing piles up: the next beat looks for what is left over.
            Order::Release(name) => {
                self.assignments.remove(&name);
                self.to_write.remove(&name);
                self.to_write.extend(self.held.map(|_| name));
            }
            Order::Library(library) => (self.library, self.is_library_due) = (library, true),
        }
    }

    fn wake(&mut self, names: Vec<String>) {
        self.to_read.extend(names.into_iter().filter(|name| self.assignments.contains_key(name)));
    }

    fn beat(&mut self, session: &mut Session) -> Outcome<()> {
        if !session.claim(&self.lobby, self.is_ready, &self.scripts)? {
            (self.held, self.is_ready) = (None, false);
        }
        if self.held.is_none_or(|(_, renewed)| renewed.elapsed() >= RENEWAL) {
            self.to_write.extend(session.match_names()?.into_iter().chain(self.assignments.keys().cloned()));
            self.to_read.extend(self.assignments.keys().cloned());
            self.is_library_due = true;
            self.held = Some((self.held.map_or_else(Instant::now, |(since, _)| since), Instant::now()));
        }
        let is_sure = self.is_ready && self.held.is_some_and(|(since, _)| since.elapsed() >= self.lease);
        (self.tell)(Event::Roll(Roll { is_connected: true, is_sure, nodes: session.nodes()? }));
        Ok(())
    }

    fn step(&mut self, session: &mut Session) -> Outcome<bool> {
        if let Some(name) = self.to_write.pop_first() {
            self.write(session, name)?;
        } else if let Some(name) = self.to_read.pop_first() {
            if let Some((tenure, report)) = session.report(&name)?
                && self.assignments.get(&name).is_some_and(|assignment| assignment.tenure == tenure)
            {
                (self.tell)(Event::Report(name, tenure.fence, report.into()));
            }
        } else if std::mem::take(&mut self.is_library_due) {
            let scripts = self.library.variants().flat_map(|variant| variant.script_uses());
            self.scripts = scripts.map(|script| script.hash.0).collect::<BTreeSet<_>>().into_iter().collect();
            session.offer(&self.scripts, self.library.content())?;
        } else {
            self.is_ready = true;
            return Ok(false);
        }
        Ok(true)
    }

    fn lose(&mut self) {
        (self.held, self.is_ready) = (None, false);
        (self.tell)(Event::Roll(Roll::default()));
    }
}

impl<F: Fn(Event)> Dispatcher<F> {
    fn write(&mut self, session: &mut Session, name: String) -> Outcome<()> {
        let Some(Assignment { tenure, brief, files, content }) = self.assignments.get_mut(&name) else {
            return session.release(&name);
        };
        // After a restart, the lobby's library may no longer have what a match is played with.
        let mut is_fuller = false;
        for hash in files.iter().filter(|hash| content.get(**hash).is_none()).copied().collect::<Vec<_>>() {
            is_fuller |= session.file(hash)?.map(|file| content.insert_hashed(hash, file.into())).is_some();
        }
        session.offer(files, content)?;
        session.put_brief(&name, tenure, brief)?;
        if is_fuller {
            (self.tell)(Event::Files(name, content.clone()));
        }
        Ok(())
    }
}
