//! Reads LLVM's text.
//!
//! An outline of the file gives every global and metadata node its id, in the order of the file. Then each kind of
//! item is parsed after those that it needs, the numerous kinds in parallel. Within a kind the first error counts.

mod attributes;
mod body;
mod calls;
mod constants;
mod globals;
mod instructions;
mod lexer;
mod memory;
mod metadata;
mod outline;
mod parser;
mod records;
mod types;
mod typing;

use std::hash::Hash;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use scrimp_ir::{
    ConstKind, Context, DataLayout, EntityRef, FunctionInfo, Global, GlobalId, GlobalKind, Md, MdData, Module,
    ModuleView, Str, Type,
};

use crate::ReadError;
use crate::limits::MAX_EXPANSION;
use lexer::{Kind, Token};
use outline::{Item, Outline};
use parser::{Deferred, Parsed, Parser, Symbols, error_at, quote, type_mismatch};

/// Reads a module as it is written; the caller upgrades it.
pub fn read(ctx: &Arc<Context>, source: &[u8]) -> Result<Module, ReadError> {
    let mut reader = Reader { module: Module::new(ctx.clone()), symbols: Symbols { source, ..Symbols::default() } };
    let result = Outline::of(source).and_then(|outline| reader.read(&outline));
    // Which constant crossed the limit depends on scheduling, so none is named.
    if reader.symbols.expanded.into_inner() > MAX_EXPANSION {
        let limit = MAX_EXPANSION >> 20;
        return Err(ReadError::new(format!("splats and wide integers expand to more than the limit of {limit} MiB")));
    }
    result.map(|()| reader.module).map_err(|error| *error)
}

