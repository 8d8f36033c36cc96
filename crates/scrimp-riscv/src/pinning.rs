//! Chooses parameters of private functions that are passed in `s0` or `s1` and come back unchanged.
//!
//! A context pointer that is handed down a call tree then stays in one register throughout:
//!
//! ```text
//! mv s0, a0
//! mv a0, s0; jal first     =>    jal first
//! mv a0, s0; jal second          jal second
//! ```
//!
//! Any choice is correct. It pays where callers would hold the argument in a saved register anyway.

use cranelift_entity::{EntitySet, SecondaryMap};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use scrimp_ir::{Block, Function, GlobalId, Inst, Intrinsic, Module, Op, Type, Value};
use scrimp_mc::Reg;

use crate::regs::RegSet;
use crate::target::Target;

pub const REGISTERS: [Reg; 2] = [Reg::S0, Reg::S1];

/// For each of [`REGISTERS`], the parameter that it carries.
pub type Pins = [Option<u8>; 2];

/// Only the first parameters are considered.
const MAX_PARAMS: usize = 6;
const MAX_CALLS_SEARCHED: usize = 256;
/// About what a caller loses when it has to clear the register of its own long-lived value.
const CLASH_BYTES: i32 = 8;
const ROUNDS: usize = 5;

/// A direct call to a function that may get pins.
struct Site {
    callee: GlobalId,
    /// Each argument, and whether the caller has it in a saved register in any case.
    args: Vec<(Value, bool)>,
}

struct Summary {
    id: GlobalId,
    sites: Vec<Site>,
    /// The bytes that the function itself gains if a parameter arrives in a saved register.
    own_gains: Vec<i32>,
}

/// Whether a function leaves the registers to the allocator, and so can give or take a pinned argument.
pub fn can_take_part(module: &Module, target: &Target, body: &Function) -> bool {
    let attrs = module.attributes(body.id).function;
    let needs_frame_pointer = |inst: Inst| match body.op(inst) {
        Op::Alloca { .. } => !body.is_static_alloca(inst),
        _ => {
            use Intrinsic::{FrameAddress, ReturnAddress, StackRestore, WriteRegister};
            matches!(
                module.called_intrinsic(body, inst),
                Some(FrameAddress | ReturnAddress | StackRestore | WriteRegister)
            )
        }
    };
    module.ctx.attr_string(attrs, "frame-pointer").is_none_or(|kind| kind == "none")
        && target.features(module, attrs).is_ok_and(|features| !features.reserved.intersects(RegSet::of(&REGISTERS)))
        && !body.all_insts().any(needs_frame_pointer)
}

/// Only the functions in `free` get pins.
pub fn choose(module: &Module, free: &EntitySet<GlobalId>) -> SecondaryMap<GlobalId, Pins> {
    let summaries: Vec<Summary> = module.bodies.par_iter().map(|body| summarize(module, body, free)).collect();
    let mut pins = SecondaryMap::<GlobalId, Pins>::new();
    // What each function keeps in the registers that have been decided.
    let mut held = SecondaryMap::<GlobalId, Option<Value>>::new();
    for slot in 0..REGISTERS.len() {
        let mut holders = SecondaryMap::new();
        for round in 0..ROUNDS {
            let mut gains = SecondaryMap::<GlobalId, [i32; MAX_PARAMS]>::new();
            for summary in &summaries {
                let is_open = |value: Value| held[summary.id] != Some(value);
                // At first every long-lived argument may hope for the register, and later the most passed has it.
                let holder = favourite(summary, &pins, slot).filter(|&value| is_open(value));
                holders[summary.id] = holder;
                for site in &summary.sites {
                    for (gain, &(value, is_kept)) in gains[site.callee].iter_mut().zip(&site.args) {
                        *gain += match (is_kept && is_open(value), holder) {
                            (true, _) if round == 0 || holder.is_none_or(|holder| holder == value) => 2,
                            (_, None) => -1 - slot as i32,
                            _ => -CLASH_BYTES,
                        };
                    }
                }
            }
            for summary in summaries.iter().filter(|summary| free.contains(summary.id)) {
                let is_taken = |index: usize| pins[summary.id][..slot].contains(&Some(index as u8));
                // A function that holds something else there for its own callees would have to move the parameter.
                let clash = |index: usize| {
                    if holders[summary.id].is_some_and(|holder| holder != Value::arg(index)) { 2 } else { 0 }
                };
                let totals = summary
                    .own_gains
                    .iter()
                    .zip(gains[summary.id])
                    .enumerate()
                    .map(|(index, (own, sites))| (index, own + sites - clash(index)));
                let best = totals
                    .filter(|&(index, total)| !is_taken(index) && total > CLASH_BYTES * slot as i32)
                    .rev()
                    .max_by_key(|choice| choice.1);
                pins[summary.id][slot] = best.map(|choice| choice.0 as u8);
            }
        }
        held = holders;
    }
    pins
}

