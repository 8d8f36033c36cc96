//! Replaces repeated runs of lines by calls or jumps to one copy.
//!
//! A run may hold branches that stay within it. One that leaves its function is jumped to. One that ends with its
//! only call is called, and jumps on to the callee. Any other is called through a register that is dead there and
//! that the run leaves alone: `ra`, `t0`, `t1`, or a saved register that the function has saved anyway.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use scrimp_mc::{Inst, Isa, Opcode, Reg};
use scrimp_opt::Effort;
use scrimp_opt::utils::repeats::{UNIQUE, for_each_repeat};

use super::{Image, JAL_REACH, Map, Piece, SHORT_REACH};
use crate::code::{Callee, Op};
use crate::debug::sharing;
use crate::listing::{Kind, Label, Line, Listing, Measure};
use crate::program::Sym;
use crate::regs::RegSet;
use crate::ssa::Tail;

/// Longer repeats are taken in parts, which a later round joins.
const LONGEST_RUN: usize = 96;
/// Gains count quarters of a byte.
const BYTE: i32 = 4;

/// What is known of each symbol of the text.
#[derive(Clone, Copy, Default)]
struct Place {
    piece: u32,
    line: u32,
    /// The first and last line that leads to this label. For a branch, both are its target.
    span: (u32, u32),
    size: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The other occurrences jump to the one that stays.
    Tail,
    /// It is called through this register, and its last line is a call through the same.
    Thunk(Reg),
    Called(Reg),
}

struct Plan {
    gain: i32,
    /// The gain for each byte that it takes from other plans.
    priority: i64,
    form: Form,
    starts: Vec<u32>,
    /// For `Tail`, the occurrence that stays. Otherwise the piece that the routine goes before.
    home: usize,
}

struct Outliner<'a, 'b> {
    image: &'a Image<'b>,
    map: Map,
    places: Vec<Place>,
    taken: Vec<bool>,
    /// The address and number of each piece in the shared text, and last its end.
    boundaries: Vec<(u32, usize)>,
    /// What a call must save on top, by the loops that it is in, to be worth the time.
    tolls: [i32; 3],
}

/// Tells whether anything was outlined.
pub fn outline(image: &mut Image, effort: Effort) -> bool {
    let map = image.map(Measure::Linked);
    let (text, places) = spell(image, &map);
    let shared = image.pieces.iter().enumerate().filter(|(_, piece)| piece.in_shared_text);
    let boundaries =
        shared.map(|(number, _)| (map.lines[number][0], number)).chain([(map.size, image.pieces.len())]).collect();
    let tolls = if effort == Effort::Max { [0, 1, 1] } else { [1, 5, 9] };
    let mut outliner = Outliner { image, map, taken: vec![false; places.len()], places, boundaries, tolls };

    let (mut queue, mut all_starts) = (BinaryHeap::new(), Vec::new());
    for_each_repeat(&text, LONGEST_RUN, |length, starts, continues| {
        // A run that could be longer is worth a look only where the next line would change its form.
        let changes_form = |offset| !matches!(outliner.line(starts[0] as usize + offset).kind, Kind::Op(op) if !matches!(op, Op::Call { .. }));
        if (!continues || changes_form(length - 1) || changes_form(length))
            && let Some(plan) = outliner.plan(length, starts)
        {
            queue.push((plan.priority, length, all_starts.len(), starts.len()));
            all_starts.extend_from_slice(starts);
        }
    });
    let mut chosen = Vec::new();
    while let Some((priority, length, first, count)) = queue.pop() {
        let Some(plan) = outliner.plan(length, &all_starts[first..][..count]) else { continue };
        if plan.priority < priority && queue.peek().is_some_and(|next| plan.priority < next.0) {
            queue.push((plan.priority, length, first, count));
            continue;
        }
        plan.starts.iter().for_each(|&start| outliner.taken[start as usize..][..length].fill(true));
        // The occurrences that wanted another link register may make a routine of their own.
        queue.push((plan.priority, length, first, count));
        chosen.push((length, plan));
    }
    let places = outliner.places;
    apply(image, &places, &chosen);
    !chosen.is_empty()
}

