//! Orders moves that must act as if they happened at once.

use rustc_hash::FxHashMap;
use scrimp_ir::Align;
use scrimp_mc::Reg;

use super::{Loc, Step};
use crate::regs::RegSet;
use crate::ssa::{Class, Function, Slot, SlotData, Val};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Loc(Loc),
    Floating(Val),
}

#[derive(Default)]
pub struct Mover {
    pending: Vec<(Loc, Source)>,
    /// How many pending moves read each location, and which one writes it.
    readers: FxHashMap<Loc, (u32, Option<usize>)>,
    /// Room for breaking a cycle and for borrowing a register, when none is free, in each size.
    emergency: [[Option<Slot>; 2]; 2],
    has_doubles: bool,
}

impl Mover {
    pub fn new(func: &Function) -> Mover {
        Mover { has_doubles: func.nodes.values().any(|node| node.class == Class::Double), ..Mover::default() }
    }

    pub fn add(&mut self, to: Loc, from: Source) {
        self.pending.push((to, from));
    }

    /// Appends the moves added so far. Registers in `spare` hold nothing that is needed, unless a move names them.
    pub fn resolve(&mut self, func: &mut Function, mut spare: RegSet, steps: &mut Vec<Step>) {
        let mut moves = std::mem::take(&mut self.pending);
        for loc in moves.iter().flat_map(|&(to, from)| [Source::Loc(to), from]) {
            if let Source::Loc(Loc::Reg(reg)) = loc {
                spare -= reg;
            }
        }
        moves.retain(|&(to, from)| from != Source::Loc(to));
        // One order for all calls makes equal sequences, which can then be shared.
        moves.sort_by_key(|&(to, from)| (matches!(from, Source::Floating(_)), to));
        let copies = moves.partition_point(|&(_, from)| matches!(from, Source::Loc(_)));
        self.readers.clear();
        for (index, &(to, from)) in moves[..copies].iter().enumerate() {
            self.readers.entry(to).or_default().1 = Some(index);
            if let Source::Loc(from) = from {
                self.readers.entry(from).or_default().0 += 1;
            }
        }
        for breaking_cycles in [false, true] {
            for start in 0..copies {
                let (to, from) = moves[start];
                let (readers, Some(_)) = self.readers[&to] else { continue };
                if readers == 0 {
                    self.unwind(func, &moves, start, spare, steps);
                } else if let (true, Source::Loc(from)) = (breaking_cycles, from) {
                    let size = self.size(func, from);
                    let temp = (spare & bank(from, size)).cheapest();
                    let parked = temp.map_or_else(|| Loc::Slot(self.emergency_slot(func, size, false)), Loc::Reg);
                    let rest = temp.map_or(spare, |taken| spare - taken);
                    self.emit(func, parked, Source::Loc(from), rest, steps);
                    self.readers.insert(to, (readers, None));
                    if let Some(next) = self.release(from) {
                        self.unwind(func, &moves, next, rest, steps);
                    }
                    self.emit(func, to, Source::Loc(parked), rest, steps);
                }
            }
        }
        for &(to, from) in &moves[copies..] {
            self.emit(func, to, from, spare, steps);
        }
        moves.clear();
        self.pending = moves;
    }

    /// Emits a move whose destination nobody reads any more, then the one that this frees, and so on.
    fn unwind(
        &mut self,
        func: &mut Function,
        moves: &[(Loc, Source)],
        first: usize,
        spare: RegSet,
        steps: &mut Vec<Step>,
    ) {
        let mut next = Some(first);
        while let Some((to, from)) = next.map(|index| moves[index]) {
            self.emit(func, to, from, spare, steps);
            self.readers.insert(to, (0, None));
            next = if let Source::Loc(from) = from { self.release(from) } else { None };
        }
    }

    /// Notes that a location has been read, and returns the move that may now overwrite it.
    fn release(&mut self, loc: Loc) -> Option<usize> {
        let (readers, writer) = self.readers.get_mut(&loc)?;
        *readers -= 1;
        writer.filter(|_| *readers == 0)
    }

    fn emit(&mut self, func: &mut Function, to: Loc, from: Source, spare: RegSet, steps: &mut Vec<Step>) {
        match (to, from) {
            (Loc::Reg(to), Source::Floating(val)) => steps.push(Step::Make { to, val }),
            (Loc::Reg(_), Source::Loc(from)) | (_, Source::Loc(from @ Loc::Reg(_))) => {
                steps.push(Step::Move { to, from })
            }
            _ => {
                let size = if let Source::Loc(from) = from { self.size(func, from) } else { 4 };
                let (free, borrowed) =
                    ((spare & bank(to, size)).cheapest(), if size == 8 { Reg::FA5 } else { Reg::A5 });
                let carrier = Loc::Reg(free.unwrap_or(borrowed));
                let parked = free.is_none().then(|| Loc::Slot(self.emergency_slot(func, size, true)));
                steps.extend(parked.map(|parked| Step::Move { to: parked, from: carrier }));
                self.emit(func, carrier, from, spare, steps);
                steps.push(Step::Move { to, from: carrier });
                steps.extend(parked.map(|parked| Step::Move { to: carrier, from: parked }));
            }
        }
    }

    /// The bytes that it takes to keep all of what is in a location.
    fn size(&self, func: &Function, loc: Loc) -> u32 {
        match loc {
            Loc::Slot(slot) => func.slots[slot].size,
            Loc::Reg(reg) if reg.is_float() && self.has_doubles => 8,
            Loc::Reg(_) => 4,
        }
    }

    fn emergency_slot(&mut self, func: &mut Function, size: u32, is_borrowing: bool) -> Slot {
        let slot = &mut self.emergency[usize::from(size == 8)][usize::from(is_borrowing)];
        *slot.get_or_insert_with(|| func.slots.push(SlotData { size, align: Align::from_log2(size.ilog2() as u8) }))
    }
}

/// The registers that can stand in for a location of so many bytes.
fn bank(loc: Loc, size: u32) -> RegSet {
    if size == 8 || matches!(loc, Loc::Reg(reg) if reg.is_float()) { RegSet::FLOAT } else { RegSet::INTEGER }
}
