//! Blocks of constants. A constant may name one that comes later, so those with operands are built in a second step.

use scrimp_ir::{
    ApInt, Block, Const, ConstExpr, ConstKind, Context, EntityRef, Flags, FloatKind, GlobalId, InlineAsm, Op, Type,
    TypeKind,
};

use super::codes::{self, constant};
use super::stream::{BlockInfo, RawBlock, Record};
use super::types::Types;
use super::{Fault, Result, lookup, malformed, unknown};
use crate::limits::{MAX_CONSTANT_PARTS, MAX_NESTING};

/// A constant, and how deep it nests.
#[derive(Clone, Copy)]
pub struct Nested {
    pub constant: Const,
    pub height: u32,
    /// How many numbers, names and types printing spells out.
    pub parts: u32,
}

/// What one block defines.
#[derive(Default)]
pub struct Constants {
    pub values: Vec<Nested>,
    /// The blocks whose addresses are taken.
    pub block_addresses: Vec<(GlobalId, Block)>,
}

enum Slot {
    Built(Nested),
    /// The range is in the list of all waiting fields.
    Waiting {
        code: u64,
        ty: Type,
        fields: std::ops::Range<usize>,
    },
}

/// Reads a block whose constants are numbered from `first`. `earlier` has the lowest numbers.
pub fn read(
    ctx: &Context,
    info: &BlockInfo,
    types: &Types,
    block: RawBlock,
    earlier: &[Nested],
    first: u64,
) -> Result<Constants> {
    let (mut slots, mut waiting, mut ty) = (Vec::new(), Vec::new(), Type::I32);
    info.for_each_record(block, |code, mut record| {
        if let constant::INTEGER..=constant::FLOAT = code {
            types.expand(ctx, ty)?;
        }
        if code == constant::SET_TYPE {
            ty = types.take(&mut record)?;
        } else if let Some(constant) = leaf(ctx, code, ty, record)? {
            slots.push(Slot::Built(Nested { constant, height: 0, parts: leaf_parts(ctx, constant) }));
        } else {
            slots.push(Slot::Waiting { code, ty, fields: waiting.len()..waiting.len() + record.fields.len() });
            waiting.extend_from_slice(record.fields);
        }
        Ok(())
    })?;
    let ids = first..first + slots.len() as u64;
    let mut builder = Builder {
        ctx,
        types,
        earlier,
        first,
        slots,
        waiting: &waiting,
        block_addresses: Vec::new(),
        depth: 0,
        height: 0,
        parts: 0,
    };
    let values = ids.map(|id| builder.build(id)).collect::<Result<_>>()?;
    Ok(Constants { values, block_addresses: builder.block_addresses })
}

fn leaf_parts(ctx: &Context, constant: Const) -> u32 {
    match &ctx.constant(constant).kind {
        ConstKind::Int(number) => number.bits().div_ceil(64),
        ConstKind::Bytes(bytes) => ctx.text(*bytes).len().div_ceil(8) as u32,
        kind => kind.operands().len() as u32,
    }
}

