//! Finds how to unwind from every line, by following each function and routine through the final listings.
//!
//! A routine that is called is a frame of its own, whose return address is in the register that it is linked through.
//! Code that is jumped to is followed once for each of its users, and gets the rules that hold for them all.
//! An unwinder looks a caller up at its call, so the rules of a line hold both before it and while it runs.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::AttrKind;
use scrimp_mc::{Opcode, Reg, csr_number};

use super::state::{Interest, Link, State};
use crate::code::{Callee, Op};
use crate::image::{Image, Piece};
use crate::listing::{Kind, Label};
use crate::program::{Purpose, Sym};
use crate::regs::RegSet;

/// The number of a piece, and of a line in it.
type Position = (usize, usize);

#[derive(Default)]
pub struct Unwinding {
    states: IndexSet<State, FxBuildHasher>,
    /// For each piece and line, the number of its state, unless nothing leads there.
    lines: Vec<Vec<Option<u32>>>,
    /// For each piece, whether a function that the program itself may unwind runs in it.
    pub at_run_time: Vec<bool>,
}

/// What a call to a routine does.
#[derive(Clone)]
struct Summary {
    exit: State,
    /// Whether it ends with a jump to a function, whose description knows nothing of what the routine did.
    hands_over: bool,
}

struct Analysis<'a> {
    image: &'a Image<'a>,
    found: Unwinding,
    routines: FxHashMap<Sym, Position>,
    labels: Vec<SecondaryMap<Label, u32>>,
    /// `None` for a routine that never comes back.
    summaries: FxHashMap<(Sym, Reg), Option<Summary>>,
    /// Whether the function that is being followed may be unwound at run time.
    at_run_time: bool,
}

/// The way through one function, or through a routine with one link register.
struct Walk {
    interest: Interest,
    is_routine: bool,
    /// The states where ways join.
    joins: FxHashMap<Position, State>,
    pending: BTreeSet<Position>,
    summary: Option<Summary>,
    /// The blocks whose address is taken, and the offset of `sp` at a jump to one.
    computed_targets: (Vec<Position>, i32),
    at_computed_jumps: Option<State>,
}

pub fn is_unwound_at_run_time(piece: &Piece) -> bool {
    matches!(piece.sym, Sym::Global(id) if piece.unit.module.has_fn_attr(id, AttrKind::UwTable))
}

impl Unwinding {
    pub fn new(image: &Image) -> Unwinding {
        let pieces = &image.pieces;
        let found = Unwinding {
            states: IndexSet::default(),
            lines: pieces.iter().map(|piece| vec![None; piece.listing.lines.len()]).collect(),
            at_run_time: vec![false; pieces.len()],
        };
        let (mut routines, mut holders) = (FxHashMap::default(), RegSet::of(&[Reg::T0, Reg::T1]));
        for (number, piece) in pieces.iter().enumerate() {
            let symbols = symbols(piece).chain([(piece.sym, 0)]).filter(|symbol| matches!(symbol.0, Sym::Routine(_)));
            routines.extend(symbols.map(|(sym, line)| (sym, (number, line))));
            holders |= piece.listing.frame.and_then(|frame| frame.parked_link).into_iter().collect::<RegSet>();
        }
        let labels = pieces.iter().map(|piece| piece.listing.label_lines()).collect();
        let mut analysis =
            Analysis { image, found, routines, labels, summaries: FxHashMap::default(), at_run_time: true };
        // A routine is followed only for its first caller, so those that need it in `.eh_frame` come first.
        for at_run_time in [true, false] {
            analysis.at_run_time = at_run_time;
            for (number, piece) in pieces.iter().enumerate() {
                if matches!(piece.sym, Sym::Global(_)) && is_unwound_at_run_time(piece) == at_run_time {
                    analysis.function(number, holders);
                }
            }
        }
        analysis.found
    }

    /// The state at a line, with a number that only equal states share.
    pub fn at(&self, piece: usize, line: usize) -> Option<(u32, &State)> {
        let number = self.lines.get(piece)?[line]?;
        Some((number, &self.states[number as usize]))
    }

