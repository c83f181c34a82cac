//! Chooses the games that could start now.
//!
//! Every such game has a marked ticket in it, so the search starts from those. Where few tickets
//! compete for the same games, they are divided exactly. In a crowd, each marked ticket in turn
//! takes the best game that it can find.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::evaluator::{Constraints, Evaluator, PlanScore, overdue};
use crate::exact::{MAX_EXACT, Part, divide};
use crate::offer::Cell;
use crate::pool::{Entry, Pool, Quorum, Slot};
use crate::seating::pick;

/// With up to so many marked tickets, there is time to plan in several ways and to improve the best
/// plan.
const FEW: usize = 64;
/// The games that a ticket compares when few are marked, and when many are.
const GAMES_WHEN_FEW: usize = 48;
const GAMES_WHEN_MANY: usize = 3;
/// The tickets that are compared for a game, for each of its seats.
const CANDIDATES_PER_SEAT: usize = 4;

/// A game and who would play it.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub cell: Cell,
    pub score: PlanScore,
    pub slots: Vec<Slot>,
}

/// A plan: the games that could start now. Their tickets are [out of the index](Pool::deindex), and
/// the caller must remove them or put them back.
#[derive(Default)]
pub(crate) struct Grouping {
    pub groups: Vec<Group>,
    /// Tickets that had a chance of a game, whether or not they got one.
    pub contenders: Vec<Slot>,
    /// The marked tickets that were not reached before there were enough games.
    pub unreached: Vec<Slot>,
    /// Whether some games were chosen greedily, so that another attempt might do better.
    is_greedy: bool,
}

/// What a ticket in a crowd seeks first.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Players,
    Satisfaction,
}

/// A ticket that could join a game, and how much it would like that.
struct Choice {
    slot: Slot,
    satisfaction: f64,
}

/// The state of one call of [`plan`].
struct Planner<'a> {
    pool: &'a mut Pool,
    constraints: Constraints,
    /// The most games to plan.
    limit: usize,
    /// Whether at most [`FEW`] tickets are marked.
    is_few: bool,
    /// No ticket before this slot can have a game any more. When many tickets are marked, searches
    /// begin here.
    start: Slot,
    /// Games that enough people accept, but whose seats their parties cannot fill.
    unfillable: HashSet<Cell>,
}

/// Plans up to about `limit` games, around these tickets.
pub(crate) fn plan(
    pool: &mut Pool,
    constraints: Constraints,
    mut marked: Vec<Slot>,
    limit: usize,
) -> Grouping {
    marked.sort_by_cached_key(|slot| (Reverse(overdue(&pool[*slot])), pool[*slot].age()));
    let mut planner = Planner {
        pool,
        constraints,
        limit,
        is_few: marked.len() <= FEW,
        start: 0,
        unfillable: HashSet::new(),
    };
    if !planner.is_few {
        return planner.attempt(&marked, Goal::Satisfaction);
    }
    let mut best = planner.attempt(&marked, Goal::Players);
    if !best.is_greedy || marked.len() == 1 {
        return best;
    }
    planner.set_deindexed(&best.groups, false);
    // Tickets with few games to choose from may fare better if they choose first.
    let mut pickiest = marked.clone();
    pickiest.sort_by_cached_key(|slot| planner.quorums(*slot).len());
    for (order, goal) in
        [(&marked, Goal::Satisfaction), (&pickiest, Goal::Players), (&pickiest, Goal::Satisfaction)]
    {
        let other = planner.attempt(order, goal);
        planner.set_deindexed(&other.groups, false);
        if total(&other.groups) > total(&best.groups) {
            best = other;
        }
    }
    planner.set_deindexed(&best.groups, true);
    best.contenders.extend(marked);
    planner.improve(&mut best);
    best
}

fn total(groups: &[Group]) -> PlanScore {
    groups.iter().fold(PlanScore::default(), |sum, group| sum + group.score)
}

