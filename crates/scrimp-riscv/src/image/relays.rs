//! Lets calls and branches that are out of reach of their short form go through a nearby jump to the same target.
//!
//! ```text
//! jal memcpy          c.jal 1f
//! jal memcpy    =>    c.jal 1f
//! jal memcpy          c.jal 1f
//! ret                 ret
//!                  1: j memcpy
//! ```

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_mc::{Inst, Isa, Opcode, Reg};

use super::{Image, Piece, SHORT_REACH};
use crate::code::{Callee, Op};
use crate::listing::{Kind, Line, Listing, Measure};
use crate::program::Sym;
use crate::regs::RegSet;

/// How far `c.beqz` reaches, less some room for what is inserted.
const BRANCH_REACH: u32 = 246;

/// The place just before a line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    address: u32,
    piece: usize,
    line: usize,
}

/// The ways to one target.
#[derive(Default)]
struct Routes {
    /// Those that would be two bytes shorter if the target were near.
    far: Vec<Spot>,
    /// The jumps that lead there already.
    jumps: Vec<Spot>,
}

/// A jump that serves a range of [`Routes::far`].
struct Relay {
    spot: Spot,
    is_new: bool,
    users: Range<usize>,
}

/// Sweeps over the far routes. A new jump costs `price` bytes and must go in one of the `gaps`.
fn plan(routes: &Routes, gaps: &[Spot], reach: u32, price: usize) -> Vec<Relay> {
    let (mut relays, mut first) = (Vec::new(), 0);
    while let Some(site) = routes.far.get(first) {
        let furthest = |spots: &[Spot]| {
            let spot = spots[..spots.partition_point(|spot| spot.address < site.address + reach)].last()?;
            let users = first..routes.far.partition_point(|site| site.address < spot.address + reach);
            (spot.address + reach > site.address && spot != site).then_some((*spot, users))
        };
        // A jump that serves others must stay as it is.
        let gain = |relay: &Relay| {
            2 * routes.far[relay.users.clone()].iter().filter(|&&user| relay.is_new || user != relay.spot).count()
                as isize
                - if relay.is_new { price as isize } else { 0 }
        };
        let choices = [(furthest(gaps), true), (furthest(&routes.jumps), false)];
        let best = choices
            .into_iter()
            .filter_map(|(found, is_new)| found.map(|(spot, users)| Relay { spot, is_new, users }))
            .max_by_key(gain);
        match best.filter(|relay| gain(relay) > 0) {
            Some(relay) => {
                first = relay.users.end;
                relays.push(relay);
            }
            None => first += 1,
        }
    }
    relays
}

fn gaps<'a>(listing: &'a Listing, addresses: &'a [u32], piece: usize) -> impl Iterator<Item = Spot> + 'a {
    let ends = listing.lines.iter().zip(1..).filter(|(line, _)| !line.kind.falls_through());
    ends.map(move |(_, line)| Spot { address: addresses[line], piece, line })
}

/// Inserts lines before others. New jumps come before the labels of jumps that were there.
fn insert(listing: &mut Listing, mut additions: Vec<(usize, bool, Line)>) {
    additions.sort_by_key(|&(line, is_new, _)| (line, !is_new));
    let mut additions = additions.into_iter().peekable();
    for (index, line) in std::mem::take(&mut listing.lines).into_iter().map(Some).chain([None]).enumerate() {
        listing.lines.extend(
            std::iter::from_fn(|| additions.next_if(|addition| addition.0 == index))
                .map(|addition| addition.2)
                .chain(line),
        );
    }
}

