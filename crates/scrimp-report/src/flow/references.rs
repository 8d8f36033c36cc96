//! What refers to what, and the shortest way from a root to a piece.
//!
//! Calls are read from the code. Addresses come from relocations if the linker has kept them, and otherwise from the
//! code and from words of data that look like one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use object::{Object as _, ObjectSection as _, ObjectSymbol as _, RelocationFlags, RelocationTarget, elf};
use scrimp_mc::Opcode;

use super::Flow;
use crate::{Image, Sources, printable};

/// How one thing refers to another, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Calls,
    /// Code makes the address.
    Uses,
    /// Data holds the address.
    PointsTo,
    /// Code or data has a number that may only look like the address.
    MayUse,
}

/// The references within an image.
pub struct References<'a> {
    image: &'a Image<'a>,
    /// Where nodes start. A node is a piece, or what lies between two used addresses in a piece without a symbol.
    starts: BTreeSet<u32>,
    /// For each node, the nodes that refer to it: how, and at which address.
    referrers: BTreeMap<u32, BTreeMap<u32, (Relation, u32)>>,
}

/// A way from a root to a piece.
pub struct Chain {
    pub root: String,
    /// If not, nothing that can be seen refers to the root.
    pub starts_at_entry: bool,
    pub links: Vec<Link>,
}

/// One step of a [`Chain`].
pub struct Link {
    pub relation: Relation,
    pub target: String,
    /// The line that makes the reference, and the inlined function that it is in.
    pub source: Option<String>,
}

