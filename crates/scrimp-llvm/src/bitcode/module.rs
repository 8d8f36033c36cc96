//! Reads one module: first the tables that everything refers to, then all bodies at once.

use std::sync::Arc;

use rayon::prelude::*;
use scrimp_ir::{Block, ConstKind, Context, DataLayout, EntityRef, Field, GlobalId, Md, MdData, Module, Str, Type};

use super::attributes::AttrLists;
use super::body::{self, Body};
use super::codes::{block, module};
use super::constants::{self, Nested};
use super::globals::GlobalReader;
use super::metadata::{Kinds, Nodes};
use super::stream::{BlockInfo, Entry, RawBlock, Record};
use super::types::Types;
use super::{Fault, Result, lookup, malformed};
use crate::ReadError;

/// What the bodies of a module refer to by number.
#[derive(Default)]
pub struct Tables {
    pub info: BlockInfo,
    pub types: Types,
    pub attributes: AttrLists,
    /// The addresses of the globals, and then the module's constants.
    pub values: Vec<Nested>,
    pub nodes: Vec<MdData>,
    pub kinds: Kinds,
    pub bundle_tags: Vec<Str>,
    pub sync_scopes: Vec<Str>,
}

/// The members of a module's block. They are read in the order of their dependencies, whatever the writer's was.
#[derive(Default)]
struct Outline<'a> {
    records: Vec<(u64, Box<[u64]>)>,
    blocks: Vec<RawBlock<'a>>,
}

struct Reader<'a> {
    module: Module,
    outline: Outline<'a>,
    tables: Tables,
    with_body: Vec<GlobalId>,
    block_addresses: Vec<(GlobalId, Block)>,
    operand_lists: Vec<(Md, MdData)>,
}

pub fn read(ctx: &Arc<Context>, raw: RawBlock, names: &[u8]) -> Result<Module, ReadError> {
    let no_info = BlockInfo::default();
    let outline = Outline::read(&no_info, raw).map_err(|fault| fault.at("the module's outline"))?;
    let (with_body, block_addresses, operand_lists) = Default::default();
    let mut reader = Reader {
        module: Module::new(ctx.clone()),
        outline,
        tables: Tables::default(),
        with_body,
        block_addresses,
        operand_lists,
    };
    reader.header().map_err(|fault| fault.at("the module's header"))?;
    reader.types_and_attributes().map_err(|fault| fault.at("the types and attributes"))?;
    reader.globals(names).map_err(|fault| fault.at("the globals and constants"))?;
    reader.metadata().map_err(|fault| fault.at("the metadata"))?;
    reader.bodies()?;
    reader.mark_block_addresses().map_err(|fault| fault.at("a `blockaddress`"))?;
    Ok(reader.module)
}

impl<'a> Outline<'a> {
    fn read(info: &'a BlockInfo, raw: RawBlock<'a>) -> Result<Self> {
        let (mut outline, mut reader) = (Outline::default(), info.open(raw));
        while let Some(entry) = reader.next()? {
            match entry {
                Entry::Block(block) => outline.blocks.push(block),
                Entry::Record(code) => outline.records.push((code, reader.record().fields.into())),
            }
        }
        Ok(outline)
    }

    fn blocks(&self, id: u64) -> impl Iterator<Item = RawBlock<'a>> {
        self.blocks.iter().copied().filter(move |block| block.id == id)
    }

    fn first(&self, id: u64) -> Option<RawBlock<'a>> {
        self.blocks(id).next()
    }
}

