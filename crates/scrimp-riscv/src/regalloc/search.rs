//! Places values so that the score, the sum of all wishes and prices, is as high as a local search can make it.

use cranelift_entity::EntityRef;
use scrimp_mc::Reg;
use smallvec::SmallVec;

use super::bundles::{Bundles, Group};
use super::wishes::{SOME_COMPRESSIBLE, SOME_OTHER, SPILLED, Spot, UNPLACED};
use super::{Budget, Problem, Var};
use crate::regs::{RegSet, SAVED_ORDER};
use crate::tuning::Tuning;

/// A displaced value takes its chain along unless that is longer than this.
const MAX_COMPANIONS: usize = 12;
/// The points that displacing may look at, for each point of the function and round, at the least patience.
const WORK_PER_POINT: i64 = 60;
/// A life that stretches over more points takes too long to trade registers with, or to place once the work is spent.
const VAST_LIFE: u32 = 16_384;
const IMPOSSIBLE: i32 = i32::MIN / 4;

/// Among equals, these come first to last. Outlined code needs `t0` and far jumps `t1`.
const PREFERENCE: [RegSet; 6] = [
    RegSet::of(&[Reg::A0, Reg::A1, Reg::A2, Reg::A3, Reg::A4, Reg::A5]),
    RegSet::of(&[Reg::A6, Reg::A7, Reg::T3, Reg::T4, Reg::T5, Reg::T6]),
    RegSet::of(&[Reg::T2]),
    RegSet::of(&[Reg::T1]),
    RegSet::of(&[Reg::T0]),
    RegSet(u64::MAX),
];

pub struct Search {
    pub problem: Problem,
    pub bundles: Bundles,
    pub budget: Budget,
    pub spots: Vec<Spot>,
    /// The registers in use at each point.
    pub occupied: Vec<RegSet>,
    /// For each register, who has it at each point where it is occupied.
    owners: Vec<Vec<Var>>,
    /// How many values are in each register.
    tenants: [u32; 64],
    in_use: RegSet,
    /// Marks the members of the group that is being priced.
    marks: Vec<u32>,
    mark: u32,
    /// The former spot of everything moved since the last decision.
    trail: Vec<(Var, Spot)>,
    patience: u8,
    work_left: i64,
    /// Values that have lost their register and may need pieces.
    pub newly_spilled: Vec<Var>,
}

/// What placing a group would add to the score.
struct Offer {
    compressible: i32,
    other: i32,
    spilled: i32,
    /// Extra for particular registers.
    bonuses: SmallVec<[(Reg, i32); 4]>,
}

impl Search {
    pub fn new(problem: Problem, bundles: Bundles, budget: Budget, patience: u8) -> Search {
        let count = problem.vars.len();
        Search {
            spots: (0..count).map(|index| if index < 64 { index as Spot } else { UNPLACED }).collect(),
            occupied: vec![RegSet::EMPTY; problem.point_count as usize],
            owners: vec![Vec::new(); 64],
            tenants: [0; 64],
            in_use: RegSet::EMPTY,
            marks: vec![0; count],
            mark: 0,
            trail: Vec::new(),
            patience,
            work_left: 0,
            newly_spilled: Vec::new(),
            problem,
            bundles,
            budget,
        }
    }

    pub fn add_var(&mut self, data: super::VarData) -> Var {
        self.spots.push(UNPLACED);
        self.marks.push(0);
        self.problem.vars.push(data)
    }

    pub fn refill_work(&mut self) {
        self.work_left = WORK_PER_POINT * i64::from(self.patience).pow(2) * (i64::from(self.problem.point_count) + 200);
    }

