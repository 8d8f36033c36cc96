//! The table of types. Every pointer becomes opaque, so no type contains itself.

use std::sync::atomic::{AtomicU64, Ordering};

use scrimp_ir::{Context, FloatKind, Str, StructType, TargetExtType, Type, TypeKind};

use super::codes::{self, ty};
use super::stream::{BlockInfo, RawBlock, Record};
use super::{Fault, Result, lookup, malformed, unknown};
use crate::limits::{MAX_EXPANSION, MAX_NESTING, MAX_TYPE_PARTS, MAX_VECTOR_LANES, TypeParts};

/// The types of a module, by number.
#[derive(Default)]
pub struct Types {
    by_number: Vec<Type>,
    pub parts: TypeParts,
    /// How many bytes the short spellings of large values have become.
    expanded: AtomicU64,
}

impl Types {
    pub fn read(ctx: &Context, info: &BlockInfo, block: RawBlock) -> Result<Types> {
        let (mut entries, mut name, mut unnamed) = (Vec::new(), None, 0..);
        info.for_each_record(block, |code, record| {
            match code {
                ty::COUNT => {}
                ty::NAME => name = Some(ctx.intern(record.text())),
                ty::NAMED_STRUCT | ty::OPAQUE | ty::TARGET => {
                    let name = name.take().or_else(|| unnamed.next().map(|number: u64| ctx.intern(number.to_string())));
                    entries.push(Entry { code, name, fields: record.fields.into() });
                }
                _ => entries.push(Entry { code, name: None, fields: record.fields.into() }),
            }
            Ok(())
        })?;
        // With typed pointers, a structure can come after one that contains it.
        let mut builder = Builder { ctx, entries: &entries, built: vec![None; entries.len()] };
        let by_number: Vec<Type> =
            (0..entries.len() as u64).map(|id| Ok(builder.build(id, 0)?.0)).collect::<Result<_>>()?;
        let mut parts = TypeParts::default();
        if by_number.iter().any(|&ty| parts.count(ctx, ty).all > MAX_TYPE_PARTS) {
            return Err(Fault::TooLarge("type", MAX_TYPE_PARTS as u32));
        }
        Ok(Types { by_number, parts, expanded: AtomicU64::new(0) })
    }

    #[inline]
    pub fn get(&self, id: u64) -> Result<Type> {
        lookup(&self.by_number, id, "type").copied()
    }

    /// Accounts for a number of type `ty`, or one in every lane: a few bits of input can stand for a megabyte.
    #[inline]
    pub fn expand(&self, ctx: &Context, ty: Type) -> Result<()> {
        let lanes = if ctx.is_vector(ty) { ctx.member_count(ty).unwrap_or(0) } else { 0 };
        let bytes = 4 * lanes + u64::from(ctx.scalar_type(ty).int_bits().unwrap_or(0) / 8);
        if bytes > 64 {
            self.expanded.fetch_add(bytes, Ordering::Relaxed);
            return self.check_expansion();
        }
        Ok(())
    }

    pub fn check_expansion(&self) -> Result<()> {
        let within = self.expanded.load(Ordering::Relaxed) <= MAX_EXPANSION;
        if within { Ok(()) } else { Err(Fault::Unsupported("splats and wide integers expand beyond the limit")) }
    }

    /// Takes the number of a type from a record.
    #[inline]
    pub fn take(&self, record: &mut Record) -> Result<Type> {
        self.get(record.take()?)
    }

    /// Takes the number of a function's type from a record.
    pub fn take_function(&self, ctx: &Context, record: &mut Record) -> Result<Type> {
        let ty = self.take(record)?;
        if let TypeKind::Function(_) = ctx.type_kind(ty) { Ok(ty) } else { malformed("a function type is needed") }
    }
}

/// The pointer type of an address space that the input names.
pub fn pointer(addr_space: u64) -> Result<Type> {
    let valid = addr_space <= Type::MAX_ADDR_SPACE.into();
    if valid { Ok(Type::ptr(addr_space as u32)) } else { malformed("an address space is out of range") }
}

struct Entry {
    code: u64,
    name: Option<Str>,
    fields: Box<[u64]>,
}

struct Builder<'a> {
    ctx: &'a Context,
    entries: &'a [Entry],
    /// Each type, and how deep it nests.
    built: Vec<Option<(Type, u32)>>,
}

impl Builder<'_> {
    fn build(&mut self, id: u64, depth: u32) -> Result<(Type, u32)> {
        if let Some(built) = *lookup(&self.built, id, "type")? {
            return Ok(built);
        }
        let (ctx, Entry { code, name, fields }) = (self.ctx, &self.entries[id as usize]);
        let (mut record, mut height) = (Record::of(fields), 0);
        let mut part = |id: u64| {
            if depth < MAX_NESTING {
                let (ty, below) = self.build(id, depth + 1)?;
                height = height.max(below + 1);
                if height <= MAX_NESTING {
                    return Ok(ty);
                }
            }
            Err(Fault::TooDeep("types"))
        };
        let mut parts = |ids: Record| ids.fields.iter().map(|&id| part(id)).collect::<Result<Box<[Type]>>>();
        let ty = match *code {
            ty::VOID => Type::VOID,
            ty::LABEL => Type::LABEL,
            ty::METADATA => Type::METADATA,
            ty::TOKEN => Type::TOKEN,
            ty::X86_AMX => Type::X86_AMX,
            ty::X86_MMX => ctx.vector_type(Type::I64, 1, false),
            ty::HALF => Type::float(FloatKind::Half),
            ty::BFLOAT => Type::float(FloatKind::BFloat),
            ty::FLOAT => Type::FLOAT,
            ty::DOUBLE => Type::DOUBLE,
            ty::X86_FP80 => Type::float(FloatKind::X86Fp80),
            ty::FP128 => Type::float(FloatKind::Fp128),
            ty::PPC_FP128 => Type::float(FloatKind::PpcFp128),
            ty::INTEGER => Type::int(codes::int_width(record.take()?)?),
            ty::POINTER => pointer(record.take()?)?,
            ty::TYPED_POINTER => pointer(fields.get(1).copied().unwrap_or(0))?,
            ty::ARRAY => {
                let len = record.take()?;
                ctx.array_type(part(record.take()?)?, len)
            }
            ty::VECTOR => {
                let len = record.take_u32()?;
                if len > MAX_VECTOR_LANES {
                    return Err(Fault::Unsupported("a vector has too many lanes"));
                }
                ctx.vector_type(part(record.take()?)?, len, record.or_zero() != 0)
            }
            ty::OPAQUE => ctx.struct_type(StructType { name: *name, opaque: true, ..StructType::default() }),
            ty::LITERAL_STRUCT | ty::NAMED_STRUCT => {
                let packed = record.take()? != 0;
                ctx.struct_type(StructType { name: *name, fields: parts(record)?, packed, opaque: false })
            }
            ty::FUNCTION => {
                let (varargs, ret) = (record.take()? != 0, record.take_many(1)?);
                ctx.function_type(parts(ret)?[0], &parts(record)?, varargs)
            }
            ty::TARGET => {
                let count = record.take()?;
                let types = parts(record.take_many(count)?)?;
                let ints = record.fields.iter().map(|&number| number as u32).collect();
                ctx.target_ext_type(TargetExtType { name: name.unwrap_or_default(), types, ints })
            }
            other => return unknown("kind of type", other),
        };
        self.built[id as usize] = Some((ty, height));
        Ok((ty, height))
    }
}