/// The long-lived value that a function most often passes in one of the registers.
fn favourite(summary: &Summary, pins: &SecondaryMap<GlobalId, Pins>, slot: usize) -> Option<Value> {
    let mut counts = FxHashMap::<Value, u32>::default();
    let mut best = None;
    for site in &summary.sites {
        if let Some(&(value, true)) = pins[site.callee][slot].and_then(|index| site.args.get(usize::from(index))) {
            let count = counts.entry(value).or_default();
            *count += 1;
            best = best.filter(|&(_, most)| most >= *count).or(Some((value, *count)));
        }
    }
    best.map(|best| best.0)
}

fn summarize(module: &Module, body: &Function, free: &EntitySet<GlobalId>) -> Summary {
    let is_call = |inst: Inst| body.op(inst).call_sig().is_some() && module.called_intrinsic(body, inst).is_none();
    // A value lives through a call if some use has more calls on the way to it than the definition has.
    let (mut before, mut after) = (SecondaryMap::<Inst, u32>::new(), SecondaryMap::<Block, u32>::new());
    let (dominators, mut calls) = (body.dominators(), Vec::new());
    for &block in dominators.reverse_postorder() {
        let mut count = body.preds(block).map(|pred| after[pred]).max().unwrap_or(0);
        for inst in body.insts(block) {
            before[inst] = count;
            if is_call(inst) {
                count += 1;
                calls.push(inst);
            }
        }
        after[block] = count;
    }
    let mut known = FxHashMap::default();
    let mut is_kept = |value: Value| {
        *known.entry(value).or_insert_with(|| {
            let born = value.as_inst().map_or(0, |inst| before[inst] + u32::from(is_call(inst)));
            // An address is loaded once if it is passed again and again.
            let passes =
                || calls.iter().take(MAX_CALLS_SEARCHED).filter(|&&call| body.call_args(call).contains(&value)).count();
            body.users(value).any(|user| before[user] > born) || (body.ctx.as_global(value).is_some() && passes() > 1)
        })
    };
    let is_word = |ty: Type| ty.is_ptr() || ty.int_bits().is_some_and(|bits| bits <= 32);
    let own_gain = |arg: Value| match is_kept(arg) {
        _ if !is_word(body.ty(arg)) || body.is_unused(arg) => i32::MIN / 2,
        true => 2,
        // It may have to be moved to where a callee or the caller wants it.
        false => -1,
    };
    let own_gains = body.args().take(MAX_PARAMS).map(own_gain).collect();
    let site = |&call: &Inst| {
        let callee = body.callee(call).filter(|&callee| free.contains(callee))?;
        Some(Site {
            callee,
            args: body.call_args(call).iter().take(MAX_PARAMS).map(|&arg| (arg, is_kept(arg))).collect(),
        })
    };
    Summary { id: body.id, sites: calls.iter().filter_map(site).collect(), own_gains }
}
