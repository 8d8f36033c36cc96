//! Passes what a pointer parameter points to in registers: what is read as arguments, what is written as results.
//!
//! ```text
//! define internal void @next(ptr %p) { load, add, store }    =>    define internal i32 @next(i32 %value)
//! ```
//!
//! This covers `sret`, `byval` and out-parameters. The callee works on a stack slot that `sroa` then dissolves, and the
//! callers load before the call and store after it. That is sound if the callee only loads and stores at fixed offsets,
//! the callers may touch those bytes, and nothing else reaches them meanwhile. With a back end, a trial says if it pays.

use std::collections::BTreeMap;

use scrimp_ir::{
    Access, Align, AttrKind, Builder, Function, GlobalId, Inst, ModRef, Module, ModuleView, Op, Position, Type, Use,
    Value,
};

use super::calls::Calls;
use super::signature::{Shape, pack_result, reshapable_functions, result_type, unpack_result};
use super::trial::Scales;
use crate::Environment;
use crate::analysis::alias::{Address, Object};
use crate::analysis::call_graph::CallGraph;
use crate::analysis::pointer_use::follow;
use crate::utils::edges::returns;
use crate::utils::promises::drop_alias_metadata;

/// How many times the module's instructions the trials may compile.
const BUDGET: usize = 1;
/// How many parameters, or results, a function may end up with.
const MAX_PARTS: usize = 12;
/// A caller's object with more uses than this is not examined at each call.
const MAX_USES: usize = 256;

/// A scalar that the callee accesses through the parameter.
#[derive(Clone, Copy)]
struct Part {
    offset: u64,
    ty: Type,
    align: Align,
    access: ModRef,
    /// The callee is sure to load it before anything can change it, or keep the load from happening.
    is_read_first: bool,
    /// The callee stores it on every way to a `ret`.
    is_always_written: bool,
}

impl Part {
    fn is_input(&self) -> bool {
        self.access.contains(ModRef::READ) || !self.is_always_written
    }
}

struct Promotion {
    callee: GlobalId,
    index: usize,
    parts: Vec<Part>,
    /// The loads and stores, with their offsets.
    accesses: Vec<(Inst, u64)>,
    is_byval: bool,
    /// Every access is a load that comes before the callee's first effect.
    only_reads_first: bool,
}

/// The pass `argpromotion`.
pub fn run(module: &mut Module, env: &Environment) {
    let graph = CallGraph::new(module);
    let reshapable = reshapable_functions(module, &graph);
    let mut calls = Calls::new(module);
    let mut scales = Scales::new(module, env, BUDGET);
    for &id in graph.sccs().flatten().filter(|&&id| reshapable.contains(id)) {
        // New parameters go to the end, so they are not promoted in their turn.
        for index in (0..module.bodies[id].args().len()).rev() {
            let Some(promotion) = Promotion::of(module, id, index) else { continue };
            let sites: Vec<(GlobalId, Inst)> = calls.to(id).collect();
            let is_allowed = |&(caller, call): &_| caller != id && promotion.allows(module, caller, call);
            if sites.is_empty() || !sites.iter().all(is_allowed) {
                continue;
            }
            let touched: Vec<GlobalId> = calls.callers(id).chain([id]).collect();
            let apply = |module: &mut Module| {
                promotion.apply(module, &sites);
                Vec::new()
            };
            let verdict = scales.as_mut().and_then(|scales| scales.attempt(module, &touched, apply));
            match verdict {
                Some(true) => touched.iter().for_each(|&id| calls.rescan(&module.bodies[id])),
                None if promotion.seems_to_pay(module, &sites) => {
                    apply(module);
                    scales.iter_mut().for_each(|scales| scales.forget(&touched));
                }
                _ => continue,
            }
            env.count("parameters promoted", 1);
        }
    }
}

