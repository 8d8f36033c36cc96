//! What a module's text names outside its functions: structures, attribute groups and metadata nodes.
//!
//! Each is numbered in the order of its first mention, so nothing depends on ids.

use std::sync::OnceLock;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use scrimp_ir::{
    Attachments, AttrList, AttrSet, AttrValue, Attribute, Block, Const, ConstKind, Context, DebugRecordKind, Function,
    Global, GlobalId, Md, MdData, Module, ModuleView, Op, Type, TypeKind, Value,
};

use super::locals::{Locals, suffixed};
use super::types::{StructNames, is_numbered};
use super::writer::Text;

type Ordered<T> = IndexSet<T, FxBuildHasher>;

#[derive(Default)]
pub struct Numbering {
    pub structs: StructNames,
    pub groups: Ordered<AttrSet>,
    pub nodes: Ordered<Md>,
    /// The label of each block whose address is taken.
    pub labels: FxHashMap<(GlobalId, Block), Text>,
    unnamed_globals: OnceLock<FxHashMap<GlobalId, usize>>,
}

impl Numbering {
    pub fn of_module(module: &Module) -> Numbering {
        let bodies: Vec<&Function> = module.globals().filter_map(|(id, _)| module.bodies.get(id)).collect();
        let in_bodies: Vec<Mentions> =
            bodies.into_par_iter().fold(|| Mentions::new(module), Mentions::with_definition).collect();

        let mut all = Mentions::new(module);
        let (functions, others): (Vec<_>, Vec<_>) =
            module.globals().partition(|(_, global)| global.as_function().is_some());
        others.iter().for_each(|(_, global)| all.global(global));
        all.roots.extend(module.named_metadata.values().flatten());
        let named_roots = all.roots.len();
        functions.iter().for_each(|(_, global)| all.global(global));
        // Definitions mention their attachments again, in the place where LLVM numbers them.
        let of_functions = all.roots.split_off(named_roots);
        for found in in_bodies {
            found.types.into_iter().for_each(|ty| all.ty(ty));
            all.groups.extend(found.groups);
            all.roots.extend(found.roots);
            all.labels.extend(found.labels);
        }
        all.roots.extend(of_functions);
        all.finish(true)
    }

    /// Leaves out the nodes that only other nodes mention, so that the cost is in proportion to the function.
    pub fn of_function(view: &ModuleView, func: &Function) -> Numbering {
        let mut found = Mentions::new(view);
        view.get(func.id).into_iter().for_each(|global| found.global(global));
        found.body(func);
        found.finish(false)
    }

    /// The number of a global that has no name. As in the text, variables come first and functions last.
    pub fn global_number(&self, view: &ModuleView, id: GlobalId) -> usize {
        let number_all = || {
            let mut unnamed: Vec<_> = view.globals().filter(|(_, global)| global.name().is_empty()).collect();
            unnamed.sort_by_key(|(_, global)| super::globals::section_of(global));
            unnamed.iter().enumerate().map(|(number, &(id, _))| (id, number)).collect()
        };
        self.unnamed_globals.get_or_init(number_all)[&id]
    }
}

/// What some part of a module mentions, in order.
struct Mentions<'a> {
    view: &'a ModuleView,
    ctx: &'a Context,
    /// Every type that is not a scalar.
    types: Ordered<Type>,
    groups: Ordered<AttrSet>,
    roots: Vec<Md>,
    labels: Vec<((GlobalId, Block), Text)>,
    seen_constants: FxHashSet<Const>,
    seen_lists: FxHashSet<AttrList>,
}

impl<'a> Mentions<'a> {
    fn new(view: &'a ModuleView) -> Self {
        let (types, groups, roots, labels, seen_constants, seen_lists) = Default::default();
        Self { view, ctx: &view.ctx, types, groups, roots, labels, seen_constants, seen_lists }
    }

    fn finish(mut self, follow_nodes: bool) -> Numbering {
        let (mut nodes, mut stack) = (Ordered::default(), Vec::new());
        let mut next_root = 0;
        while let Some(node) = stack.pop().or_else(|| self.roots.get(next_root).copied().inspect(|_| next_root += 1)) {
            match &self.view.metadata[node] {
                MdData::String(_) | MdData::Expression(_) => {}
                MdData::Const(constant) => self.constant(*constant),
                content => {
                    if nodes.insert(node) && follow_nodes {
                        let before = stack.len();
                        content.for_each_ref(|target| stack.push(target));
                        stack[before..].reverse();
                    }
                }
            }
        }
        let (structs, labels) = (self.name_structs(), self.labels.into_iter().collect());
        Numbering { structs, groups: self.groups, nodes, labels, unnamed_globals: OnceLock::new() }
    }

