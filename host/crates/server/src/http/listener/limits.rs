//! Limits on how many there are from each address, and on how often they come.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use retick_core::rate_limit::RateLimiter;

/// A full server still has these places for its own machine, so that the admin gets in.
const RESERVE: usize = 64;

/// Arrivals from one address must be this far apart, once they have used up a burst.
const GAP: Duration = Duration::from_secs(1);
/// The most addresses whose pace is known. Past it, all start afresh.
const MAX_PACED: usize = 65_536;

/// Those who hold a place. Clones share them.
#[derive(Clone)]
pub struct ConnectionLimiter {
    counts: Arc<Mutex<Counts>>,
    most: usize,
    most_per_address: usize,
}

#[derive(Default)]
struct Counts {
    all: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// Dropping it frees the place.
pub struct ConnectionPermit(ConnectionLimiter, Option<IpAddr>);

/// A rate limit for each address.
pub struct ArrivalLimiter {
    limiters: Mutex<HashMap<IpAddr, RateLimiter>>,
    burst: u32,
    epoch: Instant,
}

impl ConnectionLimiter {
    pub fn new(most: usize, most_per_address: usize) -> Self {
        Self { counts: Arc::default(), most, most_per_address }
    }

    pub fn count(&self) -> usize {
        self.counts().all
    }

    /// Without an address, or from this machine, only the limit on all applies.
    pub fn enter(&self, address: Option<IpAddr>) -> Option<ConnectionPermit> {
        let most =
            self.most.saturating_add(if address.is_some_and(is_own_machine) { RESERVE } else { 0 });
        let address = address.and_then(subscriber);
        let mut counts = self.counts();
        let own = address.and_then(|address| counts.by_address.get(&address).copied()).unwrap_or(0);
        (counts.all < most && own < self.most_per_address).then(|| {
            counts.all += 1;
            counts.by_address.extend(address.map(|address| (address, own + 1)));
            ConnectionPermit(self.clone(), address)
        })
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock()
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let mut counts = self.0.counts();
        counts.all -= 1;
        if let Some((address, count @ 2..)) =
            self.1.and_then(|address| counts.by_address.remove_entry(&address))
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
        if limiters.len() >= MAX_PACED {
            limiters.clear();
        }
        limiters.entry(address).or_insert(RateLimiter::new(self.burst, GAP)).try_spend(now)
    }
}

pub fn is_own_machine(address: IpAddr) -> bool {
    [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
        .contains(&address.to_canonical())
}

/// Whom an address counts against. This machine's is nobody's.
fn subscriber(address: IpAddr) -> Option<IpAddr> {
    (!is_own_machine(address)).then(|| retick_lobby::subscriber(address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_limited_for_each_subscriber_and_in_all() {
        let crowd = ConnectionLimiter::new(128, 32);
        let from = |network: u16| -> Vec<_> {
            (0..100)
                .filter_map(|host| crowd.enter(Some([0xfd00, network, 0, 0, 0, 0, 0, host].into())))
                .collect()
        };
        let places: Vec<_> = (0..5).map(from).collect();
        assert_eq!(places.iter().map(Vec::len).collect::<Vec<_>>(), [32, 32, 32, 32, 0]);
        assert!(crowd.enter(None).is_none());
        let own: Vec<_> =
            (0..100).filter_map(|_| crowd.enter(Some(Ipv4Addr::LOCALHOST.into()))).collect();
        assert_eq!(own.len(), RESERVE);
        drop((places, own));
        assert!(crowd.count() == 0 && crowd.counts().by_address.is_empty());
    }

    #[test]
    fn after_a_burst_an_address_comes_once_a_second() {
        let pace = ArrivalLimiter::new(4);
        let come = |address: [u8; 4], seconds: u32| {
            (0..10).filter(|_| pace.allows_at(address.into(), GAP * seconds)).count()
        };
        assert_eq!(
            [come([10, 0, 0, 1], 0), come([10, 0, 0, 1], 2), come([10, 0, 0, 1], 100)],
            [4, 2, 4]
        );
        assert_eq!([come([10, 0, 0, 2], 0), come([127, 0, 0, 1], 0)], [4, 10]);
    }
}
