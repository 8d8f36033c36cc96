//! All the code of a module, and the passes that work across functions.

mod frames;
mod order;
mod outline;
mod relays;

use rustc_hash::FxHashMap;
use scrimp_opt::Effort;

use crate::MachinePass;
use crate::code::{Code, Liveness};
use crate::emit::sections;
use crate::listing::{Kind, Listing, Measure};
use crate::program::{Sym, Unit};

/// How far `c.j` and `c.jal` reach, less some room for what is inserted later.
const SHORT_REACH: u32 = 2016;
/// Within so many bytes of shared text, `jal` reaches everything.
const JAL_REACH: u32 = 1_000_000;

/// A function, or a routine that functions share.
pub struct Piece<'a> {
    pub sym: Sym,
    /// For a routine, that of a function which uses it.
    pub unit: Unit<'a>,
    pub listing: Listing,
    /// Whether it is in the one section whose distances we know.
    pub in_shared_text: bool,
}

#[derive(Default)]
pub struct Image<'a> {
    /// In the order in which they are emitted.
    pub pieces: Vec<Piece<'a>>,
    /// What each [`Sym::Routine`] is called in the symbol table. One without a name is a mere label.
    pub routine_names: Vec<Option<String>>,
}

/// Where everything in the shared text lies.
struct Map {
    /// For each piece, the address of each line and of its end. Other sections lie far off.
    lines: Vec<Vec<u32>>,
    symbols: FxHashMap<Sym, u32>,
    size: u32,
}

impl<'a> Image<'a> {
    pub fn new(functions: Vec<(Unit<'a>, Code)>) -> Image<'a> {
        let mut image = Image::default();
        let Some(target) = functions.first().map(|function| function.0.target) else { return image };
        let (effort, shares_frames) = (target.options.effort, target.allows(MachinePass::SharedFrames));
        target.step(MachinePass::SharedFrames.name(), || frames::expand(&mut image, functions, shares_frames));
        target.run(MachinePass::OrderFunctions, || order::order_pieces(&mut image));
        for _ in 0..if effort == Effort::Quick { 1 } else { 4 } {
            if target.run(MachinePass::Outline, || outline::outline(&mut image, effort)) != Some(true) {
                break;
            }
        }
        for _ in 0..if effort == Effort::Quick { 1 } else { 3 } {
            target.run(MachinePass::RelayCalls, || relays::relay_calls(&mut image));
        }
        target.run(MachinePass::RelayBranches, || image.pieces.iter_mut().for_each(relays::relay_branches));
        image
    }

    /// The bytes that a function saves by sharing repeats with itself alone.
    pub fn outlining_gain(unit: Unit<'a>, code: Code) -> u32 {
        let mut image = Image::default();
        frames::expand(&mut image, vec![(unit, code)], false);
        let size = |image: &Image| -> u32 {
            image.map(Measure::Linked).lines.iter().map(|lines| lines[lines.len() - 1].wrapping_sub(lines[0])).sum()
        };
        let before = size(&image);
        if outline::outline(&mut image, Effort::Normal) {
            outline::outline(&mut image, Effort::Normal);
        }
        before.saturating_sub(size(&image))
    }

    fn new_routine(&mut self, name: Option<String>) -> Sym {
        self.routine_names.push(name);
        Sym::Routine(self.routine_names.len() as u32 - 1)
    }

    fn add(&mut self, sym: Sym, unit: Unit<'a>, code: &Code) {
        let in_shared_text = !matches!(sym, Sym::Global(id) if !sections::shares_text(unit.module, unit.target, id));
        self.pieces.push(Piece { sym, unit, listing: Listing::new(code, Some(&Liveness::new(code))), in_shared_text });
    }

    fn map(&self, measure: Measure) -> Map {
        let mut map = Map { lines: Vec::with_capacity(self.pieces.len()), symbols: FxHashMap::default(), size: 0 };
        let mut elsewhere = 1u32 << 30;
        for piece in &self.pieces {
            let mut lines = piece.listing.offsets(&piece.unit, measure);
            let end = if piece.in_shared_text { &mut map.size } else { &mut elsewhere };
            lines.iter_mut().for_each(|offset| *offset = offset.wrapping_add(*end));
            *end = lines[lines.len() - 1].wrapping_add(if piece.in_shared_text { 0 } else { 2 * SHORT_REACH });
            if piece.in_shared_text {
                let inner =
                    piece.listing.lines.iter().zip(&lines).filter_map(|(line, &at)| {
                        if let Kind::Symbol(sym) = line.kind { Some((sym, at)) } else { None }
                    });
                map.symbols.extend(inner.chain(piece.is_final().then_some((piece.sym, lines[0]))));
            }
            map.lines.push(lines);
        }
        map
    }
}

impl Piece<'_> {
    /// Whether its symbol is certain to mean this place in the shared text. A weak one may be replaced.
    pub fn is_final(&self) -> bool {
        let is_weak = matches!(self.sym, Sym::Global(id) if !self.unit.module[id].linkage.is_exact());
        self.in_shared_text && !is_weak && self.unit.program.is_local(self.sym)
    }
}

impl Map {
    /// Whether shared text can jump to `sym` without a scratch register.
    fn is_within_jal(&self, sym: Sym) -> bool {
        self.size < JAL_REACH / 2 && self.symbols.contains_key(&sym)
    }
}
