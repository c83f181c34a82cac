//! The lobby's commands in the store: specs and files go out, and reports, results, recordings and
//! the list of nodes come in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_core::content::{Content, ContentHash};
use retick_library::Library;
use retick_lobby::record::FinishedMatch;

use super::log::Log;
use super::records::{MatchReport, NodeStatus};
use super::remote_match::RemoteMatch;
use super::valkey::{
    KEPT, NEWS, Ownership, ValkeyClient, ValkeyConnection, ValkeyError, ValkeyResult, fits,
};
use super::worker::{ValkeyTask, ValkeyWorker};
use crate::config::cluster::{Settings, ValkeyAddress};
use crate::storage::recordings;
use crate::storage::recordings::RecordingFolder;

/// How often everything is written again, so that nothing in use expires.
const RENEWAL: Duration = Duration::from_secs(KEPT.as_secs() / 24);

/// For how long the admin is told that a file did not fit.
const COMPLAINT: Duration = Duration::from_secs(60);

const FULL: &str = "it has reached its `maxmemory`, so no match starts until running ones have ended or it has more";
const NO_ROOM_FOR_FILE: &str = "a script, map or asset does not fit within its `maxmemory`";

/// The lobby's end.
pub struct DispatcherHandle(ValkeyWorker<DispatchCommand>);

pub enum ClusterEvent {
    Roll(ClusterStatus),
    /// A match's name, the fence under which the report was written, and the report.
    Report(String, u64, Box<MatchReport>),
    /// It comes again and again until it is acknowledged.
    Result(Box<FinishedMatch>),
    /// Files that a match's remote match lacked.
    Files(String, Content),
}

#[derive(Default)]
pub struct ClusterStatus {
    pub is_connected: bool,
    /// Whether the store has been there for long enough that a node which is not listed has gone.
    pub is_sure: bool,
    /// Whether it has reached its limit of memory.
    pub is_full: bool,
    /// What is wrong with it, for the admin.
    pub trouble: Option<String>,
    pub nodes: Vec<NodeStatus>,
}

/// A remote match, as the store is to have it.
pub struct Assignment {
    pub ownership: Ownership,
    pub spec: Vec<u8>,
    pub files: Vec<ContentHash>,
    pub content: Content,
}

enum DispatchCommand {
    Assign(String, Assignment),
    Release(String),
    Acknowledge(String),
    Library(Arc<Library>),
}

struct Dispatcher<F> {
    lobby: String,
    lease: Duration,
    tell: F,
    archive: RecordingFolder,
    library: Arc<Library>,
    is_library_due: bool,
    /// Those of the library that have been offered.
    scripts: Vec<ContentHash>,
    assignments: BTreeMap<String, Assignment>,
    to_write: BTreeSet<String>,
    to_read: BTreeSet<String>,
    to_acknowledge: BTreeSet<String>,
    are_results_due: bool,
    is_full: bool,
    /// Whether it is to look for what can be deleted.
    is_room_due: bool,
    /// When a file was last refused.
    refused_at: Option<Instant>,
    /// Since when the lease has been unbroken, and when everything was last due to be written.
    held: Option<(Instant, Instant)>,
    /// Whether all has been written and read since the lease was taken.
    is_ready: bool,
}

