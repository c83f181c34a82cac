//! Parties and private rooms. Both are people who have followed one link, and who play once all of
//! them are ready.

use std::collections::HashMap;

use retick_queue::PlayerId;

use crate::Lobby;
use crate::people::Person;
use crate::protocol::{LobbyEvent, Party, PartyRequest};
use crate::storage::Membership;

const MAX_MEMBERS: usize = 32;
const CODE_DIGITS: usize = 12;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PartyError {
    #[error("that party or room has closed; ask for a new link")]
    Closed,
    #[error("that party or room is full, with {MAX_MEMBERS} people")]
    Full,
    #[error("only the leader can remove someone, and only a member")]
    NotAllowed,
}

impl Lobby {
    pub(crate) fn handle_party_request(
        &mut self,
        player: PlayerId,
        request: PartyRequest,
    ) -> Result<(), PartyError> {
        match request {
            PartyRequest::Create { private } => {
                let code = self.secrets.hex(CODE_DIGITS);
                self.set_party(player, Some(Membership { code, private, since: self.now.unix_ms }));
            }
            PartyRequest::Join { code } => self.join_party(player, &code.trim().to_lowercase())?,
            PartyRequest::Remove { player: member } => self.remove_from_party(player, member)?,
            PartyRequest::Leave => self.set_party(player, None),
        }
        Ok(())
    }

    fn join_party(&mut self, player: PlayerId, code: &str) -> Result<(), PartyError> {
        let members = self.people.party_members(code);
        let newest = members.last().and_then(|member| member.record.party.clone());
        let newest = newest.ok_or(PartyError::Closed)?;
        if members.iter().any(|member| member.record.id == player) {
            return Ok(());
        }
        if members.len() >= MAX_MEMBERS {
            return Err(PartyError::Full);
        }
        // The times give the order of the members, even if the clock has been set back.
        let since = self.now.unix_ms.max(newest.since + 1);
        self.set_party(player, Some(Membership { since, ..newest }));
        Ok(())
    }

    fn remove_from_party(&mut self, leader: PlayerId, member: PlayerId) -> Result<(), PartyError> {
        let code_of = |player| self.people.get(&player).and_then(Person::party_code);
        let old_code = code_of(leader).ok_or(PartyError::NotAllowed)?.to_owned();
        if !self.is_leader(leader) || code_of(member) != Some(&old_code) {
            return Err(PartyError::NotAllowed);
        }
        self.note(member, "the leader has removed you");
        self.set_party(member, None);

        // The one who was removed has the link, so the others get a new one.
        let new_code = self.secrets.hex(CODE_DIGITS);
        for player in self.people.ids_where(|person| person.party_code() == Some(&old_code)) {
            if let Some(party) =
                self.people.get_mut(&player).and_then(|person| person.record.party.as_mut())
            {
                party.code.clone_from(&new_code);
            }
            self.save(player);
        }
        self.send_parties();
        Ok(())
    }

    /// Whoever moves stops waiting, so that nobody plays in company that they did not press Play
    /// for.
    pub(crate) fn set_party(&mut self, player: PlayerId, party: Option<Membership>) {
        let Some(person) = self.people.get(&player) else { return };
        if party.is_none() && person.record.party.is_none() {
            return;
        }
        let former =
            person.party_code().map(|code| self.people.party_members(code)).unwrap_or_default();
        let companion =
            former.iter().map(|member| member.record.id).find(|member| *member != player);
        if person.is_ready {
            self.send_to(player, LobbyEvent::Left);
        }
        self.stop_waiting(player);
        if let Some(person) = self.people.get_mut(&player) {
            person.record.party = party;
        }
        self.save(player);
        // The former party may have been waiting for this player alone.
        if let Some(companion) = companion {
            self.requeue(companion);
        }
        self.requeue(player);
        self.send_parties();
    }

    /// Those who would play together with a player now, leader first. A member who has been away
    /// for longer than the reconnect time is not waited for.
    pub(crate) fn group(&self, player: PlayerId) -> Vec<PlayerId> {
        let Some(person) = self.people.get(&player) else { return Vec::new() };
        let Some(code) = person.party_code() else { return vec![player] };
        let counts = |member: &&Person| {
            member.visit.is_some() || self.now.elapsed < member.left_at + self.options.reconnect
        };
        self.people
            .party_members(code)
            .into_iter()
            .filter(counts)
            .map(|member| member.record.id)
            .collect()
    }

    /// Someone in no party leads themselves.
    pub(crate) fn is_leader(&self, player: PlayerId) -> bool {
        self.group(player).first() == Some(&player)
    }

    /// Tells the others why their party cannot play, and gives the text for the member who has
    /// found out.
    pub(crate) fn share_refusal(&mut self, player: PlayerId, reason: &str) -> String {
        let group = self.group(player);
        let [leader, _, ..] = group[..] else { return reason.into() };
        let for_leader = format!(
            "{reason}; your ticks and wishes count for all, so change them if they are the cause"
        );
        let for_member = format!("{reason}; {} chooses for all", self.people[&leader].record.name);
        let text_for =
            |member| if member == leader { for_leader.clone() } else { for_member.clone() };
        for member in group.into_iter().filter(|member| *member != player) {
            self.note(member, text_for(member));
        }
        text_for(player)
    }

    /// Queues each party that is ready and has no ticket. It may have waited for a member who has
    /// not come back, or for the scoring script.
    pub(crate) fn queue_held_parties(&mut self) {
        let is_held = |person: &Person| {
            person.is_ready && person.ticket.is_none() && person.record.party.is_some()
        };
        for player in self.people.ids_where(is_held) {
            if self.is_leader(player) {
                self.requeue(player);
            }
        }
    }

    /// Tells each visitor of their party, if it has changed.
    pub(crate) fn send_parties(&mut self) {
        let mut changes = Vec::new();
        let mut parties = HashMap::new();
        for (player, person) in self.people.iter().filter(|(_, person)| person.visit.is_some()) {
            let party = person.record.party.as_ref().map(|membership| {
                &*parties
                    .entry(&membership.code)
                    .or_insert_with(|| self.describe_party(*player, membership))
            });
            if party != person.party_shown.as_ref() {
                changes.push((*player, party.cloned()));
            }
        }
        for (player, party) in changes {
            self.send_to(player, LobbyEvent::Party { party: party.clone() });
            if let Some(person) = self.people.get_mut(&player) {
                person.party_shown = party;
            }
        }
    }

    fn describe_party(&self, member: PlayerId, membership: &Membership) -> Party {
        let members = self.people.party_members(&membership.code);
        let absent = members.iter().filter(|member| member.visit.is_none()).filter_map(|member| {
            let left = (member.left_at + self.options.reconnect).checked_sub(self.now.elapsed)?;
            Some((member.record.id, left.as_secs() + 1))
        });
        Party {
            code: membership.code.clone(),
            private: membership.private,
            leader: self.group(member).first().copied(),
            absent: absent.collect(),
            members: members.iter().map(|member| self.presence(member)).collect(),
        }
    }
}