/// Gives equal lines equal numbers. A branch is spelled by how many lines it skips.
fn spell(image: &Image, map: &Map) -> (Vec<u32>, Vec<Place>) {
    let (mut text, mut places) = (Vec::new(), Vec::new());
    let mut numbers = FxHashMap::<(Kind, Isa, i32), u32>::default();
    for (number, piece) in image.pieces.iter().enumerate().filter(|(_, piece)| piece.unit.may_share_code()) {
        let (listing, first) = (&piece.listing, places.len());
        let (label_lines, ending_class) = (listing.label_lines(), sharing::ending_class(piece));
        let sizes = map.lines[number].windows(2).map(|pair| pair[1].wrapping_sub(pair[0]) as u8);
        // A call is short if its target is near.
        let sizes = sizes.zip(&listing.lines).zip(&map.lines[number]).map(|((size, line), &address)| {
            match line.kind.transfer() {
                Some((sym, link)) if Inst::u(Opcode::Jal, link, 0).size(piece.unit.isa) == 2 => {
                    if map.symbols.get(&sym).is_some_and(|target| target.abs_diff(address) < SHORT_REACH) {
                        2
                    } else {
                        4
                    }
                }
                _ => size,
            }
        });
        places.extend(sizes.chain([0]).zip(0..).map(|(size, line)| Place {
            piece: number as u32,
            line,
            span: (line, line),
            size,
        }));
        for (line, index) in listing.lines.iter().zip(0u32..) {
            let kind = match (line.kind, line.kind.target().map(|target| label_lines[target])) {
                (Kind::Symbol(_) | Kind::Table { .. } | Kind::Stop | Kind::Op(Op::Asm { .. }), _) => None,
                (kind, _) if sharing::loses_stack(kind) => None,
                (kind, Some(target)) => {
                    let span = &mut places[first + target as usize].span;
                    *span = (span.0.min(index), span.1.max(index));
                    places[first + index as usize].span = (target, target);
                    (target.abs_diff(index) < LONGEST_RUN as u32)
                        .then(|| kind.with_target(Label::from_u32(1 << 20 | target.wrapping_sub(index) & 0xffff)))
                }
                (kind, None) => Some(kind.with_target(Label::from_u32(0))),
            };
            let (next, class) = (numbers.len() as u32, if line.kind.falls_through() { 0 } else { ending_class });
            text.push(
                kind.filter(|_| !line.unique)
                    .map_or(UNIQUE, |kind| *numbers.entry((kind, piece.unit.isa, class)).or_insert(next)),
            );
        }
        text.push(UNIQUE);
        listing
            .tables
            .iter()
            .flatten()
            .for_each(|&target| places[first + label_lines[target] as usize].span = (0, u32::MAX));
    }
    (text, places)
}

