//! Valkey's keys, and every command that is sent to it. Each key expires, and each stream has a
//! limit.

use std::collections::BTreeSet;
use std::time::Duration;

use redis::streams::StreamReadReply;
use redis::{Client, Connection, ErrorKind, RedisError, cmd, pipe};
use retick_core::content::{Content, ContentHash};
use retick_core::text::printable;
use retick_lobby::record::FinishedMatch;

use super::lua::{ACKNOWLEDGE, APPEND, CLAIM, HEARTBEAT, OFFER_RESULT, WRITE};
use super::records::{MatchReport, MatchSpec, NodeStatus, VERSION, decode, encode};
use crate::config::cluster::{Settings, ValkeyAddress};
use crate::matches::results::{decode_result, encode_result};

/// How long a match, a file or a stream outlasts its last use.
pub const EXPIRY: Duration = Duration::from_secs(24 * 3600);
const EXPIRY_MS: u64 = EXPIRY.as_millis() as u64;

/// Entries only say which match to look at, and a reader that was away looks at all of them.
const MAX_ENTRIES: usize = 10_000;

/// The field of a match's hash that holds its spec.
const SPEC_FIELD: &str = "brief";
const MIN_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_BLOCK_MS: u64 = 1000;

/// Why Valkey cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ValkeyError {
    #[error("{}", printable(&.0.to_string(), 300))]
    Redis(#[from] RedisError),
    #[error("another `retick serve` uses it; stop that, or give this one another `cluster.prefix`")]
    OtherLobby,
    #[error(
        "its lobby speaks version {0} of the format, and this node version {VERSION}; run the same \
         Retick on both"
    )]
    OtherVersion(u32),
}

pub type ValkeyResult<T> = Result<T, ValkeyError>;

/// Whether a write fitted in Valkey. Any other failure is passed on.
pub fn fits(written: ValkeyResult<()>) -> ValkeyResult<bool> {
    match written {
        Err(error) if error.is_full() => Ok(false),
        written => written.map(|()| true),
    }
}

/// Makes connections to Valkey.
#[derive(Clone)]
pub struct ValkeyClient {
    pub address: ValkeyAddress,
    pub lease: Duration,
    client: Client,
    prefix: String,
}

/// A blocking connection to Valkey.
pub struct ValkeyConnection {
    connection: Connection,
    prefix: String,
    lease_ms: u64,
}

/// Who may host a match. The fence rises each time that the match is given to a node.
#[derive(Clone, PartialEq, Eq)]
pub struct Ownership {
    pub node: String,
    pub fence: u64,
}

/// What a node learns with each heartbeat.
pub struct HeartbeatReply {
    /// Whether its lease had not lapsed.
    pub was_listed: bool,
    /// Whether there is a lobby, and it has written all its matches.
    pub is_complete: bool,
    pub scripts: Option<Vec<ContentHash>>,
    /// One for each match that was asked about.
    pub matches: Vec<StoredMatch>,
}

/// What Valkey has of a match.
pub struct StoredMatch {
    pub ownership: Option<Ownership>,
    pub has_report: bool,
}

impl ValkeyError {
    /// Whether the error may go away by itself, unlike a wrong password or certificate.
    pub fn is_transient(&self) -> bool {
        let Self::Redis(error) = self else { return false };
        let is_tls = error.to_string().contains("certificate");
        error.kind() == ErrorKind::Io && !is_tls || error.code() == Some("LOADING")
    }

    /// Whether Valkey has refused a write for want of memory. The connection is as good as
    /// before.
    pub fn is_full(&self) -> bool {
        // Older servers wrap the error of a script in another, so its code would not tell.
        matches!(self, Self::Redis(error) if error.to_string().contains("maxmemory"))
    }
}

impl ValkeyClient {
    pub fn new(address: &ValkeyAddress, settings: &Settings) -> Self {
        let client = address.client();
        let prefix = settings.prefix.clone();
        Self { address: address.clone(), lease: settings.lease, client, prefix }
    }

