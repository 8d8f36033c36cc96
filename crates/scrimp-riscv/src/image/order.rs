//! Orders functions so that many calls come within reach of the two-byte form.
//!
//! Chains of functions are joined end to end, which never parts a caller from a callee that it has already reached.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use scrimp_mc::{Inst, Opcode};

use super::{Image, SHORT_REACH};
use crate::listing::Measure;

/// A call that has a short form.
#[derive(Clone, Copy)]
struct Call {
    caller: usize,
    offset: i64,
    callee: usize,
}

/// Pieces in a row. Addresses count from an origin of the chain's own, so that either end can grow.
struct Chain {
    members: VecDeque<usize>,
    start: i64,
    end: i64,
    /// The calls into and out of it, and some that have become internal.
    calls: Vec<Call>,
}

pub fn order_pieces(image: &mut Image) {
    let numbers: FxHashMap<_, _> = image
        .pieces
        .iter()
        .zip(0..)
        .filter(|(piece, _)| piece.in_shared_text)
        .map(|(piece, number)| (piece.sym, number))
        .collect();
    let (mut chains, mut calls) = (Vec::new(), Vec::new());
    for (caller, piece) in image.pieces.iter().enumerate() {
        let offsets = piece.listing.offsets(&piece.unit, Measure::Linked);
        chains.push(Chain {
            members: [caller].into(),
            start: 0,
            end: offsets[offsets.len() - 1].into(),
            calls: Vec::new(),
        });
        for (line, &offset) in piece.listing.lines.iter().zip(&offsets).filter(|_| piece.in_shared_text) {
            let short =
                line.kind.transfer().filter(|&(_, link)| Inst::u(Opcode::Jal, link, 0).size(piece.unit.isa) == 2);
            let callee = short.and_then(|(sym, _)| numbers.get(&sym).copied()).filter(|&callee| callee != caller);
            calls.extend(callee.map(|callee| Call { caller, offset: offset.into(), callee }));
        }
    }
    let mut counts = FxHashMap::<(usize, usize), i64>::default();
    for call in &calls {
        *counts.entry((call.caller, call.callee)).or_default() += 1;
        [call.caller, call.callee].into_iter().for_each(|end| chains[end].calls.push(*call));
    }
    // Beyond a few calls a relay does as well as nearness. A large caller is near only with its ends.
    let density = |&((caller, callee), count): &((usize, usize), i64)| {
        (count.min(3) << 20) / (chains[caller].end.min(600) + chains[callee].end + 16)
    };
    let mut pairs: Vec<_> = counts.into_iter().collect();
    pairs.sort_by_cached_key(|pair| (std::cmp::Reverse(density(pair)), pair.0));

    let (mut chain_of, mut addresses): (Vec<usize>, _) = ((0..chains.len()).collect(), vec![0i64; chains.len()]);
    for ((caller, callee), _) in pairs {
        let mut pair = [chain_of[caller], chain_of[callee]];
        pair.sort_by_key(|&chain| chains[chain].calls.len());
        let Ok([moved, kept]) = chains.get_disjoint_mut(pair) else { continue };
        let reached = |shift: &i64| {
            let address = |piece: usize| addresses[piece] + if chain_of[piece] == pair[0] { *shift } else { 0 };
            let between =
                moved.calls.iter().filter(|call| chain_of[call.caller] == pair[1] || chain_of[call.callee] == pair[1]);
            between
                .filter(|call| (address(call.caller) + call.offset - address(call.callee)).abs() < SHORT_REACH.into())
                .count()
        };
        let (before, after) = (kept.start - moved.end, kept.end - moved.start);
        let nearest = |shift: i64| {
            (addresses[caller] - addresses[callee] + if chain_of[caller] == pair[0] { shift } else { -shift }).abs()
        };
        let Some(shift) = [before, after]
            .into_iter()
            .filter(|shift| reached(shift) > 0)
            .max_by_key(|shift| (reached(shift), -nearest(*shift)))
        else {
            continue;
        };
        for &member in &moved.members {
            (addresses[member], chain_of[member]) = (addresses[member] + shift, pair[1]);
        }
        if shift == before {
            moved.members.drain(..).rev().for_each(|member| kept.members.push_front(member));
        } else {
            kept.members.append(&mut moved.members);
        }
        (kept.start, kept.end) = (kept.start.min(moved.start + shift), kept.end.max(moved.end + shift));
        kept.calls.extend(moved.calls.drain(..).filter(|call| chain_of[call.caller] != chain_of[call.callee]));
    }
    let mut pieces: Vec<_> = image.pieces.drain(..).map(Some).collect();
    image.pieces = chains.iter().flat_map(|chain| &chain.members).filter_map(|&member| pieces[member].take()).collect();
}