impl<'a> References<'a> {
    /// Gathers the references of all code and data.
    pub fn new(flow: &Flow<'a>) -> References<'a> {
        let (image, relocated) = (flow.image, relocations(flow.image));
        // Each is the address of the referrer, that of the reference, its target and its kind.
        let mut found: Vec<(u32, u32, u32, Relation)> = Vec::new();
        for (&start, trace) in &flow.traces {
            for used in &trace.uses {
                match relocated.get(&used.at) {
                    Some(&target) if used.relation != Relation::Calls => {
                        found.push((start, used.at, target, Relation::Uses))
                    }
                    _ if used.is_absolute && !relocated.is_empty() => {}
                    _ => found.push((start, used.at, used.target, used.relation)),
                }
            }
        }
        for (index, piece) in image.pieces.iter().enumerate().filter(|(_, piece)| !piece.is_function) {
            if image.is_code(index) {
                // A vector table is a row of jumps, of which a trace sees only the first.
                let jumps = image
                    .instructions(index)
                    .filter_map(|(at, _, inst)| Some((at, inst.filter(|it| it.op == Opcode::Jal)?)));
                found.extend(jumps.map(|(at, jump)| (at, at, at.wrapping_add_signed(jump.imm), Relation::Calls)));
            }
            if !relocated.is_empty() {
                found.extend(
                    relocated.range(piece.range.clone()).map(|(&at, &target)| (at, at, target, Relation::PointsTo)),
                );
            } else if image.section_of(index).takes_flash() {
                for at in piece.range.clone().filter(|at| at % 4 == 0) {
                    let Some((word, target)) = image.word_at(at).and_then(|word| Some((word, image.piece_at(word)?)))
                    else {
                        continue;
                    };
                    let is_start = image.pieces[target].range.start == word;
                    found.extend((word != 0).then_some((
                        at,
                        at,
                        word,
                        if is_start { Relation::PointsTo } else { Relation::MayUse },
                    )));
                }
            }
        }
        // The entries of a switch's table lead into a function, and are not why it is there.
        found.retain(|&(_, _, target, relation)| {
            image.piece_at(target).is_some_and(|index| {
                let piece = &image.pieces[index];
                relation == Relation::Calls || !piece.is_function || piece.range.start == target
            })
        });

        let is_anonymous =
            |&address: &u32| image.piece_at(address).is_some_and(|piece| !image.pieces[piece].has_symbol);
        let used = found
            .iter()
            .filter(|it| it.3 != Relation::MayUse)
            .map(|it| it.2)
            .chain([image.entry()])
            .filter(is_anonymous);
        let starts = image.pieces.iter().map(|piece| piece.range.start).chain(used).collect();
        let mut references = References { image, starts, referrers: BTreeMap::new() };
        for (from, at, target, relation) in found {
            let (from, target) = (references.node(from), references.node(target));
            if from != target {
                let known = references.referrers.entry(target).or_default().entry(from).or_insert((relation, at));
                *known = (relation, at).min(*known);
            }
        }
        references
    }

    /// The shortest chain to a piece from the entry point, or else from something that nothing refers to. Guesses
    /// are used only where there is no chain without them.
    pub fn chain_to(&self, piece: usize, sources: &Sources) -> Chain {
        let (target, entry) = (self.image.pieces[piece].range.start, self.node(self.image.entry()));
        let sure = self.search(target, Relation::PointsTo);
        let has_no_referrer = |node: &&u32| !self.referrers.contains_key(node);
        let is_enough = sure.contains_key(&entry) || sure.keys().any(|node| has_no_referrer(&node));
        let ways = if is_enough { sure } else { self.search(target, Relation::MayUse) };
        let nearest_root = || *ways.keys().find(has_no_referrer).unwrap_or(&target);
        let root = if ways.contains_key(&entry) { entry } else { nearest_root() };
        let (mut links, mut node) = (Vec::new(), root);
        while node != target {
            let next = ways[&node];
            let (relation, at) = self.referrers[&next][&node];
            let source = sources.lines(at..at.saturating_add(1)).next().and_then(|line| {
                let inlined = sources.inlined_at(at).map(|name| format!(", in {}", crate::demangle(&name)));
                Some(format!("{}:{}{}", line.file, line.number?, inlined.unwrap_or_default()))
            });
            links.push(Link { relation, target: self.image.describe(next), source });
            node = next;
        }
        Chain { root: self.image.describe(root), starts_at_entry: root == entry, links }
    }

    /// The nodes that lead to `target`, nearest first, each with its next step.
    fn search(&self, target: u32, least_sure: Relation) -> indexmap::IndexMap<u32, u32> {
        let (mut ways, mut pending) = (indexmap::IndexMap::from([(target, target)]), VecDeque::from([target]));
        while let Some(node) = pending.pop_front() {
            for (&referrer, &(relation, _)) in self.referrers.get(&node).into_iter().flatten() {
                if relation <= least_sure && !ways.contains_key(&referrer) {
                    ways.insert(referrer, node);
                    pending.push_back(referrer);
                }
            }
        }
        ways
    }

    fn node(&self, address: u32) -> u32 {
        self.starts.range(..=address).next_back().copied().unwrap_or(address)
    }
}

/// The address that each relocated place refers to, in an image linked with `--emit-relocs`.
fn relocations(image: &Image) -> BTreeMap<u32, u32> {
    // These name a label nearby, or nothing.
    let local = [
        elf::R_RISCV_NONE,
        elf::R_RISCV_RELAX,
        elf::R_RISCV_ALIGN,
        elf::R_RISCV_SUB32,
        elf::R_RISCV_PCREL_LO12_I,
        elf::R_RISCV_PCREL_LO12_S,
    ];
    let sections = image.sections.iter().filter_map(|section| image.elf.section_by_index(section.index).ok());
    let mut found = BTreeMap::new();
    for section in sections {
        for (at, relocation) in section.relocations() {
            if let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
                && let Ok(symbol) = image.elf.symbol_by_index(symbol)
                && !local.contains(&r_type)
            {
                // An addend may lead outside a variable, which is still the one that is meant.
                let addend = if symbol.size() > 0 { 0 } else { relocation.addend() };
                found.insert(at as u32, symbol.address().wrapping_add_signed(addend) as u32);
            }
        }
    }
    found
}

impl fmt::Display for Chain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self.starts_at_entry {
            true => "the entry point",
            false => "no reference to it was found: a linker script or option may keep it",
        };
        write!(out, "{} ({reason})", printable(&self.root))?;
        for Link { relation, target, source } in &self.links {
            let verb = ["calls", "uses", "points to", "may use"][*relation as usize];
            write!(out, "\n  {verb} {}", printable(target))?;
            source.iter().try_for_each(|source| write!(out, "  at {}", printable(source)))?;
        }
        Ok(())
    }
}