    /// The time between heartbeats.
    pub fn period(&self) -> Duration {
        (self.lease / 5).min(Duration::from_secs(1))
    }

    pub fn connect(&self) -> ValkeyResult<ValkeyConnection> {
        let timeout = self.lease.max(MIN_TIMEOUT);
        let connection = self.client.get_connection_with_timeout(timeout)?;
        connection.set_read_timeout(Some(timeout))?;
        connection.set_write_timeout(Some(timeout))?;
        Ok(ValkeyConnection {
            connection,
            prefix: self.prefix.clone(),
            lease_ms: self.lease.as_millis() as u64,
        })
    }

    /// Makes a first attempt at start-up. A transient failure gives `None`, and any other is an
    /// error.
    pub fn first_attempt<T>(
        &self,
        attempt: impl FnOnce(&mut ValkeyConnection) -> ValkeyResult<T>,
    ) -> std::io::Result<Option<T>> {
        match self.connect().and_then(|mut connection| attempt(&mut connection)) {
            Ok(answer) => Ok(Some(answer)),
            Err(error) if error.is_transient() => Ok(None),
            Err(error) => Err(std::io::Error::other(format!(
                "the store {} cannot be used: {error}",
                self.address
            ))),
        }
    }
}

/// The stream that names the matches with a new report or result.
pub const LOBBY_STREAM: &str = "news";

/// The stream that names a node's matches with a new spec.
pub fn node_stream(node: &str) -> String {
    format!("orders:{node}")
}

impl ValkeyConnection {
    fn key(&self, name: &str) -> String {
        format!("{}:{VERSION}:{name}", self.prefix)
    }

    fn version_key(&self) -> String {
        format!("{}:version", self.prefix)
    }

    fn item_key(&self, kind: &str, name: impl std::fmt::Display) -> String {
        self.key(&format!("{kind}:{name}"))
    }

    /// Refuses a lobby of another version, which would never see this node.
    pub fn check_version(&mut self) -> ValkeyResult<()> {
        let found: Option<u32> = cmd("GET").arg(self.version_key()).query(&mut self.connection)?;
        match found {
            Some(found) if found != VERSION => Err(ValkeyError::OtherVersion(found)),
            _ => Ok(()),
        }
    }

    /// Takes or renews the lobby's lease, and says whether it had it already.
    pub fn claim(
        &mut self,
        lobby: &str,
        is_ready: bool,
        scripts: &[ContentHash],
    ) -> ValkeyResult<bool> {
        let mut call = CLAIM.key(self.key("lobby"));
        call.key(self.version_key())
            .arg(lobby)
            .arg(self.lease_ms)
            .arg(is_ready)
            .arg(encode(&scripts))
            .arg(VERSION);
        match call.invoke::<i64>(&mut self.connection)? {
            -1 => Err(ValkeyError::OtherLobby),
            held => Ok(held == 1),
        }
    }

    /// The nodes whose leases have not lapsed.
    pub fn nodes(&mut self) -> ValkeyResult<Vec<NodeStatus>> {
        let ids: Vec<String> =
            cmd("SMEMBERS").arg(self.key("nodes")).query(&mut self.connection)?;
        let mut nodes = Vec::new();
        for id in ids {
            match cmd("GET")
                .arg(self.item_key("node", &id))
                .query::<Option<Vec<u8>>>(&mut self.connection)?
            {
                Some(status) => nodes.extend(decode::<NodeStatus>("a node's status", &status)),
                // Its lease has lapsed, and the members of a set cannot expire by themselves.
                None => cmd("SREM").arg(self.key("nodes")).arg(id).exec(&mut self.connection)?,
            }
        }
        nodes.sort_by(|one, other| one.address.name.cmp(&other.address.name));
        Ok(nodes)
    }

