//! Serves the values that got no register: short pieces carry them to and from their users, and slots hold them.

use cranelift_entity::{EntityRef, SecondaryMap};
use scrimp_ir::Align;

use super::search::Search;
use super::wishes::{Kind, SPILLED};
use super::{BYTE, Use, Var, VarData};
use crate::costs::Role;
use crate::error::{Error, Result};
use crate::ranges::Ranges;
use crate::ssa::{Function, Op, Place, SiteKind, Slot, SlotData, Val};

/// How many slots a value tries to share, which keeps a function with thousands of them linear.
const SHARING_ATTEMPTS: usize = 128;

/// A value is first cut into runs of uses within a block and between calls. A run that gets no register is cut into
/// single uses, and those displace whatever they must.
pub fn serve_spilled(search: &mut Search, func: &Function) -> Result<()> {
    search.refill_work();
    let mut served = vec![];
    while let Some(var) = search.newly_spilled.pop() {
        served.resize(search.spots.len(), false);
        if search.spots[var.index()] != SPILLED || std::mem::replace(&mut served[var.index()], true) {
            continue;
        }
        for piece in cut(search, func, var) {
            if !search.improve(&[piece]) {
                return Err(Error::new("inline assembly needs more registers than there are"));
            }
        }
    }
    Ok(())
}

fn cut(search: &mut Search, func: &Function, var: Var) -> Vec<Var> {
    let whole = search.problem.vars[var].clone();
    let val = whole.val.expect("only values are spilled");
    let is_value = var == Var::of(val);
    let uses: Vec<Use> = whole.uses.iter().copied().filter(|found| found.role != Role::Moved).collect();
    let problem = &search.problem;
    let continues = |from: u32, found: &Use| {
        is_value && problem.spans[found.block].0 <= from && !problem.has_barrier(from, found.point)
    };
    let mut runs: Vec<&[Use]> =
        uses.chunk_by(|last, next| last.node == next.node || continues(last.point, next)).collect();
    // A floating value is made where it is used, so its definition goes away.
    let mut def = whole.def.filter(|_| !func.op(val).is_floating());
    if def.is_some_and(|(_, after)| runs.first().is_none_or(|run| run[0].point != after && !continues(after, &run[0])))
    {
        runs.insert(0, &[]);
    }
    // The wishes of each node, found without a search through all of the value's.
    let mut wishes: Vec<(Val, u32)> =
        whole.wishes.iter().map(|&wish| (problem.wishes[wish as usize].node, wish)).collect();
    wishes.sort_unstable();
    let mut pieces = Vec::new();
    for run in runs {
        let def = def.take();
        let is_early = |(node, _): (Val, u32)| {
            func.site(node).is_some_and(|site| {
                site.results.iter().any(|result| result.0 == val && matches!(result.1, Place::Early(_)))
            })
        };
        let start = def.map_or_else(|| run[0].point, |def| def.1 - u32::from(is_early(def)));
        let end = run
            .iter()
            .map(|found| found.point + u32::from(found.role == Role::Assembly))
            .chain(def.map(|def| def.1))
            .max()
            .unwrap_or(start)
            + 1;
        let ranges = Ranges::single(start, end);
        let reloads = run
            .chunk_by(|last, next| last.node == next.node)
            .filter(|same| same[0].point != def.map_or(start, |def| def.1))
            .count() as i32;
        let piece = search.add_var(VarData {
            allowed: search.problem.surviving(func, val, &ranges, constraints(search, func, val, def, run)),
            ranges,
            wishes: Default::default(),
            uses: run.into(),
            def,
            spill_score: (reloads > 0).then_some(-2 * BYTE * reloads),
            val: Some(val),
            filled_at: def.map_or_else(|| Some(run[0].node), |_| None),
        });
        let problem = &mut search.problem;
        problem.def_pieces.extend(def.map(|_| (val, piece)));
        problem.use_pieces.extend(run.iter().map(|found| ((found.node, found.index), piece)));
        for node in def.map(|def| def.0).into_iter().chain(run.iter().map(|found| found.node)) {
            for &(_, index) in
                wishes[wishes.partition_point(|wish| wish.0 < node)..].iter().take_while(|wish| wish.0 == node)
            {
                let wish = &mut problem.wishes[index as usize];
                if wish.kind != Kind::Move && wish.vars.contains(&var) {
                    wish.vars = wish.vars.map(|other| if other == var { piece } else { other });
                    problem.vars[piece].wishes.push(index);
                }
            }
        }
        pieces.push(piece);
    }
    pieces
}

/// The registers that a piece may have, as far as the assembly that reads or writes it is concerned.
fn constraints(
    search: &Search,
    func: &Function,
    val: Val,
    def: Option<(Val, u32)>,
    run: &[Use],
) -> crate::regs::RegSet {
    let mut allowed = search.budget.registers & func.nodes[val].class.registers();
    let read = run.iter().filter_map(|found| Some(func.site(found.node)?.places[found.index as usize]));
    let written = def
        .and_then(|def| func.site(def.0))
        .into_iter()
        .flat_map(|site| &site.results)
        .filter(|result| result.0 == val);
    for place in read.chain(written.map(|result| result.1)) {
        if let Place::Any(registers) | Place::Early(registers) = place {
            allowed &= registers;
        }
    }
    if let Some((node, after)) = def.filter(|def| func.site(def.0).is_some()) {
        let barriers = &search.problem.barriers;
        let barrier = barriers[barriers.partition_point(|barrier| barrier.point < after - 1)];
        debug_assert_eq!(barrier.node, node);
        allowed -= barrier.overwritten;
    }
    allowed
}

/// Gives each spilled value a slot. Those that edges join get the same, and so do others whose lives are apart.
pub fn assign_slots(search: &Search, func: &mut Function) -> SecondaryMap<Val, Option<Slot>> {
    // After a `longjmp`, values are read that seemed dead in between.
    let may_share = !func.sites.values().any(|site| matches!(site.kind, SiteKind::Call { returns_twice: true, .. }));
    let (mut homes, mut slots) = (SecondaryMap::new(), Vec::<(Slot, Ranges)>::new());
    for web in search.bundles.webs.groups() {
        let is_stored = |var: &&VarData| {
            var.val
                .is_some_and(|val| !(func.op(val).is_floating() || var.uses.is_empty() && func.op(val) == Op::Result))
        };
        let spilled =
            web.iter().filter(|var| search.spots[var.index()] == SPILLED).map(|&var| &search.problem.vars[var]);
        let stored: Vec<&VarData> = spilled.filter(is_stored).collect();
        for sharers in stored.chunks(if may_share { usize::MAX } else { 1 }) {
            let ranges = Ranges::union_of(&mut sharers.iter().flat_map(|var| var.ranges.iter()).collect::<Vec<_>>());
            let size = sharers[0].val.map_or(4, |val| func.nodes[val].class.size());
            let fits = |(slot, taken): &(Slot, Ranges)| {
                may_share && func.slots[*slot].size == size && !taken.overlaps(&ranges)
            };
            let index = slots.iter().take(SHARING_ATTEMPTS).position(fits).unwrap_or_else(|| {
                slots.push((
                    func.slots.push(SlotData { size, align: Align::from_log2(size.ilog2() as u8) }),
                    Ranges::default(),
                ));
                slots.len() - 1
            });
            slots[index].1.add(&ranges);
            sharers.iter().filter_map(|var| var.val).for_each(|val| homes[val] = Some(slots[index].0));
        }
    }
    homes
}