impl DispatcherHandle {
    /// `lobby` tells this lobby from others, across restarts. Any match in the store that is not
    /// among `remote_matches` is called off. The first roll comes with it.
    pub fn start<'a>(
        (address, settings): (&ValkeyAddress, &Settings),
        lobby: String,
        library: Arc<Library>,
        archive: RecordingFolder,
        remote_matches: impl Iterator<Item = &'a RemoteMatch>,
        tell: impl Fn(ClusterEvent) + Send + 'static,
    ) -> std::io::Result<(Self, ClusterStatus)> {
        let valkey = ValkeyClient::new(address, settings);
        let nodes = valkey
            .try_out(|session| session.claim(&lobby, false, &[]).and_then(|_| session.nodes()))?;
        tracing::info!("matches are played on the nodes of the store {address}");
        let dispatcher = Dispatcher {
            lobby,
            lease: settings.lease,
            tell,
            archive,
            library,
            is_library_due: true,
            scripts: Vec::new(),
            assignments: remote_matches
                .filter_map(|it| Some((it.name().to_owned(), it.assignment()?)))
                .collect(),
            to_write: BTreeSet::new(),
            to_read: BTreeSet::new(),
            to_acknowledge: BTreeSet::new(),
            are_results_due: true,
            is_full: false,
            is_room_due: false,
            refused_at: None,
            held: None,
            is_ready: false,
        };
        let roll = ClusterStatus {
            is_connected: nodes.is_some(),
            nodes: nodes.unwrap_or_default(),
            ..ClusterStatus::default()
        };
        Ok((Self(ValkeyWorker::spawn(&valkey, NEWS.into(), dispatcher)?), roll))
    }

    pub fn assign(&self, remote_match: &RemoteMatch) {
        if let Some(assignment) = remote_match.assignment() {
            self.0.send(DispatchCommand::Assign(remote_match.name().into(), assignment));
        }
    }

    /// The lobby has done with a match. Its node drops it, if it still runs.
    pub fn release(&self, name: &str) {
        self.0.send(DispatchCommand::Release(name.into()));
    }

    /// The database has the result with this id, so its node may forget it.
    pub fn acknowledge(&self, id: String) {
        self.0.send(DispatchCommand::Acknowledge(id));
    }

    /// Has nodes compile these scripts before any match needs them.
    pub fn publish(&self, library: Arc<Library>) {
        self.0.send(DispatchCommand::Library(library));
    }
}

impl<F: Fn(ClusterEvent) + Send + 'static> ValkeyTask for Dispatcher<F> {
    type Order = DispatchCommand;

    fn take(&mut self, order: DispatchCommand) {
        match order {
            DispatchCommand::Assign(name, assignment) => {
                self.assignments.insert(name.clone(), assignment);
                self.to_write.insert(name);
            }
            // While the store is away, nothing piles up: the next beat looks for what is left over.
            DispatchCommand::Release(name) => {
                self.assignments.remove(&name);
                self.to_write.remove(&name);
                self.to_write.extend(self.held.map(|_| name));
            }
            DispatchCommand::Acknowledge(id) => _ = self.to_acknowledge.insert(id),
            DispatchCommand::Library(library) => {
                self.library = library;
                self.is_library_due = true;
            }
        }
    }

    fn wake(&mut self, names: Vec<String>) {
        self.are_results_due = true;
        self.to_read.extend(names.into_iter().filter(|name| self.assignments.contains_key(name)));
    }

    fn beat(&mut self, session: &mut ValkeyConnection) -> ValkeyResult<()> {
        if !session.claim(&self.lobby, self.is_ready, &self.scripts)? {
            self.held = None;
            self.is_ready = false;
        }
        if self.held.is_none_or(|(_, renewed)| renewed.elapsed() >= RENEWAL) {
            self.to_write
                .extend(session.match_names()?.into_iter().chain(self.assignments.keys().cloned()));
            self.to_read.extend(self.assignments.keys().cloned());
            self.is_library_due = true;
            self.held =
                Some((self.held.map_or_else(Instant::now, |(since, _)| since), Instant::now()));
        }
        let is_sure =
            self.is_ready && self.held.is_some_and(|(since, _)| since.elapsed() >= self.lease);
        let was_full = std::mem::replace(&mut self.is_full, session.is_full()?);
        match (was_full, self.is_full) {
            (false, true) => tracing::warn!("the store is full: {FULL}"),
            (true, false) => tracing::info!("the store has room again"),
            _ => {}
        }
        self.is_room_due = self.is_full;
        self.are_results_due = true;
        let is_cramped = self.refused_at.is_some_and(|at| at.elapsed() < COMPLAINT);
        let trouble = self
            .is_full
            .then_some(FULL)
            .or(is_cramped.then_some(NO_ROOM_FOR_FILE))
            .map(str::to_owned);
        let nodes = session.nodes()?;
        (self.tell)(ClusterEvent::Roll(ClusterStatus {
            is_connected: true,
            is_sure,
            is_full: self.is_full,
            trouble,
            nodes,
        }));
        Ok(())
    }

    fn step(&mut self, session: &mut ValkeyConnection) -> ValkeyResult<bool> {
        // A result goes before the report that its match is over.
        if let Some(id) = self.to_acknowledge.pop_first() {
            session.acknowledge(&id)?;
        } else if std::mem::take(&mut self.are_results_due) {
            for finished in session.results()? {
                (self.tell)(ClusterEvent::Result(finished.into()));
            }
        } else if let Some(name) = self.to_write.pop_first() {
            self.write(session, name)?;
        } else if let Some(name) = self.to_read.pop_first() {
            if let Some((ownership, report)) = session.report(&name)?
                && self
                    .assignments
                    .get(&name)
                    .is_some_and(|assignment| assignment.ownership == ownership)
            {
                (self.tell)(ClusterEvent::Report(name, ownership.fence, report.into()));
            }
        } else if std::mem::take(&mut self.is_library_due) {
            let scripts = self.library.variants().flat_map(|variant| variant.script_uses());
            self.scripts =
                scripts.map(|script| script.hash.0).collect::<BTreeSet<_>>().into_iter().collect();
            // Nodes do without, until a match needs the script.
            if !fits(session.offer(&self.scripts, self.library.content()))? {
                self.refused_at = Some(Instant::now());
            }
        } else if std::mem::take(&mut self.is_room_due) {
            // Releasing the matches that were left over may have been enough.
            if session.is_full()? {
                self.make_room(session)?;
            }
        } else {
            self.is_ready = true;
            return Ok(false);
        }
        Ok(true)
    }

    fn lose(&mut self, trouble: &ValkeyError) {
        self.held = None;
        self.is_ready = false;
        (self.tell)(ClusterEvent::Roll(ClusterStatus {
            trouble: Some(trouble.to_string()),
            ..ClusterStatus::default()
        }));
    }
}

