//! Values as they lie in memory.

use scrimp_ir::{ApInt, ModuleView, Type, TypeKind};
use smallvec::{SmallVec, smallvec};

use crate::MAX_VALUES;
use crate::error::{Result, limit, unsupported};
use crate::memory::{Cell, Handle};
use crate::uninitialized::split;
use crate::value::{Datum, Pointer};

/// The value of type `ty` that starts at the first of `cells`.
pub(crate) fn decode(module: &ModuleView, ty: Type, cells: &[Cell]) -> Datum {
    let (ctx, layout) = (&*module.ctx, &module.layout);
    if ty.is_scalar() {
        let bits = width(module, ty);
        return decode_scalar(bits, ty.is_ptr(), layout.big_endian, &cells[..bits.div_ceil(8) as usize]);
    }
    if let Some(lane) = packed_lane(module, ty) {
        return unpack(module, &decode(module, Type::int(width(module, ty)), cells), ty, lane);
    }
    let member = |(ty, offset): (Type, u64)| decode(module, ty, &cells[offset as usize..]);
    Datum::Members((0..ctx.member_count(ty).unwrap_or(0)).map(|index| member(place(module, ty, index))).collect())
}

fn decode_scalar(bits: u32, is_pointer: bool, big_endian: bool, cells: &[Cell]) -> Datum {
    let gather = |part: fn(&Cell) -> u8| {
        let mut bytes: SmallVec<[u8; 16]> = cells.iter().map(part).collect();
        if big_endian {
            bytes.reverse();
        }
        ApInt::from_le_bytes(bits, &bytes)
    };
    if cells.iter().any(|cell| cell.unknown != 0) {
        let partial = || Datum::partial(gather(|cell| cell.value), gather(|cell| cell.unknown));
        return cells.iter().find_map(|cell| cell.as_poison()).map_or_else(partial, Datum::Poison);
    }
    let append = |word: u64, cell: &Cell| word << 8 | u64::from(cell.value);
    let word = if big_endian { cells.iter().fold(0, append) } else { cells.iter().rfold(0, append) };
    if is_pointer {
        let object = cells[0].object();
        let is_whole = cells.iter().all(|cell| cell.object() == object);
        return Datum::Pointer(Pointer { address: word, object: if is_whole { object } else { Handle::ANY } });
    }
    if bits <= 64 { Datum::int(bits, word) } else { Datum::Bits(gather(|cell| cell.value)) }
}

/// Writes a value of type `ty` over `cells`, which are as many as a store of it covers.
pub(crate) fn encode(module: &ModuleView, ty: Type, value: &Datum, cells: &mut [Cell]) {
    let (ctx, layout) = (&*module.ctx, &module.layout);
    let mut word = |word: u64, object| {
        let byte = |index: usize| word.unbounded_shr(8 * index as u32) as u8;
        cells.iter_mut().enumerate().for_each(|(index, cell)| *cell = Cell::new(byte(index), 0, object));
    };
    match value {
        Datum::Bits(bits) if bits.bits() <= 64 => word(bits.low_u64(), Handle::ANY),
        Datum::Pointer(pointer) => word(pointer.address, pointer.object),
        Datum::Bits(_) | Datum::Partial(_) => {
            let (bits, unknown) = split(value, width(module, ty));
            let bytes = bits.to_le_bytes().into_iter().zip(unknown.to_le_bytes());
            cells
                .iter_mut()
                .zip(bytes)
                .for_each(|(cell, (byte, unknown))| *cell = Cell::new(byte, unknown, Handle::ANY));
        }
        &Datum::Poison(origin) => cells.fill(Cell::poison(origin)),
        Datum::Members(members) => {
            if let Some(lane) = packed_lane(module, ty) {
                return encode(module, Type::int(width(module, ty)), &pack(module, members, lane), cells);
            }
            cells.fill(Cell::UNDEF);
            for (index, member) in members.iter().enumerate() {
                let (ty, offset) = place(module, ty, index as u64);
                encode(module, ty, member, &mut cells[offset as usize..][..layout.store_size(ctx, ty) as usize]);
            }
            return;
        }
    }
    if layout.big_endian {
        cells.reverse();
    }
}

