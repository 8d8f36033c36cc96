//! Puts small variables side by side, so that one address in a register reaches many of them.
//!
//! Each keeps its symbol. A string that is the end of another takes no room of its own.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use scrimp_ir::{GlobalId, ModuleView};

use crate::emit::sections::{self, Shape};
use crate::target::Target;

/// A larger variable would push the others out of reach.
const MAX_SIZE: u64 = 256;

/// A variable's address as an offset from the first of its pool.
#[derive(Clone, Copy)]
pub struct Seat {
    pub first: GlobalId,
    pub offset: i32,
    /// Whether its bytes are those of another member.
    pub is_shared: bool,
}

#[derive(Default)]
pub struct Pools {
    /// The variables that take room, in order, by the family of their section.
    pub members: BTreeMap<&'static str, Vec<GlobalId>>,
    pub seats: SecondaryMap<GlobalId, Option<Seat>>,
}

impl Pools {
    pub fn new(module: &ModuleView, target: &Target) -> Pools {
        let is_movable = |&(id, shape): &(GlobalId, Shape)| {
            (shape.string.is_some() || (1..=MAX_SIZE).contains(&shape.size))
                && shape.align <= 8
                && sections::can_pool(module, target, id, &shape)
        };
        let shapes = module.globals().filter_map(|(id, _)| Some((id, Shape::new(module, target, id)?)));
        let mut variables: Vec<_> = shapes.filter(is_movable).collect();
        let endings = endings(&variables);
        // Falling alignments leave no gaps, and only the first 128 bytes from a base have short accesses.
        variables.sort_by_key(|(_, shape)| (Reverse(shape.align), shape.string.is_none() && shape.size > 16));
        let (mut pools, mut ends) = (Pools::default(), BTreeMap::<_, u64>::new());
        for (id, shape) in variables.into_iter().filter(|(id, _)| !endings.contains_key(id)) {
            let (members, end) =
                (pools.members.entry(shape.family).or_default(), ends.entry(shape.family).or_default());
            members.push(id);
            let offset = end.next_multiple_of(shape.align);
            pools.seats[id] = Some(Seat { first: members[0], offset: offset as i32, is_shared: false });
            *end = offset + shape.size;
        }
        for (id, (whole, skipped)) in endings {
            pools.seats[id] =
                pools.seats[whole].map(|seat| Seat { offset: seat.offset + skipped, is_shared: true, ..seat });
        }
        pools
    }
}

/// For each string that ends another: the longest such, and how far into it.
fn endings(variables: &[(GlobalId, Shape)]) -> BTreeMap<GlobalId, (GlobalId, i32)> {
    let unaligned = variables.iter().filter(|(_, shape)| shape.align == 1);
    let mut strings: Vec<_> = unaligned.filter_map(|(id, shape)| Some((*id, shape.string?))).collect();
    strings.sort_by(|left, right| right.1.iter().rev().cmp(left.1.iter().rev()));
    let mut endings = BTreeMap::new();
    strings.dedup_by(|(id, text), (whole, longer)| {
        let is_ending = longer.ends_with(text);
        endings.extend(is_ending.then(|| (*id, (*whole, (longer.len() - text.len()) as i32))));
        is_ending
    });
    endings
}