    fn name_structs(&self) -> StructNames {
        let name_of = |&ty: &Type| match self.ctx.type_kind(ty) {
            TypeKind::Struct(inner) => Some((ty, &**self.ctx.text(inner.name?))),
            _ => None,
        };
        let (numbered, named): (Vec<_>, Vec<_>) =
            self.types.iter().filter_map(name_of).partition(|(_, name)| is_numbered(name));
        let mut names = StructNames::default();
        for (number, (ty, _)) in numbered.into_iter().enumerate() {
            names.entry(ty).or_default().put("%").number(number);
        }
        let wanted: FxHashSet<&[u8]> = named.iter().map(|&(_, name)| name).collect();
        let (mut given, mut suffixes) = (FxHashSet::default(), 0..);
        for (ty, name) in named {
            let text = names.entry(ty).or_default().put("%");
            if given.insert(name) {
                text.name(name);
            } else {
                let mut candidates = suffixes.by_ref().map(|suffix| suffixed(name, suffix));
                text.name(&candidates.find(|candidate| !wanted.contains(&candidate[..])).expect("some suffix is free"));
            }
        }
        names
    }

    fn global(&mut self, global: &Global) {
        self.ty(global.value_type);
        global.operands().for_each(|operand| self.constant(operand));
        self.attached(global.attachments);
        if let Some(info) = global.as_function() {
            self.attributes(info.attrs);
        } else if let Some(variable) = global.as_variable() {
            self.group(variable.attrs);
        }
    }

    fn with_definition(mut self, func: &Function) -> Self {
        self.attached(self.view[func.id].attachments);
        self.body(func);
        self
    }

    fn body(&mut self, func: &Function) {
        for inst in func.all_insts() {
            for record in func.has_debug_records().then(|| func.debug_records(inst)).into_iter().flatten() {
                record.values.iter().for_each(|&value| self.value(func.debug_value(value)));
                self.roots.extend([record.subject, record.location].into_iter().chain(record.expression));
                if let DebugRecordKind::Assign { id, address, address_expression } = record.kind {
                    self.roots.extend([id, address_expression]);
                    address.into_iter().for_each(|value| self.value(func.debug_value(value)));
                }
            }
            self.ty(func.ty(inst));
            func.operands(inst).iter().for_each(|&operand| self.value(operand));
            self.operation(func.op(inst));
            self.roots.extend(func.location(inst));
            self.attached(func.attachments(inst));
        }
        let mut locals = None;
        for block in func.blocks().filter(|&block| func.is_address_taken(block)) {
            let mut label = Text::default();
            locals.get_or_insert_with(|| Locals::of(func)).write_name(&mut label, block.into());
            self.labels.push(((func.id, block), label));
        }
    }

    #[inline]
    fn operation(&mut self, op: Op) {
        if let Op::Gep(ty) | Op::Alloca { ty, .. } = op {
            self.ty(ty);
        } else if let Some(sig) = op.call_sig() {
            let info = self.ctx.call_info(sig);
            self.ty(info.function_type);
            self.attributes(info.attrs);
        }
    }

    #[inline]
    fn attached(&mut self, list: Attachments) {
        if list != Attachments::EMPTY {
            self.roots.extend(self.ctx.attached(list).iter().map(|&(_, node)| node));
        }
    }

    fn attributes(&mut self, list: AttrList) {
        if self.seen_lists.insert(list) {
            let attributes = self.ctx.attributes(list);
            self.group(attributes.function);
            for &set in attributes.params.iter().chain([&attributes.ret, &attributes.function]) {
                for attribute in self.ctx.attrs(set) {
                    if let Attribute::Keyword(_, AttrValue::Type(ty)) = attribute {
                        self.ty(*ty);
                    }
                }
            }
        }
    }

    fn group(&mut self, set: AttrSet) {
        if set != AttrSet::EMPTY {
            self.groups.insert(set);
        }
    }

    #[inline]
    fn value(&mut self, value: Value) {
        if let Some(constant) = value.as_const() {
            self.constant(constant);
        }
    }

    fn constant(&mut self, id: Const) {
        let constant = self.ctx.constant(id);
        self.ty(constant.ty);
        match &constant.kind {
            ConstKind::Metadata(node) => self.roots.push(*node),
            kind if kind.operands().is_empty() || !self.seen_constants.insert(id) => {}
            kind => {
                if let ConstKind::Expr(expr) = kind {
                    self.operation(expr.op);
                }
                kind.operands().iter().for_each(|&operand| self.constant(operand));
            }
        }
    }

    #[inline]
    fn ty(&mut self, ty: Type) {
        if !ty.is_scalar() && ty != Type::VOID && self.types.insert(ty) {
            self.members(ty);
        }
    }

    fn members(&mut self, ty: Type) {
        match self.ctx.type_kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => self.ty(element),
            TypeKind::Struct(inner) => inner.fields.iter().for_each(|&field| self.ty(field)),
            TypeKind::Function(inner) => [inner.ret].iter().chain(&inner.params).for_each(|&part| self.ty(part)),
            TypeKind::TargetExt(inner) => inner.types.iter().for_each(|&part| self.ty(part)),
            _ => {}
        }
    }
}
