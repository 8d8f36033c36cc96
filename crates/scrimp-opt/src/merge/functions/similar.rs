//! Merges pairs of similar functions: makes them the arms of a branch on a new parameter, and fuses those.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::{
    AttrKind, AttrSet, Attributes, Block, Builder, Function, GlobalId, Inst, Module, ModuleView, Position, Type, Value,
};

use super::members::{Forward, Members, declare_shared, define_shared, essential, setting, shared_attributes};
use super::minhash::{self, Signature};
use crate::analysis::alias::lifetime_subject;
use crate::analysis::postdom::PostDomTree;
use crate::cost::BYTE;
use crate::merge::align::Plan;
use crate::merge::profile::Profile;
use crate::merge::{Judge, cfm, locate_call, matching, remark, seme, verdict, zip};
use crate::{Effort, Environment, Verdict};

/// Functions with fewer instructions cannot pay for a parameter and a branch, and those with more take too long.
const INSTRUCTIONS: std::ops::RangeInclusive<usize> = 6..=4000;
/// How many partners a function is planned with at normal effort, and at `max`.
const PARTNERS: [usize; 2] = [3, 8];

/// Two functions as the arms of one.
struct Joined {
    ids: [GlobalId; 2],
    body: Function,
    attrs: Attributes,
    /// What each member passes.
    args: [Vec<Value>; 2],
    plans: Vec<Plan>,
    /// The estimated saving in bytes, after the cost of the calls.
    gain: i32,
}

/// Merges the most promising pairs first.
pub fn merge(module: &mut Module, members: &mut Members, env: &Environment) {
    let is_suitable =
        |func: &&Function| INSTRUCTIONS.contains(&func.inst_count()) && matching::can_rearrange(func, module);
    let mut funcs: Vec<&Function> =
        members.candidates.iter().map(|&id| &module.bodies[id]).filter(is_suitable).collect();
    funcs.sort_by_key(|func| std::cmp::Reverse(func.inst_count()));
    let mut groups = IndexSet::<_, FxBuildHasher>::default();
    let groups = funcs.iter().map(|func| groups.insert_full((setting(module, func.id), func.return_type())).0);
    let signatures: Vec<Signature> = funcs.par_iter().map(|func| Signature::new(func)).collect();
    let count = PARTNERS[usize::from(env.effort == Effort::Max)];
    let partners = minhash::partners(&groups.zip(signatures).collect::<Vec<_>>(), count);
    let pairs = funcs.iter().zip(partners).flat_map(|(func, partners)| {
        partners.into_iter().map(|partner| [func.id, funcs[partner].id]).collect::<Vec<_>>()
    });
    let pairs: Vec<[GlobalId; 2]> = pairs.filter(|ids| !members.refused.contains(&ids[..])).collect();

    // The bodies are joined again when their turn comes, so that they need not all be in memory.
    let gains: Vec<Option<i32>> = pairs.par_iter().map(|&ids| Some(join(module, members, ids)?.gain)).collect();
    let mut ranked: Vec<(Option<i32>, [GlobalId; 2])> = gains.into_iter().zip(pairs).collect();
    ranked.sort_by_key(|&(gain, _)| std::cmp::Reverse(gain));
    for (gain, ids) in ranked {
        members.refused.insert(ids.to_vec());
        if gain.is_some()
            && !ids.iter().any(|&id| members.is_merged(id))
            && let Some(joined) = join(module, members, ids)
        {
            attempt(module, members, env, joined);
        }
    }
}