    /// Renews a node's lease, and asks about its matches in the same instant.
    pub fn heartbeat(
        &mut self,
        status: &NodeStatus,
        matches: &[String],
    ) -> ValkeyResult<HeartbeatReply> {
        let mut call = HEARTBEAT.key(self.item_key("node", &status.address.id));
        call.key(self.key("nodes")).key(self.key("lobby"));
        for name in matches {
            call.key(self.item_key("match", name));
        }
        call.arg(&status.address.id).arg(encode(status)).arg(self.lease_ms).arg(EXPIRY_MS);
        let (was_listed, ready, scripts, matches): (
            bool,
            Option<bool>,
            Option<Vec<u8>>,
            Vec<redis::Value>,
        ) = call.invoke(&mut self.connection)?;
        let matches = matches.into_iter().map(|value| {
            let (node, fence, has_report) =
                redis::from_redis_value(value).map_err(RedisError::from)?;
            Ok(StoredMatch { ownership: ownership(node, fence), has_report })
        });
        let scripts = scripts.and_then(|scripts| decode("the list of scripts", &scripts));
        Ok(HeartbeatReply {
            was_listed,
            is_complete: ready == Some(true),
            scripts,
            matches: matches.collect::<ValkeyResult<_>>()?,
        })
    }

    /// Whether it would refuse even the smallest file.
    pub fn is_full(&mut self) -> ValkeyResult<bool> {
        // The key is never there, so nothing is written.
        let written =
            cmd("SET").arg(self.key("nothing")).arg("").arg("XX").exec(&mut self.connection);
        Ok(!fits(written.map_err(ValkeyError::from))?)
    }

    /// Gives up a node's lease, so that the lobby need not wait for it to lapse.
    pub fn sign_off(&mut self, node: &str) -> ValkeyResult<()> {
        Ok(cmd("DEL")
            .arg(self.item_key("node", node))
            .arg(self.key(&node_stream(node)))
            .exec(&mut self.connection)?)
    }

    /// Gives a match to a node, or brings its spec up to date.
    pub fn put_spec(&mut self, name: &str, ownership: &Ownership, spec: &[u8]) -> ValkeyResult<()> {
        self.write(name, ownership, SPEC_FIELD, spec, &node_stream(&ownership.node)).map(drop)
    }

    /// Returns whether it was written, which it is only if the node still has this ownership.
    pub fn put_report(
        &mut self,
        name: &str,
        ownership: &Ownership,
        report: &MatchReport,
    ) -> ValkeyResult<bool> {
        self.write(name, ownership, "report", &encode(report), LOBBY_STREAM)
    }

    pub fn put_save(
        &mut self,
        name: &str,
        ownership: &Ownership,
        save: &[u8],
    ) -> ValkeyResult<bool> {
        self.write(name, ownership, "save", save, LOBBY_STREAM)
    }

    fn write(
        &mut self,
        name: &str,
        ownership: &Ownership,
        field: &str,
        value: &[u8],
        stream: &str,
    ) -> ValkeyResult<bool> {
        let mut call = WRITE.key(self.item_key("match", name));
        call.key(self.key(stream))
            .arg(name)
            .arg(&ownership.node)
            .arg(ownership.fence)
            .arg(field)
            .arg(value);
        // Only the lobby writes to the streams of nodes.
        let is_lobby = stream != LOBBY_STREAM;
        Ok(call.arg(EXPIRY_MS).arg(MAX_ENTRIES).arg(is_lobby).invoke(&mut self.connection)?)
    }

    pub fn spec(&mut self, name: &str) -> ValkeyResult<Option<(Ownership, MatchSpec)>> {
        Ok(self
            .read(name, SPEC_FIELD)?
            .and_then(|(ownership, bytes)| Some((ownership, decode("a brief", &bytes)?))))
    }