/// The constant, if it names no others.
fn leaf(ctx: &Context, code: u64, ty: Type, mut record: Record) -> Result<Option<Const>> {
    const MISFIT: Fault = Fault::Malformed("a constant does not fit its type");
    let lane = ctx.scalar_type(ty);
    let in_every_lane = |kind| if lane == ty { kind } else { ConstKind::Splat(ctx.make_const(lane, kind)) };
    let kind = match code {
        constant::NULL => ConstKind::Zero,
        constant::UNDEF => ConstKind::Undef,
        constant::POISON => ConstKind::Poison,
        constant::INTEGER => {
            in_every_lane(ConstKind::Int(ApInt::signed(lane.int_bits().ok_or(MISFIT)?, record.take_signed()?)))
        }
        constant::WIDE_INTEGER => {
            in_every_lane(ConstKind::Int(codes::wide_integer(lane.int_bits().ok_or(MISFIT)?, record)))
        }
        constant::FLOAT => {
            let (format, first, second) =
                (lane.float_kind().ok_or(MISFIT)?, u128::from(record.take()?), u128::from(record.or_zero()));
            let bits = if format == FloatKind::X86Fp80 { first << 16 | second & 0xffff } else { second << 64 | first };
            in_every_lane(ConstKind::Float(ApInt::from_u128(format.bits(), bits)))
        }
        constant::STRING | constant::C_STRING | constant::DATA => {
            let mut bytes = record.text();
            bytes.extend((code == constant::C_STRING).then_some(0));
            let element =
                ctx.member_type(ty, 0).filter(|_| ctx.member_count(ty) == Some(bytes.len() as u64)).ok_or(MISFIT)?;
            let member = |&field: &u64| match ctx.type_kind(element) {
                TypeKind::Int(bits @ ..=64) => Ok(ctx.apint(ApInt::new(bits, field))),
                TypeKind::Float(format) => {
                    Ok(ctx.make_const(element, ConstKind::Float(ApInt::new(format.bits(), field))))
                }
                _ => Err(MISFIT),
            };
            match ctx.type_kind(ty) {
                TypeKind::Array { element: Type::I8, .. } => ConstKind::Bytes(ctx.intern(bytes)),
                _ => ConstKind::Aggregate(record.fields.iter().map(member).collect::<Result<_>>()?),
            }
        }
        constant::ASSEMBLY | constant::UNTYPED_ASSEMBLY => {
            // The call repeats the function type.
            record.take_many((code == constant::ASSEMBLY).into())?;
            let options = record.take()?;
            let mut string = || record.take().and_then(|len| record.take_many(len)).map(|text| ctx.intern(text.text()));
            let [side_effects, align_stack, intel_dialect, can_unwind] = [1, 2, 4, 8].map(|bit| options & bit != 0);
            let (text, constraints) = (string()?, string()?);
            ConstKind::InlineAsm(Box::new(InlineAsm {
                text,
                constraints,
                side_effects,
                align_stack,
                intel_dialect,
                can_unwind,
            }))
        }
        _ => return Ok(None),
    };
    Ok(Some(ctx.make_const(ty, kind)))
}

struct Builder<'a> {
    ctx: &'a Context,
    types: &'a Types,
    earlier: &'a [Nested],
    first: u64,
    slots: Vec<Slot>,
    waiting: &'a [u64],
    block_addresses: Vec<(GlobalId, Block)>,
    /// How many constants are being built, each for the one before.
    depth: u32,
    /// The height of the innermost of them, as far as its operands are known.
    height: u32,
    /// Its parts so far.
    parts: u64,
}