fn attempt(module: &mut Module, members: &mut Members, env: &Environment, joined: Joined) {
    let Joined { ids, mut body, attrs, args, plans, .. } = joined;
    let (target, judge) = (declare_shared(module, ids[0], body.function_type(), attrs), members.judge);
    body.id = target;
    let fuse = |plan: &Plan| {
        let mut copy = body.clone();
        let touched = zip::fuse(&mut copy, module, plan);
        zip::tidy(&mut copy, &env.context(module), touched);
        (judge.size(&copy, module), plan.repeats, copy)
    };
    let (size, repeats, mut fused) = plans.iter().map(fuse).min_by_key(|trial| trial.0).expect("there is a plan");
    let before = members.size(module, ids[0]) + members.size(module, ids[1]);
    let forwarding: i32 = (0..2).map(|side| members.forwarding_cost(module, ids[side], &args[side])).sum();
    let verdict = verdict(before, size + forwarding, judge.margin(repeats));
    let is_smaller = matches!(verdict, Verdict::Applied { .. });
    let left = &module.bodies[ids[0]];
    env.remark(|| remark(left, module, left.first_non_phi(left.entry()), "similar-functions", verdict));
    if !is_smaller {
        module.remove_global(target);
        return;
    }
    env.count("similar functions merged", 1);
    for call in fused.all_insts().filter(|&inst| fused.op(inst).call_sig().is_some()).collect::<Vec<_>>() {
        locate_call(&mut fused, module, call);
    }
    define_shared(module, fused, ids[0]);
    ids.into_iter().zip(args).for_each(|(id, args)| members.forward(id, Forward { target, args }));
}

/// Joins two functions and plans their fusion, unless that is impossible or promises nothing.
fn join(module: &Module, members: &Members, ids: [GlobalId; 2]) -> Option<Joined> {
    let (ctx, [left, right]) = (&*module.ctx, ids.map(|id| &module.bodies[id]));
    let (mut params, places) = share_parameters(module, [left, right])?;
    params.push((Type::I1, ctx.attr_set([AttrKind::ZeroExt.into()])));
    let types: Vec<Type> = params.iter().map(|&(ty, _)| ty).collect();
    let args = [0, 1].map(|side| {
        let mut args: Vec<Value> = types.iter().map(|&ty| ctx.poison(ty).into()).collect();
        for own in 0..module.bodies[ids[side]].args().len() {
            args[if side == 0 { own } else { places[own] }] = Value::arg(own);
        }
        args[types.len() - 1] = ctx.bool(side == 0).into();
        args
    });
    let mut attrs = shared_attributes(ctx, module.attributes(ids[0]), module.attributes(ids[1]));
    attrs.params = params.into_iter().map(|(_, set)| set).collect();

    let mut body = left.clone();
    let origins: Vec<_> = (0..types.len()).map(|index| (index < left.args().len()).then_some(index)).collect();
    body.change_signature(ctx.function_type(left.return_type(), &types, false), &origins);
    let arms = append_arm(&mut body, right, &places);
    drop_uneven_lifetimes(&mut body, module, arms);
    let plans = plans(&body, module, members.judge, arms);
    let forwarding: i32 = (0..2).map(|side| members.forwarding_cost(module, ids[side], &args[side])).sum();
    let gain = plans.iter().map(|plan| plan.gain).max()? / BYTE - forwarding;
    (gain >= 0).then_some(Joined { ids, body, attrs, args, plans, gain })
}

fn plans(body: &Function, module: &ModuleView, judge: Judge, arms: [Block; 2]) -> Vec<Plan> {
    let profile = Profile::new(body, module, judge.table);
    let by_shape = cfm::plan(&profile, &PostDomTree::new(body), arms).map(|(plan, _)| plan);
    let mut plans: Vec<Plan> = by_shape.into_iter().chain(seme::plan(&profile, arms, usize::MAX)).collect();
    plans.dedup_by(|later, earlier| later.matches == earlier.matches);
    let best = plans.iter().map(|plan| plan.gain).max().unwrap_or(0);
    plans.retain(|plan| plan.gain >= best * 3 / 4);
    plans
}

type Parameter = (Type, AttrSet);