impl Promotion {
    fn of(module: &Module, callee: GlobalId, index: usize) -> Option<Promotion> {
        let (func, ctx, param) = (&module.bodies[callee], &*module.ctx, Value::arg(index));
        if func.ty(param) != Type::PTR || module.layout.alloca_addr_space != 0 {
            return None;
        }
        let accesses = fixed_accesses(func, module, param)?;
        let first_effect = func.insts(func.entry()).find(|&inst| module.has_side_effects(func, inst))?;
        let is_early = |inst| func.block_of(inst) == func.entry() && func.comes_before(inst, first_effect);
        let only_reads_first = accesses.iter().all(|&(inst, _)| is_early(inst));
        let tree = func.dominators();
        let exits = returns(func).map(|ret| func.block_of(ret)).filter(|&block| tree.is_reachable(block));
        let exit = exits.reduce(|first, second| tree.common_dominator(first, second));
        let mut parts: BTreeMap<u64, Part> = BTreeMap::new();
        for &(inst, offset) in &accesses {
            let (is_load, align) = (matches!(func.op(inst), Op::Load(_)), func.op(inst).access()?.align);
            let ty = if is_load { func.ty(inst) } else { func.ty(func.operand(inst, 0)) };
            let (access, is_read_first, is_always_written) = (ModRef::empty(), false, false);
            let part =
                parts.entry(offset).or_insert(Part { offset, ty, align, access, is_read_first, is_always_written });
            let fills_its_bytes = || module.layout.bits_of(ctx, ty) == 8 * module.layout.store_size(ctx, ty);
            if part.ty != ty || !ty.is_scalar() || !fills_its_bytes() {
                return None;
            }
            let block = func.block_of(inst);
            part.align = part.align.min(align);
            part.access |= if is_load { ModRef::READ } else { ModRef::WRITE };
            part.is_read_first |= is_early(inst);
            part.is_always_written |= !is_load && exit.is_some_and(|exit| tree.dominates(block, exit));
        }
        let parts: Vec<Part> = parts.into_values().collect();
        let is_apart = |pair: &[Part]| pair[0].offset + module.layout.store_size(ctx, pair[0].ty) <= pair[1].offset;
        let is_byval = ctx.has_attr(module.attributes(callee).param(index), AttrKind::ByVal);
        let promotion = Promotion { callee, index, parts, accesses, is_byval, only_reads_first };
        let results = ctx.member_count(func.return_type()).unwrap_or(1) as usize;
        let fits = func.args().len() + promotion.inputs().count() <= MAX_PARTS + 1
            && (promotion.outputs().count() == 0 || results + promotion.outputs().count() <= MAX_PARTS);
        (fits && !promotion.parts.is_empty() && promotion.parts.windows(2).all(is_apart)).then_some(promotion)
    }

