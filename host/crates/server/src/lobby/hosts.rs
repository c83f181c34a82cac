//! The hosts that a lobby's matches run on.

use retick_lobby::Input;
use retick_lobby::host::MatchId;

use crate::cluster::ClusterHost;
use crate::matches::host::MatchHost;
use crate::matches::local_host::LocalHost;

/// With a cluster, every new match goes to its nodes. This machine may still have matches from
/// before a restart without one.
pub(super) struct Hosts {
    pub local: LocalHost,
    pub cluster: Option<ClusterHost>,
}

impl Hosts {
    pub fn for_new_matches(&mut self) -> &mut dyn MatchHost {
        match &mut self.cluster {
            Some(cluster) => cluster,
            None => &mut self.local,
        }
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut dyn MatchHost> {
        let cluster = self.cluster.as_mut().map(|cluster| cluster as &mut dyn MatchHost);
        [&mut self.local as &mut dyn MatchHost].into_iter().chain(cluster)
    }

    pub fn of_match(&mut self, id: MatchId) -> Option<&mut dyn MatchHost> {
        self.all().find(|host| host.has_match(id))
    }

    pub fn poll_input(&mut self) -> Option<Input> {
        self.all().find_map(|host| host.poll_input())
    }
}
