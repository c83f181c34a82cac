//! The lobby's work in Valkey: specs and files go out, and reports, results, recordings and the
//! list of nodes come in.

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
    EXPIRY, LOBBY_STREAM, Ownership, ValkeyClient, ValkeyConnection, ValkeyError, ValkeyResult,
    fits,
};
use super::worker::{ValkeyTask, ValkeyWorker};
use crate::config::cluster::{Settings, ValkeyAddress};
use crate::storage::recordings;
use crate::storage::recordings::RecordingFolder;

/// How often everything is written again, so that nothing in use expires.
const REWRITE_GAP: Duration = Duration::from_secs(EXPIRY.as_secs() / 24);

/// For how long the admin is shown that a file did not fit.
const REFUSAL_SHOWN_FOR: Duration = Duration::from_secs(60);

const FULL: &str = "it has reached its `maxmemory`, so no match starts until running ones have \
    ended or it has more";
const FILE_TOO_LARGE: &str = "a script, map or asset does not fit within its `maxmemory`";

/// The lobby's way to the dispatcher's thread.
pub struct DispatcherHandle(ValkeyWorker<DispatchCommand>);

/// What the dispatcher tells the lobby.
pub enum ClusterEvent {
    /// It comes with each heartbeat, and when the connection fails.
    Status(ClusterStatus),
    /// A match's name, the fence under which the report was written, and the report.
    Report(String, u64, Box<MatchReport>),
    /// It comes again and again until it is acknowledged.
    Result(Box<FinishedMatch>),
    /// A match's name and its files, after Valkey has supplied some that the lobby lacked.
    Files(String, Content),
}

/// The state of Valkey, and the nodes that it lists.
#[derive(Default)]
pub struct ClusterStatus {
    pub is_connected: bool,
    /// Whether Valkey has been up for a whole lease, so that every living node has had time to list
    /// itself.
    pub is_node_list_complete: bool,
    /// Whether it has reached its limit of memory.
    pub is_full: bool,
    /// What is wrong with it, for the admin.
    pub trouble: Option<String>,
    pub nodes: Vec<NodeStatus>,
}

/// What is written to Valkey for a match that has been given to a node.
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

/// Commands only mark what is due, and each `step` does one piece of it.
struct Dispatcher<F> {
    lobby: String,
    lease: Duration,
    emit: F,
    archive: RecordingFolder,
    library: Arc<Library>,
    is_library_due: bool,
    /// The library's scripts, which nodes are asked to compile.
    scripts: Vec<ContentHash>,
    assignments: BTreeMap<String, Assignment>,
    to_write: BTreeSet<String>,
    to_read: BTreeSet<String>,
    to_acknowledge: BTreeSet<String>,
    are_results_due: bool,
    is_full: bool,
    /// Whether it is to look for what can be deleted.
    is_cleanup_due: bool,
    /// When a file was last refused.
    refused_at: Option<Instant>,
    /// The lobby's lease, while it has it.
    held_lease: Option<HeldLease>,
    /// Whether all has been written and read since the lease was taken.
    is_ready: bool,
}

#[derive(Clone, Copy)]
struct HeldLease {
    /// Since when it has been unbroken.
    since: Instant,
    /// When everything was last due to be written.
    rewritten_at: Instant,
}

