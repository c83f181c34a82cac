//! Chooses the games that could start now.
//!
//! Every such game has a marked ticket in it, so the search starts from those. Where few tickets
//! compete for the same games, they are divided exactly. In a crowd, each marked ticket in turn
//! takes the best game that it can find.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::exact::{MAX_EXACT, Part, divide};
use crate::judge::{Constraints, Evaluator, PlanScore, overdue};
use crate::offer::Cell;
use crate::pool::{Entry, Pool, Slot};
use crate::seating::pick;

/// With up to so many marked tickets, there is time to plan in several ways and to mend the best
/// plan.
const FEW: usize = 64;
/// The games that a ticket compares when few are marked, and when many are.
const GAMES_WHEN_FEW: usize = 48;
const GAMES_WHEN_MANY: usize = 3;
/// The tickets that are compared for a game, for each of its seats.
const CHOICE: usize = 4;

/// A game and who would play it.
#[derive(Clone, Debug)]
pub struct Group {
    pub cell: Cell,
    pub worth: PlanScore,
    pub slots: Vec<Slot>,
}

/// Its groups' tickets are [lifted](Pool::lift).
#[derive(Default)]
pub struct Grouping {
    pub groups: Vec<Group>,
    /// Tickets that had a chance of a game, whether or not they got one.
    pub contenders: Vec<Slot>,
    /// The marked tickets that were not reached before there were enough games.
    pub unreached: Vec<Slot>,
    is_guess: bool,
}

/// What a ticket in a crowd seeks first.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Players,
    Satisfaction,
}

struct Planner<'a> {
    pool: &'a mut Pool,
    setting: Constraints,
    /// The most games to plan.
    limit: usize,
    is_few: bool,
    /// No ticket before this slot can have a game any more. In a rush, that saves looking past all
    /// who have one.
    start: Slot,
    /// Games that enough people accept, but whose seats their parties cannot fill.
    unfillable: HashSet<Cell>,
}

/// Plans up to about `limit` games, around these tickets.
pub fn plan(
    pool: &mut Pool,
    setting: Constraints,
    mut marked: Vec<Slot>,
    limit: usize,
) -> Grouping {
    marked.sort_by_cached_key(|slot| (Reverse(overdue(&pool[*slot])), pool[*slot].age()));
    let mut planner = Planner {
        pool,
        setting,
        limit,
        is_few: marked.len() <= FEW,
        start: 0,
        unfillable: HashSet::new(),
    };
    if !planner.is_few {
        return planner.attempt(&marked, Goal::Satisfaction);
    }
    let mut best = planner.attempt(&marked, Goal::Players);
    if !best.is_guess || marked.len() == 1 {
        return best;
    }
    planner.set_lifted(&best.groups, false);
    let mut pickiest = marked.clone();
    pickiest.sort_by_cached_key(|slot| planner.quorums(*slot).len());
    for (order, goal) in
        [(&marked, Goal::Satisfaction), (&pickiest, Goal::Players), (&pickiest, Goal::Satisfaction)]
    {
        let other = planner.attempt(order, goal);
        planner.set_lifted(&other.groups, false);
        if total(&other.groups) > total(&best.groups) {
            best = other;
        }
    }
    planner.set_lifted(&best.groups, true);
    best.contenders.extend(marked);
    planner.mend(&mut best);
    best
}

fn total(groups: &[Group]) -> PlanScore {
    groups.iter().fold(PlanScore::default(), |sum, group| sum + group.worth)
}

