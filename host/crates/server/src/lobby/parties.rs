//! Parties and private rooms. Both are people who have followed one link, and who play once all of
//! them are ready.

use retick_queue::PlayerId;

use super::people::Person;
use super::{Lobby, random_word};
use crate::http::protocol::{LobbyEvent, Party, PartyRequest};
use crate::storage::database::{Membership, now_ms};

const MAX_MEMBERS: usize = 32;
const CODE_DIGITS: usize = 12;

impl Lobby {
    pub(super) fn party_request(
        &mut self,
        id: PlayerId,
        request: PartyRequest,
    ) -> Result<(), String> {
        match request {
            PartyRequest::Create { private } => {
                self.move_to(
                    id,
                    Some(Membership { code: random_word(CODE_DIGITS)?, private, since: now_ms() }),
                );
            }
            PartyRequest::Join { code } => {
                let members = self.members(&code.trim().to_lowercase());
                let last = members.last().and_then(|last| last.record.party.clone());
                let last = last.ok_or("that party or room has closed; ask for a new link")?;
                if members.iter().any(|member| member.record.id == id) {
                    return Ok(());
                }
                if members.len() >= MAX_MEMBERS {
                    return Err(format!("that party or room is full, with {MAX_MEMBERS} people"));
                }
                self.move_to(id, Some(Membership { since: now_ms().max(last.since + 1), ..last }));
            }
            PartyRequest::Remove { player } => {
                let code = |id| Some(&self.people.get(&id)?.record.party.as_ref()?.code);
                if self.group(id).first() != Some(&id)
                    || code(id).is_none()
                    || code(id) != code(player)
                {
                    return Err("only the leader can remove someone, and only a member".into());
                }
                self.note(player, "the leader has removed you");
                // They have the link, so the others get a new one.
                let new_code = random_word(CODE_DIGITS)?;
                let old_code =
                    self.people[&id].record.party.as_ref().map(|party| party.code.clone());
                self.move_to(player, None);
                self.change_code(&old_code.unwrap_or_default(), &new_code);
            }
            PartyRequest::Leave => self.move_to(id, None),
        }
        Ok(())
    }

    fn change_code(&mut self, old: &str, new: &str) {
        let members: Vec<_> = self.members(old).iter().map(|member| member.record.id).collect();
        for id in members {
            if let Some(party) =
                self.people.get_mut(&id).and_then(|person| person.record.party.as_mut())
            {
                party.code = new.into();
            }
            self.save(id);
        }
        self.show_parties();
    }

    /// Tells the others why their party cannot play, and gives the reason as it is put to the one
    /// who has found out.
    pub(super) fn share_refusal(&self, id: PlayerId, reason: &str) -> String {
        let group = self.group(id);
        let worded = |member: PlayerId| match group
            .first()
            .and_then(|leader| self.people.get(leader))
        {
            _ if group.len() < 2 => reason.to_owned(),
            Some(leader) if leader.record.id != member => {
                format!("{reason}; {} chooses for all", leader.record.name)
            }
            _ => format!(
                "{reason}; your ticks and wishes count for all, so change them if they are the cause"
            ),
        };
        for member in group.iter().filter(|member| **member != id) {
            self.note(*member, worded(*member));
        }
        worded(id)
    }

    /// For each member who has gone and is still waited for, the seconds until the rest play
    /// without them.
    fn absentees(&self, code: &str) -> Vec<(PlayerId, u64)> {
        let gone = self.members(code).into_iter().filter(|member| member.guest.is_none());
        let left = |member: &Person| {
            (member.left_at + self.shared.config.reconnect).checked_sub(self.now())
        };
        gone.filter_map(|member| Some((member.record.id, left(member)?.as_secs() + 1))).collect()
    }

    /// Whoever moves stops waiting, so that nobody plays in company that they did not press Play
    /// for.
    pub(super) fn move_to(&mut self, id: PlayerId, party: Option<Membership>) {
        let Some(person) =
            self.people.get(&id).filter(|person| party.is_some() || person.record.party.is_some())
        else {
            return;
        };
        let former =
            person.record.party.as_ref().map_or(Vec::new(), |party| self.members(&party.code));
        let companion = former.iter().map(|other| other.record.id).find(|other| *other != id);
        if person.is_ready {
            self.tell(id, LobbyEvent::Left);
        }
        self.stop_waiting(id);
        self.people.entry(id).and_modify(|person| person.record.party = party);
        self.save(id);
        for id in companion.into_iter().chain([id]) {
            self.requeue(id);
        }
        self.show_parties();
    }

    /// Those who would play together with a player now, leader first. A member who has been away
    /// for longer than a seat is kept is not waited for.
    pub(super) fn group(&self, id: PlayerId) -> Vec<PlayerId> {
        let Some(person) = self.people.get(&id) else { return Vec::new() };
        let Some(party) = &person.record.party else { return vec![id] };
        let counts = |member: &&Person| {
            member.guest.is_some() || self.now() < member.left_at + self.shared.config.reconnect
        };
        self.members(&party.code)
            .into_iter()
            .filter(counts)
            .map(|member| member.record.id)
            .collect()
    }

    /// In the order in which they joined.
    fn members(&self, code: &str) -> Vec<&Person> {
        let since = |person: &Person| {
            person.record.party.as_ref().filter(|it| it.code == code).map(|it| it.since)
        };
        let mut members: Vec<_> =
            self.people.values().filter(|person| since(person).is_some()).collect();
        members.sort_by_key(|person| since(person));
        members
    }

    /// Queues each party that waited only for a member who has not come back.
    pub(super) fn stop_waiting_for_absentees(&mut self) {
        let is_held = |person: &Person| {
            person.is_ready && person.ticket.is_none() && person.record.party.is_some()
        };
        let held: Vec<_> =
            self.people.iter().filter(|(_, person)| is_held(person)).map(|(id, _)| *id).collect();
        for id in held {
            if self.group(id).first() == Some(&id) {
                self.requeue(id);
            }
        }
    }

    /// Tells each visitor of their party, if it has changed.
    pub(super) fn show_parties(&mut self) {
        let mut changed = Vec::new();
        let mut parties = std::collections::HashMap::new();
        for (id, person) in self.people.iter().filter(|(_, person)| person.guest.is_some()) {
            let party = person.record.party.as_ref().map(|Membership { code, private, .. }| {
                &*parties.entry(code).or_insert_with(|| Party {
                    code: code.clone(),
                    private: *private,
                    absent: self.absentees(code),
                    leader: self.group(*id).first().copied(),
                    members: self
                        .members(code)
                        .into_iter()
                        .map(|member| self.presence(member))
                        .collect(),
                })
            });
            if party != person.party_shown.as_ref() {
                changed.push((*id, party.cloned()));
            }
        }
        for (id, party) in changed {
            self.tell(id, LobbyEvent::Party { party: party.clone() });
            self.people.entry(id).and_modify(|person| person.party_shown = party);
        }
    }
}
