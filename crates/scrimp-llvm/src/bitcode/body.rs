//! Reads a function's block: the numbering of its values, and what surrounds its instructions.

use rustc_hash::FxHashMap;
use scrimp_ir::{
    Attachments, Block, ConstKind, Context, DebugRecord, DebugRecordKind, EntityRef, Function, GlobalId, Inst,
    Location, Md, MdData, ModuleView, Op, Position, Str, Type, Value,
};
use smallvec::SmallVec;

use super::codes::{block, inst};
use super::constants;
use super::debug_calls::DebugCall;
use super::metadata::{self, Local, Nodes};
use super::module::Tables;
use super::stream::{Entry, RawBlock, Record};
use super::{Fault, Result, lookup, malformed};

/// A function that has been read. Its own nodes are numbered as if they followed the module's directly.
pub struct Body {
    pub func: Function,
    pub attachments: Attachments,
    pub nodes: Vec<MdData>,
    pub operand_lists: Vec<(Md, MdData)>,
    pub block_addresses: Vec<(GlobalId, Block)>,
    passes_metadata: bool,
}

impl Body {
    /// Gives the function's own nodes their place in the module.
    pub fn renumber(&mut self, map: impl Fn(Md) -> Md) {
        if self.nodes.is_empty() {
            return;
        }
        let ctx = self.func.ctx.clone();
        self.nodes.iter_mut().for_each(|data| data.for_each_ref_mut(|node| *node = map(*node)));
        for (owner, list) in &mut self.operand_lists {
            *owner = map(*owner);
            list.for_each_ref_mut(|node| *node = map(*node));
        }
        let pairs: Vec<_> = ctx.attached(self.attachments).iter().map(|&(kind, node)| (kind, map(node))).collect();
        self.attachments = ctx.attach(&pairs);
        self.func.map_metadata(&map);
        if self.passes_metadata {
            self.func.map_constants(|constant| match ctx.constant(constant).kind {
                ConstKind::Metadata(node) => ctx.make_const(Type::METADATA, ConstKind::Metadata(map(node))),
                _ => constant,
            });
        }
    }
}

/// The state of reading one function.
pub struct BodyReader<'a> {
    pub ctx: &'a Context,
    pub module: &'a ModuleView,
    pub tables: &'a Tables,
    pub func: Function,
    /// The operands of the instruction that is being read.
    pub operands: Vec<Value>,
    /// The bundles that the next call has, and all their operands.
    pub bundles: Vec<(Str, u32)>,
    pub bundle_operands: Vec<Value>,
    nodes: Nodes<'a>,
    /// The values that follow the module's.
    values: Vec<Value>,
    /// Stand-ins for values that were named before their definition.
    awaited: FxHashMap<u32, Inst>,
    /// Each instruction of the file; `None` for a call that became a debug record.
    insts: Vec<Option<Inst>>,
    current_block: usize,
    locations: FxHashMap<Location, Md>,
    last_location: Option<Md>,
    /// Calls of `llvm.dbg.*` since the last instruction, with their locations.
    debug_calls: Vec<(DebugCall, Option<Md>)>,
    attachments: Attachments,
    block_addresses: Vec<(GlobalId, Block)>,
    passes_metadata: bool,
}

pub fn read(module: &ModuleView, tables: &Tables, id: GlobalId, raw: RawBlock) -> Result<Body> {
    let func = Function::new(module.ctx.clone(), id, module[id].value_type);
    let mut reader = BodyReader {
        ctx: &module.ctx,
        module,
        tables,
        values: func.args().collect(),
        func,
        operands: Vec::new(),
        bundles: Vec::new(),
        bundle_operands: Vec::new(),
        nodes: Nodes::new(&module.ctx, &tables.nodes),
        awaited: FxHashMap::default(),
        insts: Vec::new(),
        current_block: 0,
        locations: FxHashMap::default(),
        last_location: None,
        debug_calls: Vec::new(),
        attachments: Attachments::EMPTY,
        block_addresses: Vec::new(),
        passes_metadata: false,
    };
    let mut entries = tables.info.open(raw);
    while let Some(entry) = entries.next()? {
        match entry {
            Entry::Block(inner) => reader.inner_block(inner)?,
            Entry::Record(inst::BLOCK_COUNT) => reader.declare_blocks(entries.record().take()?, raw)?,
            Entry::Record(code) => reader.record(code, entries.record())?,
        }
    }
    if !reader.awaited.is_empty() {
        return Err(Fault::Missing("value"));
    }
    if reader.current_block == 0 || reader.current_block < reader.func.block_capacity() {
        return malformed("a block has no terminator");
    }
    let BodyReader { func, attachments, nodes, block_addresses, passes_metadata, .. } = reader;
    Ok(Body {
        func,
        attachments,
        nodes: nodes.own,
        operand_lists: nodes.operand_lists,
        block_addresses,
        passes_metadata,
    })
}