    pub fn report(&mut self, name: &str) -> ValkeyResult<Option<(Ownership, MatchReport)>> {
        Ok(self
            .read(name, "report")?
            .and_then(|(ownership, bytes)| Some((ownership, decode("a report", &bytes)?))))
    }

    /// Adds to a match's log, which must end at `offset`, and says whether it did.
    pub fn append_log(
        &mut self,
        name: &str,
        ownership: &Ownership,
        offset: usize,
        bytes: &[u8],
    ) -> ValkeyResult<bool> {
        let mut call = APPEND.key(self.item_key("match", name));
        call.key(self.item_key("log", name))
            .arg(&ownership.node)
            .arg(ownership.fence)
            .arg(offset)
            .arg(bytes)
            .arg(EXPIRY_MS);
        Ok(call.invoke(&mut self.connection)?)
    }

    pub fn log(&mut self, name: &str) -> ValkeyResult<Option<Vec<u8>>> {
        Ok(cmd("GET").arg(self.item_key("log", name)).query(&mut self.connection)?)
    }

    /// Puts a result where the lobby finds it, unless the lobby has stored it already. Returns
    /// whether it has.
    pub fn offer_result(&mut self, finished: &FinishedMatch) -> ValkeyResult<bool> {
        let id = finished.id();
        let mut call = OFFER_RESULT.key(self.key("results"));
        call.key(self.item_key("stored", &id)).key(self.key(LOBBY_STREAM));
        Ok(call
            .arg(id)
            .arg(encode_result(finished))
            .arg(EXPIRY_MS)
            .arg(MAX_ENTRIES)
            .invoke(&mut self.connection)?)
    }

    /// Those that the lobby has yet to acknowledge, oldest first.
    pub fn results(&mut self) -> ValkeyResult<Vec<FinishedMatch>> {
        let found: Vec<(String, Vec<u8>)> =
            cmd("HGETALL").arg(self.key("results")).query(&mut self.connection)?;
        let mut results = Vec::new();
        for (id, bytes) in found {
            match decode_result(&bytes) {
                Ok(finished) => results.push(finished),
                Err(why) => {
                    // Its node still has it, and puts it back.
                    tracing::warn!(
                        "the store's copy of the result {} is deleted, as {why}",
                        printable(&id, 80)
                    );
                    cmd("HDEL").arg(self.key("results")).arg(id).exec(&mut self.connection)?;
                }
            }
        }
        results.sort_by_key(|finished| finished.ended);
        Ok(results)
    }

    pub fn acknowledge(&mut self, id: &str) -> ValkeyResult<()> {
        let mut call = ACKNOWLEDGE.key(self.key("results"));
        Ok(call
            .key(self.item_key("stored", id))
            .arg(id)
            .arg(EXPIRY_MS)
            .invoke(&mut self.connection)?)
    }

    pub fn save(&mut self, name: &str) -> ValkeyResult<Option<Vec<u8>>> {
        Ok(self.read(name, "save")?.map(|(_, bytes)| bytes))
    }

    fn read(&mut self, name: &str, field: &str) -> ValkeyResult<Option<(Ownership, Vec<u8>)>> {
        let (node, fence, bytes): (_, _, Option<Vec<u8>>) = cmd("HMGET")
            .arg(self.item_key("match", name))
            .arg(&["node", "fence", field])
            .query(&mut self.connection)?;
        Ok(ownership(node, fence).zip(bytes))
    }

    /// Deletes a match and its log.
    pub fn release(&mut self, name: &str) -> ValkeyResult<()> {
        Ok(cmd("DEL")
            .arg(self.item_key("match", name))
            .arg(self.item_key("log", name))
            .exec(&mut self.connection)?)
    }

    pub fn drop_save(&mut self, name: &str) -> ValkeyResult<()> {
        Ok(cmd("HDEL").arg(self.item_key("match", name)).arg("save").exec(&mut self.connection)?)
    }