impl Outliner<'_, '_> {
    fn piece(&self, position: usize) -> &Piece<'_> {
        &self.image.pieces[self.places[position].piece as usize]
    }

    fn line(&self, position: usize) -> &Line {
        &self.piece(position).listing.lines[self.places[position].line as usize]
    }

    fn address(&self, position: u32) -> u32 {
        let place = &self.places[position as usize];
        self.map.lines[place.piece as usize][place.line as usize]
    }

    /// Whether an occurrence is untouched so far, and is entered only at its start and left only at its end.
    fn is_closed(&self, start: usize, length: usize) -> bool {
        let (first, last) = (self.places[start].line, self.places[start + length - 1].line);
        (start..start + length).all(|position| {
            let Place { span, line, .. } = self.places[position];
            // The label after a last jump or at the very end stays behind, so others may use it too.
            let is_left_behind = line == last && matches!(self.line(position).kind, Kind::Label(_));
            !self.taken[position] && (is_left_behind || (first <= span.0 && span.1 <= last))
        })
    }

    fn plan(&self, length: usize, starts: &[u32]) -> Option<Plan> {
        let model = starts[0] as usize;
        let size: i32 = self.places[model..][..length].iter().map(|place| i32::from(place.size)).sum();
        if (size - 2) * starts.len() as i32 <= size
            || matches!(self.line(model).kind, Kind::Label(_))
            || (length == 1 && self.line(model).kind.transfer().is_some())
        {
            return None;
        }
        let (last, isa) = (self.line(model + length - 1).kind, self.piece(model).unit.isa);
        let body = || (model..model + length - 1).map(|position| self.line(position).kind);
        let (touched, leaves_early) = (
            body().fold(RegSet::EMPTY, |all, kind| all | kind.touches()),
            body().any(|kind| matches!(kind, Kind::JumpOut(_) | Kind::Leave(_))),
        );
        let mut open = Vec::with_capacity(starts.len());
        for &start in starts {
            if open.last().is_none_or(|&previous| previous + length as u32 <= start)
                && self.is_closed(start as usize, length)
            {
                open.push(start);
            }
        }
        let is_reached = |position: usize, sym: Option<Sym>| {
            !self.line(position).live.contains(Reg::T1)
                || sym.map_or(self.map.size < JAL_REACH / 2 && self.piece(position).in_shared_text, |sym| {
                    self.map.is_within_jal(sym)
                })
        };
        if open.len() < 2 {
            return None;
        } else if !last.falls_through() {
            open.retain(|&start| is_reached(start as usize, None));
            return self.price(Form::Tail, size, open, isa);
        } else if leaves_early {
            return None;
        }
        let dead_in =
            |link: Reg| open.iter().copied().filter(move |&start| !self.line(start as usize).live.contains(link));
        if let Kind::Op(Op::Call { callee, link, .. }) = last
            && !touched.contains(link)
            && body().all(sharing::keeps_stack)
        {
            let sym = if let Callee::Direct(sym) = callee { Some(sym) } else { None };
            let starts =
                dead_in(link).filter(|&start| sym.is_none() || is_reached(start as usize + length - 1, sym)).collect();
            return self.price(Form::Thunk(link), size, starts, isa);
        }
        let links = (RegSet::of(&[Reg::RA, Reg::T0, Reg::T1])
            | (self.piece(model).unit.target.callee_saved() & RegSet::INTEGER))
            - touched
            - last.touches();
        let wide = (links - Reg::RA).iter().max_by_key(|&link| (dead_in(link).count(), std::cmp::Reverse(link)));
        let plans = wide
            .into_iter()
            .chain(links.contains(Reg::RA).then_some(Reg::RA))
            .filter_map(|link| self.price(Form::Called(link), size, dead_in(link).collect(), isa));
        plans.max_by_key(|plan| plan.gain)
    }

    fn price(&self, form: Form, size: i32, mut starts: Vec<u32>, isa: Isa) -> Option<Plan> {
        let (link, ending, extra_steps) = match form {
            Form::Tail => (Reg::ZERO, 0, 1),
            Form::Thunk(link) => (link, 1, 1),
            Form::Called(link) => (link, Inst::RET.size(isa) as i32, 2),
        };
        let shortest = Inst::u(Opcode::Jal, link, 0).size(isa) as i32;
        let toll = |start: u32| self.tolls[usize::from(self.line(start as usize).depth.min(2))] * extra_steps / 2;
        starts.retain(|&start| BYTE * (size - shortest) > toll(start));
        if starts.len() < 2 {
            return None;
        }
        // The most crowded stretch gets the routine, and each other one a relay if that pays.
        let mut addresses: Vec<(u32, u32)> = starts.iter().map(|&start| (self.address(start), start)).collect();
        addresses.sort_unstable();
        let within = |centre: u32| {
            let bound = |limit: u32| addresses.partition_point(|entry| entry.0 < limit);
            bound(centre.saturating_sub(SHORT_REACH))..bound(centre.saturating_add(SHORT_REACH))
        };
        let homes = addresses.iter().flat_map(|&(address, start)| {
            let after = self.boundaries.partition_point(|boundary| boundary.0 <= address);
            let stays = self.piece(start as usize).in_shared_text.then_some((address, start as usize));
            if form == Form::Tail {
                [stays, None]
            } else {
                [self.boundaries.get(after.wrapping_sub(1)).copied(), self.boundaries.get(after).copied()]
            }
        });
        let (centre, home) = homes.flatten().max_by_key(|home| within(home.0).len())?;
        let near = within(centre);
        let mut calls = shortest * near.len() as i32 - if form == Form::Tail { shortest } else { 0 };
        for mut rest in [&addresses[..near.start], &addresses[near.end..]] {
            while let Some(&(first, _)) = rest.first() {
                let count = rest.partition_point(|entry| entry.0 - first < SHORT_REACH * 3 / 2);
                calls += (4 * count as i32).min(shortest * count as i32 + 4);
                rest = &rest[count..];
            }
        }
        let gain = BYTE * (size * (starts.len() as i32 - 1) - ending - calls)
            - starts.iter().map(|&start| toll(start)).sum::<i32>();
        let priority = (i64::from(gain) << 16) / (i64::from(size) * starts.len() as i64);
        (gain > 0).then_some(Plan { gain, priority, form, starts, home })
    }
}

