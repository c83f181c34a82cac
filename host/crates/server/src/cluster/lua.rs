//! Lua scripts, each of which Valkey runs atomically.
//!
//! At its `maxmemory`, Valkey refuses a script's first write if that may add to memory, and never a
//! later one. So the scripts for small records begin with a write that cannot add. Leases, specs,
//! reports and results then go on while Valkey is full, so that matches end and free their memory.
//! Only files, saves and logs are refused.

use std::sync::LazyLock;

use redis::Script;

/// Takes or renews the lobby's lease. Returns -1 if another lobby has it, 1 if this one had it, and
/// otherwise 0.
///
/// KEYS: the lobby, its version. ARGV: its id, the lease, whether it is ready, the scripts, the
/// version.
pub static CLAIM: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local holder = redis.call('HGET', KEYS[1], 'id')
        if holder and holder ~= ARGV[1] then return -1 end
        redis.call('DEL', KEYS[2])
        redis.call('HSET', KEYS[1], 'id', ARGV[1], 'ready', holder and ARGV[3] or 0, 'scripts', \
        ARGV[4])
        redis.call('PEXPIRE', KEYS[1], ARGV[2])
        redis.call('SET', KEYS[2], ARGV[5], 'PX', ARGV[2])
        return holder and 1 or 0",
    )
});

/// Renews a node's lease, and reads who owns each of its matches.
///
/// KEYS: the node, the set of nodes, the lobby, and the node's matches. ARGV: its id, its status,
/// the lease, the expiry.
pub static HEARTBEAT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local was_listed = redis.call('DEL', KEYS[1])
        redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
        redis.call('SADD', KEYS[2], ARGV[1])
        redis.call('PEXPIRE', KEYS[2], ARGV[4])
        local lobby = redis.call('HMGET', KEYS[3], 'ready', 'scripts')
        local matches = {}
        for index = 4, #KEYS do
            local owner = redis.call('HMGET', KEYS[index], 'node', 'fence')
            table.insert(matches, {owner[1], owner[2], redis.call('HEXISTS', KEYS[index], \
            'report')})
        end
        return {was_listed, lobby[1], lobby[2], matches}",
    )
});

/// Writes a field of a match, and names the match in a stream. Returns 0 if the node does not own
/// it.
///
/// KEYS: the match, a stream. ARGV: the match's name, the node, the fence, a field, its value, the
/// expiry, the stream's limit, and whether the lobby writes, which sets the node and the fence. A
/// node is checked against them.
pub static WRITE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if ARGV[4] ~= 'save' then redis.call('PEXPIRE', KEYS[1], ARGV[6]) end
        local owner = redis.call('HMGET', KEYS[1], 'node', 'fence')
        if owner[1] ~= ARGV[2] or owner[2] ~= ARGV[3] then
            if ARGV[8] ~= '1' then return 0 end
            redis.call('HSET', KEYS[1], 'node', ARGV[2], 'fence', ARGV[3])
            redis.call('HDEL', KEYS[1], 'report')
        end
        redis.call('HSET', KEYS[1], ARGV[4], ARGV[5])
        redis.call('PEXPIRE', KEYS[1], ARGV[6])
        redis.call('XADD', KEYS[2], 'MAXLEN', '~', ARGV[7], '*', 'match', ARGV[1])
        redis.call('PEXPIRE', KEYS[2], ARGV[6])
        return 1",
    )
});

/// Adds to a match's log.
///
/// KEYS: the match, its log. ARGV: the node, the fence, an offset, the log from there on, the
/// expiry. From offset 0 it replaces the log. Nothing is written unless the node has the match and
/// the log ends at the offset.
pub static APPEND: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local owner = redis.call('HMGET', KEYS[1], 'node', 'fence')
        if owner[1] ~= ARGV[1] or owner[2] ~= ARGV[2] then return 0 end
        if ARGV[3] == '0' then
            redis.call('SET', KEYS[2], ARGV[4])
        elseif redis.call('STRLEN', KEYS[2]) == tonumber(ARGV[3]) then
            redis.call('APPEND', KEYS[2], ARGV[4])
        else
            return 0
        end
        redis.call('PEXPIRE', KEYS[2], ARGV[5])
        return 1",
    )
});

/// Hands the lobby a result, unless it has left a receipt for it.
///
/// KEYS: the results, this one's receipt, the lobby's stream. ARGV: its id, the result, the expiry,
/// the stream's limit. Returns whether there was a receipt.
pub static OFFER_RESULT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if redis.call('DEL', KEYS[2]) == 1 then return 1 end
        if redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[2]) == 1 then
            redis.call('XADD', KEYS[3], 'MAXLEN', '~', ARGV[4], '*', 'match', ARGV[1])
            redis.call('PEXPIRE', KEYS[3], ARGV[3])
        end
        redis.call('PEXPIRE', KEYS[1], ARGV[3])
        return 0",
    )
});

/// Replaces a result with a receipt, which tells its node to delete it.
///
/// KEYS: the results, this one's receipt. ARGV: its id, the expiry.
pub static ACKNOWLEDGE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "redis.call('HDEL', KEYS[1], ARGV[1])
        redis.call('SET', KEYS[2], 1, 'PX', ARGV[2])",
    )
});