    /// Deletes every file but these.
    pub fn keep_only_files(&mut self, kept: &BTreeSet<ContentHash>) -> ValkeyResult<()> {
        for name in self.names("file")? {
            if !name.parse().is_ok_and(|hash| kept.contains(&hash)) {
                cmd("DEL").arg(self.item_key("file", name)).exec(&mut self.connection)?;
            }
        }
        Ok(())
    }

    pub fn match_names(&mut self) -> ValkeyResult<Vec<String>> {
        self.names("match")
    }

    fn names(&mut self, kind: &str) -> ValkeyResult<Vec<String>> {
        let start = self.item_key(kind, "");
        let mut cursor = 0;
        let mut names = Vec::new();
        loop {
            let mut scan = cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(format!("{start}*")).arg("COUNT").arg(1000);
            let (next, keys): (u64, Vec<String>) = scan.query(&mut self.connection)?;
            names.extend(keys.iter().filter_map(|key| key.strip_prefix(&start)).map(str::to_owned));
            if next == 0 {
                return Ok(names);
            }
            cursor = next;
        }
    }

    /// Renews the expiry of these files, and uploads those that Valkey lacks.
    pub fn upload_files(&mut self, hashes: &[ContentHash], content: &Content) -> ValkeyResult<()> {
        // `PEXPIRE` also answers whether the key is there.
        let mut batch = pipe();
        for hash in hashes {
            batch.cmd("PEXPIRE").arg(self.item_key("file", hash)).arg(EXPIRY_MS);
        }
        let present: Vec<bool> =
            if hashes.is_empty() { Vec::new() } else { batch.query(&mut self.connection)? };
        for (hash, _) in hashes.iter().zip(present).filter(|(_, is_present)| !is_present) {
            if let Some(file) = content.get(*hash) {
                let key = self.item_key("file", hash);
                cmd("SET")
                    .arg(key)
                    .arg(&**file)
                    .arg("PX")
                    .arg(EXPIRY_MS)
                    .exec(&mut self.connection)?;
            }
        }
        Ok(())
    }

    /// A file that does not match its hash is deleted, so that the next upload puts it right.
    pub fn file(&mut self, hash: ContentHash) -> ValkeyResult<Option<Vec<u8>>> {
        let key = self.item_key("file", hash);
        let file: Option<Vec<u8>> = cmd("GET").arg(&key).query(&mut self.connection)?;
        if file.as_ref().is_some_and(|file| ContentHash::of(file) != hash) {
            tracing::warn!("the store's copy of the file {hash} is damaged, and is deleted");
            cmd("DEL").arg(key).exec(&mut self.connection)?;
            return Ok(None);
        }
        Ok(file)
    }

    /// Waits a second at most for entries of a stream, hands over the names in them, and then
    /// deletes them.
    pub fn listen(
        &mut self,
        stream: &str,
        hand_over: impl FnOnce(Vec<String>),
    ) -> ValkeyResult<()> {
        let key = self.key(stream);
        // A stream has one reader, which deletes what it has read, so it always reads from the
        // start.
        let mut read = cmd("XREAD");
        read.arg("COUNT").arg(512).arg("BLOCK").arg(MAX_BLOCK_MS).arg("STREAMS").arg(&key).arg(0);
        let reply: Option<StreamReadReply> = read.query(&mut self.connection)?;
        let entries: Vec<_> =
            reply.into_iter().flat_map(|reply| reply.keys).flat_map(|stream| stream.ids).collect();
        if !entries.is_empty() {
            hand_over(entries.iter().filter_map(|entry| entry.get("match")).collect());
            let ids: Vec<_> = entries.into_iter().map(|entry| entry.id).collect();
            cmd("XDEL").arg(key).arg(ids).exec(&mut self.connection)?;
        }
        Ok(())
    }
}

fn ownership(node: Option<String>, fence: Option<u64>) -> Option<Ownership> {
    Some(Ownership { node: node?, fence: fence? })
}