pub fn relay_calls(image: &mut Image) {
    let map = image.map(Measure::Assembled);
    let (mut all_gaps, mut targets) = (Vec::new(), IndexMap::<Sym, Routes, FxBuildHasher>::default());
    let takes_part =
        |piece: &Piece| piece.in_shared_text && piece.unit.may_share_code() && piece.unit.isa.contains(Isa::ZCA);
    for (number, piece) in image.pieces.iter().enumerate().filter(|(_, piece)| takes_part(piece)) {
        all_gaps.extend(gaps(&piece.listing, &map.lines[number], number));
        for (index, line) in piece.listing.lines.iter().enumerate() {
            let Some((sym, link)) = line.kind.transfer() else { continue };
            let spot = Spot { address: map.lines[number][index], piece: number, line: index };
            let is_far = map.symbols.get(&sym).is_none_or(|address| address.abs_diff(spot.address) > SHORT_REACH + 32);
            // Short of `jal`'s certain reach, any jump on the way may overwrite `t1`.
            let is_safe = map.is_within_jal(sym) || !line.live.contains(Reg::T1);
            let routes = targets.entry(sym).or_default();
            routes
                .far
                .extend((is_far && is_safe && Inst::u(Opcode::Jal, link, 0).size(piece.unit.isa) == 2).then_some(spot));
            routes.jumps.extend((link == Reg::ZERO && is_safe).then_some(spot));
        }
    }
    let mut additions = vec![Vec::new(); image.pieces.len()];
    for (target, routes) in targets {
        let relays = plan(&routes, &all_gaps, SHORT_REACH, 4);
        let kept: Vec<Spot> = relays.iter().filter(|relay| !relay.is_new).map(|relay| relay.spot).collect();
        for Relay { spot, is_new, users } in relays {
            let (sym, mut live) = (image.new_routine(None), RegSet::EMPTY);
            for user in routes.far[users].iter().filter(|user| kept.binary_search(user).is_err()) {
                let line = &mut image.pieces[user.piece].listing.lines[user.line];
                live |= line.live;
                match &mut line.kind {
                    Kind::Op(Op::Call { callee: Callee::Direct(old), .. }) | Kind::JumpOut(old) => *old = sym,
                    _ => unreachable!("it is a transfer"),
                }
            }
            let line = |kind| (spot.line, is_new, Line { kind, live, location: None, depth: 0, unique: false });
            additions[spot.piece].push(line(Kind::Symbol(sym)));
            if is_new {
                additions[spot.piece].push(line(Kind::JumpOut(target)));
            } else {
                let jump = &mut image.pieces[spot.piece].listing.lines[spot.line];
                (jump.live, jump.location) = (jump.live | live, None);
            }
        }
    }
    image
        .pieces
        .iter_mut()
        .zip(additions)
        .filter(|(_, additions)| !additions.is_empty())
        .for_each(|(piece, additions)| insert(&mut piece.listing, additions));
}

/// Does the same for the branches and jumps within one function.
pub fn relay_branches(piece: &mut Piece) {
    for (reach, price) in [(SHORT_REACH, 4), (BRANCH_REACH, 2)] {
        let (listing, unit) = (&mut piece.listing, &piece.unit);
        if listing.lines.len() < reach as usize / 8 {
            continue;
        }
        let (addresses, label_lines) = (listing.offsets(unit, Measure::Assembled), listing.label_lines());
        let mut targets = IndexMap::<_, Routes, FxBuildHasher>::default();
        for (index, line) in listing.lines.iter().enumerate() {
            let Some(target) = line.kind.target() else { continue };
            let (spot, routes) =
                (Spot { address: addresses[index], piece: 0, line: index }, targets.entry(target).or_default());
            let shrinks =
                listing.line_size(unit, line.kind, Measure::Assembled, reach) < addresses[index + 1] - spot.address;
            routes.far.extend(shrinks.then_some(spot));
            routes.jumps.extend(matches!(line.kind, Kind::Jump(_)).then_some(spot));
        }
        let (gaps, mut additions) = (gaps(listing, &addresses, 0).collect::<Vec<_>>(), Vec::new());
        for (target, routes) in targets {
            let distance =
                routes.far.iter().map(|site| site.address.abs_diff(addresses[label_lines[target] as usize])).max();
            let relays = plan(&routes, &gaps, reach, if distance > Some(SHORT_REACH) { 4 } else { price });
            let kept: Vec<Spot> = relays.iter().filter(|relay| !relay.is_new).map(|relay| relay.spot).collect();
            for Relay { spot, is_new, users } in relays {
                let (label, model) = (listing.new_label(), listing.lines[label_lines[target] as usize]);
                for user in routes.far[users].iter().filter(|user| kept.binary_search(user).is_err()) {
                    listing.lines[user.line].kind = listing.lines[user.line].kind.with_target(label);
                }
                if !is_new {
                    listing.lines[spot.line].location = None;
                }
                let kinds = [Kind::Label(label)].into_iter().chain(is_new.then_some(Kind::Jump(target)));
                additions.extend(kinds.map(|kind| (spot.line, is_new, Line { kind, ..model })));
            }
        }
        insert(listing, additions);
    }
}
