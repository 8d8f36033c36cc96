//! Makes a slot for each part, and redirects the accesses. A part with a type is only ever accessed whole.

use scrimp_ir::{
    Align, ApInt, AttrKind, AttrValue, Attribute, BinOp, Builder, CallInfo, CastOp, Flags, Function, Inst, ModuleView,
    Op, Type, Value,
};

use super::partition::{Part, touched};
use super::slices::{Kind, Slice, Slices, slot_behind};
use crate::analysis::alias::BlockOp;
use crate::utils::simplify::simplify;
use crate::utils::slot_debug::Fragment;

/// Replaces `alloca` by its parts. Slots at the other ends of copies that fell into pieces are added to `affected`.
pub fn apply(
    func: &mut Function,
    module: &ModuleView,
    alloca: Inst,
    slices: &Slices,
    parts: &[Part],
    affected: &mut Vec<Inst>,
) -> Vec<Fragment> {
    let homes: Vec<Option<Home>> =
        parts.iter().map(|&part| part.is_live().then(|| Home::new(func, alloca, part))).collect();
    for slice in &slices.accesses {
        let mut rewriter = Rewriter { builder: Builder::before(func, slice.inst), module };
        let range = touched(parts, slice);
        let pieces = homes[range.clone()].iter().flatten().map(|&home| Piece::of(home, slice));
        match slice.kind {
            Kind::Load(ty) => {
                let value = rewriter.load(slice, ty, pieces);
                func.replace_all_uses(slice.inst, value);
            }
            Kind::Store(_) => pieces.for_each(|piece| rewriter.store(slice, piece)),
            Kind::Fill => pieces.for_each(|piece| rewriter.fill(slice, piece)),
            Kind::CopyIn | Kind::CopyOut => {
                pieces.for_each(|piece| rewriter.copy(slice, piece));
                if range.len() > 1 || homes[range.start].is_none_or(|home| home.part.ty.is_some()) {
                    affected.extend(slot_behind(func, module, func.operand(slice.inst, other_end(slice))));
                }
            }
        }
        func.erase(slice.inst);
    }
    for &marker in &slices.lifetime_markers {
        for home in homes.iter().flatten() {
            let copy = func.copy_inst(marker);
            func.set_operand(copy, func.call_args(copy).len(), home.slot);
            func.place(copy, scrimp_ir::Position::Before(marker));
        }
        func.erase(marker);
    }
    for &leftover in slices.leftovers.iter().rev().chain([&alloca]) {
        func.erase(leftover);
    }
    let fragment = |home: &Home| Fragment { slot: home.slot, offset: home.part.start, size: home.part.size() };
    homes.iter().flatten().map(fragment).collect()
}

/// `base` plus a number of bytes that stays within its object.
pub fn offset_pointer(builder: &mut Builder, module: &ModuleView, base: Value, offset: u64) -> Value {
    let ty = builder.func.ty(base);
    match base.as_const() {
        _ if offset == 0 => base,
        Some(constant) => scrimp_ir::fold::offset_address(module, constant, offset as i64).into(),
        None => {
            let offset = builder.int(module.layout.index_type(ty), offset as i64);
            builder.value(Op::Gep(Type::I8), Flags::INBOUNDS | Flags::NUSW, ty, &[base, offset])
        }
    }
}

/// A value that was just built and has no users, or what it simplifies to.
pub fn simplified(func: &mut Function, module: &ModuleView, value: Value) -> Value {
    let Some(inst) = value.as_inst() else { return value };
    let Some(simpler) = simplify(module, func, inst) else { return value };
    func.erase(inst);
    simpler
}

/// The operand of a copy that does not point into the slot.
fn other_end(slice: &Slice) -> usize {
    if slice.kind == Kind::CopyIn { BlockOp::SOURCE } else { BlockOp::TARGET }
}

/// A part and its new slot.
#[derive(Clone, Copy)]
struct Home {
    part: Part,
    slot: Inst,
    align: Align,
}

impl Home {
    fn new(func: &mut Function, alloca: Inst, part: Part) -> Home {
        let Op::Alloca { align, .. } = func.op(alloca) else { unreachable!("only allocas are split") };
        let align = align.at_offset(part.start);
        let ty = part.ty.unwrap_or_else(|| func.ctx.array_type(Type::I8, part.size()));
        let slot = Builder::before(func, alloca).alloca(ty, align).as_inst().expect("the builder folds nothing");
        func.set_type(slot, func.ty(alloca));
        if !func.name(alloca).is_empty() {
            func.name_after(slot, alloca, &format!(".{}", part.start));
        }
        Home { part, slot, align }
    }
}

