//! Chooses where to cut a slot, and what type each part gets.
//!
//! Cuts fall wherever an access starts or ends, except inside a pointer, float or vector. Integer accesses and block
//! operations that span a cut are done in pieces, and a part with partial accesses becomes one wide integer.

use std::ops::Range;

use scrimp_ir::{Function, Inst, ModuleView, Op, Type, TypeKind};

use super::slices::{Kind, Slice, Slices, slot_behind};
use crate::analysis::alias::BlockOp;
use crate::utils::motion::favors_size;

/// The widest part that is held as an integer because it is accessed in several shapes.
const MAX_WIDENED_BYTES: u64 = 16;
/// How many pieces an access may fall into on average. It keeps the output in proportion to the input.
const MAX_AVERAGE_PIECES: usize = 32;
/// Roughly the instructions that a call to `memcpy` takes, with its arguments.
const CALL_COST: u64 = 4;

/// Some bytes of the slot that become a slot of their own.
#[derive(Clone, Copy, Default)]
pub struct Part {
    pub start: u64,
    pub end: u64,
    /// The type of the SSA value that it becomes. `None` if it stays in memory.
    pub ty: Option<Type>,
    pub is_read: bool,
    pub is_written: bool,
}

impl Part {
    pub fn size(&self) -> u64 {
        self.end - self.start
    }

    /// Whether a write to it can reach a read.
    pub fn is_live(&self) -> bool {
        self.is_read && self.is_written
    }
}

/// The positions of the parts that an access touches.
pub fn touched(parts: &[Part], slice: &Slice) -> Range<usize> {
    parts.partition_point(|part| part.end <= slice.start)..parts.partition_point(|part| part.start < slice.end)
}

/// The parts in order, or `None` if the slot is better left as it is.
pub fn choose(func: &Function, module: &ModuleView, alloca: Inst, slices: &Slices) -> Option<Vec<Part>> {
    let mut parts = cut(&slices.accesses);
    let pieces: usize = slices.accesses.iter().map(|slice| touched(&parts, slice).len()).sum();
    if pieces > MAX_AVERAGE_PIECES * (slices.accesses.len() + 8) {
        return None;
    }
    let mut shapes = vec![Shapes::default(); parts.len()];
    for slice in &slices.accesses {
        for index in touched(&parts, slice) {
            let part = &mut parts[index];
            *if slice.kind.reads() { &mut part.is_read } else { &mut part.is_written } = true;
            shapes[index].add(module, part, slice);
        }
    }
    let Op::Alloca { ty: declared, .. } = func.op(alloca) else { return None };
    for (part, shapes) in parts.iter_mut().zip(shapes) {
        part.ty = shapes.value_type(module, declared, part);
    }
    let is_unchanged = |part: &Part| part.is_live() && part.ty.is_none() && part.size() == slices.size;
    let grows = favors_size(func, module) && growth(func, module, slices, &parts) > 0;
    (!grows && !parts.iter().any(is_unchanged)).then_some(parts)
}

