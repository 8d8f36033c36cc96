//! Prints what alias analysis knows about the accesses of a function.

use indexmap::IndexMap;
use scrimp_ir::{Function, ModRef, Op};

use super::{FunctionPrinter, global_name};
use crate::PassContext;
use crate::analysis::alias::{Alias, AliasAnalysis, Location, Object};

/// Every pair is printed, so a function's later locations are only counted.
const MAX_LOCATIONS: usize = 100;

/// The pass `print<alias>`: which local objects escape, how each two accessed locations lie to each other, and what
/// calls, fences and atomic accesses may do to each.
pub fn run(func: &Function, cx: &PassContext) {
    let printer = FunctionPrinter::new(cx, func);
    let mut alias = AliasAnalysis::new(cx);
    let mut text = format!("Aliases for function: {}\n", global_name(cx, func.id));
    for value in func.args().chain(func.all_insts().map(Into::into)).filter(|&value| func.ty(value).is_ptr()) {
        let object = Object::of(func, cx, value);
        if object.local_root() == Some(value) {
            let verdict = if alias.is_private(func, object) { "does not escape" } else { "escapes" };
            text += &format!("  {} {verdict}\n", printer.operand(value));
        }
    }

    let mut locations: IndexMap<String, Location> = IndexMap::new();
    for inst in func.all_insts() {
        let Some((location, pointer)) = alias.accessed(func, inst).zip(func.accessed_address(inst)) else { continue };
        let size = location.size.map_or("?".into(), |size| size.to_string());
        let known = locations.entry(format!("{}[{size}]", printer.operand(pointer))).or_insert(location.clone());
        known.tag = known.tag.filter(|_| known.tag == location.tag);
    }
    if locations.len() > MAX_LOCATIONS {
        text += &format!("  Showing the first {MAX_LOCATIONS} of {} locations\n", locations.len());
        locations.truncate(MAX_LOCATIONS);
    }
    for (index, (second_name, second)) in locations.iter().enumerate() {
        for (first_name, first) in locations.iter().take(index) {
            let verdict = match alias.alias(func, first, second) {
                Alias::No => "NoAlias",
                Alias::May => "MayAlias",
                Alias::Partial => "PartialAlias",
                Alias::Must => "MustAlias",
            };
            text += &format!("  {verdict}: {first_name}, {second_name}\n");
        }
    }

    let is_plain = |inst| matches!(func.op(inst), Op::Load(access) | Op::Store(access) if access.is_plain());
    for inst in func.all_insts().filter(|&inst| !is_plain(inst) && !cx.memory_access(func, inst).is_empty()) {
        text += &format!("  {}\n", printer.inst(inst));
        for (name, location) in &locations {
            let verdict = match alias.mod_ref(func, inst, location) {
                ModRef::READ => "Ref",
                ModRef::WRITE => "Mod",
                effect if effect.is_empty() => "NoModRef",
                _ => "ModRef",
            };
            text += &format!("      {verdict}: {name}\n");
        }
    }
    cx.print(text);
}