/// The left parameters followed by the right ones that cannot share a place with them, and each right one's place.
fn share_parameters(module: &ModuleView, funcs: [&Function; 2]) -> Option<(Vec<Parameter>, Vec<usize>)> {
    let ctx = &*module.ctx;
    let [mut params, rights] = funcs.map(|func| {
        let describe = |(index, arg)| (func.ty(arg), essential(ctx, module.attributes(func.id).param(index)));
        func.args().enumerate().map(describe).collect::<Vec<Parameter>>()
    });
    let same_place = |index: usize| params.get(index) == rights.get(index);
    // Only a plain parameter can be left out or moved.
    let is_plain =
        |&(_, set): &Parameter| ctx.without_attrs(set, &[AttrKind::ZeroExt, AttrKind::SignExt]) == AttrSet::EMPTY;
    let is_placed = |list: &[Parameter]| list.iter().enumerate().all(|(index, it)| is_plain(it) || same_place(index));
    (is_placed(&params) && is_placed(&rights)).then_some(())?;
    let mut places: Vec<Option<usize>> = (0..rights.len()).map(|index| same_place(index).then_some(index)).collect();
    for (index, right) in rights.iter().enumerate() {
        if places[index].is_none() {
            let free = (0..params.len()).find(|&place| params[place] == *right && !places.contains(&Some(place)));
            places[index] = free.or(Some(params.len()));
            params.extend(free.is_none().then_some(*right));
        }
    }
    Some((params, places.into_iter().flatten().collect()))
}

/// Copies `right` into `body`, behind a new entry that branches on the last parameter. Returns the two old entries.
fn append_arm(body: &mut Function, right: &Function, places: &[usize]) -> [Block; 2] {
    let (ctx, left_entry) = (body.ctx.clone(), body.entry());
    let mut slots: Vec<Inst> = body.insts(left_entry).filter(|&inst| body.is_static_alloca(inst)).collect();
    let entry = body.create_block();
    body.place_block(entry, None);
    slots.iter().for_each(|&slot| body.place(slot, Position::End(entry)));

    let mut copies: FxHashMap<Value, Value> = right.args().zip(places.iter().map(|&place| Value::arg(place))).collect();
    let mut insts = Vec::with_capacity(right.inst_count());
    for block in right.blocks() {
        let copy = body.add_block();
        copies.insert(block.into(), copy.into());
        for inst in right.insts(block) {
            // Only one side runs in a call, so each right slot can be a left one of its kind.
            let is_slot = right.is_static_alloca(inst);
            let is_twin = |&slot: &Inst| (body.op(slot), body.operands(slot)) == (right.op(inst), right.operands(inst));
            if let Some(twin) = slots.iter().take(if is_slot { usize::MAX } else { 0 }).position(is_twin) {
                copies.insert(inst.into(), slots.remove(twin).into());
                continue;
            }
            let new = body.import_inst(right, inst, &[]);
            body.place(new, Position::End(if is_slot { entry } else { copy }));
            body.set_location(new, None);
            let is_undescribed = |kind, _| ![&b"DIAssignID"[..], b"llvm.loop"].contains(&&**ctx.text(kind));
            body.set_attachments(new, ctx.filter_attachments(right.attachments(inst), is_undescribed));
            copies.insert(inst.into(), new.into());
            insts.push((inst, new));
        }
    }
    for (inst, new) in insts {
        let operands: Vec<Value> = right.operands(inst).iter().map(|old| *copies.get(old).unwrap_or(old)).collect();
        body.set_operands(new, &operands);
    }
    let (arms, side) = ([left_entry, copies[&right.entry().into()].block()], Value::arg(body.args().len() - 1));
    Builder::at_end(body, entry).cond_br(side, arms[0], arms[1]);
    arms
}

/// A slot with lifetime markers is dead until it meets one, so a slot that only one side marks must lose them.
fn drop_uneven_lifetimes(body: &mut Function, module: &ModuleView, arms: [Block; 2]) {
    let tree = body.dominators();
    for slot in body.insts(body.entry()).collect::<Vec<_>>() {
        let is_marker = |&user: &Inst| lifetime_subject(body, module, user).is_some();
        let markers: Vec<Inst> = body.users(slot).filter(is_marker).collect();
        let is_within = |arm: Block, inst: Inst| tree.dominates(arm, body.block_of(inst));
        let is_unmarked = |arm| {
            body.users(slot).any(|user| is_within(arm, user)) && !markers.iter().any(|&marker| is_within(arm, marker))
        };
        if arms.into_iter().any(is_unmarked) {
            markers.into_iter().for_each(|marker| body.erase(marker));
        }
    }
}
