//! Blocks of metadata. A node's number in the file is its id, so one that comes later can be named at once.
//!
//! Each function continues the module's numbering. Its nodes get their final ids when the bodies join the module.

use rustc_hash::FxHashMap;
use scrimp_ir::{Attachments, Const, Context, EntityRef, Location, Md, MdData, Str, Type};

use super::codes::node;
use super::stream::{Bits, BlockInfo, RawBlock, Record};
use super::types::Types;
use super::{Fault, Result, debug_nodes, malformed};

/// Metadata that stands for values of a function. Only calls and debug records may name it.
pub enum Local {
    /// A value's number and type.
    Value(u64, Type),
    /// The numbers of the metadata in a `DIArgList`.
    List(Box<[u64]>),
}

/// The nodes that a module or one function defines.
pub struct Nodes<'a> {
    pub ctx: &'a Context,
    earlier: &'a [MdData],
    pub own: Vec<MdData>,
    pub locals: FxHashMap<u64, Local>,
    /// The operands of each `GenericDINode`. They need a tuple, for which the file has no number.
    pub operand_lists: Vec<(Md, MdData)>,
    pub named: Vec<(Str, Vec<Md>)>,
    /// For each global, its number, and then the numbers of its attachments.
    pub global_attachments: Vec<Box<[u64]>>,
}

impl<'a> Nodes<'a> {
    pub fn new(ctx: &'a Context, earlier: &'a [MdData]) -> Self {
        Nodes {
            ctx,
            earlier,
            own: Vec::new(),
            locals: FxHashMap::default(),
            operand_lists: Vec::new(),
            named: Vec::new(),
            global_attachments: Vec::new(),
        }
    }

    fn count(&self) -> usize {
        self.earlier.len() + self.own.len()
    }

    /// A node that has been read.
    pub fn data(&self, id: u64) -> Option<&MdData> {
        let index = usize::try_from(id).ok()?;
        self.earlier.get(index).or_else(|| self.own.get(index - self.earlier.len()))
    }

    /// The id of a node that has been read.
    #[inline]
    pub fn get(&self, id: u64) -> Result<Md> {
        if id < self.count() as u64 { Ok(Md::new(id as usize)) } else { Err(Fault::Missing("metadata node")) }
    }

    pub fn add(&mut self, data: MdData) -> Md {
        self.own.push(data);
        Md::new(self.count() - 1)
    }

    /// Reads a block. `constant` gives the value of a number, unless that belongs to an instruction or parameter.
    pub fn read(
        &mut self,
        info: &BlockInfo,
        types: &Types,
        block: RawBlock,
        constant: impl Fn(u64) -> Option<Const>,
    ) -> Result<()> {
        let (start, first_list, mut name) = (self.own.len(), self.operand_lists.len(), Str::EMPTY);
        info.for_each_record(block, |code, mut record| {
            let local = |nodes: &mut Self, local| {
                nodes.locals.insert(nodes.count() as u64, local);
                tuple(&[], false)
            };
            let data = match code {
                node::VALUE => {
                    let (ty, id) = (types.take(&mut record)?, record.take()?);
                    constant(id).map_or_else(|| local(self, Local::Value(id, ty)), MdData::Const)
                }
                node::ARG_LIST => local(self, Local::List(record.fields.into())),
                node::TUPLE | node::DISTINCT_TUPLE => tuple(record.fields, code == node::DISTINCT_TUPLE),
                node::LOCATION => {
                    let distinct = record.take()? != 0;
                    MdData::Location(Location { distinct, ..location(record, 1)? })
                }
                node::EXPRESSION => record.take().map(|_| MdData::Expression(record.fields.into()))?,
                node::STRINGS => return self.strings(record),
                node::NAME => {
                    name = self.ctx.intern(record.text());
                    return Ok(());
                }
                node::NAMED => {
                    self.named.push((name, record.fields.iter().map(|&id| self.get(id)).collect::<Result<_>>()?));
                    return Ok(());
                }
                node::GLOBAL_ATTACHMENTS => {
                    self.global_attachments.push(record.fields.into());
                    return Ok(());
                }
                node::KIND | node::INDEX | node::INDEX_OFFSET => return Ok(()),
                _ => MdData::Debug(debug_nodes::read(self, code, record)?),
            };
            if code == node::GENERIC && record.fields.len() > 4 {
                self.operand_lists.push((Md::new(self.count()), tuple(&record.fields[4..], false)));
            }
            self.own.push(data);
            Ok(())
        })?;
        let (count, mut all_exist) = (self.count(), true);
        for data in self.own[start..].iter().chain(self.operand_lists[first_list..].iter().map(|(_, list)| list)) {
            data.for_each_ref(|node| all_exist &= node.index() < count);
        }
        if all_exist { Ok(()) } else { Err(Fault::Missing("metadata node")) }
    }

    /// All strings of a block come in one record: their lengths as a stream of bits, and then their text.
    fn strings(&mut self, mut record: Record) -> Result<()> {
        const MISFIT: Fault = Fault::Malformed("the strings of the metadata do not fit their record");
        let (count, offset) = (record.take()?, record.take_u32()?);
        let (lengths, mut text) = record.blob.split_at_checked(offset as usize).ok_or(MISFIT)?;
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            let string = text.split_off(..lengths.variable(6)? as usize).ok_or(MISFIT)?;
            self.own.push(MdData::String(self.ctx.intern(string)));
        }
        Ok(())
    }

    /// Reads pairs of a kind and a node.
    pub fn attachments(&self, kinds: &Kinds, fields: &[u64]) -> Result<Attachments> {
        let pair = |&[kind, node]: &[u64; 2]| {
            Ok((*kinds.0.get(&kind).ok_or(Fault::Missing("kind of metadata"))?, self.get(node)?))
        };
        let pairs: smallvec::SmallVec<[(Str, Md); 4]> = fields.as_chunks().0.iter().map(pair).collect::<Result<_>>()?;
        Ok(self.ctx.attach(&pairs))
    }
}

fn tuple(fields: &[u64], distinct: bool) -> MdData {
    MdData::Tuple { distinct, items: fields.iter().map(|&field| nullable(field)).collect() }
}

/// A reference that is written as one more than the node's number, or as zero. It is checked when its block ends.
pub fn nullable(field: u64) -> Option<Md> {
    field.checked_sub(1).map(|id| Md::new(id.min(u64::from(u32::MAX) - 1) as usize))
}

/// Reads a location. `bias` makes the field of its scope [`nullable`], which it is only within a function.
#[inline]
pub fn location(mut record: Record, bias: u64) -> Result<Location> {
    let (line, column) = (record.take()? as u32, record.take()? as u32);
    let Some(scope) = nullable(record.take()?.wrapping_add(bias)) else { return malformed("a location has no scope") };
    let (inlined_at, implicit_code) = (nullable(record.take()?), record.or_zero() != 0);
    let (atom_group, atom_rank) = (record.or_zero(), record.or_zero() as u8);
    Ok(Location { line, column, scope, inlined_at, distinct: false, implicit_code, atom_group, atom_rank })
}

/// The names of the kinds of attachments, by number.
#[derive(Default)]
pub struct Kinds(FxHashMap<u64, Str>);

impl Kinds {
    pub fn read(ctx: &Context, info: &BlockInfo, block: RawBlock) -> Result<Kinds> {
        let mut kinds = Kinds::default();
        info.for_each_record(block, |_, mut record| {
            kinds.0.insert(record.take()?, ctx.intern(record.text()));
            Ok(())
        })?;
        Ok(kinds)
    }
}