    pub fn place_all(&mut self, tuning: Tuning) {
        let density = |group: &[Var]| {
            let vars = group.iter().map(|&var| &self.problem.vars[var]);
            let at_stake: usize = vars.clone().map(|var| 2 * var.wishes.len() + var.uses.len()).sum();
            (at_stake << 12)
                / vars.map(|var| var.ranges.length() as usize).sum::<usize>().saturating_add(tuning.length_bias.into())
        };
        let mut chains: Vec<(usize, Group)> =
            self.bundles.chains.groups().map(|group| (density(group), group.into())).collect();
        chains.sort_by_key(|chain| std::cmp::Reverse(chain.0));
        self.refill_work();
        for (_, chain) in &chains {
            self.improve(chain);
        }
        for _ in 0..tuning.rounds {
            self.refill_work();
            let mut improved = false;
            for (_, chain) in &chains {
                improved |= self.improve(chain);
                for &var in chain.iter().filter(|_| chain.len() > 1) {
                    let web = self.bundles.webs.group_of(var);
                    if web[0] == var && web.len() > 1 && web.len() < chain.len() {
                        improved |= self.improve(&Group::from_slice(web));
                    }
                    improved |= self.improve(&[var]);
                }
            }
            if !improved {
                break;
            }
        }
        self.newly_spilled = self.problem.vars.keys().filter(|var| self.spots[var.index()] == SPILLED).collect();
    }

    /// Moves a group to the best one spot, if it has none yet or that beats where its members are.
    pub fn improve(&mut self, group: &[Var]) -> bool {
        self.trail.clear();
        let is_placed = self.spots[group[0].index()] != UNPLACED;
        if is_placed && self.is_content(group) {
            return false;
        }
        let present = if is_placed { group.iter().map(|&var| self.remove(var)).sum() } else { IMPOSSIBLE };
        let removed = self.trail.len();
        let (offer, allowed) = (self.offer(group), self.allowed(group));
        let is_vast = group.iter().any(|&var| self.is_vast(var));
        let gives_up = is_vast && self.work_left < 0 && offer.spilled != IMPOSSIBLE;
        let free = self.free(group, if gives_up { RegSet::EMPTY } else { allowed });
        let (spot, score) = self.best_spot(&offer, free);
        let (to_beat, mut taken) = (present.max(score), allowed - free);
        // Who cannot live in the frame tries every register.
        for _ in 0..if to_beat == IMPOSSIBLE { 64 } else { 1 + self.patience } {
            let Some((reg, _)) = self.best_register(&offer, taken).filter(|best| best.1 > to_beat) else { break };
            if (is_vast || self.work_left < 0) && to_beat > IMPOSSIBLE {
                break;
            }
            taken -= reg;
            if self.displace(group, reg, to_beat) {
                return self.commit();
            }
            self.undo(removed);
        }
        if score <= present {
            self.undo(0);
            return false;
        }
        group.iter().for_each(|&var| self.put(var, spot));
        self.commit()
    }

    /// Whether every wish of a group is granted and its registers cost nothing.
    fn is_content(&self, group: &[Var]) -> bool {
        group.iter().all(|&var| {
            let (data, spot) = (&self.problem.vars[var], self.spots[var.index()]);
            let mut wishes = data.wishes.iter().map(|&wish| &self.problem.wishes[wish as usize]);
            spot != SPILLED
                && !(self.budget.saved.contains(Reg(spot)) && self.tenants[spot as usize] as usize <= group.len())
                && wishes.all(|wish| wish.score(wish.vars.map(|var| self.spots[var.index()])) == wish.worth.into())
        })
    }

    fn commit(&mut self) -> bool {
        let spilled = self.trail.iter().filter(|(var, _)| self.spots[var.index()] == SPILLED);
        self.newly_spilled.extend(spilled.map(|entry| entry.0));
        true
    }

    /// Puts a group in `reg` and those who were there in their best free spots. Tells whether that beats `to_beat`.
    fn displace(&mut self, group: &[Var], reg: Reg, to_beat: i32) -> bool {
        let mut parties: SmallVec<[Group; 4]> = SmallVec::new();
        let mut total = 0;
        for &member in group {
            let mut point = 0;
            while let Some(range) = self.problem.vars[member].ranges.reaching_past(point) {
                let start = range.start.max(point);
                let found = self.occupied[start as usize..range.end as usize].iter().position(|set| set.contains(reg));
                point = found.map_or(range.end, |offset| start + offset as u32);
                self.work_left -= i64::from(point - start) / 4;
                if found.is_some() {
                    if parties.len() == 24 * usize::from(self.patience) {
                        return false;
                    }
                    let party = self.companions(self.owners[reg.index()][point as usize]);
                    if to_beat > IMPOSSIBLE && party.iter().any(|&var| self.is_vast(var)) {
                        return false;
                    }
                    total -= party.iter().map(|&var| self.remove(var)).sum::<i32>();
                    parties.push(party);
                }
            }
        }
        // The removals have changed what the wishes give.
        let offer = self.offer(group);
        total += self.register_score(&offer, reg);
        group.iter().for_each(|&var| self.put(var, reg.0));
        for party in &parties {
            let (offer, allowed) = (self.offer(party), self.allowed(party));
            let free = self.free(party, allowed);
            let (spot, score) = self.best_spot(&offer, free);
            if score == IMPOSSIBLE {
                return false;
            }
            total += score;
            party.iter().for_each(|&var| self.put(var, spot));
        }
        total > to_beat
    }