impl Planner<'_> {
    fn attempt(&mut self, marked: &[Slot], goal: Goal) -> Grouping {
        let mut plan = Grouping::default();
        self.unfillable.clear();
        for (reached, &slot) in marked.iter().enumerate() {
            if plan.groups.len() >= self.limit {
                plan.unreached = marked[reached..].into();
                break;
            }
            let quorums = if self.pool.is_lifted(slot) { Vec::new() } else { self.quorums(slot) };
            if quorums.is_empty() {
                continue;
            }
            if !self.is_few {
                self.start = self.pool.first_hopeful(self.start);
            }
            let groups = match self.rivals(slot, &quorums) {
                Some(rivals) => {
                    plan.contenders.extend(&rivals);
                    self.divide(rivals)
                }
                None => {
                    plan.is_guess = true;
                    Vec::from_iter(self.best_for(slot, quorums, goal, &mut plan.contenders))
                }
            };
            self.set_lifted(&groups, true);
            plan.groups.extend(groups);
        }
        plan
    }

    /// The games that a ticket and enough others accept, with its points and their number.
    fn quorums(&self, slot: Slot) -> Vec<(Cell, i32, i32)> {
        let mut quorums = Vec::<(Cell, i32, i32)>::new();
        self.pool.each_quorum(slot, |cell, points, count| quorums.push((cell, points, count)));
        quorums.retain(|(cell, ..)| self.unfillable.is_empty() || !self.unfillable.contains(cell));
        quorums
    }

    /// Everyone who competes with a ticket for a game, directly or through others, if they are few.
    fn rivals(&self, slot: Slot, quorums: &[(Cell, i32, i32)]) -> Option<Vec<Slot>> {
        let mut rivals = vec![slot];
        let mut seen = HashSet::new();
        for next in 0.. {
            let further;
            let quorums = match rivals.get(next) {
                None => break,
                Some(_) if next == 0 => quorums,
                Some(rival) => {
                    further = self.quorums(*rival);
                    &further
                }
            };
            for (cell, ..) in quorums.iter().filter(|(cell, ..)| seen.insert(*cell)) {
                for (other, _) in self.pool.acceptors(*cell, self.start) {
                    if !rivals.contains(&other) {
                        rivals.push(other);
                    }
                    if rivals.len() > MAX_EXACT {
                        return None;
                    }
                }
            }
        }
        Some(rivals)
    }

    fn divide(&self, mut slots: Vec<Slot>) -> Vec<Group> {
        slots.sort_by_key(|slot| self.pool[*slot].age());
        let group = |(cell, worth, positions): Part| Group {
            cell,
            worth,
            slots: positions.into_iter().map(|position| slots[position]).collect(),
        };
        divide(&self.judge(), &self.entries(&slots)).into_iter().map(group).collect()
    }

    /// The best of a few games with this ticket in it. It finds one if there is any.
    fn best_for(
        &mut self,
        slot: Slot,
        quorums: Vec<(Cell, i32, i32)>,
        goal: Goal,
        contenders: &mut Vec<Slot>,
    ) -> Option<Group> {
        let promise = |&(cell, points, count): &(Cell, i32, i32)| {
            let seats = self.pool.offer.shapes[cell.shape].seats as i32;
            (
                Reverse(if goal == Goal::Players {
                    (seats, points, count)
                } else {
                    (points, seats, count)
                }),
                cell,
            )
        };
        // The best map of each shape comes first, so that the few that are compared differ in more
        // than the map.
        let shapes = quorums.chunk_by(|a, b| a.0.shape == b.0.shape);
        let mut first: Vec<_> = shapes
            .filter_map(|row| row.iter().max_by_key(|(_, points, count)| (*points, *count)))
            .map(promise)
            .collect();
        first.sort_unstable();
        let first: Vec<_> = first.into_iter().map(|(_, cell)| cell).collect();
        let wanted = if self.is_few { GAMES_WHEN_FEW } else { GAMES_WHEN_MANY };
        let mut rest = Vec::new();
        if self.is_few {
            rest.extend(quorums.iter().filter(|(cell, ..)| !first.contains(cell)).map(promise));
            rest.sort_unstable();
        }
        let mut found = Vec::new();
        for cells in [first, rest.into_iter().map(|(_, cell)| cell).collect()] {
            found.extend(cells.into_iter().filter_map(|cell| self.fill(slot, cell)).take(wanted));
        }
        if found.is_empty() && !self.is_few {
            found.extend(quorums.iter().find_map(|(cell, ..)| self.fill(slot, *cell)));
        }
        contenders.extend(found.iter().flat_map(|group| &group.slots));
        let merit = |group: &Group| {
            let PlanScore { overdue, players, satisfaction, .. } = group.worth;
            let mean = satisfaction / i64::from(players);
            (
                overdue,
                if goal == Goal::Players {
                    (players.into(), satisfaction)
                } else {
                    (mean, players.into())
                },
            )
        };
        let slots = found.into_iter().rev().max_by_key(merit)?.slots;
        let (cell, worth) = self.judge().best_game(&self.entries(&slots))?;
        Some(Group { cell, worth, slots })
    }

    /// A ticket and the others who would like a game most, out of the oldest who accept it.
    fn fill(&mut self, slot: Slot, cell: Cell) -> Option<Group> {
        let pool = &*self.pool;
        let at = self.setting.at;
        let rated = |(slot, points): (Slot, i32)| (slot, pool[slot].profile.satisfaction(points));
        let own = rated((slot, pool[slot].profile.points(&pool.offer, cell)));
        let mut others =
            pool.acceptors(cell, self.start).filter(|(other, _)| *other != slot).map(rated);
        let mut choice = vec![own];
        let mut more = CHOICE * pool.offer.shapes[cell.shape].seats as usize;
        loop {
            let before = choice.len();
            choice.extend(others.by_ref().take(more));
            choice[1..].sort_by(|(a, likes), (b, other_likes)| {
                overdue(&pool[*b]).cmp(&overdue(&pool[*a])).then(other_likes.total_cmp(likes))
            });
            let entries: Vec<_> = choice.iter().map(|(slot, _)| &pool[*slot]).collect();
            if let Some(picked) = pick(&pool.offer, cell.shape, &entries, 1, at) {
                let satisfaction: f64 =
                    picked.iter().map(|at| choice[*at].1 * f64::from(entries[*at].size())).sum();
                let worth =
                    PlanScore::of(picked.iter().map(|at| entries[*at]), satisfaction as f32);
                return Some(Group {
                    cell,
                    worth,
                    slots: picked.iter().map(|at| choice[*at].0).collect(),
                });
            }
            if choice.len() < before + more {
                if pick(&pool.offer, cell.shape, &entries, 0, at).is_none() {
                    drop(others);
                    self.unfillable.insert(cell);
                }
                return None;
            }
            more *= 4;
        }
    }

    /// Tries to make room for those who are left over, by dividing them afresh with the tickets of
    /// one game.
    fn mend(&mut self, plan: &mut Grouping) {
        plan.contenders.sort_unstable();
        plan.contenders.dedup();
        for index in (0..plan.groups.len()).rev() {
            let old = &plan.groups[index];
            let left_over = plan.contenders.iter().filter(|slot| !self.pool.is_lifted(**slot));
            let slots: Vec<_> =
                old.slots.iter().chain(left_over).copied().take(MAX_EXACT).collect();
            if slots.len() <= old.slots.len() {
                continue;
            }
            let new = self.divide(slots);
            let keeps_all =
                old.slots.iter().all(|slot| new.iter().any(|group| group.slots.contains(slot)));
            if keeps_all && total(&new) > old.worth {
                self.set_lifted(&new, true);
                plan.groups.splice(index..=index, new);
            }
        }
    }

    fn set_lifted(&mut self, groups: &[Group], is_lifted: bool) {
        for slot in groups.iter().flat_map(|group| &group.slots) {
            if is_lifted { self.pool.lift(*slot) } else { self.pool.put_back(*slot) }
        }
    }

    fn entries(&self, slots: &[Slot]) -> Vec<&Entry> {
        slots.iter().map(|slot| &self.pool[*slot]).collect()
    }

    fn judge(&self) -> Evaluator<'_> {
        Evaluator { offer: &self.pool.offer, closed: &self.pool.closed, setting: self.setting }
    }
}
