//! Decides which locals give up their names. Assembly is text, so it cannot follow a renaming.

use rustc_hash::FxHashSet;

use super::resolve::{Resolution, is_shared};
use super::{LinkError, LinkInput};
use crate::{ConstKind, GlobalId, Module};

/// How much a local needs to keep its name; the strongest claim comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// It is marked as used and its name stands in its input's assembly.
    Pinned,
    /// One of the two: the word may be a mnemonic, and the mark may be for a linker script.
    Likely,
    None,
}

/// The locals that must be renamed, each with the position of its input.
pub(super) fn clashing_locals(
    inputs: &[LinkInput],
    resolution: &Resolution,
) -> Result<FxHashSet<(usize, GlobalId)>, LinkError> {
    let words: Vec<FxHashSet<&[u8]>> = inputs.iter().map(|input| assembly_words(&input.module)).collect();
    let all_words: FxHashSet<&[u8]> = words.iter().flatten().copied().collect();
    let mut locals = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let used = used_globals(&input.module);
        for (id, _) in input.module.globals().filter(|(_, global)| !is_shared(global) && !global.name.is_empty()) {
            let claim = match (used.contains(&id), words[index].contains(&**input.module.name(id))) {
                (true, true) => Claim::Pinned,
                (false, false) => Claim::None,
                _ => Claim::Likely,
            };
            locals.push((claim, index, id));
        }
    }
    locals.sort_by_key(|&(claim, ..)| claim);

    let (mut taken, mut renamed) = (FxHashSet::default(), FxHashSet::default());
    for (claim, index, id) in locals {
        let module = &inputs[index].module;
        let name = module[id].name;
        // Another input's assembly means something else by this word, and must not find this local.
        let captures = claim == Claim::None && all_words.contains(&**module.name(id));
        if captures || resolution.is_taken(name) || !taken.insert(name) {
            if claim == Claim::Pinned {
                return Err(LinkError::PinnedLocal {
                    symbol: module.name(id).into(),
                    input: inputs[index].name.clone(),
                });
            }
            renamed.insert((index, id));
        }
    }
    Ok(renamed)
}

fn assembly_words(module: &Module) -> FxHashSet<&[u8]> {
    let ctx = &*module.ctx;
    let callees = module.bodies.iter().flat_map(|body| {
        body.all_insts().filter(|&inst| body.op(inst).call_sig().is_some()).map(|call| body.operand(call, 0))
    });
    let inline = callees.filter_map(|callee| match ctx.const_kind(callee)? {
        ConstKind::InlineAsm(assembly) => Some(&**ctx.text(assembly.text)),
        _ => None,
    });
    let ends_word = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte);
    inline.chain([&module.assembly[..]]).flat_map(|text| text.split(ends_word)).collect()
}

fn used_globals(module: &Module) -> FxHashSet<GlobalId> {
    let mut used = FxHashSet::default();
    for list in ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| module.find(name)) {
        module[list].operands().for_each(|content| module.ctx.for_each_global(content, |id| used.extend([id])));
    }
    used
}