fn cut(accesses: &[Slice]) -> Vec<Part> {
    let mut cuts: Vec<u64> = accesses.iter().flat_map(|slice| [slice.start, slice.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let is_indivisible = |ty: Type| ty.int_bits().is_none_or(|bits| bits % 8 != 0);
    let indivisible = accesses.iter().filter(|slice| slice.kind.value_type().is_some_and(is_indivisible));
    let mut spans: Vec<(u64, u64)> = indivisible.map(|slice| (slice.start, slice.end)).collect();
    spans.sort_unstable();
    let (mut spans, mut reach) = (spans.into_iter().peekable(), 0);
    cuts.retain(|&cut| {
        while let Some((_, end)) = spans.next_if(|&(start, _)| start < cut) {
            reach = end.max(reach);
        }
        reach <= cut
    });
    cuts.windows(2).map(|pair| Part { start: pair[0], end: pair[1], ..Part::default() }).collect()
}

/// How a part is accessed.
#[derive(Clone, Copy, Default)]
struct Shapes {
    /// The type of a load or store of exactly the part: a pointer if there is one, which keeps its provenance.
    exact: Option<Type>,
    /// Whether it is also seen as another type, or as bytes.
    is_reinterpreted: bool,
    has_partial_access: bool,
    has_wider_integer: bool,
    has_opaque_type: bool,
}

impl Shapes {
    fn add(&mut self, module: &ModuleView, part: &Part, slice: &Slice) {
        self.has_partial_access |= slice.start > part.start || slice.end < part.end;
        let Some(ty) = slice.kind.value_type() else {
            self.is_reinterpreted = true;
            return;
        };
        self.has_opaque_type |= !is_plain_bits(module, ty);
        if (slice.start, slice.end) != (part.start, part.end) {
            self.has_wider_integer = true;
            return;
        }
        self.is_reinterpreted |= self.exact.is_some_and(|other| other != ty);
        if self.exact.is_none_or(|other| ty.is_ptr() || (ty.is_int() && !other.is_ptr())) {
            self.exact = Some(ty);
        }
    }

    fn value_type(self, module: &ModuleView, declared: Type, part: &Part) -> Option<Type> {
        let integer = (part.size() <= MAX_WIDENED_BYTES).then(|| Type::int(8 * part.size() as u32));
        let is_converted = self.is_reinterpreted || self.has_partial_access || self.has_wider_integer;
        match self.exact {
            _ if is_converted && self.has_opaque_type => None,
            _ if self.has_partial_access => integer,
            Some(ty) if !is_converted || integer.is_some() => Some(ty),
            _ if self.has_wider_integer => integer,
            _ => {
                let widest = module.layout.native_int_bits.iter().copied().max().unwrap_or(0);
                let fits = part.size().is_power_of_two() && part.size() <= u64::from(widest / 8);
                declared_scalar(module, declared, part).or(integer.filter(|_| fits))
            }
        }
    }
}

/// Whether values of a type convert to the integer that fills their bytes, and back.
fn is_plain_bits(module: &ModuleView, ty: Type) -> bool {
    let scalar = module.ctx.scalar_type(ty);
    ty == Type::PTR
        || ((scalar.is_int() || scalar.is_float()) && module.layout.bits_of(&module.ctx, scalar).is_multiple_of(8))
}

/// The scalar that the slot's own type has at exactly a part's bytes.
fn declared_scalar(module: &ModuleView, mut ty: Type, part: &Part) -> Option<Type> {
    let (ctx, layout, mut offset) = (&*module.ctx, &module.layout, part.start);
    loop {
        let index = match ctx.type_kind(ty) {
            TypeKind::Array { element, .. } => offset.checked_div(layout.size_of(ctx, element))?,
            TypeKind::Struct(_) => {
                layout.struct_layout(ctx, ty).offsets.partition_point(|&at| at <= offset).checked_sub(1)? as u64
            }
            _ => {
                let is_exact = offset == 0 && layout.store_size(ctx, ty) == part.size();
                return Some(ty).filter(|&ty| {
                    is_exact && ty.is_scalar() && part.size() <= MAX_WIDENED_BYTES && is_plain_bits(module, ty)
                });
            }
        };
        offset -= layout.member_offset(ctx, ty, index);
        ty = ctx.member_type(ty, index)?;
    }
}

/// Roughly how many instructions splitting adds. One block copy can turn into many loads and stores.
fn growth(func: &Function, module: &ModuleView, slices: &Slices, parts: &[Part]) -> i64 {
    let word = u64::from(module.layout.pointer_bits(0) / 8).max(1);
    let change = |slice: &Slice| {
        let parts = parts[touched(parts, slice)].iter().filter(|part| part.is_live());
        let words = (slice.end - slice.start).div_ceil(word);
        let Some(op) = BlockOp::of(func, module, slice.inst) else {
            return if parts.clone().any(|part| part.ty.is_none()) { 0 } else { -(words as i64) };
        };
        let other_end = if slice.kind == Kind::CopyOut { op.target } else { op.source };
        // Another slot is likely to be split and promoted as well, and a fill becomes constants.
        let is_free = slice.kind == Kind::Fill || slot_behind(func, module, other_end).is_some();
        let in_memory = |words: u64| CALL_COST.min(if op.is_copy() { 2 * words } else { words });
        let after = parts.map(|part| match (part.ty, part.size().div_ceil(word)) {
            (Some(_), words) => {
                if is_free {
                    0
                } else {
                    words
                }
            }
            (None, words) => in_memory(words),
        });
        after.sum::<u64>() as i64 - in_memory(words) as i64
    };
    slices.accesses.iter().map(change).sum()
}