impl Builder<'_> {
    fn build(&mut self, id: u64) -> Result<Nested> {
        let Some(index) = id.checked_sub(self.first) else { return lookup(self.earlier, id, "constant").copied() };
        let (code, ty, fields) = match lookup(&self.slots, index, "constant")? {
            Slot::Built(built) => return Ok(*built),
            Slot::Waiting { code, ty, fields } => (*code, *ty, &self.waiting[fields.clone()]),
        };
        if self.depth > MAX_NESTING {
            return Err(Fault::TooDeep("constants"));
        }
        let outer = (std::mem::take(&mut self.height), std::mem::take(&mut self.parts));
        self.depth += 1;
        let kind = self.compound(code, Record::of(fields))?;
        self.depth -= 1;
        if let ConstKind::Expr(expr) = &kind
            && let Op::Gep(source) = expr.op
        {
            self.parts += self.types.parts.printed(source);
        }
        if self.parts > MAX_CONSTANT_PARTS {
            return Err(Fault::TooLarge("constant", MAX_CONSTANT_PARTS as u32));
        }
        let built = Nested { constant: self.ctx.make_const(ty, kind), height: self.height, parts: self.parts as u32 };
        (self.height, self.parts) = outer;
        self.slots[index as usize] = Slot::Built(built);
        if built.height > MAX_NESTING { Err(Fault::TooDeep("constants")) } else { Ok(built) }
    }

    fn operand(&mut self, id: u64) -> Result<Const> {
        let Nested { constant, height, parts } = self.build(id)?;
        self.parts += u64::from(parts) + self.types.parts.printed(self.ctx.constant(constant).ty);
        self.height = self.height.max(height + 1);
        Ok(constant)
    }

    /// The constants at some positions of a record. The other fields are mostly types, which the constants repeat.
    fn operands(&mut self, record: Record, positions: impl IntoIterator<Item = usize>) -> Result<Box<[Const]>> {
        positions.into_iter().map(|position| self.operand(*lookup(record.fields, position as u64, "field")?)).collect()
    }

    fn compound(&mut self, code: u64, mut record: Record) -> Result<ConstKind> {
        let ctx = self.ctx;
        let field = |position: u64| lookup(record.fields, position, "field").copied();
        let (op, positions): (Op, &[usize]) = match code {
            constant::AGGREGATE => return Ok(ConstKind::Aggregate(self.operands(record, 0..record.fields.len())?)),
            constant::PTR_AUTH | constant::LONG_PTR_AUTH => {
                return Ok(ConstKind::PtrAuth(self.operands(record, 0..record.fields.len())?));
            }
            constant::DSO_LOCAL_EQUIVALENT => return Ok(ConstKind::DsoLocalEquivalent(self.operand(field(1)?)?)),
            constant::NO_CFI => return Ok(ConstKind::NoCfi(self.operand(field(1)?)?)),
            constant::BLOCK_ADDRESS => {
                let function = ctx.as_global(self.operand(field(1)?)?).ok_or(Fault::Missing("function"))?;
                let number = u32::try_from(field(2)?).ok().filter(|&number| number < 1 << 30);
                let block = Block::new(number.ok_or(Fault::Missing("block"))? as usize);
                self.block_addresses.push((function, block));
                return Ok(ConstKind::BlockAddress { function, block });
            }
            constant::PLAIN_GEP
            | constant::INBOUNDS_GEP
            | constant::GEP_WITH_RANGE_INDEX
            | constant::GEP_WITH_RANGE
            | constant::GEP => {
                let op = Op::Gep(self.types.take(&mut record)?);
                let flags = match code {
                    constant::PLAIN_GEP => 0,
                    constant::INBOUNDS_GEP => 1,
                    // LLVM 22 drops an index in the place of a range too.
                    constant::GEP_WITH_RANGE_INDEX => record.take()? & 1,
                    _ => record.take()?,
                };
                let in_range = match code {
                    constant::GEP_WITH_RANGE => {
                        Some(codes::offset_range(codes::int_width(record.take()?)?, &mut record)?)
                    }
                    _ => None,
                };
                if record.is_empty() || !record.fields.len().is_multiple_of(2) {
                    return malformed("a `getelementptr` lacks an operand");
                }
                let operands = self.operands(record, (1..record.fields.len()).step_by(2))?;
                return Ok(ConstKind::Expr(Box::new(ConstExpr {
                    op,
                    flags: codes::flags(op, flags),
                    operands,
                    in_range,
                })));
            }
            constant::BINARY => {
                let left = ctx.constant(self.operand(field(1)?)?).ty;
                (codes::binary(field(0)?, ctx.scalar_type(left).is_float())?, &[1, 2])
            }
            constant::UNARY => (Op::FNeg, &[1]),
            constant::CAST => (codes::cast(field(0)?)?, &[2]),
            constant::COMPARE => (codes::comparison(field(3)?)?, &[1, 2]),
            constant::SELECT => (Op::Select, &[0, 1, 2]),
            constant::EXTRACT_ELEMENT => (Op::ExtractElement, &[1, 3]),
            constant::INSERT_ELEMENT => (Op::InsertElement, &[0, 1, 3]),
            constant::SHUFFLE => (Op::ShuffleVector, &[0, 1, 2]),
            constant::RESIZING_SHUFFLE => (Op::ShuffleVector, &[1, 2, 3]),
            other => return unknown("kind of constant", other),
        };
        let flags = if code == constant::BINARY { codes::flags(op, field(3).unwrap_or(0)) } else { Flags::empty() };
        let operands = self.operands(record, positions.iter().copied())?;
        Ok(ConstKind::Expr(Box::new(ConstExpr { op, flags, operands, in_range: None })))
    }
}
