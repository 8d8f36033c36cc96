//! Constants.

use scrimp_ir::{ApInt, Const, ConstExpr, ConstKind, Flags, FloatKind, GlobalId, InlineAsm, Op, Type, TypeKind};

use super::writer::Writer;
use crate::syntax::{self, float};

impl Writer<'_> {
    pub fn typed_constant(&mut self, constant: Const) {
        self.ty(self.ctx().constant(constant).ty).put(" ").constant(constant);
    }

    pub fn constant(&mut self, id: Const) {
        let constant = self.ctx().constant(id);
        let ty = constant.ty;
        match &constant.kind {
            ConstKind::Int(number) if ty == Type::I1 => _ = self.put(if number.is_zero() { "false" } else { "true" }),
            ConstKind::Int(number) => self.signed(number),
            ConstKind::Float(bits) => self.float(ty.float_kind().unwrap_or(FloatKind::Double), bits.low_u128()),
            ConstKind::Zero if ty.is_ptr() => _ = self.put("null"),
            ConstKind::Zero => _ = self.put(if ty == Type::TOKEN { "none" } else { "zeroinitializer" }),
            ConstKind::Undef => _ = self.put("undef"),
            ConstKind::Poison => _ = self.put("poison"),
            ConstKind::Bytes(bytes) => _ = self.put("c").string(*bytes),
            ConstKind::Aggregate(members) => self.aggregate(ty, members),
            ConstKind::Splat(lane) => self.constant_list("splat (", &[*lane], ")"),
            ConstKind::Global(id) => self.global_name(*id),
            ConstKind::Promised { name, .. } => _ = self.out.put("@").name(self.view.ctx.text(*name)),
            ConstKind::Expr(expr) => self.expression(ty, expr),
            ConstKind::BlockAddress { function, block } => match self.numbering.labels.get(&(*function, *block)) {
                Some(label) => {
                    self.put("blockaddress(").global_name(*function);
                    self.out.put(", %").extend_from_slice(label);
                    self.put(")");
                }
                // What LLVM makes of the address of a deleted block: nothing jumps there, and it is not null.
                None => _ = self.put("inttoptr (i32 1 to ").ty(ty).put(")"),
            },
            ConstKind::DsoLocalEquivalent(target) => self.put("dso_local_equivalent ").constant(*target),
            ConstKind::NoCfi(target) => self.put("no_cfi ").constant(*target),
            ConstKind::PtrAuth(operands) => self.constant_list("ptrauth (", operands, ")"),
            ConstKind::InlineAsm(asm) => self.inline_asm(asm),
            ConstKind::Metadata(node) if self.is_null(*node) => _ = self.put("!{}"),
            ConstKind::Metadata(node) => self.metadata(*node),
        }
    }

    pub fn global_name(&mut self, id: GlobalId) {
        self.out.push(b'@');
        match self.view.get(id).map(|global| global.name()) {
            None => self.out.put("<badref>"),
            Some(name) if name.is_empty() => self.out.number(self.numbering.global_number(self.view, id)),
            Some(name) => self.out.name(self.view.ctx.text(name)),
        };
    }

    /// Whether a constant mentions a global that was removed. Only metadata and debug records may.
    pub fn is_dangling(&self, constant: Const) -> bool {
        let mut dangling = false;
        self.ctx().for_each_global(constant, |id| dangling |= self.view.get(id).is_none());
        dangling
    }

    #[inline]
    pub fn signed(&mut self, number: &ApInt) {
        match number.to_i64() {
            Some(small) => self.out.number(small),
            None => self.out.put(&number.to_bigint().to_string()),
        };
    }

    /// Writes a space before each flag.
    #[inline]
    pub fn flags(&mut self, mut flags: Flags) {
        for &(word, flag) in syntax::FLAGS.iter().take(if flags.is_empty() { 0 } else { usize::MAX }) {
            if flags.contains(flag) {
                flags -= flag;
                self.put(" ").put(word);
            }
        }
    }

    fn float(&mut self, format: FloatKind, bits: u128) {
        let text = match float::hex_letter(format) {
            Some(letter) => {
                let digits = format.bits() as usize / 4;
                format!("0x{}{:0digits$X}", char::from(letter), float::hex_order(format, bits))
            }
            None => double_text(if format == FloatKind::Float { float::widen(bits as u32) } else { bits as u64 }),
        };
        self.put(&text);
    }

    fn aggregate(&mut self, ty: Type, members: &[Const]) {
        let is_number = |lane: Const| matches!(self.ctx().constant(lane).kind, ConstKind::Int(_) | ConstKind::Float(_));
        match (self.ctx().type_kind(ty), members) {
            (TypeKind::Vector { .. }, [first, rest @ ..])
                if is_number(*first) && rest.iter().all(|lane| lane == first) =>
            {
                self.constant_list("splat (", &[*first], ")");
            }
            (TypeKind::Vector { .. }, _) => self.constant_list("<", members, ">"),
            (TypeKind::Struct(inner), _) if inner.packed => self.constant_list("<{ ", members, " }>"),
            (TypeKind::Struct(_), _) => self.constant_list("{ ", members, " }"),
            _ => self.constant_list("[", members, "]"),
        }
    }

    fn constant_list(&mut self, open: &str, members: &[Const], close: &str) {
        self.put(open).join(members.iter().copied(), ", ", Self::typed_constant);
        self.put(close);
    }

    fn expression(&mut self, ty: Type, expr: &ConstExpr) {
        self.put(expr.op.name()).flags(expr.flags);
        self.predicate(expr.op);
        if let Some((start, end)) = expr.in_range {
            self.out.put(" inrange(").number(start).put(", ").number(end).put(")");
        }
        self.put(" (");
        if let Op::Gep(source) = expr.op {
            self.ty(source).put(", ");
        }
        self.constant_list("", &expr.operands, "");
        self.operation_suffix(expr.op, ty);
        self.put(")");
    }

    /// Writes a space and the predicate, if this is a comparison.
    #[inline]
    pub fn predicate(&mut self, op: Op) {
        match op {
            Op::ICmp(pred) => self.put(" ").put(pred.name()),
            Op::FCmp(pred) => self.put(" ").put(pred.name()),
            _ => self,
        };
    }

    /// What follows the operands of a cast, `extractvalue` or `insertvalue`.
    pub fn operation_suffix(&mut self, op: Op, ty: Type) {
        match op {
            Op::Cast(_) => _ = self.put(" to ").ty(ty),
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                self.ctx().path(path).iter().for_each(|&index| _ = self.out.put(", ").number(index));
            }
            _ => {}
        }
    }

    fn inline_asm(&mut self, asm: &InlineAsm) {
        self.out.put("asm ").put_if(asm.side_effects, "sideeffect ").put_if(asm.align_stack, "alignstack ");
        self.out.put_if(asm.intel_dialect, "inteldialect ").put_if(asm.can_unwind, "unwind ");
        self.string(asm.text).put(", ").string(asm.constraints);
    }
}

/// Six significant digits if they are exact, or else the bits.
fn double_text(bits: u64) -> String {
    let short = format!("{:.5e}", f64::from_bits(bits));
    let exact = short.parse().map(f64::to_bits) == Ok(bits);
    match short.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if exact => format!("{digits}0e{exponent:+03}"),
        _ => format!("0x{bits:X}"),
    }
}