/// `bitcast` to or from a vector.
pub(crate) fn reinterpret(module: &ModuleView, value: &Datum, from: Type, to: Type) -> Datum {
    let mut cells: SmallVec<[Cell; 16]> = smallvec![Cell::UNDEF; module.layout.store_size(&module.ctx, from) as usize];
    encode(module, from, value, &mut cells);
    decode(module, to, &cells)
}

/// A value with `scalar` in all its places.
pub(crate) fn filled(module: &ModuleView, ty: Type, scalar: &impl Fn(Type) -> Datum) -> Datum {
    let member = |index| filled(module, module.ctx.member_type(ty, index).expect("the index is in range"), scalar);
    match module.ctx.member_count(ty) {
        Some(count) => Datum::Members((0..count).map(member).collect()),
        None if ty.is_scalar() => scalar(ty),
        None => Datum::NOTHING,
    }
}

/// Refuses a type that no register can hold.
pub(crate) fn check_type(module: &ModuleView, ty: Type) -> Result<()> {
    fn parts(module: &ModuleView, ty: Type) -> Result<u64> {
        Ok(match module.ctx.type_kind(ty) {
            TypeKind::Vector { scalable: true, .. } => return Err(unsupported("scalable vectors")),
            TypeKind::Vector { len, .. } => len.into(),
            TypeKind::Array { element, len } => len.saturating_mul(parts(module, element)?),
            TypeKind::Struct(inner) => inner
                .fields
                .iter()
                .try_fold(1, |sum: u64, &field| parts(module, field).map(|count| sum.saturating_add(count)))?,
            _ => 1,
        })
    }
    if parts(module, ty)? > MAX_VALUES as u64 { Err(limit(format!("{MAX_VALUES} scalars in a value"))) } else { Ok(()) }
}

/// The bits of a scalar or vector.
#[inline]
pub(crate) fn width(module: &ModuleView, ty: Type) -> u32 {
    ty.int_bits().unwrap_or_else(|| module.layout.bits_of(&module.ctx, ty) as u32)
}

/// The type and offset of a member.
pub(crate) fn place(module: &ModuleView, ty: Type, index: u64) -> (Type, u64) {
    let member = module.ctx.member_type(ty, index).expect("the index is in range");
    (member, module.layout.member_offset(&module.ctx, ty, index))
}

/// The width of a vector's lanes, if they do not start at bytes.
fn packed_lane(module: &ModuleView, ty: Type) -> Option<u32> {
    let TypeKind::Vector { element, .. } = module.ctx.type_kind(ty) else { return None };
    element.int_bits().filter(|bits| !bits.is_multiple_of(8))
}

fn lane_shift(module: &ModuleView, index: u32, lane: u32, total: u32) -> u32 {
    if module.layout.big_endian { total - (index + 1) * lane } else { index * lane }
}

fn pack(module: &ModuleView, lanes: &[Datum], lane: u32) -> Datum {
    let total = lanes.len() as u32 * lane;
    let (mut bits, mut unknown) = (ApInt::zero(total), ApInt::zero(total));
    for (index, value) in (0..).zip(lanes) {
        if let Datum::Poison(_) = value {
            return value.clone();
        }
        let widen = |part: ApInt| part.resize(total).shl(lane_shift(module, index, lane, total));
        let parts = split(value, lane);
        (bits, unknown) = (&bits | &widen(parts.0), &unknown | &widen(parts.1));
    }
    Datum::partial(bits, unknown)
}

fn unpack(module: &ModuleView, whole: &Datum, ty: Type, lane: u32) -> Datum {
    if let Datum::Poison(_) = whole {
        return filled(module, ty, &|_| whole.clone());
    }
    let total = width(module, ty);
    let (bits, unknown) = split(whole, total);
    let part = |of: &ApInt, index| of.lshr(lane_shift(module, index, lane, total)).resize(lane);
    Datum::Members((0..total / lane).map(|index| Datum::partial(part(&bits, index), part(&unknown, index))).collect())
}