impl<F: Fn(ClusterEvent)> Dispatcher<F> {
    fn write(&mut self, session: &mut ValkeyConnection, name: String) -> ValkeyResult<()> {
        let Some(Assignment { files, content, .. }) = self.assignments.get_mut(&name) else {
            self.collect_recording(session, &name)?;
            return session.release(&name);
        };
        // After a restart, the lobby's library may no longer have what a match is played with.
        let mut is_fuller = false;
        for hash in
            files.iter().filter(|hash| content.get(**hash).is_none()).copied().collect::<Vec<_>>()
        {
            is_fuller |=
                session.file(hash)?.map(|file| content.insert_hashed(hash, file.into())).is_some();
        }
        let Assignment { ownership, spec, files, content } = &self.assignments[&name];
        if !fits(session.offer(files, content))? {
            self.make_room(session)?;
            // The spec goes even so: a node may have the files already, and one that has not says
            // so.
            if !fits(session.offer(files, content))? {
                self.refused_at = Some(Instant::now());
            }
        }
        session.put_spec(&name, ownership, spec)?;
        if is_fuller {
            (self.tell)(ClusterEvent::Files(name, content.clone()));
        }
        Ok(())
    }

    /// Deletes what the store can do without: files that no match is played with, and saves, since
    /// a match can also move by its log alone.
    fn make_room(&self, session: &mut ValkeyConnection) -> ValkeyResult<()> {
        let in_use = self.assignments.values().flat_map(|assignment| &assignment.files);
        session.keep_only_files(&in_use.copied().collect())?;
        self.assignments.keys().try_for_each(|name| session.drop_save(name))
    }

    /// Puts the recording of a match that is over with the lobby's own.
    fn collect_recording(&self, session: &mut ValkeyConnection, name: &str) -> ValkeyResult<()> {
        let Some(((_, spec), bytes)) = session.spec(name)?.zip(session.log(name)?) else {
            return Ok(());
        };
        let Some(log) = Log::read(&bytes).ok().filter(Log::has_frames) else { return Ok(()) };
        let mut content = Content::default();
        for hash in log.launch.content() {
            if content.share(self.library.content(), hash).is_none()
                && let Some(file) = session.file(hash)?
            {
                content.insert_hashed(hash, file.into());
            }
        }
        let number = name.split('-').next().and_then(|digits| digits.parse().ok()).unwrap_or(0);
        match log.to_recording(&content) {
            Ok(file) => self.archive.put(
                &recordings::name(spec.record.began as u64 / 1000, number, &spec.record),
                &file,
            ),
            Err(error) => {
                tracing::warn!("the recording of match {name} stays on its node: {error}")
            }
        }
        Ok(())
    }
}