    fn inputs(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.is_input())
    }

    fn outputs(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.access.contains(ModRef::WRITE) && !self.is_byval)
    }

    /// Whether the accesses may move out to one call.
    fn allows(&self, module: &Module, caller: GlobalId, call: Inst) -> bool {
        let func = &module.bodies[caller];
        let pointer = func.call_args(call)[self.index];
        let only_reads = self.outputs().next().is_none();
        if self.is_byval || self.only_reads_first {
            return true;
        }
        let address = Address::of(func, module, pointer);
        let is_valid = |part: &Part| {
            let address = Address { offset: address.offset.wrapping_add(part.offset as i64), ..address.clone() };
            let size = module.layout.store_size(&module.ctx, part.ty);
            part.is_read_first || address.is_dereferenceable(func, module, size, part.align)
        };
        if only_reads {
            let is_undisturbed = !module.call_memory(func, call).anywhere().contains(ModRef::WRITE)
                || module.call_arg_attr(func, call, self.index, AttrKind::NoAlias).is_some()
                || self.is_sole_way_in(func, module, call, address.base);
            return is_undisturbed && self.parts.iter().all(is_valid);
        }
        // A handler in the caller could see that the stores are missing.
        if !matches!(func.op(call), Op::Call(..)) {
            return false;
        }
        let is_sure = |part: &Part| part.is_always_written && !part.access.contains(ModRef::READ);
        let is_result = module.call_arg_attr(func, call, self.index, AttrKind::NoAlias).is_some()
            && module.call_arg_attr(func, call, self.index, AttrKind::StructRet).is_some()
            && module.call_has_attr(func, call, AttrKind::NoUnwind)
            && self.parts.iter().all(is_sure);
        is_result || (self.parts.iter().all(is_valid) && self.is_sole_way_in(func, module, call, address.base))
    }

    /// Whether `base` is a stack slot of the caller that the callee can reach through this argument alone.
    fn is_sole_way_in(&self, func: &Function, module: &ModuleView, call: Inst, base: Value) -> bool {
        let is_slot = base.as_inst().is_some_and(|slot| func.is_static_alloca(slot));
        let mut is_sole = is_slot && func.uses(base).nth(MAX_USES).is_none();
        if is_sole {
            follow(func, module, func.uses(base), |Use { inst, index }, usage| {
                let is_promoted = index == self.index + 1 && func.callee(inst) == Some(self.callee);
                is_sole &= is_promoted || (inst != call && !usage.escapes);
            });
        }
        is_sole
    }

    /// The guess where there is no trial: the callers' slots dissolve, or no more loads are added than removed.
    fn seems_to_pay(&self, module: &Module, sites: &[(GlobalId, Inst)]) -> bool {
        let passes_slot = |&(caller, call): &(GlobalId, Inst)| {
            let func = &module.bodies[caller];
            matches!(Object::of(func, module, func.call_args(call)[self.index]), Object::Stack(_))
        };
        let moved = self.inputs().count() + self.outputs().count();
        let pointer_bits = u64::from(module.layout.pointer_bits(0));
        let words: u64 =
            self.outputs().map(|part| module.layout.bits_of(&module.ctx, part.ty).div_ceil(pointer_bits)).sum();
        let is_void = module.bodies[self.callee].return_type() == Type::VOID;
        // The usual conventions return two words in registers.
        let fits = words + u64::from(!is_void) <= 2 || words == 0;
        fits && if sites.iter().all(passes_slot) {
            moved <= 4
        } else {
            moved == 1 && sites.len() <= self.accesses.len()
        }
    }

    fn apply(&self, module: &mut Module, sites: &[(GlobalId, Inst)]) {
        let Module { view, bodies } = module;
        let (func, ctx) = (&mut bodies[self.callee], view.ctx.clone());
        let old_result = Some(func.return_type()).filter(|&ty| ty != Type::VOID);
        let results: Vec<Type> = old_result.into_iter().chain(self.outputs().map(|part| part.ty)).collect();
        let inputs: Vec<Type> = self.inputs().map(|part| part.ty).collect();
        let kept = (0..func.args().len()).filter(|&index| index != self.index);
        let shape = Shape::new(func, kept, &inputs, result_type(&ctx, &results));

        let entry = func.entry();
        let mut builder = Builder::new(func, Position::Start(entry));
        let slots: BTreeMap<u64, Value> =
            self.parts.iter().map(|part| (part.offset, builder.alloca(part.ty, part.align))).collect();
        let start = builder.position;
        for &(inst, offset) in &self.accesses {
            let align = self.parts.iter().find(|part| part.offset == offset).map_or(Align::ONE, |part| part.align);
            let is_load = matches!(func.op(inst), Op::Load(_));
            func.set_op(inst, if is_load { Op::Load(Access::plain(align)) } else { Op::Store(Access::plain(align)) });
            func.set_operand(inst, usize::from(!is_load), slots[&offset]);
            drop_alias_metadata(func, inst);
        }
        func.replace_all_uses(Value::arg(self.index), ctx.poison(Type::PTR));
        shape.apply(func, view);
        let params = func.args().skip(func.args().len() - inputs.len());
        let mut builder = Builder::new(func, start);
        self.inputs().zip(params).for_each(|(part, param)| _ = builder.store(param, slots[&part.offset], part.align));
        for ret in returns(func).collect::<Vec<Inst>>() {
            let mut values = func.operands(ret).to_vec();
            let mut builder = Builder::before(func, ret);
            values.extend(self.outputs().map(|part| builder.load(part.ty, slots[&part.offset], part.align)));
            let packed = pack_result(&mut builder, &values);
            func.set_operands(ret, packed.as_slice());
        }
        // A pointer that was loaded through an argument is now an argument itself, and may be accessed as one.
        if inputs.iter().any(|ty| ty.is_ptr()) {
            super::function_attrs::allow_globals_as_arguments(view, self.callee);
        }

        for &(caller, call) in sites {
            let func = &mut bodies[caller];
            let pointer = func.call_args(call)[self.index];
            let place = |builder: &mut Builder, part: &Part| {
                builder.ptr_add(pointer, builder.int(view.layout.index_type(Type::PTR), part.offset as i64))
            };
            // The copy that `byval` stands for may be better aligned than its original.
            let known = self.is_byval.then(|| Address::of(func, view, pointer).known_align(func, view));
            let mut builder = Builder::before(func, call);
            let load = |part: &Part| {
                let address = place(&mut builder, part);
                builder.load(part.ty, address, known.map_or(part.align, |known| known.at_offset(part.offset)))
            };
            let added: Vec<Value> = self.inputs().map(load).collect();
            shape.apply_to_call(func, call, &added, |builder, new| {
                let values = unpack_result(builder, new, results.len());
                for (part, &value) in self.outputs().zip(&values[usize::from(old_result.is_some())..]) {
                    let address = place(builder, part);
                    builder.store(value, address, part.align);
                }
                old_result.map(|_| values[0])
            });
        }
    }
}

/// The plain loads and stores at constant offsets from a pointer, if it has no other use.
fn fixed_accesses(func: &Function, module: &ModuleView, pointer: Value) -> Option<Vec<(Inst, u64)>> {
    let (mut accesses, mut pending) = (Vec::new(), vec![(pointer, 0i64)]);
    while let Some((pointer, offset)) = pending.pop() {
        for Use { inst, index } in func.uses(pointer) {
            match (func.op(inst), index) {
                (Op::Load(access), 0) | (Op::Store(access), 1) if access.is_plain() => {
                    accesses.push((inst, u64::try_from(offset).ok()?));
                }
                (Op::Gep(source), 0) if func.ty(inst).is_ptr() => {
                    let step = module.layout.gep_offset(&func.ctx, source, &func.operands(inst)[1..])?;
                    step.scaled.is_empty().then_some(())?;
                    pending.push((inst.into(), offset.checked_add(step.constant)?));
                }
                _ => return None,
            }
        }
    }
    Some(accesses)
}
