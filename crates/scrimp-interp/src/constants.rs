//! Gives globals their objects, and constants their values.

use scrimp_ir::{Align, Const, ConstKind, GlobalId, GlobalKind, Linkage, Op, Type, Value};

use crate::encoding::{check_type, encode, filled, place, width};
use crate::error::{Result, unsupported};
use crate::machine::Machine;
use crate::memory::{Cell, Owner, State};
use crate::operations::Operation;
use crate::value::{Datum, Pointer};

impl Machine<'_> {
    pub fn load_globals(&mut self) -> Result<()> {
        let module = self.module;
        let (ctx, layout) = (&*module.ctx, &module.layout);
        for (id, global) in module.globals() {
            let pointer = match &global.kind {
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => continue,
                _ if global.linkage == Linkage::ExternWeak => Pointer::NULL,
                GlobalKind::Function(_) => {
                    self.memory.allocate(Owner::Global(id), 0, global.align.unwrap_or(Align::from_log2(2)))?
                }
                GlobalKind::Variable(variable) if variable.init.is_none() => self.external_variable(id)?,
                GlobalKind::Variable(_) => {
                    let align = global.align.unwrap_or_else(|| layout.preferred_align(ctx, global.value_type));
                    self.memory.allocate(Owner::Global(id), layout.size_of(ctx, global.value_type), align)?
                }
            };
            self.addresses[id] = Some(pointer);
        }
        for (id, global) in module.globals() {
            let Some(variable) = global.as_variable() else { continue };
            let (Some(content), Some(pointer)) = (variable.init, self.addresses[id]) else { continue };
            self.memory.write(pointer, layout.size_of(ctx, global.value_type))?.fill(Cell::byte(0));
            self.initialize(pointer, content)?;
            if variable.constant {
                self.memory.set_state(pointer, State::Constant);
            }
        }
        Ok(())
    }

    /// Writes a constant over zeros. What is `undef` stays zero, as in a real image.
    fn initialize(&mut self, pointer: Pointer, content: Const) -> Result<()> {
        let module = self.module;
        let (ctx, constant) = (&*module.ctx, module.ctx.constant(content));
        match &constant.kind {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => Ok(()),
            ConstKind::Bytes(text) => self.memory.write_bytes(pointer, ctx.text(*text)),
            ConstKind::Aggregate(members) if ctx.is_aggregate(constant.ty) => {
                (0..).zip(members).try_for_each(|(index, &member)| {
                    self.initialize(pointer.plus(place(module, constant.ty, index).1), member)
                })
            }
            _ => {
                let value = self.constant(content)?;
                encode(
                    module,
                    constant.ty,
                    &value,
                    self.memory.write(pointer, module.layout.store_size(ctx, constant.ty))?,
                );
                Ok(())
            }
        }
    }

    pub fn constant(&mut self, id: Const) -> Result<Datum> {
        if let Some(value) = self.constants.get(&id) {
            return Ok(value.clone());
        }
        let value = self.evaluate_constant(id)?;
        self.constants.insert(id, value.clone());
        Ok(value)
    }

    fn evaluate_constant(&mut self, id: Const) -> Result<Datum> {
        let module = self.module;
        let (ctx, constant) = (&*module.ctx, module.ctx.constant(id));
        let ty = constant.ty;
        check_type(module, ty)?;
        let operands = constant.kind.operands().iter().map(|&operand| self.constant(operand));
        let operands: Vec<Datum> = operands.collect::<Result<_>>()?;
        let zero =
            |ty: Type| if ty.is_ptr() { Datum::Pointer(Pointer::NULL) } else { Datum::int(width(module, ty), 0) };
        Ok(match &constant.kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => Datum::Bits(bits.clone()),
            ConstKind::Zero => filled(module, ty, &zero),
            ConstKind::Undef => filled(module, ty, &|ty| Datum::undef(width(module, ty))),
            ConstKind::Poison => filled(module, ty, &|_| Datum::NOTHING),
            ConstKind::Bytes(text) => {
                Datum::Members(ctx.text(*text).iter().map(|&byte| Datum::int(8, byte.into())).collect())
            }
            ConstKind::Aggregate(_) => Datum::Members(operands.into()),
            &ConstKind::Global(global) => self.address(global)?,
            ConstKind::Expr(expr) => {
                let strides = match expr.op {
                    Op::Gep(source) => {
                        self.strides(source, expr.operands[1..].iter().map(|&index| self.field(index.into())))?
                    }
                    _ => Box::default(),
                };
                let from = ctx.constant(expr.operands[0]).ty;
                self.compute(Operation { op: expr.op, flags: expr.flags, from, ty }, &strides, &operands)?
            }
            &ConstKind::BlockAddress { block, .. } => {
                let pointer = self.memory.allocate(Owner::System, 0, Align::ONE)?;
                self.labels.insert(pointer.address, block);
                Datum::Pointer(pointer)
            }
            ConstKind::DsoLocalEquivalent(_) | ConstKind::NoCfi(_) | ConstKind::PtrAuth(_) => operands[0].clone(),
            ConstKind::Metadata(_) | ConstKind::InlineAsm(_) | ConstKind::Splat(_) | ConstKind::Promised { .. } => {
                Datum::NOTHING
            }
        })
    }

    /// The number that a constant index of a `getelementptr` has in all its lanes.
    pub fn field(&self, index: Value) -> Option<u64> {
        let (ctx, index) = (&*self.module.ctx, index.as_const()?);
        ctx.as_int(ctx.member(index, 0).unwrap_or(index))?.to_u64()
    }

    fn address(&mut self, id: GlobalId) -> Result<Datum> {
        match (self.addresses[id], &self.module[id].kind) {
            (Some(pointer), _) => Ok(Datum::Pointer(pointer)),
            (None, &GlobalKind::Alias(target)) => self.constant(target),
            _ => Err(unsupported(format!("the ifunc `@{}`", self.module.name(id)))),
        }
    }
}
