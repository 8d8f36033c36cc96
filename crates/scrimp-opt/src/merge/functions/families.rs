//! Merges functions of equal shape: identical ones, and families that differ in constants, offsets or callees.
//!
//! Each hole of a family has a column of constants, one for each member. A uniform column stays a constant, and each
//! distinct other column becomes a parameter.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{AttrKind, Function, GlobalId, Module, ModuleView, Type, Use, Value};

use super::members::{Forward, Members, declare_shared, define_shared, shared_attributes};
use super::shape::{self, Shape};
use crate::cost::{BYTE, Feature};
use crate::merge::{remark, verdict};
use crate::utils::promises;
use crate::{Environment, Verdict};

/// The most parameters of a shared body: those that fit in registers on RISC-V and AArch64.
const MAX_PARAMETERS: usize = 8;
/// How many functions are considered for one family at a time.
const MAX_FAMILY: usize = 256;
/// How many families are tried for each function that founds one.
const MAX_ATTEMPTS: usize = 3;

struct Member {
    id: GlobalId,
    holes: Vec<Use>,
    constants: Vec<Value>,
}

/// The groups of at least two functions with one shape.
fn classes(module: &Module, members: &Members, has_holes: bool) -> Vec<Vec<Member>> {
    // Few functions share their type and length with another, and the rest need no closer look.
    let mut coarse: IndexMap<(Type, usize), Vec<GlobalId>, FxBuildHasher> = IndexMap::default();
    for func in members.candidates.iter().map(|&id| &module.bodies[id]) {
        coarse.entry((func.function_type(), func.inst_count())).or_default().push(func.id);
    }
    let refine = |ids: Vec<GlobalId>| {
        let mut classes: IndexMap<Shape, Vec<Member>, FxBuildHasher> = IndexMap::default();
        for func in ids.iter().map(|&id| &module.bodies[id]) {
            if let Some((shape, holes)) = shape::of(func, module, has_holes) {
                let constants = holes.iter().map(|hole| func.operand(hole.inst, hole.index)).collect();
                classes.entry(shape).or_default().push(Member { id: func.id, holes, constants });
            }
        }
        classes.into_values().filter(|class| class.len() > 1)
    };
    coarse.into_values().filter(|ids| ids.len() > 1).collect::<Vec<_>>().into_par_iter().flat_map_iter(refine).collect()
}

/// Keeps one of each group of identical functions.
pub fn merge_identical(module: &mut Module, members: &mut Members, env: &Environment) {
    let table = members.judge.table;
    for class in classes(module, members, false) {
        let mut ids: Vec<GlobalId> = class.iter().map(|member| member.id).collect();
        // The linker could replace any other definition by one that promises more.
        let can_keep = |id: GlobalId| module[id].linkage.is_exact() && module[id].comdat.is_none();
        ids.sort_by_key(|&id| (!can_keep(id), !members.must_stay(id)));
        let (first, is_kept) = (ids[0], can_keep(ids[0]));
        let size = crate::SizeOracle::function_size(&table, &module.bodies[first], module) as i32;
        let thunk = table.weight(Feature::Call) / BYTE;
        ids.retain(|&id| id == first || !members.must_stay(id) || size > thunk + 2);
        let thunks = ids[usize::from(is_kept)..].iter().filter(|&&id| members.must_stay(id)).count() as i32;
        let verdict = verdict(size * ids.len() as i32, size + thunks * thunk, 1);
        if !matches!(verdict, Verdict::Applied { .. }) {
            continue;
        }
        report(module, env, first, "identical-functions", verdict);
        env.count("identical functions merged", ids.len() - 1);
        let (mut body, attrs) = common_body(module, &ids);
        if is_kept {
            module[first].as_function_mut().expect("a member is a function").attrs = body.ctx.attr_list(attrs);
        } else {
            body.id = declare_shared(module, first, body.function_type(), attrs);
        }
        let (target, args): (_, Vec<Value>) = (body.id, body.args().collect());
        if is_kept {
            module.set_body(body)
        } else {
            define_shared(module, body, first)
        }
        for id in ids.into_iter().filter(|&id| id != target) {
            members.forward(id, Forward { target, args: args.clone() });
        }
    }
}

/// Gives families one body that takes their differences as arguments.
pub fn merge_families(module: &mut Module, members: &mut Members, env: &Environment) {
    for class in classes(module, members, true) {
        for (index, founder) in class.iter().enumerate() {
            if members.is_merged(founder.id) {
                continue;
            }
            let others = class[index + 1..].iter().take(MAX_FAMILY).filter(|other| !members.is_merged(other.id));
            for family in families(module, founder, others.collect()).iter().rev().take(MAX_ATTEMPTS) {
                if try_family(module, members, env, family) {
                    break;
                }
            }
        }
    }
}

/// The largest family around `founder` for each number of parameters.
fn families<'a>(module: &Module, founder: &'a Member, mut others: Vec<&'a Member>) -> Vec<Vec<&'a Member>> {
    let room = MAX_PARAMETERS.saturating_sub(module.bodies[founder.id].args().len());
    others.sort_by_cached_key(|other| columns(&[founder, other]).len());
    let (mut families, mut family, mut width) = (Vec::new(), vec![founder], 0);
    // Holes with one number have the same constants in all members so far.
    let mut numbers: Vec<(usize, bool)> = split(&vec![(0, false); founder.holes.len()], founder, founder);
    for other in others {
        let refined = split(&numbers, founder, other);
        let varying: rustc_hash::FxHashSet<usize> = refined.iter().filter(|it| it.1).map(|it| it.0).collect();
        if varying.len() <= room {
            if varying.len() > width && family.len() > 1 {
                families.push(family.clone());
            }
            family.push(other);
            (numbers, width) = (refined, varying.len());
        }
    }
    families.extend((family.len() > 1).then_some(family));
    families
}