impl Reader<'_> {
    fn header(&mut self) -> Result<()> {
        let (module, tables) = (&mut self.module, &mut self.tables);
        for (code, fields) in &self.outline.records {
            let text = || Record::of(fields).text();
            match *code {
                module::VERSION if **fields != [2] => return Err(Fault::Unsupported("this version of the format")),
                module::TRIPLE => module.triple = String::from_utf8_lossy(&text()).into(),
                module::LAYOUT => {
                    let layout = DataLayout::parse(&String::from_utf8_lossy(&text()));
                    module.layout = layout.or(malformed("the data layout is invalid"))?;
                }
                module::ASSEMBLY => module.assembly = text().into(),
                module::SOURCE_FILENAME => module.source_filename = text().into(),
                _ => {}
            }
        }
        if let Some(raw) = self.outline.first(block::INFO) {
            tables.info = BlockInfo::read(raw)?;
        }
        for (id, strings) in
            [(block::BUNDLE_TAGS, &mut tables.bundle_tags), (block::SYNC_SCOPES, &mut tables.sync_scopes)]
        {
            for raw in self.outline.blocks(id) {
                tables.info.for_each_record(raw, |_, record| {
                    strings.push(module.ctx.intern(record.text()));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn types_and_attributes(&mut self) -> Result<()> {
        let (ctx, tables) = (&*self.module.ctx, &mut self.tables);
        if let Some(raw) = self.outline.first(block::TYPES) {
            tables.types = Types::read(ctx, &tables.info, raw)?;
        }
        if let Some((groups, lists)) =
            self.outline.first(block::ATTRIBUTE_GROUPS).zip(self.outline.first(block::ATTRIBUTE_LISTS))
        {
            tables.attributes = AttrLists::read(ctx, &tables.info, &tables.types, groups, lists)?;
        }
        Ok(())
    }

    fn globals(&mut self, names: &[u8]) -> Result<()> {
        let ctx = &*self.module.ctx.clone();
        let Tables { info, types, attributes, values, .. } = &mut self.tables;
        let (mut reader, mut declared) = (GlobalReader::new(ctx, types, attributes, names), Vec::new());
        for (code, fields) in &self.outline.records {
            if let Some(found) = reader.record(*code, Record::of(fields))? {
                let id = self.module.reserve_global();
                let constant = ctx.make_const(Type::ptr(found.global.addr_space), ConstKind::Global(id));
                values.push(Nested { constant, height: 0, parts: 1 });
                self.with_body.extend(found.has_body.then_some(id));
                declared.push((id, found));
            }
        }
        for raw in self.outline.blocks(block::CONSTANTS) {
            let block = constants::read(ctx, info, types, raw, values, values.len() as u64)?;
            values.extend(block.values);
            self.block_addresses.extend(block.block_addresses);
        }
        for (id, found) in declared {
            let global = found.complete(|number| Ok(lookup(values, number, "constant")?.constant))?;
            let name = global.name();
            self.module.define_global(id, global);
            if self.module[id].name() != name {
                return malformed("two globals have one name");
            }
        }
        Ok(())
    }

    fn metadata(&mut self) -> Result<()> {
        let (ctx, tables) = (&*self.module.ctx.clone(), &mut self.tables);
        if let Some(raw) = self.outline.first(block::METADATA_KINDS) {
            tables.kinds = Kinds::read(ctx, &tables.info, raw)?;
        }
        let constant = |id| lookup(&tables.values, id, "constant").ok().map(|value| value.constant);
        let mut nodes = Nodes::new(ctx, &[]);
        for raw in self.outline.blocks(block::METADATA) {
            nodes.read(&tables.info, &tables.types, raw, constant)?;
        }
        if !nodes.locals.is_empty() {
            return malformed("it names a value of a function");
        }
        for fields in &nodes.global_attachments {
            let mut record = Record::of(fields);
            let id =
                constant(record.take()?).and_then(|address| ctx.as_global(address)).ok_or(Fault::Missing("global"))?;
            self.module[id].attachments = nodes.attachments(&tables.kinds, record.fields)?;
        }
        self.module.named_metadata.extend(nodes.named);
        (tables.nodes, self.operand_lists) = (nodes.own, nodes.operand_lists);
        Ok(())
    }

    fn bodies(&mut self) -> Result<(), ReadError> {
        let blocks: Vec<RawBlock> = self.outline.blocks(block::FUNCTION).collect();
        if blocks.len() != self.with_body.len() {
            return Err(Fault::Malformed("there is not one for each definition").at("the function bodies"));
        }
        let module = &self.module;
        let read = |(&raw, &id): (&RawBlock, &GlobalId)| {
            let place = || format!("function @{}", module.name(id).to_string().escape_debug());
            body::read(module, &self.tables, id, raw).map_err(|fault| fault.at(place()))
        };
        // Gathering every result makes the first error in the file the one that is reported.
        let results: Vec<_> = blocks.par_iter().zip(&self.with_body).with_min_len(8).map(read).collect();
        // Which function crossed this limit depends on scheduling, so none is named.
        self.tables.types.check_expansion().map_err(|fault| fault.at("the function bodies"))?;
        let mut bodies = results.into_iter().collect::<Result<Vec<Body>, _>>()?;

        let shared = self.tables.nodes.len();
        let take_ids = |next: &mut usize, body: &Body| Some(std::mem::replace(next, *next + body.nodes.len()));
        let shifts: Vec<usize> = bodies.iter().scan(0, take_ids).collect();
        bodies.par_iter_mut().zip(shifts).with_min_len(8).for_each(|(body, shift)| {
            body.renumber(|node| if node.index() < shared { node } else { Md::new(node.index() + shift) });
        });
        let module = &mut self.module;
        for data in self.tables.nodes.drain(..) {
            module.metadata.add(data);
        }
        for body in bodies {
            for data in body.nodes {
                module.metadata.add(data);
            }
            module[body.func.id].attachments = body.attachments;
            module.set_body(body.func);
            self.block_addresses.extend(body.block_addresses);
            self.operand_lists.extend(body.operand_lists);
        }
        for (owner, list) in self.operand_lists.drain(..) {
            let list = module.metadata.add(list);
            if let MdData::Debug(node) = &mut module.metadata[owner] {
                node.set("operands", Field::Node(Some(list)));
            }
        }
        Ok(())
    }

    fn mark_block_addresses(&mut self) -> Result<()> {
        for &(function, block) in &self.block_addresses {
            let body = self.module.bodies.get_mut(function).filter(|body| block.index() < body.block_capacity());
            body.ok_or(Fault::Missing("block"))?.set_address_taken(block);
        }
        Ok(())
    }
}
