//! Addresses taken apart into a base, a constant offset and scaled indices.

use scrimp_ir::{Align, AttrKind, BinOp, ConstKind, Flags, Function, GepOffset, ModuleView, Op, Value, ValueKind};
use smallvec::SmallVec;

/// How many `getelementptr`s, or operations on one index, are looked through.
const MAX_STEPS: usize = 12;

/// `base + offset + index * scale + ...`, modulo the size of the address space.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub offset: i64,
    /// Each index is sign-extended or truncated to the width of an offset. None comes twice, and no scale is zero.
    pub scaled: SmallVec<[(Value, i64); 1]>,
}

impl Address {
    /// Takes a pointer apart.
    pub fn of(func: &Function, module: &ModuleView, pointer: Value) -> Address {
        let mut address = Address { base: pointer, offset: 0, scaled: SmallVec::new() };
        address.expand_base(func, module);
        address
    }

    fn expand_base(&mut self, func: &Function, module: &ModuleView) {
        for _ in 0..MAX_STEPS {
            let Some((base, step)) = gep_step(func, module, self.base) else { break };
            self.base = base;
            self.offset = self.offset.wrapping_add(step.constant);
            step.scaled.into_iter().for_each(|(index, scale)| self.add_index(func, module, index, scale));
        }
        if self.offset != 0 || !self.scaled.is_empty() {
            let unused = 64u32.saturating_sub(self.index_bits(func, module));
            let wrap = |number: i64| number << unused >> unused;
            self.offset = wrap(self.offset);
            self.scaled.iter_mut().for_each(|(_, scale)| *scale = wrap(*scale));
            self.scaled.retain(|(_, scale)| *scale != 0);
        }
    }

    fn index_bits(&self, func: &Function, module: &ModuleView) -> u32 {
        module.layout.index_type(func.ty(self.base)).int_bits().unwrap_or(64)
    }

    fn add_index(&mut self, func: &Function, module: &ModuleView, mut index: Value, mut scale: i64) {
        if let Some(number) = func.ctx.as_i64(index) {
            self.offset = self.offset.wrapping_add(number.wrapping_mul(scale));
            return;
        }
        // Arithmetic at the full width wraps just as the address does.
        let is_full_width = func.ty(index).int_bits() == Some(self.index_bits(func, module));
        for _ in 0..if is_full_width { MAX_STEPS } else { 0 } {
            let Some((Op::Binary(op), &[left, right])) = func.def(index) else { break };
            let Some(number) = func.ctx.as_i64(right) else { break };
            let is_disjoint = index.as_inst().is_some_and(|inst| func.flags(inst).contains(Flags::DISJOINT));
            match op {
                BinOp::Add => self.offset = self.offset.wrapping_add(number.wrapping_mul(scale)),
                BinOp::Or if is_disjoint => self.offset = self.offset.wrapping_add(number.wrapping_mul(scale)),
                BinOp::Sub => self.offset = self.offset.wrapping_sub(number.wrapping_mul(scale)),
                BinOp::Mul => scale = scale.wrapping_mul(number),
                BinOp::Shl if (0..64).contains(&number) => scale <<= number,
                _ => break,
            }
            index = left;
        }
        add_term(&mut self.scaled, index, scale);
    }

    /// The base and the indices.
    pub fn parts(&self) -> impl Iterator<Item = Value> {
        [self.base].into_iter().chain(self.scaled.iter().map(|&(index, _)| index))
    }

    /// The address with each of its parts replaced.
    pub fn substitute(&self, func: &Function, module: &ModuleView, replace: impl Fn(Value) -> Value) -> Address {
        let mut address = Address { base: replace(self.base), offset: self.offset, scaled: SmallVec::new() };
        self.scaled.iter().for_each(|&(index, scale)| address.add_index(func, module, replace(index), scale));
        address.expand_base(func, module);
        address
    }

    /// For addresses of one base: `self - origin` is the first number plus a multiple of the second, which is zero or
    /// a power of two. Other factors would not survive wrapping.
    pub(super) fn difference(&self, origin: &Address) -> (i128, u64) {
        let constant = i128::from(self.offset) - i128::from(origin.offset);
        if self.scaled == origin.scaled {
            return (constant, 0);
        }
        let mut terms = self.scaled.clone();
        origin.scaled.iter().for_each(|&(index, scale)| add_term(&mut terms, index, scale.wrapping_neg()));
        let scales = terms.iter().fold(0, |all, &(_, scale)| all | scale as u64);
        (constant, scales & scales.wrapping_neg())
    }