/// Renumbers the holes so that those in which a further member differs get different numbers, and marks those in which
/// it differs from the founder.
fn split(numbers: &[(usize, bool)], founder: &Member, member: &Member) -> Vec<(usize, bool)> {
    let mut seen = indexmap::IndexSet::<_, FxBuildHasher>::default();
    let holes = numbers.iter().zip(founder.constants.iter().zip(&member.constants));
    holes.map(|(&(number, varies), (first, own))| (seen.insert_full((number, own)).0, varies || first != own)).collect()
}

/// The distinct columns that are not uniform, each with the founder's holes that have it.
fn columns(family: &[&Member]) -> IndexMap<Vec<Value>, Vec<Use>, FxBuildHasher> {
    let mut columns: IndexMap<Vec<Value>, Vec<Use>, FxBuildHasher> = IndexMap::default();
    for (index, &hole) in family[0].holes.iter().enumerate() {
        let column = family.iter().map(|member| member.constants[index]);
        if column.clone().any(|constant| constant != family[0].constants[index]) {
            columns.entry(column.collect()).or_default().push(hole);
        }
    }
    columns
}

fn try_family(module: &mut Module, members: &mut Members, env: &Environment, family: &[&Member]) -> bool {
    let (ids, columns): (Vec<GlobalId>, _) = (family.iter().map(|member| member.id).collect(), columns(family));
    if !members.refused.insert(ids.clone()) {
        return false;
    }
    let (mut body, mut attrs) = common_body(module, &ids);
    let (ctx, own): (_, Vec<Value>) = (module.ctx.clone(), body.args().collect());
    let args = |row: usize| own.iter().copied().chain(columns.keys().map(|column| column[row])).collect::<Vec<_>>();
    let params: Vec<Type> = args(0).into_iter().map(|arg| body.ty(arg)).collect();
    let ty = ctx.function_type(body.return_type(), &params, false);
    let origins: Vec<_> = (0..params.len()).map(|index| (index < own.len()).then_some(index)).collect();
    body.change_signature(ty, &origins);
    for (column, holes) in columns.values().enumerate() {
        holes.iter().for_each(|hole| body.set_operand(hole.inst, hole.index, Value::arg(own.len() + column)));
    }
    attrs.params.resize(own.len(), Default::default());
    attrs.params.iter_mut().for_each(|set| *set = ctx.without_attrs(*set, &[AttrKind::AllocAlign, AttrKind::AllocPtr]));
    body.id = declare_shared(module, ids[0], ty, attrs);

    let (target, size) = (body.id, members.judge.size(&body, module));
    let forwarding: i32 =
        ids.iter().enumerate().map(|(row, &id)| members.forwarding_cost(module, id, &args(row))).sum();
    let before: i32 = ids.iter().map(|&id| members.size(module, id)).sum();
    // An outliner would share what lies between the holes, at the price of a call for each piece.
    let pieces = 1 + columns.values().map(Vec::len).sum::<usize>() as i32;
    let repeats = (size - 8 * pieces).max(0) * BYTE * (ids.len() as i32 - 1);
    let verdict = verdict(before, size + forwarding, members.judge.margin(repeats / 2));
    let is_smaller = matches!(verdict, Verdict::Applied { .. });
    report(module, env, ids[0], "function-families", verdict);
    if is_smaller {
        env.count("functions merged as families", ids.len() - 1);
        define_shared(module, body, ids[0]);
        ids.iter().enumerate().for_each(|(row, &id)| members.forward(id, Forward { target, args: args(row) }));
    } else {
        module.remove_global(target);
    }
    is_smaller
}

/// A copy of the first function, and attributes for it, that promise only what all of them do.
fn common_body(module: &Module, ids: &[GlobalId]) -> (Function, scrimp_ir::Attributes) {
    let (mut body, mut attrs) = (module.bodies[ids[0]].clone(), module.attributes(ids[0]).clone());
    let insts = shape::insts(&body);
    for other in ids[1..].iter().map(|&id| &module.bodies[id]) {
        attrs = shared_attributes(&module.ctx, &attrs, module.attributes(other.id));
        insts.iter().zip(shape::insts(other)).for_each(|(&kept, twin)| weaken(&mut body, module, kept, other, twin));
    }
    (body, attrs)
}

/// Leaves `kept` only the promises that an instruction of another function makes too.
fn weaken(func: &mut Function, module: &ModuleView, kept: scrimp_ir::Inst, other: &Function, twin: scrimp_ir::Inst) {
    let describe = |func: &Function, inst| (func.op(inst), func.flags(inst), func.attachments(inst));
    if describe(func, kept) != describe(other, twin) {
        let copy = func.import_inst(other, twin, &[]);
        promises::merge_promises(func, module, kept, copy);
    }
}

fn report(module: &Module, env: &Environment, id: GlobalId, technique: &'static str, verdict: Verdict) {
    let func = &module.bodies[id];
    env.remark(|| remark(func, module, func.first_non_phi(func.entry()), technique, verdict));
}