impl DispatcherHandle {
    /// `lobby` tells this lobby from others, across restarts. Any match in Valkey that is not among
    /// `remote_matches` is cancelled. It also returns the cluster's first status.
    pub fn start<'a>(
        address: &ValkeyAddress,
        settings: &Settings,
        lobby: String,
        library: Arc<Library>,
        archive: RecordingFolder,
        remote_matches: impl Iterator<Item = &'a RemoteMatch>,
        emit: impl Fn(ClusterEvent) + Send + 'static,
    ) -> std::io::Result<(Self, ClusterStatus)> {
        let valkey = ValkeyClient::new(address, settings);
        let nodes = valkey.first_attempt(|connection| {
            connection.claim(&lobby, false, &[]).and_then(|_| connection.nodes())
        })?;
        tracing::info!("matches are played on the nodes of the store {address}");
        let dispatcher = Dispatcher {
            lobby,
            lease: settings.lease,
            emit,
            archive,
            library,
            is_library_due: true,
            scripts: Vec::new(),
            assignments: remote_matches
                .filter_map(|remote| Some((remote.name().to_owned(), remote.assignment()?)))
                .collect(),
            to_write: BTreeSet::new(),
            to_read: BTreeSet::new(),
            to_acknowledge: BTreeSet::new(),
            are_results_due: true,
            is_full: false,
            is_cleanup_due: false,
            refused_at: None,
            held_lease: None,
            is_ready: false,
        };
        let status = ClusterStatus {
            is_connected: nodes.is_some(),
            nodes: nodes.unwrap_or_default(),
            ..ClusterStatus::default()
        };
        Ok((Self(ValkeyWorker::spawn(&valkey, LOBBY_STREAM.into(), dispatcher)?), status))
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
    type Command = DispatchCommand;

    fn handle_command(&mut self, command: DispatchCommand) {
        match command {
            DispatchCommand::Assign(name, assignment) => {
                self.assignments.insert(name.clone(), assignment);
                self.to_write.insert(name);
            }
            // While Valkey is away, releases do not pile up: the next heartbeat finds the matches
            // that are left over.
            DispatchCommand::Release(name) => {
                self.assignments.remove(&name);
                self.to_write.remove(&name);
                if self.held_lease.is_some() {
                    self.to_write.insert(name);
                }
            }
            DispatchCommand::Acknowledge(id) => _ = self.to_acknowledge.insert(id),
            DispatchCommand::Library(library) => {
                self.library = library;
                self.is_library_due = true;
            }
        }
    }

    fn handle_changed(&mut self, names: Vec<String>) {
        self.are_results_due = true;
        self.to_read.extend(names.into_iter().filter(|name| self.assignments.contains_key(name)));
    }

    fn heartbeat(&mut self, connection: &mut ValkeyConnection) -> ValkeyResult<()> {
        // A lease that had lapsed means that Valkey may have lost anything.
        if !connection.claim(&self.lobby, self.is_ready, &self.scripts)? {
            self.held_lease = None;
            self.is_ready = false;
        }
        if self.held_lease.is_none_or(|held_lease| held_lease.rewritten_at.elapsed() >= REWRITE_GAP)
        {
            // A name without an assignment is left over, and writing it deletes it.
            self.to_write.extend(
                connection.match_names()?.into_iter().chain(self.assignments.keys().cloned()),
            );
            self.to_read.extend(self.assignments.keys().cloned());
            self.is_library_due = true;
            let now = Instant::now();
            let since = self.held_lease.map_or(now, |held_lease| held_lease.since);
            self.held_lease = Some(HeldLease { since, rewritten_at: now });
        }
        let is_node_list_complete = self.is_ready
            && self.held_lease.is_some_and(|held_lease| held_lease.since.elapsed() >= self.lease);
        let was_full = std::mem::replace(&mut self.is_full, connection.is_full()?);
        match (was_full, self.is_full) {
            (false, true) => tracing::warn!("the store is full: {FULL}"),
            (true, false) => tracing::info!("the store has room again"),
            _ => {}
        }
        self.is_cleanup_due = self.is_full;
        self.are_results_due = true;
        let has_refused_file = self.refused_at.is_some_and(|at| at.elapsed() < REFUSAL_SHOWN_FOR);
        let trouble = if self.is_full {
            Some(FULL.to_owned())
        } else {
            has_refused_file.then(|| FILE_TOO_LARGE.to_owned())
        };
        let nodes = connection.nodes()?;
        (self.emit)(ClusterEvent::Status(ClusterStatus {
            is_connected: true,
            is_node_list_complete,
            is_full: self.is_full,
            trouble,
            nodes,
        }));
        Ok(())
    }

    fn step(&mut self, connection: &mut ValkeyConnection) -> ValkeyResult<bool> {
        // Results are read before reports, so that the lobby has a result before it learns that the
        // match is over.
        if let Some(id) = self.to_acknowledge.pop_first() {
            connection.acknowledge(&id)?;
        } else if self.are_results_due {
            self.are_results_due = false;
            for finished in connection.results()? {
                (self.emit)(ClusterEvent::Result(finished.into()));
            }
        } else if let Some(name) = self.to_write.pop_first() {
            self.write(connection, name)?;
        } else if let Some(name) = self.to_read.pop_first() {
            if let Some((ownership, report)) = connection.report(&name)?
                && self
                    .assignments
                    .get(&name)
                    .is_some_and(|assignment| assignment.ownership == ownership)
            {
                (self.emit)(ClusterEvent::Report(name, ownership.fence, report.into()));
            }
        } else if self.is_library_due {
            self.is_library_due = false;
            let scripts = self.library.variants().flat_map(|variant| variant.script_uses());
            self.scripts =
                scripts.map(|script| script.hash.0).collect::<BTreeSet<_>>().into_iter().collect();
            // Nodes do without, until a match needs the script.
            if !fits(connection.upload_files(&self.scripts, self.library.content()))? {
                self.refused_at = Some(Instant::now());
            }
        } else if self.is_cleanup_due {
            self.is_cleanup_due = false;
            // Releasing the matches that were left over may have been enough.
            if connection.is_full()? {
                self.free_memory(connection)?;
            }
        } else {
            self.is_ready = true;
            return Ok(false);
        }
        Ok(true)
    }

    fn handle_disconnect(&mut self, error: &ValkeyError) {
        self.held_lease = None;
        self.is_ready = false;
        (self.emit)(ClusterEvent::Status(ClusterStatus {
            trouble: Some(error.to_string()),
            ..ClusterStatus::default()
        }));
    }
}

