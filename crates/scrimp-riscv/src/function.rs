//! The way of one function from the IR to code on real registers.

use scrimp_ir as ir;
use scrimp_mc::{Isa, Reg};
use scrimp_opt::Effort;

use crate::code::{self, Code, FarSlots};
use crate::error::Result;
use crate::frame::SlotEstimate;
use crate::program::{Purpose, Unit};
use crate::regalloc::{self, Budget};
use crate::regs::RegSet;
use crate::ssa::{Function, Graph, Place, SiteKind};
use crate::tuning::Tuning;
use crate::{MachinePass, lower, prepare, select};

/// With more nodes than this, a jump may have further to go than `jal` reaches.
const FAR_JUMP_NODES: usize = 80_000;

pub fn compile(unit: &Unit, body: &ir::Function, effort: Effort) -> Result<Code> {
    unit.step("codegen", || compile_tuned(unit, body, effort))
}

fn compile_tuned(unit: &Unit, body: &ir::Function, effort: Effort) -> Result<Code> {
    let (func, graph, slots) = select(unit, body)?;
    let variations = Tuning::variations(effort);
    let mut tuning = Tuning::new(effort);
    if variations.is_empty() || !unit.runs(MachinePass::TuneAllocation) {
        return allocate(unit, func, &graph, &slots, tuning);
    }
    let attempt = |tuning| allocate(unit, func.clone(), &graph, &slots, tuning).map(|code| (code.size(unit), code));
    let mut best = attempt(tuning)?;
    for vary in variations {
        let mut varied = tuning;
        vary(&mut varied);
        let other = attempt(varied)?;
        if other.0 < best.0 {
            (best, tuning) = (other, varied);
        }
    }
    Ok(best.1)
}

fn select(unit: &Unit, body: &ir::Function) -> Result<(Function, Graph, SlotEstimate)> {
    let mut func = unit.step("lower", || lower::lower(unit, body))?;
    let mut graph = Graph::new(&func);
    let mut known = select::KnownBits::new();
    unit.run(MachinePass::SimplifyWords, || known = select::simplify(&mut func, &mut graph, unit.isa));
    unit.run(MachinePass::UnreadBits, || {
        if select::drop_unread_bits(&mut func, &graph, unit.isa) {
            known = select::simplify(&mut func, &mut graph, unit.isa);
        }
    });
    unit.step("select", || {
        prepare::expand_to_branches(&mut func, &mut graph, &known);
        select::select_instructions(&mut func, &graph, unit.isa, known);
        func.remove_dead(&graph);
    });
    unit.run(MachinePass::Sink, || prepare::sink(&mut func, &graph));
    let slots = SlotEstimate::new(&func, &graph);
    unit.run(MachinePass::ShareBases, || prepare::share_bases(&mut func, &graph, unit.isa, &slots));
    func.split_edges(&graph);
    let calls = graph.order().iter().flat_map(|&block| &func.blocks[block].nodes).any(|&node| func.is_call(node));
    func.frame_pointer |= unit.frame_pointer.is_some_and(|always| always || calls);
    let graph = Graph::new(&func);
    Ok((func, graph, slots))
}

fn allocate(unit: &Unit, mut func: Function, graph: &Graph, slots: &SlotEstimate, tuning: Tuning) -> Result<Code> {
    prepare::place_constants(&mut func, graph, unit, slots, tuning.crossing_price.into());
    let mut scratch = (func.nodes.len() > FAR_JUMP_NODES).then(|| pick_scratch(unit, &func));
    let slot_count = func.slots.len();
    loop {
        let budget = budget(unit, &func, graph, scratch);
        let allocation = unit.step("regalloc", || regalloc::allocate(&mut func, graph, unit, slots, budget, tuning))?;
        if unit.target.options.check {
            unit.step("regalloc", || {
                if let Err(fault) = regalloc::check(&func, graph, &allocation, budget.registers) {
                    panic!("the register allocation is wrong: {fault}\n{func}");
                }
            });
        }
        match code::build(unit, &func, graph, &allocation, budget.registers, scratch) {
            Ok(mut code) => {
                code.improve(unit);
                return Ok(code);
            }
            Err(FarSlots) => {
                func.slots = func.slots.values().take(slot_count).copied().collect();
                scratch = Some(pick_scratch(unit, &func));
            }
        }
    }
}

/// A temporary that no call or assembly block passes anything in.
fn pick_scratch(unit: &Unit, func: &Function) -> Reg {
    let places = func
        .sites
        .values()
        .flat_map(|site| site.places.iter().copied().chain(site.results.iter().map(|result| result.1)));
    let named: RegSet = places.filter_map(Place::register).collect();
    let temporaries = RegSet::of(&[Reg::T0, Reg::T2, Reg::T3, Reg::T4, Reg::T5, Reg::T6]);
    ((temporaries & unit.allocatable) - named).first().unwrap_or(Reg::T0)
}

fn budget(unit: &Unit, func: &Function, graph: &Graph, scratch: Option<Reg>) -> Budget {
    let taken: RegSet = scratch.into_iter().chain(func.frame_pointer.then_some(Reg::S0)).collect();
    let sites =
        || graph.order().iter().flat_map(|&block| &func.blocks[block].nodes).filter_map(|&node| func.site(node));
    let returns = unit.keeps_backtrace || sites().any(|site| matches!(site.kind, SiteKind::Return));
    let clobbered = sites()
        .filter(|site| matches!(site.kind, SiteKind::Call { .. }))
        .map(|site| site.clobbers)
        .reduce(|all, more| all | more);
    let saved = match unit.purpose {
        Purpose::Interrupt(_) if returns => unit.allocatable - clobbered.unwrap_or_default(),
        Purpose::Ordinary if returns => unit.target.callee_saved(),
        _ => RegSet::EMPTY,
    };
    let pair = if unit.isa.contains(Isa::ZCA) { 4 } else { 8 };
    let is_bulk =
        (unit.may_share_code() || unit.isa.contains(Isa::ZCMP)) && !func.frame_pointer && func.vararg_bytes == 0;
    let (save_price, frame_price) = match (is_bulk, clobbered.is_some()) {
        (true, true) => (0, 0),
        (true, false) => (0, 6),
        (false, calls) => (pair, if calls || func.slots.len() > 2 { 0 } else { pair }),
    };
    // Without a frame, a pinned parameter's register is free of charge, as long as nothing else is put there.
    let received =
        func.sites.values().take(1).flat_map(|entry| &entry.results).filter_map(|result| result.1.register());
    let inherited = if clobbered.is_none() { received.collect::<RegSet>() & saved } else { RegSet::EMPTY };
    Budget {
        registers: unit.allocatable - taken - inherited,
        inherited,
        saved: saved - inherited,
        save_price,
        frame_price,
    }
}