/// The bytes that an access and a part have in common.
#[derive(Clone, Copy)]
struct Piece {
    home: Home,
    in_part: u64,
    in_access: u64,
    size: u64,
}

impl Piece {
    fn of(home: Home, slice: &Slice) -> Piece {
        let (start, end) = (slice.start.max(home.part.start), slice.end.min(home.part.end));
        Piece { home, in_part: start - home.part.start, in_access: start - slice.start, size: end - start }
    }

    fn integer(self) -> Type {
        Type::int(8 * self.size as u32)
    }

    /// The type in which a block operation moves the piece. `None` if it stays a block operation.
    fn moved_type(self) -> Option<Type> {
        self.home.part.ty.map(|ty| if self.size == self.home.part.size() { ty } else { self.integer() })
    }
}

struct Rewriter<'a> {
    builder: Builder<'a>,
    module: &'a ModuleView,
}

impl Rewriter<'_> {
    fn load(&mut self, slice: &Slice, ty: Type, pieces: impl Iterator<Item = Piece>) -> Value {
        let size = slice.end - slice.start;
        let mut whole = None;
        for piece in pieces {
            if piece.size == size {
                return self.read(piece, ty);
            }
            let bits = self.read(piece, piece.integer());
            let placed = self.place(bits, ty, piece.in_access);
            whole = Some(whole.map_or(placed, |others| self.combine(others, placed)));
        }
        whole.unwrap_or_else(|| self.module.ctx.undef(ty).into())
    }

    fn store(&mut self, slice: &Slice, piece: Piece) {
        let mut value = self.builder.func.operand(slice.inst, 0);
        if piece.size != slice.end - slice.start {
            value = self.extract(value, piece.in_access, piece.integer());
        }
        self.write(piece, value);
    }

    fn fill(&mut self, slice: &Slice, piece: Piece) {
        if piece.home.part.ty.is_none() {
            let target = self.address(piece);
            return self.repeat_block_op(slice.inst, piece.size, &[(BlockOp::TARGET, target)]);
        }
        let (ty, ones) = (piece.integer(), vec![1; piece.size as usize]);
        let byte = self.cast(CastOp::ZExt, self.builder.func.operand(slice.inst, BlockOp::SOURCE), ty);
        let value = self.binary(BinOp::Mul, byte, ApInt::from_le_bytes(8 * piece.size as u32, &ones));
        self.write(piece, value);
    }

    fn copy(&mut self, slice: &Slice, piece: Piece) {
        let (func, module, other_end) = (&*self.builder.func, self.module, other_end(slice));
        let other = func.operand(slice.inst, other_end);
        let align = BlockOp::align(func, module, slice.inst, other_end);
        let (other, align) =
            (offset_pointer(&mut self.builder, module, other, piece.in_access), align.at_offset(piece.in_access));
        match piece.moved_type() {
            Some(ty) if slice.kind == Kind::CopyIn => {
                let known = other.as_const().and_then(|address| scrimp_ir::fold::load(module, address, ty));
                let value = known.map_or_else(|| self.builder.load(ty, other, align), Value::from);
                self.write(piece, value);
            }
            Some(ty) => {
                let value = self.read(piece, ty);
                self.builder.store(value, other, align);
            }
            None => {
                let own = (BlockOp::TARGET + BlockOp::SOURCE - other_end, self.address(piece));
                self.repeat_block_op(slice.inst, piece.size, &[own, (other_end, (other, align))]);
            }
        }
    }

    /// Emits a block operation like `original`, with another length and some other pointer operands.
    fn repeat_block_op(&mut self, original: Inst, size: u64, pointers: &[(usize, (Value, Align))]) {
        let (ctx, func) = (&*self.module.ctx, &*self.builder.func);
        let mut operands = func.operands(original).to_vec();
        operands[BlockOp::LENGTH] = self.builder.int(func.ty(operands[BlockOp::LENGTH]), size as i64);
        let info = func.call_info(original).expect("a block operation is a call");
        let attrs = ctx.edit_attrs(info.attrs, |attrs| {
            for &(index, (pointer, align)) in pointers {
                operands[index] = pointer;
                let align = Attribute::Keyword(AttrKind::Align, AttrValue::Int(align.bytes()));
                *attrs.param_mut(index - 1) = ctx.attr_set([align]);
            }
        });
        self.builder.call(CallInfo { attrs, ..info.clone() }, operands[0], &operands[1..]);
    }

    fn address(&mut self, piece: Piece) -> (Value, Align) {
        let pointer = offset_pointer(&mut self.builder, self.module, piece.home.slot.into(), piece.in_part);
        (pointer, piece.home.align.at_offset(piece.in_part))
    }

    fn read(&mut self, piece: Piece, ty: Type) -> Value {
        let Home { part, slot, align } = piece.home;
        let Some(held) = part.ty else {
            let (pointer, align) = self.address(piece);
            return self.builder.load(ty, pointer, align);
        };
        let mut value = self.builder.load(held, slot.into(), align);
        if piece.size != part.size() {
            value = self.extract(value, piece.in_part, piece.integer());
        }
        self.reinterpret(value, ty, piece)
    }

    fn write(&mut self, piece: Piece, value: Value) {
        let Home { part, slot, align } = piece.home;
        let Some(held) = part.ty else {
            let (pointer, align) = self.address(piece);
            self.builder.store(value, pointer, align);
            return;
        };
        let whole = if piece.size == part.size() {
            self.reinterpret(value, held, piece)
        } else {
            let bits = self.reinterpret(value, piece.integer(), piece);
            let mask = ApInt::low_bits(8 * part.size() as u32, 8 * piece.size as u32);
            let mask = mask.shl(self.shift(held, piece.in_part, piece.integer()));
            let old = self.builder.load(held, slot.into(), align);
            let (others, placed) = (self.binary(BinOp::And, old, !&mask), self.place(bits, held, piece.in_part));
            self.combine(others, placed)
        };
        self.builder.store(whole, slot.into(), align);
    }

    /// The same bits, which fill `piece`, as another type.
    fn reinterpret(&mut self, value: Value, ty: Type, piece: Piece) -> Value {
        let from = self.builder.func.ty(value);
        if from == ty {
            return value;
        }
        let bits = self.cast(if from.is_ptr() { CastOp::PtrToInt } else { CastOp::BitCast }, value, piece.integer());
        self.cast(if ty.is_ptr() { CastOp::IntToPtr } else { CastOp::BitCast }, bits, ty)
    }

    /// The bit of the integer type `outer` at which an `inner` that is stored `offset` bytes into it begins.
    fn shift(&self, outer: Type, offset: u64, inner: Type) -> u32 {
        let bits = |ty: Type| ty.int_bits().expect("only integers are taken apart");
        if self.module.layout.big_endian { bits(outer) - bits(inner) - 8 * offset as u32 } else { 8 * offset as u32 }
    }

    fn extract(&mut self, value: Value, offset: u64, inner: Type) -> Value {
        let shifted = self.shifted(BinOp::LShr, value, self.shift(self.builder.func.ty(value), offset, inner));
        self.cast(CastOp::Trunc, shifted, inner)
    }

    /// `value` at its place within an `outer` that is otherwise zero.
    fn place(&mut self, value: Value, outer: Type, offset: u64) -> Value {
        let wide = self.cast(CastOp::ZExt, value, outer);
        self.shifted(BinOp::Shl, wide, self.shift(outer, offset, self.builder.func.ty(value)))
    }

    fn shifted(&mut self, op: BinOp, value: Value, amount: u32) -> Value {
        if amount == 0 {
            return value;
        }
        let shifted = self.builder.binary_imm(op, value, amount.into());
        simplified(self.builder.func, self.module, shifted)
    }

    fn combine(&mut self, first: Value, second: Value) -> Value {
        self.builder.value(Op::Binary(BinOp::Or), Flags::DISJOINT, self.builder.func.ty(first), &[first, second])
    }

    fn binary(&mut self, op: BinOp, left: Value, right: ApInt) -> Value {
        let value = self.builder.binary(op, left, self.module.ctx.apint(right).into());
        simplified(self.builder.func, self.module, value)
    }

    fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        let cast = self.builder.cast(op, value, ty);
        if cast == value { value } else { simplified(self.builder.func, self.module, cast) }
    }
}