impl<F: Fn(ClusterEvent)> Dispatcher<F> {
    /// Writes a match's files and spec, or deletes the match if it has no assignment.
    fn write(&mut self, connection: &mut ValkeyConnection, name: String) -> ValkeyResult<()> {
        let Some(Assignment { files, content, .. }) = self.assignments.get_mut(&name) else {
            self.collect_recording(connection, &name)?;
            return connection.release(&name);
        };
        // After a restart, the lobby's library may no longer have what a match is played with.
        let mut has_fetched_files = false;
        for &hash in files.iter() {
            if content.get(hash).is_none()
                && let Some(file) = connection.file(hash)?
            {
                content.insert_hashed(hash, file.into());
                has_fetched_files = true;
            }
        }
        let Assignment { ownership, spec, files, content } = &self.assignments[&name];
        if !fits(connection.upload_files(files, content))? {
            self.free_memory(connection)?;
            // The spec goes even so: a node may have the files already, and one that has not says
            // so.
            if !fits(connection.upload_files(files, content))? {
                self.refused_at = Some(Instant::now());
            }
        }
        connection.put_spec(&name, ownership, spec)?;
        if has_fetched_files {
            (self.emit)(ClusterEvent::Files(name, content.clone()));
        }
        Ok(())
    }

    /// Deletes what Valkey can do without: files that no match is played with, and saves, since
    /// a match can also move by its log alone.
    fn free_memory(&self, connection: &mut ValkeyConnection) -> ValkeyResult<()> {
        let in_use = self.assignments.values().flat_map(|assignment| &assignment.files);
        connection.keep_only_files(&in_use.copied().collect())?;
        for name in self.assignments.keys() {
            connection.drop_save(name)?;
        }
        Ok(())
    }

    /// Puts the recording of a match that is over with the lobby's own.
    fn collect_recording(&self, connection: &mut ValkeyConnection, name: &str) -> ValkeyResult<()> {
        let spec = connection.spec(name)?;
        let log = connection.log(name)?;
        let (Some((_, spec)), Some(bytes)) = (spec, log) else { return Ok(()) };
        let Some(log) = Log::read(&bytes).ok().filter(Log::has_frames) else { return Ok(()) };
        let mut content = Content::default();
        for hash in log.launch.content() {
            if content.share(self.library.content(), hash).is_none()
                && let Some(file) = connection.file(hash)?
            {
                content.insert_hashed(hash, file.into());
            }
        }
        // A match's name begins with its number.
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