    fn number(&mut self, state: State) -> u32 {
        self.states.insert_full(state).0 as u32
    }
}

fn symbols<'a>(piece: &'a Piece) -> impl Iterator<Item = (Sym, usize)> + 'a {
    let lines = piece.listing.lines.iter().enumerate();
    lines.filter_map(|(index, line)| if let Kind::Symbol(sym) = line.kind { Some((sym, index)) } else { None })
}

/// Whether the assembly of a naked function has frame directives that expect an open description.
fn continues_description(piece: &Piece) -> bool {
    let text: Vec<u8> = piece.listing.asms.iter().flat_map(|asm| asm.template.render(0, |_| Vec::new())).collect();
    text.contains_str(".cfi_") && !text.contains_str(".cfi_startproc")
}

impl Analysis<'_> {
    /// `holders` are the registers beyond the saved ones in which some caller may keep a return address.
    fn function(&mut self, number: usize, holders: RegSet) {
        let piece = &self.image.pieces[number];
        let (unit, Some(frame)) = (&piece.unit, piece.listing.frame) else { return };
        let (link, kept) = match unit.purpose {
            Purpose::Ordinary => {
                let promised = unit.program.clobbers[unit.id].map_or(RegSet::EMPTY, |clobbers| holders - clobbers);
                (Link::Register(Reg::RA), unit.target.callee_saved() | Reg::RA | promised)
            }
            Purpose::Interrupt(ending) => {
                let csr = csr_number(if ending == Opcode::Sret { "sepc" } else { "mepc" });
                (Link::Trap(csr.expect("it is a standard CSR")), unit.allocatable | Reg::RA)
            }
            Purpose::Naked if continues_description(piece) => (Link::Register(Reg::RA), RegSet::EMPTY),
            Purpose::Naked => return,
        };
        let blocks = symbols(piece).filter(|symbol| matches!(symbol.0, Sym::Label(..)));
        let walk = Walk {
            computed_targets: (blocks.map(|(_, line)| (number, line)).collect(), -(frame.size() as i32)),
            ..Walk::new(Interest { kept, saved: frame.saved | frame.saved_in_order().collect::<RegSet>() }, false)
        };
        self.follow(walk, (number, 0), link);
    }

    /// Recurses only as deep as routines are nested, which the rounds of outlining limit.
    fn routine(&mut self, sym: Sym, link: Reg) -> Option<Summary> {
        if let Some(known) = self.summaries.get(&(sym, link)) {
            return known.clone();
        }
        let all = RegSet(u64::MAX) - RegSet::FIXED - link;
        let walk = Walk::new(Interest { kept: all, saved: all }, true);
        let summary = self.follow(walk, self.routines[&sym], Link::Register(link));
        self.summaries.insert((sym, link), summary.clone());
        summary
    }

    fn follow(&mut self, mut walk: Walk, start: Position, link: Link) -> Option<Summary> {
        walk.reach(start, &State::on_entry(link));
        while let Some(position) = walk.pending.pop_first() {
            self.found.at_run_time[position.0] |= self.at_run_time;
            self.follow_to_join(&mut walk, position);
        }
        walk.summary
    }

    fn follow_to_join(&mut self, walk: &mut Walk, (piece, first): Position) {
        let (listing, mut state) = (&self.image.pieces[piece].listing, walk.joins[&(piece, first)].clone());
        let mut latest = None;
        for (index, line) in listing.lines.iter().enumerate().skip(first) {
            let mut during = state.clone();
            let mut goes_on = line.kind.falls_through();
            let labels = &self.labels[piece];
            match line.kind {
                Kind::Label(_) | Kind::Symbol(_) if index > first => return walk.reach((piece, index), &state),
                Kind::Label(_) | Kind::Symbol(_) | Kind::Stop => {}
                Kind::Op(Op::Call { callee: Callee::Direct(sym @ Sym::Routine(_)), link, writes, .. }) => {
                    state.overwrite(link.into(), walk.interest);
                    let summary = self.routine(sym, link);
                    let unrecoverable = match &summary {
                        Some(Summary { exit, hands_over: false }) => exit.lost - exit.copied(),
                        _ => writes,
                    };
                    during.overwrite(unrecoverable | link, walk.interest);
                    summary.iter().for_each(|summary| state.run_routine(&summary.exit, walk.interest));
                    goes_on = summary.is_some();
                    if summary.is_some_and(|summary| summary.hands_over) {
                        state.overwrite(writes, walk.interest);
                    }
                }
                Kind::Op(op) => {
                    during.overwrite(op.writes(), walk.interest);
                    state.execute(op, walk.interest);
                }
                Kind::Branch { target, .. } | Kind::Jump(target) => {
                    walk.reach((piece, labels[target] as usize), &state)
                }
                Kind::Table { temps, table, .. } => {
                    during.overwrite(RegSet::of(&temps), walk.interest);
                    let targets = listing.tables[table as usize].iter();
                    targets.for_each(|&target| walk.reach((piece, labels[target] as usize), &during));
                }
                Kind::JumpOut(sym) => match self.routines.get(&sym) {
                    Some(&target) => walk.reach(target, &state),
                    None => walk.leave(&state, true),
                },
                Kind::Leave(inst) => {
                    let hands_over = state.link != Link::Register(inst.rs1);
                    walk.leave(&state, hands_over);
                    if hands_over && inst.op == Opcode::Jalr && state.parked != Some(inst.rs1) {
                        walk.jump_to_computed(&state);
                    }
                }
            }
            self.record((piece, index), walk.rules(during), &mut latest);
            if !goes_on {
                return;
            }
        }
    }

    /// `latest` is the number of the state that was recorded last, which most lines repeat.
    fn record(&mut self, (piece, line): Position, state: State, latest: &mut Option<u32>) {
        let found = &mut self.found;
        let repeated = latest.filter(|&number| found.states[number as usize] == state);
        let number = *latest.insert(repeated.unwrap_or_else(|| found.number(state)));
        found.lines[piece][line] = Some(match found.lines[piece][line] {
            Some(old) if old != number => found.number(found.states[old as usize].meet(&found.states[number as usize])),
            _ => number,
        });
    }
}

