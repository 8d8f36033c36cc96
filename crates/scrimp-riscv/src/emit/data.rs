//! Variables, aliases and the lists of constructors.

use scrimp_ir::{self as ir, ApInt, BinOp, Const, ConstKind, GlobalId, Linkage, ModuleView, Type, TypeKind, fold};
use scrimp_mc::{Definition, Item, SectionId, SectionSpec, SymbolId, SymbolKind, SymbolSize};

use super::Emitter;
use super::sections::Shape;
use crate::error::{Result, unsupported};
use crate::program::Sym;

const DEFAULT_PRIORITY: u64 = 65535;

/// The members of an array such as `llvm.used`.
pub fn list_members<'a>(module: &'a ModuleView, name: &str) -> impl Iterator<Item = Const> + use<'a> {
    let list = module.find(name).and_then(|id| module[id].as_variable()?.init);
    (0..).map_while(move |index| module.ctx.member(list?, index))
}

/// A constant as `plus - minus + addend`.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<SymbolId>,
    minus: Option<SymbolId>,
    addend: i64,
}

impl Emitter<'_> {
    pub(super) fn variable(&mut self, id: GlobalId, global: &ir::Global, variable: &ir::Variable) -> Result<()> {
        let (module, ctx) = (self.module, &self.module.ctx);
        let (Some(init), Some(shape)) = (variable.init, Shape::new(module, self.target, id)) else { return Ok(()) };
        match &**module.name(id) {
            b"llvm.global_ctors" => return self.callbacks("llvm.global_ctors", ".init_array"),
            b"llvm.global_dtors" => return self.callbacks("llvm.global_dtors", ".fini_array"),
            _ if global.section.is_some_and(|name| ctx.text(name) == "llvm.metadata") => return Ok(()),
            name if global.linkage == Linkage::Appending && name.starts_with(b"llvm.") => return Ok(()),
            _ => {}
        }
        let (Ok(bytes), Ok(alignment)) = (u32::try_from(shape.size), u32::try_from(shape.align)) else {
            return unsupported("a variable of 4 GiB or more");
        };
        let symbol = self.define(Sym::Global(id), SymbolKind::Object)?;
        self.out.symbol_mut(symbol).size = SymbolSize::Bytes(bytes);
        if global.linkage == Linkage::Common && global.thread_local.is_none() {
            self.out.symbol_mut(symbol).definition = Definition::Common { size: bytes.max(1), alignment };
            return Ok(());
        } else if let Some(seat) = self.program.pools.seats[id].filter(|seat| seat.is_shared) {
            let first = self.symbol(Sym::Global(seat.first));
            self.out.symbol_mut(symbol).definition = Definition::Alias(first, seat.offset.into());
            return Ok(());
        }
        let section = self.variable_section(id, &shape);
        if alignment > 1 {
            self.out.push(section, Item::align(alignment));
        }
        self.out.push(section, Item::Label(symbol));
        self.constant(section, init, shape.size)
    }

    fn callbacks(&mut self, list: &str, family: &str) -> Result<()> {
        let ctx = &self.module.ctx;
        for entry in list_members(self.module, list) {
            let (Some(priority), Some(function)) = (ctx.member(entry, 0), ctx.member(entry, 1)) else { continue };
            // An entry that belongs to a variable defined elsewhere is run from there.
            let key = ctx.member(entry, 2).and_then(|key| ctx.as_global(key));
            if ctx.is_zero(function) || key.is_some_and(|key| !super::sections::is_emitted(&self.module[key])) {
                continue;
            }
            let name = match ctx.as_int(priority).map_or(DEFAULT_PRIORITY, ApInt::low_u64) {
                DEFAULT_PRIORITY => family.into(),
                priority => format!("{family}.{priority}"),
            };
            let group = key.and_then(|key| self.group(key));
            let section = self.out.add_section(SectionSpec { group, ..SectionSpec::named(name) });
            self.out.push(section, Item::align(4));
            self.constant(section, function, 4)?;
        }
        Ok(())
    }

    pub(super) fn alias(&mut self, id: GlobalId, target: Const, kind: SymbolKind) -> Result<()> {
        let definition = match self.sum(target)? {
            Sum { plus: Some(base), minus: None, addend } => Definition::Alias(base, addend),
            Sum { plus: None, minus: None, addend } => Definition::Absolute(addend),
            _ => return unsupported("an alias of a difference"),
        };
        let symbol = self.define(Sym::Global(id), kind)?;
        self.out.symbol_mut(symbol).definition = definition;
        Ok(())
    }

    /// Writes a constant, padded to `room` bytes.
    fn constant(&mut self, section: SectionId, constant: Const, room: u64) -> Result<()> {
        let (ctx, layout) = (&*self.module.ctx, &self.module.layout);
        let ir::Constant { ty, kind } = ctx.constant(constant);
        let mut written = layout.store_size(ctx, *ty);
        match (kind, ctx.type_kind(*ty)) {
            (ConstKind::Zero | ConstKind::Undef | ConstKind::Poison, _) => written = 0,
            (ConstKind::Int(bits) | ConstKind::Float(bits), _) => self.out.push_bytes(section, &bits.to_le_bytes()),
            (ConstKind::Bytes(bytes), _) => self.out.push_bytes(section, ctx.text(*bytes)),
            (ConstKind::Aggregate(lanes), TypeKind::Vector { element, .. })
                if layout.bits_of(ctx, element) % 8 != 0 =>
            {
                let width = layout.bits_of(ctx, element) as usize;
                let mut bytes = vec![0; written as usize];
                for (index, &lane) in lanes.iter().enumerate().filter(|&(_, &lane)| !ctx.is_undefined(lane)) {
                    let Some(number) = ctx.as_int(lane) else { return unsupported("an address in a packed vector") };
                    for position in (0..width).filter(|&bit| number.bit(bit as u32)).map(|bit| index * width + bit) {
                        bytes[position / 8] |= 1 << (position % 8);
                    }
                }
                self.out.push_bytes(section, &bytes);
            }
            (ConstKind::Aggregate(members), _) => {
                let start = |index: usize| {
                    if index < members.len() { layout.member_offset(ctx, *ty, index as u64) } else { written }
                };
                for (index, &member) in members.iter().enumerate() {
                    self.constant(section, member, start(index + 1) - start(index))?;
                }
            }
            _ => match self.sum(constant)? {
                Sum { plus: Some(symbol), minus, addend } if matches!(written, 1 | 2 | 4 | 8) => {
                    // Addresses have 32 bits, and no relocation of RV32 writes more of one.
                    written = if minus.is_none() { written.min(4) } else { written };
                    self.out.push(section, Item::Data { size: written as u8, symbol, minus, addend: addend as i32 });
                }
                Sum { plus: None, minus: None, addend } if written <= 8 => {
                    self.out.push_bytes(section, &addend.to_le_bytes()[..written as usize])
                }
                _ => return unsupported("this constant expression as an initializer"),
            },
        }
        if room > written {
            self.out.push(section, Item::zeros((room - written) as u32));
        }
        Ok(())
    }

    fn sum(&mut self, constant: Const) -> Result<Sum> {
        let (base, addend) = fold::split_address(self.module, constant);
        let module = self.module;
        let mut of = |sym| Sum { plus: Some(self.symbol(sym)), ..Sum::default() };
        let sum = match &module.ctx.constant(base).kind {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => Sum::default(),
            ConstKind::Int(number) => Sum { addend: number.low_u64() as i64, ..Sum::default() },
            ConstKind::Global(id) => of(Sym::Global(*id)),
            ConstKind::BlockAddress { function, block } => of(Sym::Label(*function, *block)),
            ConstKind::DsoLocalEquivalent(inner) | ConstKind::NoCfi(inner) => self.sum(*inner)?,
            ConstKind::Expr(expr) => match (expr.op, &expr.operands[..]) {
                (ir::Op::Cast(_), &[inner]) => self.sum(inner)?,
                (ir::Op::Binary(BinOp::Add | BinOp::Sub) | ir::Op::Gep(Type::I8), &[left, right]) => {
                    let (left, mut right) = (self.sum(left)?, self.sum(right)?);
                    if expr.op == ir::Op::Binary(BinOp::Sub) {
                        right = Sum { plus: right.minus, minus: right.plus, addend: right.addend.wrapping_neg() };
                    }
                    if left.plus.and(right.plus).or(left.minus.and(right.minus)).is_some() {
                        return unsupported("a sum of addresses as an initializer");
                    }
                    Sum {
                        plus: left.plus.or(right.plus),
                        minus: left.minus.or(right.minus),
                        addend: left.addend.wrapping_add(right.addend),
                    }
                }
                _ => return unsupported("this constant expression as an initializer"),
            },
            _ => return unsupported("this kind of constant as an initializer"),
        };
        Ok(Sum { addend: sum.addend.wrapping_add(addend), ..sum })
    }
}