    fn is_vast(&self, var: Var) -> bool {
        self.problem.vars[var].ranges.extent() > VAST_LIFE
    }

    /// A value and the members of its chain that share its register.
    fn companions(&self, var: Var) -> Group {
        let chain = self.bundles.chains.group_of(var);
        if chain.is_empty() || chain.len() > MAX_COMPANIONS {
            return smallvec::smallvec![var];
        }
        chain.iter().copied().filter(|other| self.spots[other.index()] == self.spots[var.index()]).collect()
    }

    fn allowed(&self, group: &[Var]) -> RegSet {
        group.iter().fold(RegSet(u64::MAX), |allowed, &var| allowed & self.problem.vars[var].allowed)
    }

    fn free(&mut self, group: &[Var], mut free: RegSet) -> RegSet {
        for range in group.iter().flat_map(|&var| self.problem.vars[var].ranges.iter()) {
            for chunk in self.occupied[range.indices()].chunks(256) {
                if free.is_empty() {
                    return free;
                }
                self.work_left -= 4 + chunk.len() as i64 / 4;
                free -= RegSet(chunk.iter().fold(0, |all, set| all | set.0));
            }
        }
        free
    }

    /// Prices a group whose members are all unplaced.
    fn offer(&mut self, group: &[Var]) -> Offer {
        self.mark += 1;
        group.iter().for_each(|var| self.marks[var.index()] = self.mark);
        let mut offer = Offer { compressible: 0, other: 0, spilled: 0, bonuses: SmallVec::new() };
        for &var in group {
            let data = &self.problem.vars[var];
            offer.spilled = data
                .spill_score
                .filter(|_| offer.spilled != IMPOSSIBLE)
                .map_or(IMPOSSIBLE, |score| offer.spilled + score);
            self.work_left -= 16 * data.wishes.len() as i64;
            for wish in data.wishes.iter().map(|&wish| &self.problem.wishes[wish as usize]) {
                let inside = wish.vars.map(|var| self.marks[var.index()] == self.mark);
                // A wish among several members counts for the first of them.
                if wish.vars[inside.iter().position(|&inside| inside).unwrap_or(0)] != var {
                    continue;
                }
                let spots = wish.vars.map(|var| self.spots[var.index()]);
                let before = wish.score(spots);
                let gain = |spot: Spot| {
                    wish.score(std::array::from_fn(|index| if inside[index] { spot } else { spots[index] })) - before
                };
                let (compressible, other) = (gain(SOME_COMPRESSIBLE), gain(SOME_OTHER));
                (offer.compressible, offer.other) = (offer.compressible + compressible, offer.other + other);
                offer.spilled += if offer.spilled == IMPOSSIBLE { 0 } else { gain(SPILLED) };
                for (_, &spot) in
                    spots.iter().enumerate().filter(|&(index, &spot)| spot < 64 && !spots[..index].contains(&spot))
                {
                    let bonus = gain(spot) - if Reg(spot).is_compressible() { compressible } else { other };
                    match offer.bonuses.iter_mut().find(|entry| entry.0 == Reg(spot)) {
                        _ if bonus == 0 => {}
                        Some(entry) => entry.1 += bonus,
                        None => offer.bonuses.push((Reg(spot), bonus)),
                    }
                }
            }
        }
        offer
    }