fn apply(image: &mut Image, places: &[Place], plans: &[(usize, Plan)]) {
    // For each piece: where a run starts, how many lines go, and the line that comes in their place.
    let mut edits = vec![Vec::new(); image.pieces.len()];
    let mut routines: Vec<Vec<Piece>> = (0..=image.pieces.len()).map(|_| Vec::new()).collect();
    for &(length, Plan { form, ref starts, home, .. }) in plans {
        let name = (form != Form::Tail).then(|| format!("outlined.{}", image.routine_names.len()));
        let sym = image.new_routine(name);
        let run = |start: u32| {
            let Place { piece, line, .. } = places[start as usize];
            &image.pieces[piece as usize].listing.lines[line as usize..][..length]
        };
        let mut lines = run(starts[0]).to_vec();
        for (line, other) in starts[1..].iter().flat_map(|&start| run(start).iter().enumerate()) {
            let line = &mut lines[line];
            (line.live, line.depth) = (line.live | other.live, line.depth.max(other.depth));
            line.location = line.location.filter(|_| line.location == other.location);
        }
        let ops = || lines.iter().filter_map(|line| if let Kind::Op(op) = line.kind { Some(op) } else { None });
        let (reads, writes) = (
            lines.iter().fold(RegSet::EMPTY, |all, line| all | line.kind.touches()),
            ops().fold(RegSet::EMPTY, |all, op| all | op.writes()),
        );
        let last = lines[length - 1];
        let kind = match form {
            Form::Tail => Kind::JumpOut(sym),
            // Later rounds may call further routines from this one, through whatever is dead in all its callers.
            Form::Thunk(link) | Form::Called(link) => Kind::Op(Op::Call {
                callee: Callee::Direct(sym),
                link,
                reads,
                writes: writes | Reg::T0 | Reg::T1,
                tail: Tail::Never,
            }),
        };
        for &start in starts {
            let (Place { piece, line, .. }, first) = (places[start as usize], run(start)[0]);
            let first = Line { location: sharing::stand_in_location(run(start)), ..first };
            edits[piece as usize].push(match form {
                Form::Tail if start as usize == home => {
                    (line, 0, Line { kind: Kind::Symbol(sym), ..lines[0] }, Some(lines.clone()))
                }
                _ => (line, length - usize::from(matches!(last.kind, Kind::Label(_))), Line { kind, ..first }, None),
            });
        }
        match (form, last.kind) {
            (Form::Tail, _) => continue,
            (Form::Thunk(_), Kind::Op(Op::Call { callee: Callee::Direct(sym), .. })) => {
                lines[length - 1].kind = Kind::JumpOut(sym)
            }
            (Form::Thunk(_), Kind::Op(Op::Call { callee: Callee::Indirect(reg), .. })) => {
                lines[length - 1].kind = jump_through(reg)
            }
            (Form::Thunk(link) | Form::Called(link), _) => {
                lines.push(Line { kind: jump_through(link), live: last.live | writes, ..last })
            }
        }
        if let Form::Thunk(link) | Form::Called(link) = form {
            // Only `ra`, `t0` and `t1` are known to be changed by a call, as far as the callers' other runs are concerned.
            lines.iter_mut().for_each(|line| {
                line.live |= (RegSet::SAVED | link) | if link == Reg::RA { RegSet::EMPTY } else { Reg::RA.into() }
            });
        }
        let model = &image.pieces[places[starts[0] as usize].piece as usize];
        routines[home].push(Piece { sym, unit: model.unit, listing: renumbered(lines), in_shared_text: true });
    }
    for (piece, mut edits) in image.pieces.iter_mut().zip(edits).filter(|(_, edits)| !edits.is_empty()) {
        edits.sort_unstable_by_key(|edit| edit.0);
        let (mut old, mut next) = (std::mem::take(&mut piece.listing.lines), 0);
        for (start, removed, line, shared) in edits {
            // What stays now serves all the others too.
            for (own, shared) in old[start as usize..].iter_mut().zip(shared.into_iter().flatten()) {
                *own = Line { kind: own.kind, ..shared };
            }
            piece.listing.lines.extend(old[next..start as usize].iter().copied().chain([line]));
            next = start as usize + removed;
        }
        piece.listing.lines.extend(&old[next..]);
    }
    let pieces = std::mem::take(&mut image.pieces).into_iter().map(Some).chain([None]);
    image.pieces =
        routines.into_iter().zip(pieces).flat_map(|(routines, piece)| routines.into_iter().chain(piece)).collect();
}

fn jump_through(reg: Reg) -> Kind {
    Kind::Leave(Inst::i(Opcode::Jalr, Reg::ZERO, reg, 0))
}

/// A listing of lines whose labels were those of another.
fn renumbered(mut lines: Vec<Line>) -> Listing {
    let labels: Vec<Kind> = lines.iter().map(|line| line.kind).filter(|kind| matches!(kind, Kind::Label(_))).collect();
    for line in &mut lines {
        let old = line.kind.target().map_or(line.kind, Kind::Label);
        if let Some(number) = labels.iter().position(|&label| label == old) {
            line.kind = line.kind.with_target(Label::from_u32(number as u32));
        }
    }
    Listing { lines, label_count: labels.len() as u32, ..Listing::default() }
}