impl Planner<'_> {
    /// Makes one plan, by finding a game for each of these tickets in turn.
    fn attempt(&mut self, marked: &[Slot], goal: Goal) -> Grouping {
        let mut plan = Grouping::default();
        self.unfillable.clear();
        for (reached, &slot) in marked.iter().enumerate() {
            if plan.groups.len() >= self.limit {
                plan.unreached = marked[reached..].into();
                break;
            }
            let quorums =
                if self.pool.is_deindexed(slot) { Vec::new() } else { self.quorums(slot) };
            if quorums.is_empty() {
                continue;
            }
            if !self.is_few {
                self.start = self.pool.first_with_quorum(self.start);
            }
            let groups = match self.competitors(slot, &quorums) {
                Some(competitors) => {
                    plan.contenders.extend(&competitors);
                    self.divide(competitors)
                }
                None => {
                    plan.is_greedy = true;
                    Vec::from_iter(self.best_for(slot, quorums, goal, &mut plan.contenders))
                }
            };
            self.set_deindexed(&groups, true);
            plan.groups.extend(groups);
        }
        plan
    }

    /// The games that a ticket and enough others accept.
    fn quorums(&self, slot: Slot) -> Vec<Quorum> {
        let mut quorums = Vec::<Quorum>::new();
        self.pool.each_quorum(slot, |quorum| quorums.push(quorum));
        quorums
            .retain(|quorum| self.unfillable.is_empty() || !self.unfillable.contains(&quorum.cell));
        quorums
    }

    /// Everyone who competes with a ticket for a game, directly or through others, if they are few.
    fn competitors(&self, slot: Slot, quorums: &[Quorum]) -> Option<Vec<Slot>> {
        let mut competitors = vec![slot];
        let mut seen = HashSet::new();
        // This is a breadth-first search, with `competitors` as its queue.
        for next in 0.. {
            let further;
            let quorums = match competitors.get(next) {
                None => break,
                Some(_) if next == 0 => quorums,
                Some(competitor) => {
                    further = self.quorums(*competitor);
                    &further
                }
            };
            for quorum in quorums {
                if !seen.insert(quorum.cell) {
                    continue;
                }
                for (other, _) in self.pool.acceptors(quorum.cell, self.start) {
                    if !competitors.contains(&other) {
                        competitors.push(other);
                    }
                    if competitors.len() > MAX_EXACT {
                        return None;
                    }
                }
            }
        }
        Some(competitors)
    }

    /// The best games for these few tickets.
    fn divide(&self, mut slots: Vec<Slot>) -> Vec<Group> {
        slots.sort_by_key(|slot| self.pool[*slot].age());
        let group = |Part { cell, score, positions }| Group {
            cell,
            score,
            slots: positions.into_iter().map(|position| slots[position]).collect(),
        };
        divide(&self.evaluator(), &self.entries(&slots)).into_iter().map(group).collect()
    }

    /// The best of a few games with this ticket in it. It finds one if there is any.
    fn best_for(
        &mut self,
        slot: Slot,
        quorums: Vec<Quorum>,
        goal: Goal,
        contenders: &mut Vec<Slot>,
    ) -> Option<Group> {
        // The most promising game sorts first.
        let promise = |&Quorum { cell, points, count }: &Quorum| {
            let seats = self.pool.offer.shapes[cell.shape].seats as i32;
            let key = match goal {
                Goal::Players => (seats, points, count),
                Goal::Satisfaction => (points, seats, count),
            };
            (Reverse(key), cell)
        };
        // The best map of each shape comes first, so that the few that are compared differ in more
        // than the map.
        let shapes = quorums.chunk_by(|a, b| a.cell.shape == b.cell.shape);
        let mut first: Vec<_> = shapes
            .filter_map(|row| row.iter().max_by_key(|quorum| (quorum.points, quorum.count)))
            .map(promise)
            .collect();
        first.sort_unstable();
        let first: Vec<_> = first.into_iter().map(|(_, cell)| cell).collect();
        let wanted = if self.is_few { GAMES_WHEN_FEW } else { GAMES_WHEN_MANY };
        let mut rest = Vec::new();
        if self.is_few {
            rest.extend(quorums.iter().filter(|quorum| !first.contains(&quorum.cell)).map(promise));
            rest.sort_unstable();
        }
        let mut found = Vec::new();
        for cells in [first, rest.into_iter().map(|(_, cell)| cell).collect()] {
            found.extend(cells.into_iter().filter_map(|cell| self.fill(slot, cell)).take(wanted));
        }
        if found.is_empty() && !self.is_few {
            found.extend(quorums.iter().find_map(|quorum| self.fill(slot, quorum.cell)));
        }
        contenders.extend(found.iter().flat_map(|group| &group.slots));
        let rank = |group: &Group| {
            let PlanScore { overdue, players, satisfaction, .. } = group.score;
            let mean = satisfaction / i64::from(players);
            match goal {
                Goal::Players => (overdue, players.into(), satisfaction),
                Goal::Satisfaction => (overdue, mean, players.into()),
            }
        };
        // `max_by_key` takes the last of equals, so reversing favours the more promising game.
        let slots = found.into_iter().rev().max_by_key(rank)?.slots;
        // The group was gathered for one game, but together they may prefer another.
        let (cell, score) = self.evaluator().best_game(&self.entries(&slots))?;
        Some(Group { cell, score, slots })
    }

    /// A ticket and the others who would like a game most, out of the oldest who accept it.
    fn fill(&mut self, slot: Slot, cell: Cell) -> Option<Group> {
        let pool = &*self.pool;
        let at = self.constraints.at;
        let rated = |slot: Slot, points: i32| Choice {
            slot,
            satisfaction: pool[slot].profile.satisfaction(points),
        };
        let own = rated(slot, pool[slot].profile.points(&pool.offer, cell));
        let mut others = pool
            .acceptors(cell, self.start)
            .filter(|(other, _)| *other != slot)
            .map(|(other, points)| rated(other, points));
        let mut choice = vec![own];
        let mut more = CANDIDATES_PER_SEAT * pool.offer.shapes[cell.shape].seats as usize;
        loop {
            let before = choice.len();
            choice.extend(others.by_ref().take(more));
            // The ticket itself stays first. The sort is stable, so ties keep the order of their
            // slots.
            choice[1..].sort_by(|a, b| {
                let by_overdue = overdue(&pool[b.slot]).cmp(&overdue(&pool[a.slot]));
                by_overdue.then(b.satisfaction.total_cmp(&a.satisfaction))
            });
            let entries: Vec<_> = choice.iter().map(|choice| &pool[choice.slot]).collect();
            if let Some(picked) = pick(&pool.offer, cell.shape, &entries, 1, at) {
                let satisfaction: f64 = picked
                    .iter()
                    .map(|at| choice[*at].satisfaction * f64::from(entries[*at].size()))
                    .sum();
                let score =
                    PlanScore::of(picked.iter().map(|at| entries[*at]), satisfaction as f32);
                return Some(Group {
                    cell,
                    score,
                    slots: picked.iter().map(|at| choice[*at].slot).collect(),
                });
            }
            // Everyone who accepts the game has been tried.
            if choice.len() < before + more {
                // If it cannot be filled without this ticket either, no other ticket need try.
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
    fn improve(&mut self, plan: &mut Grouping) {
        plan.contenders.sort_unstable();
        plan.contenders.dedup();
        // It goes backwards, because one group may be replaced by several.
        for index in (0..plan.groups.len()).rev() {
            let old = &plan.groups[index];
            let left_over = plan.contenders.iter().filter(|slot| !self.pool.is_deindexed(**slot));
            let slots: Vec<_> =
                old.slots.iter().chain(left_over).copied().take(MAX_EXACT).collect();
            if slots.len() <= old.slots.len() {
                continue;
            }
            let new = self.divide(slots);
            let keeps_all =
                old.slots.iter().all(|slot| new.iter().any(|group| group.slots.contains(slot)));
            if keeps_all && total(&new) > old.score {
                self.set_deindexed(&new, true);
                plan.groups.splice(index..=index, new);
            }
        }
    }

    fn set_deindexed(&mut self, groups: &[Group], is_deindexed: bool) {
        for slot in groups.iter().flat_map(|group| &group.slots) {
            if is_deindexed { self.pool.deindex(*slot) } else { self.pool.reindex(*slot) }
        }
    }

    fn entries(&self, slots: &[Slot]) -> Vec<&Entry> {
        slots.iter().map(|slot| &self.pool[*slot]).collect()
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator {
            offer: &self.pool.offer,
            closed: &self.pool.closed,
            constraints: self.constraints,
        }
    }
}