    /// `self - origin`, if that is constant.
    pub fn distance_from(&self, origin: &Address) -> Option<i64> {
        let (constant, stride) = (self.base == origin.base).then(|| self.difference(origin))?;
        i64::try_from(constant).ok().filter(|_| stride == 0)
    }

    /// Whether `size` bytes here can be read anywhere in the function without a fault, and are so aligned.
    pub fn is_dereferenceable(&self, func: &Function, module: &ModuleView, size: u64, align: Align) -> bool {
        let (Ok(offset), Some(valid)) = (u64::try_from(self.offset), valid_bytes(func, module, self.base)) else {
            return false;
        };
        self.scaled.is_empty() && offset.saturating_add(size) <= valid && self.known_align(func, module) >= align
    }

    /// The alignment that follows from the declaration of the base.
    pub fn known_align(&self, func: &Function, module: &ModuleView) -> Align {
        let declared = match self.base.kind() {
            ValueKind::Inst(inst) => match func.op(inst) {
                Op::Alloca { align, .. } => Some(align),
                _ => None,
            },
            ValueKind::Arg(index) => {
                func.ctx.attr_int(module.attributes(func.id).param(index), AttrKind::Align).and_then(Align::new)
            }
            _ => func.ctx.as_global(self.base).and_then(|id| {
                let global = &module[id];
                global.as_variable()?;
                global.align.or_else(|| Some(module.layout.align_of(&func.ctx, global.value_type)))
            }),
        };
        let steps = self.scaled.iter().fold(self.offset, |all, &(_, scale)| all | scale);
        declared.unwrap_or(Align::ONE).at_offset(steps as u64)
    }
}

fn add_term(terms: &mut SmallVec<[(Value, i64); 1]>, index: Value, scale: i64) {
    match terms.iter_mut().find(|(other, _)| *other == index) {
        Some((_, sum)) => *sum = sum.wrapping_add(scale),
        None => terms.push((index, scale)),
    }
}

/// The base of a scalar `getelementptr`, be it an instruction or a constant, and what it adds.
fn gep_step(func: &Function, module: &ModuleView, pointer: Value) -> Option<(Value, GepOffset)> {
    let ctx = &*func.ctx;
    let step = match (func.def(pointer), ctx.const_kind(pointer)) {
        (Some((Op::Gep(source), [base, indices @ ..])), _) => (*base, module.layout.gep_offset(ctx, source, indices)?),
        (_, Some(ConstKind::Expr(expr))) => {
            let Op::Gep(source) = expr.op else { return None };
            (expr.operands[0].into(), module.layout.gep_offset(ctx, source, &expr.operands[1..])?)
        }
        _ => return None,
    };
    func.ty(pointer).is_ptr().then_some(step)
}

/// How many bytes from `base` on are known to exist throughout the function.
pub fn valid_bytes(func: &Function, module: &ModuleView, base: Value) -> Option<u64> {
    let ctx = &*func.ctx;
    match base.kind() {
        ValueKind::Inst(inst) => {
            let Op::Alloca { ty, .. } = func.op(inst) else { return None };
            let is_fixed = func.is_static_alloca(inst) && super::has_fixed_size(ctx, ty);
            let count = ctx.as_int(func.operand(inst, 0)).filter(|_| is_fixed)?.to_u64()?;
            module.layout.size_of(ctx, ty).checked_mul(count)
        }
        ValueKind::Arg(index) => {
            let attrs = module.attributes(func.id).param(index);
            let pointee = ctx.attr_type(attrs, AttrKind::ByVal).or(ctx.attr_type(attrs, AttrKind::StructRet));
            pointee.map(|ty| module.layout.size_of(ctx, ty)).or_else(|| ctx.attr_int(attrs, AttrKind::Dereferenceable))
        }
        _ => {
            // A declaration may be a linker script's symbol, with nothing behind it.
            let global = &module[ctx.as_global(base)?];
            global.as_variable()?.init.filter(|_| !global.linkage.is_interposable())?;
            Some(module.layout.size_of(ctx, global.value_type))
        }
    }
}