struct Reader<'a> {
    module: Module,
    symbols: Symbols<'a>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, outline: &Outline<'a>) -> Parsed<()> {
        let source = self.symbols.source;
        for item in &outline.settings {
            self.setting(item)?;
        }
        types::define_all(&self.module, &mut self.symbols, &outline.types)?;
        for item in &outline.comdats {
            let kind = self.parser().item(item.text, Parser::comdat_definition)?;
            define_once(source, &mut self.symbols.comdats, item.name, item.name.name(), kind)?;
        }
        for item in &outline.attribute_groups {
            let set = self.parser().item(item.text, Parser::attribute_group)?;
            define_once(source, &mut self.symbols.attribute_groups, item.name, item.name.name(), set)?;
        }
        self.assign_ids(outline)?;

        let globals = parse_all(&self.module, &self.symbols, &outline.globals, |parser, _, item| {
            parser.item(item.text, |parser| parser.global(parser.ctx.intern(item.name.name().text())))
        })?;
        for (index, global) in globals.into_iter().enumerate() {
            self.module.define_global(GlobalId::new(index), global);
        }
        let nodes = parse_all(&self.module, &self.symbols, &outline.nodes, |parser, _, item| {
            parser.item(item.text, Parser::node_definition)
        })?;
        for (index, content) in nodes.into_iter().enumerate() {
            self.module.metadata[Md::new(index)] = content;
        }
        for item in &outline.named_metadata {
            let nodes = self.parser().item(item.text, Parser::named_metadata)?;
            let name = self.module.ctx.intern(item.name.name().text());
            self.module.named_metadata.entry(name).or_default().extend(nodes);
        }
        let bodies = parse_all(&self.module, &self.symbols, &outline.globals, |parser, index, item| {
            let body = |parser: &mut Parser| parser.function_body(GlobalId::new(index), item.text).map(Box::new);
            item.text.starts_with(b"define").then(|| parser.item(item.text, body)).transpose()
        })?;
        bodies.into_iter().flatten().for_each(|body| self.module.set_body(*body));
        self.check_deferred()?;
        if *self.symbols.has_undeclared.get_mut() {
            self.declare_intrinsics();
        }
        Ok(())
    }

    /// An intrinsic that is called with several types gets a declaration for each. LLVM corrects their names.
    fn declare_intrinsics(&mut self) {
        let (ctx, view, mut declared) = (self.module.ctx.clone(), &mut self.module.view, FxHashMap::default());
        for body in self.module.bodies.iter_mut() {
            body.map_constants(|constant| {
                let ConstKind::Promised { name, function_type } = ctx.constant(constant).kind else { return constant };
                let declaration = || Global::new(name, function_type, GlobalKind::Function(FunctionInfo::default()));
                let id = *declared.entry(constant).or_insert_with(|| view.add_global(declaration()));
                view.address(id)
            });
        }
    }

    fn parser(&self) -> Parser<'_> {
        Parser::new(&self.module, &self.symbols)
    }

    fn setting(&mut self, item: &Item) -> Parsed<()> {
        enum Setting {
            SourceName(Vec<u8>),
            Assembly(Vec<u8>),
            Triple(String),
            Layout(DataLayout),
        }
        let setting = self.parser().item(item.text, |parser| {
            if parser.eat_word("module") {
                parser.expect_word("asm")?;
                return Ok(Setting::Assembly(parser.string_bytes()?.into()));
            }
            parser.eat_word("target");
            let key = parser.bump();
            parser.expect(b'=')?;
            let value = parser.token;
            match key.text {
                b"source_filename" => Ok(Setting::SourceName(parser.string_bytes()?.into())),
                b"triple" => parser.utf8_string().map(Setting::Triple),
                b"datalayout" => DataLayout::parse(&parser.utf8_string()?)
                    .map(Setting::Layout)
                    .map_err(|error| parser.error(value, error.to_string())),
                _ => Err(parser.error(key, "expected `triple` or `datalayout`")),
            }
        })?;
        match setting {
            Setting::SourceName(name) => self.module.source_filename = name.into(),
            Setting::Triple(triple) => self.module.triple = triple,
            Setting::Layout(layout) => self.module.layout = layout,
            Setting::Assembly(line) => {
                let assembly = &mut self.module.assembly;
                assembly.extend(line);
                if assembly.last().is_some_and(|&last| last != b'\n') {
                    assembly.push(b'\n');
                }
            }
        }
        Ok(())
    }

    fn assign_ids(&mut self, outline: &Outline<'a>) -> Parsed<()> {
        let Symbols { source, globals, nodes, addressed_labels, .. } = &mut self.symbols;
        for item in &outline.globals {
            if item.name.kind != Kind::Global {
                return Err(error_at(source, item.name.text, "this function has no name such as `@main`"));
            }
            define_once(source, globals, item.name, item.name.name(), self.module.reserve_global())?;
        }
        nodes.reserve(outline.nodes.len());
        for item in &outline.nodes {
            let number = metadata::node_number(item.name);
            let number = number.ok_or_else(|| error_at(source, item.name.text, "this is not a number below 2^32"))?;
            define_once(source, nodes, item.name, number, self.module.metadata.add(MdData::String(Str::EMPTY)))?;
        }
        for (function, label) in outline::block_addresses(source) {
            if let Some(&id) = globals.get(&function.name()) {
                addressed_labels.entry(id).or_default().insert(label.name());
            }
        }
        Ok(())
    }

    fn check_deferred(&mut self) -> Parsed<()> {
        let mut deferred = std::mem::take(self.symbols.deferred.get_mut().expect("no holder panics"));
        deferred.sort_by_key(|(span, _)| span.start);
        for (span, check) in deferred {
            let cause = match check {
                Deferred::Address(id, expected) => {
                    let found = Type::ptr(self.module[id].addr_space);
                    (found != expected).then(|| type_mismatch(&self.module.ctx, found, expected))
                }
                Deferred::Block(id, block) => match self.module.bodies.get_mut(id) {
                    Some(body) if body.has_block(block) => {
                        body.set_address_taken(block);
                        None
                    }
                    _ => Some(format!("the function has no block {}", quote(&self.symbols.source[span.clone()]))),
                },
            };
            if let Some(cause) = cause {
                return Err(Box::new(ReadError { cause, span: Some(span) }));
            }
        }
        Ok(())
    }
}

/// Applies `rule` to each item and its position, in parallel.
fn parse_all<'a, T: Send>(
    view: &'a ModuleView,
    symbols: &'a Symbols<'a>,
    items: &[Item<'a>],
    rule: impl Fn(&mut Parser<'a>, usize, &Item<'a>) -> Parsed<T> + Sync,
) -> Parsed<Vec<T>> {
    let start = || Parser::new(view, symbols);
    let results: Vec<_> =
        items.par_iter().enumerate().map_init(start, |parser, (at, item)| rule(parser, at, item)).collect();
    results.into_iter().collect()
}

fn define_once<K: Hash + Eq, V>(
    source: &[u8],
    table: &mut FxHashMap<K, V>,
    name: Token,
    key: K,
    value: V,
) -> Parsed<()> {
    match table.insert(key, value) {
        None => Ok(()),
        Some(_) => Err(error_at(source, name.text, format!("{} is defined twice", quote(name.text)))),
    }
}
