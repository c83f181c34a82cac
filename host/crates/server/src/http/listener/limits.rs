//! Limits on how many connections each address has, and on how often it opens them.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use retick_core::rate_limit::RateLimiter;

/// A full server still takes this many connections from its own machine, so that the admin gets in.
const RESERVE: usize = 64;

/// Arrivals from one address must be this far apart, once they have used up a burst.
const ARRIVAL_INTERVAL: Duration = Duration::from_secs(1);
/// The most addresses whose rate is tracked, which bounds the memory. Past it, all start afresh.
const MAX_TRACKED_ADDRESSES: usize = 65_536;

/// Counts connections, in all and by address. Clones share the counts.
#[derive(Clone)]
pub struct ConnectionLimiter {
    counts: Arc<Mutex<Counts>>,
    max: usize,
    max_per_address: usize,
}

#[derive(Default)]
struct Counts {
    all: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// One connection counts against the limits until this is dropped.
pub struct ConnectionPermit {
    limiter: ConnectionLimiter,
    address: Option<IpAddr>,
}

/// A rate limit for each address.
pub struct ArrivalLimiter {
    limiters: Mutex<HashMap<IpAddr, RateLimiter>>,
    burst: u32,
    epoch: Instant,
}

impl ConnectionLimiter {
    pub fn new(max: usize, max_per_address: usize) -> Self {
        Self { counts: Arc::default(), max, max_per_address }
    }

    pub fn count(&self) -> usize {
        self.counts().all
    }

    /// Without an address, or from this machine, only the limit on all applies.
    pub fn enter(&self, address: Option<IpAddr>) -> Option<ConnectionPermit> {
        let reserve = if address.is_some_and(is_own_machine) { RESERVE } else { 0 };
        let address = address.and_then(subscriber);
        let mut counts = self.counts();
        let own = address.and_then(|address| counts.by_address.get(&address).copied()).unwrap_or(0);
        if counts.all >= self.max.saturating_add(reserve) || own >= self.max_per_address {
            return None;
        }
        counts.all += 1;
        if let Some(address) = address {
            counts.by_address.insert(address, own + 1);
        }
        Some(ConnectionPermit { limiter: self.clone(), address })
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock()
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let mut counts = self.limiter.counts();
        counts.all -= 1;
        // An address with no connection left stays out of the map, which would otherwise only grow.
        if let Some(address) = self.address
            && let Some(count @ 2..) = counts.by_address.remove(&address)
        {
            counts.by_address.insert(address, count - 1);
        }
    }
}

impl ArrivalLimiter {
    pub fn new(burst: u32) -> Self {
        Self { limiters: Mutex::default(), burst, epoch: Instant::now() }
    }

    pub fn allows(&self, address: IpAddr) -> bool {
        self.allows_at(address, self.epoch.elapsed())
    }

    fn allows_at(&self, address: IpAddr, now: Duration) -> bool {
        let Some(address) = subscriber(address) else { return true };
        let mut limiters = self.limiters.lock();
        if limiters.len() >= MAX_TRACKED_ADDRESSES {
            limiters.clear();
        }
        limiters
            .entry(address)
            .or_insert(RateLimiter::new(self.burst, ARRIVAL_INTERVAL))
            .try_spend(now)
    }
}

pub fn is_own_machine(address: IpAddr) -> bool {
    [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
        .contains(&address.to_canonical())
}

/// The address that a client is counted under, which is shared within an IPv6 subscriber's network.
/// This machine is not counted.
fn subscriber(address: IpAddr) -> Option<IpAddr> {
    (!is_own_machine(address)).then(|| retick_lobby::subscriber(address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_limited_for_each_subscriber_and_in_all() {
        let limiter = ConnectionLimiter::new(128, 32);
        let from = |network: u16| -> Vec<_> {
            (0..100)
                .filter_map(|host| {
                    limiter.enter(Some([0xfd00, network, 0, 0, 0, 0, 0, host].into()))
                })
                .collect()
        };
        let permits: Vec<_> = (0..5).map(from).collect();
        assert_eq!(permits.iter().map(Vec::len).collect::<Vec<_>>(), [32, 32, 32, 32, 0]);
        assert!(limiter.enter(None).is_none());
        let own: Vec<_> =
            (0..100).filter_map(|_| limiter.enter(Some(Ipv4Addr::LOCALHOST.into()))).collect();
        assert_eq!(own.len(), RESERVE);
        drop((permits, own));
        assert!(limiter.count() == 0 && limiter.counts().by_address.is_empty());
    }

    #[test]
    fn after_a_burst_an_address_comes_once_a_second() {
        let limiter = ArrivalLimiter::new(4);
        let come = |address: [u8; 4], seconds: u32| {
            (0..10)
                .filter(|_| limiter.allows_at(address.into(), ARRIVAL_INTERVAL * seconds))
                .count()
        };
        assert_eq!(
            [come([10, 0, 0, 1], 0), come([10, 0, 0, 1], 2), come([10, 0, 0, 1], 100)],
            [4, 2, 4]
        );
        assert_eq!([come([10, 0, 0, 2], 0), come([127, 0, 0, 1], 0)], [4, 10]);
    }
}