    /// What the first value in a register must pay for saving it.
    fn price(&self, reg: Reg) -> i32 {
        let Budget { saved, save_price, frame_price, .. } = self.budget;
        if !(saved - self.in_use).contains(reg) {
            return 0;
        }
        // Routines and `cm.push` do not save float registers.
        1 + super::BYTE
            * (if reg.is_float() { save_price.max(4) } else { save_price }
                + if self.in_use.intersects(saved) { 0 } else { frame_price })
    }

    fn register_score(&self, offer: &Offer, reg: Reg) -> i32 {
        let bonus = offer.bonuses.iter().find(|entry| entry.0 == reg).map_or(0, |entry| entry.1);
        bonus - self.price(reg) + if reg.is_compressible() { offer.compressible } else { offer.other }
    }

    fn best_register(&self, offer: &Offer, among: RegSet) -> Option<(Reg, i32)> {
        let costly = self.budget.saved - self.in_use;
        let preferred = |set: RegSet| PREFERENCE.iter().find_map(|&tier| (set & tier).first());
        let in_order = |set: RegSet| SAVED_ORDER.into_iter().find(|&reg| set.contains(reg)).or(set.first());
        let (compressible, other) = (among & RegSet::COMPRESSIBLE, among - RegSet::COMPRESSIBLE);
        // The first of equals wins, so a value that gains nothing from a compressible register leaves it to others.
        let typical = [
            preferred(other - costly),
            preferred(compressible - costly),
            in_order(compressible & costly),
            in_order(other & costly),
        ];
        let special = offer.bonuses.iter().map(|entry| entry.0).filter(|&reg| among.contains(reg));
        let scored = typical.into_iter().flatten().chain(special).map(|reg| (reg, self.register_score(offer, reg)));
        scored.reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    fn best_spot(&self, offer: &Offer, free: RegSet) -> (Spot, i32) {
        match self.best_register(offer, free) {
            Some((reg, score)) if score >= offer.spilled => (reg.0, score),
            _ => (SPILLED, offer.spilled),
        }
    }

    /// Takes a value out of its spot, and returns what it had added to the score.
    fn remove(&mut self, var: Var) -> i32 {
        let spot = self.spots[var.index()];
        let data = &self.problem.vars[var];
        self.work_left -= 8 * data.wishes.len() as i64;
        let wishes = data.wishes.iter().map(|&wish| &self.problem.wishes[wish as usize]);
        let granted = wishes.map(|wish| {
            let without = wish.vars.map(|other| if other == var { UNPLACED } else { self.spots[other.index()] });
            wish.score(wish.vars.map(|other| self.spots[other.index()])) - wish.score(without)
        });
        let (granted, spill_score) = (granted.sum::<i32>(), data.spill_score);
        self.put(var, UNPLACED);
        granted + if spot == SPILLED { spill_score.unwrap_or(0) } else { -self.price(Reg(spot)) }
    }

    fn put(&mut self, var: Var, spot: Spot) {
        self.trail.push((var, self.spots[var.index()]));
        self.set_spot(var, spot);
    }

    fn undo(&mut self, keep: usize) {
        while self.trail.len() > keep
            && let Some((var, spot)) = self.trail.pop()
        {
            self.set_spot(var, spot);
        }
    }

    /// One of the old and the new spot is always `UNPLACED`.
    fn set_spot(&mut self, var: Var, spot: Spot) {
        let old = std::mem::replace(&mut self.spots[var.index()], spot);
        let reg = Reg(old.min(spot));
        if reg.0 >= SPILLED {
            return;
        }
        let (arriving, owners) = (old == UNPLACED, &mut self.owners[reg.index()]);
        owners.resize(self.occupied.len(), var);
        for range in self.problem.vars[var].ranges.iter() {
            self.work_left -= 4 + range.indices().len() as i64 / 2;
            self.occupied[range.indices()].iter_mut().for_each(|set| set.0 ^= 1 << reg.0);
            if arriving {
                owners[range.indices()].fill(var);
            }
        }
        let tenants = &mut self.tenants[reg.index()];
        *tenants = if arriving { *tenants + 1 } else { *tenants - 1 };
        self.in_use = if *tenants == 0 { self.in_use - reg } else { self.in_use | reg };
    }

    /// The registers that some value has.
    pub fn in_use(&self) -> RegSet {
        self.in_use
    }
}