impl Walk {
    fn new(interest: Interest, is_routine: bool) -> Walk {
        let (joins, pending, computed_targets) = Default::default();
        Walk { interest, is_routine, joins, pending, summary: None, computed_targets, at_computed_jumps: None }
    }

    fn reach(&mut self, position: Position, state: &State) {
        let old = self.joins.get(&position);
        let new = old.map_or_else(|| state.clone(), |old| old.meet(state));
        if old != Some(&new) {
            self.joins.insert(position, new);
            self.pending.insert(position);
        }
    }

    fn leave(&mut self, state: &State, hands_over: bool) {
        self.summary = Some(match self.summary.take() {
            Some(old) => Summary { exit: old.exit.meet(state), hands_over: old.hands_over | hands_over },
            None => Summary { exit: state.clone(), hands_over },
        });
    }

    /// A jump through a register is a tail call instead if the frame has been taken down.
    fn jump_to_computed(&mut self, state: &State) {
        let new = self.at_computed_jumps.as_ref().map_or_else(|| state.clone(), |old| old.meet(state));
        if state.sp.is_none_or(|sp| sp == self.computed_targets.1) && self.at_computed_jumps.as_ref() != Some(&new) {
            self.computed_targets.0.clone().into_iter().for_each(|target| self.reach(target, &new));
            self.at_computed_jumps = Some(new);
        }
    }

    /// The part of a state that an unwinder is told. No caller relies on what a routine loses without a copy, and what
    /// a routine stores but leaves unchanged may be any variable.
    fn rules(&self, mut state: State) -> State {
        if self.is_routine {
            state.slots.retain(|slot| state.lost.contains(slot.0));
            state.lost &= state.copied();
            // The caller's rules name slots that may now be below `sp`, where an interrupt overwrites them.
            if state.sp > Some(0) {
                state.link = Link::Unknown;
            }
        }
        state
    }
}
