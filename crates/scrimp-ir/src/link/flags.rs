//! Merges `!llvm.module.flags`. Each flag is a tuple of a behaviour, a key and a value.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{LinkError, LinkInput};
use crate::{Md, MdData, Metadata, Module, Str};

const ERROR: u64 = 1;
const REQUIRE: u64 = 3;
const OVERRIDE: u64 = 4;
const APPEND: u64 = 5;
const APPEND_UNIQUE: u64 = 6;
const MAX: u64 = 7;
const MIN: u64 = 8;

/// Flags that say how an input was packaged for LLVM's own link step. Inputs of every kind mix here.
const PACKAGING: [&str; 3] = ["EnableSplitLTOUnit", "ThinLTO", "UnifiedLTO"];

struct Flag {
    /// The tuple's behaviour, key and value.
    parts: [Md; 3],
    behaviour: u64,
    input: usize,
    /// How many inputs have the flag.
    count: usize,
    appended: Vec<Option<Md>>,
}

/// The inputs' named metadata must already refer to the nodes of `module`.
pub(super) fn merge(inputs: &[LinkInput], module: &mut Module) -> Result<(), LinkError> {
    let (ctx, metadata) = (&*module.ctx, &module.metadata);
    let list_name = ctx.intern("llvm.module.flags");
    let number =
        |node: Md| if let MdData::Const(constant) = metadata[node] { ctx.as_int(constant)?.to_u64() } else { None };
    let mut flags = IndexMap::<Str, Flag, FxBuildHasher>::default();
    let (mut unmerged, mut input_count) = (Vec::new(), 0);
    for (input, list) in inputs
        .iter()
        .enumerate()
        .filter_map(|(index, input)| Some((index, input.module.named_metadata.get(&list_name)?)))
    {
        input_count += 1;
        for &entry in list {
            let &[Some(first), Some(second), Some(value)] = metadata.items(entry) else { continue };
            let (Some(behaviour), &MdData::String(key)) = (number(first), &metadata[second]) else { continue };
            if behaviour == REQUIRE {
                unmerged.push(entry);
                continue;
            }
            let parts = [first, second, value];
            let flag = flags.entry(key).or_insert(Flag { parts, behaviour, input, count: 0, appended: Vec::new() });
            flag.count += 1;
            // Compilers have changed the behaviour of some flags from one that compares to one that chooses.
            if flag.behaviour != OVERRIDE && matches!(behaviour, MAX | MIN | OVERRIDE) && behaviour != flag.behaviour {
                (flag.behaviour, flag.parts[0]) = (behaviour, first);
                if behaviour == OVERRIDE {
                    flag.parts[2] = value;
                }
            }
            match flag.behaviour {
                MAX if number(value) > number(flag.parts[2]) => flag.parts[2] = value,
                MIN if number(value) < number(flag.parts[2]) => flag.parts[2] = value,
                APPEND | APPEND_UNIQUE => flag.appended.extend(metadata.items(value)),
                ERROR | OVERRIDE
                    if behaviour == flag.behaviour
                        && !is_same(metadata, flag.parts[2], value)
                        && !PACKAGING.iter().any(|name| ctx.text(key) == name) =>
                {
                    let (first, second) = (inputs[flag.input].name.clone(), inputs[input].name.clone());
                    return Err(LinkError::Flag { flag: ctx.text(key).into(), first, second });
                }
                _ => {}
            }
        }
    }

    let tuple = |items: Box<[Option<Md>]>| metadata.add(MdData::Tuple { distinct: false, items });
    let finish = |mut flag: Flag| {
        if flag.behaviour == APPEND_UNIQUE {
            let mut seen = FxHashSet::default();
            flag.appended.retain(|item| seen.insert(item.map(|node| &metadata[node])));
        }
        match (flag.behaviour, &metadata[flag.parts[2]]) {
            (APPEND | APPEND_UNIQUE, _) => flag.parts[2] = tuple(flag.appended.into()),
            // An input without the flag promises nothing.
            (MIN, &MdData::Const(least)) if flag.count < input_count => {
                flag.parts[2] = metadata.add(MdData::Const(ctx.zero(ctx.constant(least).ty)));
            }
            _ => {}
        }
        tuple(flag.parts.map(Some).into())
    };
    let merged: Vec<Md> = flags.into_values().map(finish).chain(unmerged).collect();
    if let Some(list) = module.named_metadata.get_mut(&list_name) {
        *list = merged;
    }
    Ok(())
}

/// Whether two graphs of tuples have the same content.
fn is_same(metadata: &Metadata, left: Md, right: Md) -> bool {
    let (mut pending, mut seen) = (vec![(left, right)], FxHashSet::default());
    while let Some((left, right)) = pending.pop() {
        match (&metadata[left], &metadata[right]) {
            (MdData::Tuple { items: left, .. }, MdData::Tuple { items: right, .. }) => {
                if !left.iter().map(Option::is_some).eq(right.iter().map(Option::is_some)) {
                    return false;
                }
                let pairs = left.iter().flatten().copied().zip(right.iter().flatten().copied());
                pending.extend(pairs.filter(|&pair| seen.insert(pair)));
            }
            (left, right) if left != right => return false,
            _ => {}
        }
    }
    true
}
