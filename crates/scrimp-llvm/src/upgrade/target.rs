//! Data layouts and module flags that LLVM has corrected since they were written.

use bstr::ByteSlice;
use scrimp_ir::{DataLayout, Md, MdData, Module, Type};

/// For bitcode only: LLVM takes the layout of a text as it is written.
pub(crate) fn data_layout(module: &mut Module) {
    let mut parts: Vec<&str> = module.layout.text().split_terminator('-').collect();
    if parts.len() < 2 || !parts[1].starts_with("m:") {
        return;
    }
    let has = |parts: &[&str], prefix: &str| parts.iter().any(|part| part.starts_with(prefix));
    let machine = module.triple.split('-').next().unwrap_or_default();
    let is = |families: &[&str]| families.iter().any(|family| machine.starts_with(family));
    let is_x86 = is(&["x86_64", "i386", "i486", "i586", "i686"]);
    let is_aarch64 = is(&["aarch64", "arm64"]);

    if is(&["riscv64", "loongarch64"]) {
        parts.iter_mut().filter(|part| **part == "n64").for_each(|part| *part = "n32:64");
    }
    if (is_x86 || is_aarch64) && !has(&parts, "p270:") {
        let position = 2 + usize::from(parts.get(2) == Some(&"p:32:32"));
        parts.splice(position..position, ["p270:32:32", "p271:32:32", "p272:64:64"]);
    }
    if is_aarch64 && !has(&parts, "Fn") {
        parts.push("Fn32");
    }
    let aligns_i128 = is_x86 && !module.triple.contains("elfiamcu")
        || is(&["sparc", "powerpc64", "wasm"])
        || is(&["mips64"]) && parts[1] != "m:m";
    if aligns_i128 && !has(&parts, "i128:") {
        let position = 1 + parts[1..].iter().take_while(|part| part.starts_with(['m', 'p', 'i'])).count();
        parts.insert(position, "i128:128");
    }
    if module.triple.contains("-aix") && !has(&parts, "f64:") {
        parts.insert(parts.iter().position(|part| part.starts_with('S')).unwrap_or(parts.len()), "f64:32:64");
    }
    if is_x86 && machine != "x86_64" && module.triple.contains("-msvc") {
        parts.iter_mut().filter(|part| **part == "f80:32").for_each(|part| *part = "f80:128");
    }
    let text = parts.join("-");
    if text != module.layout.text() {
        module.layout = DataLayout::parse(&text).expect("valid parts were added to a valid layout");
    }
}

/// Some flags once had to agree between modules, and are now merged.
pub(super) fn module_flags(module: &mut Module) {
    const ERROR: i64 = 1;
    const MAX: i64 = 7;
    const MIN: i64 = 8;
    let (ctx, metadata) = (&*module.view.ctx, &module.view.metadata);
    let upgraded = |entry: Md| {
        let &[Some(behaviour), Some(key), value] = metadata.items(entry) else { return None };
        let (&MdData::Const(old), &MdData::String(name)) = (&metadata[behaviour], &metadata[key]) else { return None };
        let new = match (ctx.text(name).to_str().ok()?, ctx.as_i64(old)?) {
            ("PIC Level", ERROR | MAX) | ("branch-target-enforcement", ERROR) => MIN,
            ("PIE Level", ERROR) => MAX,
            (name, ERROR) if name.starts_with("sign-return-address") => MIN,
            _ => return None,
        };
        let behaviour = metadata.add(MdData::Const(ctx.int(Type::I32, new)));
        Some(metadata.add(MdData::Tuple { distinct: false, items: [Some(behaviour), Some(key), value].into() }))
    };
    for entry in module.view.named_metadata.get_mut(&ctx.intern("llvm.module.flags")).into_iter().flatten() {
        *entry = upgraded(*entry).unwrap_or(*entry);
    }
}
