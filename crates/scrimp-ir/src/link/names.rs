//! Decides which locals give up their names. Assembly is text, so it cannot follow a renaming.

use rustc_hash::FxHashSet;

use super::resolve::{Resolution, is_shared};
use super::{LinkError, LinkInput};
use crate::GlobalId;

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
    let words: Vec<FxHashSet<&[u8]>> = inputs.iter().map(|input| input.module.assembly_words()).collect();
    let all_words: FxHashSet<&[u8]> = words.iter().flatten().copied().collect();
    let mut locals = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let used = input.module.used_globals();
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