impl BodyReader<'_> {
    fn declare_blocks(&mut self, count: u64, raw: RawBlock) -> Result<()> {
        // Each block needs a terminator, whose code alone takes two bits.
        if self.func.block_capacity() > 0 || count > 4 * raw.bytes.len() as u64 {
            return malformed("the number of blocks is impossible");
        }
        for _ in 0..count {
            self.func.add_block();
        }
        Ok(())
    }

    fn inner_block(&mut self, raw: RawBlock) -> Result<()> {
        let Tables { info, types, values: shared, kinds, .. } = self.tables;
        match raw.id {
            block::CONSTANTS => {
                let block = constants::read(self.ctx, info, types, raw, shared, self.next_number().into())?;
                self.values.extend(block.values.iter().map(|value| Value::from(value.constant)));
                self.block_addresses.extend(block.block_addresses);
                Ok(())
            }
            block::METADATA => {
                let own = &self.values;
                self.nodes.read(info, types, raw, |number| known_value(self.tables, own, number)?.as_const())
            }
            block::VALUE_NAMES => info.for_each_record(raw, |code, mut record| {
                let number = record.take()?;
                let value = if code == 2 { self.block(number)? } else { self.defined(number)? };
                self.func.set_name(value, record.text());
                Ok(())
            }),
            block::ATTACHMENTS => info.for_each_record(raw, |_, mut record| {
                if record.fields.len().is_multiple_of(2) {
                    self.attachments = self.nodes.attachments(kinds, record.fields)?;
                } else if let Some(inst) = *lookup(&self.insts, record.take()?, "instruction")? {
                    self.func.set_attachments(inst, self.nodes.attachments(kinds, record.fields)?);
                }
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    #[inline]
    fn record(&mut self, code: u64, record: Record) -> Result<()> {
        match code {
            inst::LOCATION => {
                let location = metadata::location(record, 0)?;
                for node in [location.scope].into_iter().chain(location.inlined_at) {
                    self.nodes.get(node.index() as u64)?;
                }
                let known =
                    self.locations.entry(location).or_insert_with(|| self.nodes.add(MdData::Location(location)));
                self.last_location = Some(*known);
                self.locate_last()
            }
            inst::SAME_LOCATION => self.locate_last(),
            inst::DBG_VALUE..=inst::DBG_DECLARE_VALUE => self.debug_record(code, record),
            inst::BLOCK_ADDRESS_USERS => Ok(()),
            _ => self.instruction(code, record),
        }
    }

    fn locate_last(&mut self) -> Result<()> {
        match (self.insts.last(), self.debug_calls.last_mut()) {
            (Some(&Some(inst)), _) => self.func.set_location(inst, self.last_location),
            (Some(None), Some((_, location))) => *location = self.last_location,
            _ => return malformed("a location follows no instruction"),
        }
        Ok(())
    }

    /// A record is written after the instruction that it comes before.
    fn debug_record(&mut self, code: u64, mut record: Record) -> Result<()> {
        let Some(&Some(inst)) = self.insts.last() else { return malformed("a debug record follows no instruction") };
        let (location, subject) = (self.nodes.get(record.take()?)?, self.nodes.get(record.take()?)?);
        let expression = if code == inst::DBG_LABEL { None } else { Some(self.nodes.get(record.take()?)?) };
        let (values, is_list) = match code {
            inst::DBG_LABEL => (SmallVec::new(), false),
            inst::DBG_DIRECT_VALUE => (SmallVec::from_elem(self.typed_value(&mut record)?, 1), false),
            _ => self.debug_values(record.take()?)?,
        };
        let kind = match code {
            inst::DBG_LABEL => DebugRecordKind::Label,
            inst::DBG_DECLARE => DebugRecordKind::Declare,
            inst::DBG_DECLARE_VALUE => DebugRecordKind::DeclareValue,
            inst::DBG_ASSIGN => {
                let (id, address_expression) = (self.nodes.get(record.take()?)?, self.nodes.get(record.take()?)?);
                DebugRecordKind::Assign { id, address: self.wrapped_value(record.take()?)?, address_expression }
            }
            _ => DebugRecordKind::Value,
        };
        self.attach_record(inst, DebugRecord { kind, values, is_list, subject, expression, location })
    }

    fn attach_record(&mut self, inst: Inst, record: DebugRecord) -> Result<()> {
        if self.func.op(inst) == Op::Phi {
            return malformed("a debug record comes before a phi");
        }
        self.func.add_debug_record(inst, record);
        Ok(())
    }

    /// The values that metadata stands for, and whether they are a `DIArgList`.
    fn debug_values(&mut self, number: u64) -> Result<(SmallVec<[Value; 2]>, bool)> {
        let Some(Local::List(members)) = self.nodes.locals.get(&number) else {
            return Ok((self.wrapped_value(number)?.into_iter().collect(), false));
        };
        let members = members.clone();
        let member = |&number: &u64| self.wrapped_value(number)?.ok_or(Fault::Missing("value"));
        Ok((members.iter().map(member).collect::<Result<_>>()?, true))
    }

    /// The value that metadata stands for, if it is no ordinary node.
    fn wrapped_value(&mut self, number: u64) -> Result<Option<Value>> {
        if let Some(&Local::Value(value, ty)) = self.nodes.locals.get(&number) {
            return self.numbered(value as u32, ty).map(Some);
        }
        let data = self.nodes.data(number).ok_or(Fault::Missing("metadata node"))?;
        Ok(if let MdData::Const(constant) = *data { Some(constant.into()) } else { None })
    }

    /// Keeps a call of `llvm.dbg.*`, whose arguments the record has, until the next instruction is known.
    pub fn debug_call(&mut self, callee: &[u8], mut record: Record) -> Result<()> {
        let mut call = DebugCall::new(callee).ok_or(Fault::Unsupported("this kind of `llvm.dbg` call"))?;
        while !record.is_empty() {
            let number = self.absolute(record.take()?).into();
            if call.wants_values() {
                let (values, is_list) = self.debug_values(number)?;
                call.push_values(values, is_list);
            } else {
                call.push_node(self.nodes.get(number)?);
            }
        }
        self.debug_calls.push((call, None));
        self.insts.push(None);
        Ok(())
    }

    /// Appends an instruction that has the gathered operands.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type) -> Result<Inst> {
        let block = self.block(self.current_block as u64)?.block();
        let inst = self.func.create_inst(op, ty, &self.operands);
        self.func.place(inst, Position::End(block));
        self.current_block += usize::from(op.is_terminator());
        self.insts.push(Some(inst));
        if !self.debug_calls.is_empty() {
            self.attach_debug_calls(inst)?;
        }
        if ty != Type::VOID {
            if !self.awaited.is_empty()
                && let Some(stand_in) = self.awaited.remove(&self.next_number())
            {
                if self.func.ty(stand_in) != ty {
                    return malformed("a value is used with another type than it is defined with");
                }
                self.func.replace_all_uses(stand_in, inst);
            }
            self.values.push(inst.into());
        }
        Ok(inst)
    }

    fn attach_debug_calls(&mut self, inst: Inst) -> Result<()> {
        for (call, location) in std::mem::take(&mut self.debug_calls) {
            let record = location.and_then(|location| call.finish(location));
            self.attach_record(inst, record.ok_or(Fault::Malformed("a call of `llvm.dbg` is incomplete"))?)?;
        }
        Ok(())
    }

    #[inline]
    fn next_number(&self) -> u32 {
        (self.tables.values.len() + self.values.len()) as u32
    }

    /// Most operands count back from the instruction. Later values wrap around.
    #[inline]
    pub fn absolute(&self, relative: u64) -> u32 {
        self.next_number().wrapping_sub(relative as u32)
    }

    /// The value of a number, which must have been defined.
    #[inline]
    pub fn defined(&self, number: u64) -> Result<Value> {
        known_value(self.tables, &self.values, number).ok_or(Fault::Missing("value"))
    }

    /// The value of a number, which has the type `ty` if it is defined later.
    #[inline]
    pub fn numbered(&mut self, number: u32, ty: Type) -> Result<Value> {
        if ty == Type::METADATA {
            return self.metadata_operand(number.into());
        }
        self.defined(number.into()).or_else(|_| {
            Ok((*self.awaited.entry(number).or_insert_with(|| self.func.create_inst(Op::Freeze, ty, &[]))).into())
        })
    }

    fn metadata_operand(&mut self, number: u64) -> Result<Value> {
        if self.nodes.locals.contains_key(&number) {
            return Err(Fault::Unsupported("a value is passed as metadata to something other than `llvm.dbg`"));
        }
        self.passes_metadata = true;
        Ok(self.ctx.make_const(Type::METADATA, ConstKind::Metadata(self.nodes.get(number)?)).into())
    }

    /// Takes an operand whose type is known.
    #[inline]
    pub fn value(&mut self, record: &mut Record, ty: Type) -> Result<Value> {
        self.numbered(self.absolute(record.take()?), ty)
    }

    /// Takes an operand, and its type if it is defined later.
    #[inline]
    pub fn typed_value(&mut self, record: &mut Record) -> Result<Value> {
        let number = self.absolute(record.take()?);
        self.defined(number.into()).or_else(|_| self.numbered(number, self.tables.types.take(record)?))
    }

    #[inline]
    pub fn block(&self, number: u64) -> Result<Value> {
        let exists = number < self.func.block_capacity() as u64;
        if exists { Ok(Block::new(number as usize).into()) } else { Err(Fault::Missing("block")) }
    }
}

#[inline]
fn known_value(tables: &Tables, own: &[Value], number: u64) -> Option<Value> {
    let index = usize::try_from(number).ok()?;
    match index.checked_sub(tables.values.len()) {
        Some(index) => own.get(index).copied(),
        None => Some(tables.values[index].constant.into()),
    }
}
