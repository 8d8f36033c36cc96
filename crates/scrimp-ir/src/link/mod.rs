//! Links modules that share a [`Context`](crate::Context) into one, in time that is linear in their size.
//!
//! `resolve` chooses the definition behind each name and `names` what each local is called. This file then moves
//! everything over, and `flags` merges the module flags.

mod flags;
mod names;
mod resolve;

use bstr::{BStr, BString, ByteSlice};
use cranelift_entity::{EntityRef, SecondaryMap};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{
    CastOp, Const, ConstKind, ConstMapper, Context, Flags, Global, GlobalId, GlobalKind, Md, MdData, Module,
    ModuleView, Op, Str, Type,
};
use resolve::{Fate, Resolution};

/// Stands between the module-level assembly of two inputs. Every assembler reads it as a comment.
const ASSEMBLY_SEPARATOR: &str = "# ---- next module ----\n";

/// A verified module to be linked.
#[derive(Debug)]
pub struct LinkInput {
    /// What messages call it.
    pub name: String,
    pub module: Module,
    /// Definitions that do not prevail, as a real linker has decided. They count as declarations.
    pub overridden: FxHashSet<GlobalId>,
}

impl LinkInput {
    /// An input whose definitions all compete by their linkage.
    pub fn new(name: impl Into<String>, module: Module) -> LinkInput {
        LinkInput { name: name.into(), module, overridden: FxHashSet::default() }
    }
}

/// The result of linking.
#[derive(Debug)]
pub struct Linked {
    pub module: Module,
    /// For each global of the result, the position of the input that it came from.
    pub origins: SecondaryMap<GlobalId, usize>,
}

/// Why modules cannot be linked. `first` and `second` are the names of inputs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("there is no module to link")]
    NoInput,
    #[error("`{symbol}` is defined in both {first} and {second}")]
    Duplicate { symbol: BString, first: String, second: String },
    #[error("`{symbol}` {what} {first} and {second}")]
    Mismatch { symbol: BString, what: &'static str, first: String, second: String },
    #[error("{first} is for {first_target}, but {second} is for {second_target}")]
    Target { first: String, first_target: String, second: String, second_target: String },
    #[error("{first} and {second} were compiled with different values of `{flag}`")]
    Flag { flag: BString, first: String, second: String },
    #[error("assembly in {input} names the local `{symbol}`, but another input has that name too; rename one of them")]
    PinnedLocal { symbol: BString, input: String },
}

/// Links modules. Where linkage leaves a choice, the earliest definition wins.
pub fn link_modules(mut inputs: Vec<LinkInput>) -> Result<Linked, LinkError> {
    let first = &inputs.first().ok_or(LinkError::NoInput)?.module;
    let mut module = Module::new(first.ctx.clone());
    module.source_filename = first.source_filename.clone();
    choose_target(&inputs, &mut module)?;
    inputs.iter_mut().for_each(|input| input.module.keep_promises());

    let resolution = Resolution::new(&inputs, &module.layout)?;
    let renamed = names::clashing_locals(&inputs, &resolution)?;
    let plans = plan(&inputs, &resolution, &mut module);
    inputs.par_iter_mut().zip(&plans).for_each(|(input, plan)| plan.rewrite(&mut input.module));

    let mut origins = SecondaryMap::new();
    let mut late_names = Vec::new();
    let appended = resolution.appended(&inputs);
    for (index, (input, plan)) in inputs.iter_mut().zip(&plans).enumerate() {
        for old in input.module.global_ids() {
            let Place { address, definition } = plan.places[old];
            let own = input.module[old].clone();
            let body = input.module.take_body(old);
            let fate = resolution.fates[index][old];
            if let (Fate::Chosen, Some((id, _))) = (fate.kind, address) {
                let mut merged = resolution.merged(&module.ctx, own.clone(), fate.defines);
                if let Some(&content) = appended.get(&own.name) {
                    merged.value_type = module.ctx.constant(content).ty;
                    merged.operands_mut().for_each(|init| *init = content);
                }
                module.define_global(id, merged);
                origins[id] = index;
            }
            if let Some(id) = definition.filter(|_| fate.kind == Fate::Local || fate.hidden_copy) {
                let mut local = Global { comdat: own.comdat.filter(|_| fate.defines && !fate.hidden_copy), ..own };
                if fate.hidden_copy {
                    local.make_internal();
                }
                if fate.hidden_copy || renamed.contains(&(index, old)) {
                    late_names.push((id, std::mem::replace(&mut local.name, Str::EMPTY), index));
                }
                module.define_global(id, local);
                origins[id] = index;
            }
            if let Some((mut body, id)) = body.zip(definition) {
                body.id = id;
                module.set_body(body);
            }
        }
        move_metadata(&mut input.module, &mut module);
        append_assembly(&mut module.assembly, &input.module.assembly);
    }
    for (id, name, index) in late_names {
        let wanted = module.ctx.intern([module.ctx.text(name), format!(".{index}").as_bytes()].concat());
        module.rename(id, wanted);
    }
    flags::merge(&inputs, &mut module)?;
    Ok(Linked { module, origins })
}

impl ModuleView {
    /// The module-level assembly of each input that was linked. Each starts from the assembler's initial state.
    pub fn assembly_blocks(&self) -> impl Iterator<Item = &BStr> {
        self.assembly.split_str(ASSEMBLY_SEPARATOR).filter(|block| !block.is_empty()).map(BStr::new)
    }
}

fn append_assembly(all: &mut BString, block: &[u8]) {
    if block.is_empty() {
        return;
    }
    if !all.is_empty() {
        all.extend_from_slice(ASSEMBLY_SEPARATOR.as_bytes());
    }
    all.extend_from_slice(block);
    if !block.ends_with(b"\n") {
        all.push(b'\n');
    }
}

/// Compilers spell one target in many ways (`riscv32`, `riscv32-unknown-elf`), so only the machines are compared.
fn choose_target(inputs: &[LinkInput], module: &mut Module) -> Result<(), LinkError> {
    let machine = |input: &LinkInput| match input.module.triple.split('-').next().unwrap_or_default() {
        "arm64" => "aarch64".to_owned(),
        "i386" | "i486" | "i586" => "i686".to_owned(),
        name if name.starts_with("arm") || name.starts_with("thumb") => "arm".to_owned(),
        name => name.to_owned(),
    };
    let memory = |input: &LinkInput| (input.module.layout.big_endian, input.module.layout.pointer_bits(0));
    let conflict = |first: &LinkInput, second: &LinkInput, describe: fn(&Module) -> &str| LinkError::Target {
        first: first.name.clone(),
        first_target: describe(&first.module).into(),
        second: second.name.clone(),
        second_target: describe(&second.module).into(),
    };
    let mut with_triple = inputs.iter().filter(|input| !input.module.triple.is_empty());
    if let Some(first) = with_triple.next() {
        if let Some(other) = with_triple.find(|other| machine(other) != machine(first)) {
            return Err(conflict(first, other, |module| &module.triple));
        }
        module.triple = first.module.triple.clone();
    }
    let mut with_layout = inputs.iter().filter(|input| !input.module.layout.text().is_empty());
    if let Some(first) = with_layout.next() {
        if let Some(other) = with_layout.find(|other| memory(other) != memory(first)) {
            return Err(conflict(first, other, |module| module.layout.text()));
        }
        module.layout = first.module.layout.clone();
    }
    Ok(())
}

/// Where a global of an input goes.
#[derive(Clone, Copy, Default)]
struct Place {
    /// What its name now means, and in which address space.
    address: Option<(GlobalId, u32)>,
    /// Where its own definition goes, if that is kept.
    definition: Option<GlobalId>,
}

/// How the ids of one input translate.
struct Plan {
    places: SecondaryMap<GlobalId, Place>,
    first_node: usize,
}

fn plan(inputs: &[LinkInput], resolution: &Resolution, module: &mut Module) -> Vec<Plan> {
    let mut plans = Vec::with_capacity(inputs.len());
    let mut first_node = 0;
    for (input, fates) in inputs.iter().zip(&resolution.fates) {
        let mut places = SecondaryMap::new();
        for (old, global) in input.module.globals() {
            let fate = fates[old];
            let id = (fate.kind != Fate::Dropped).then(|| module.reserve_global());
            let definition = match fate.kind {
                _ if fate.hidden_copy => Some(module.reserve_global()),
                Fate::Chosen if !fate.defines => None,
                _ => id,
            };
            places[old] = Place { address: id.map(|id| (id, global.addr_space)), definition };
        }
        plans.push(Plan { places, first_node });
        first_node += input.module.metadata.count();
    }
    for (index, input) in inputs.iter().enumerate() {
        for (old, global) in input.module.globals().filter(|(_, global)| resolve::is_shared(global)) {
            let (owner, chosen) = resolution.chosen(global.name);
            plans[index].places[old].address = plans[owner].places[chosen].address;
        }
    }
    plans
}

impl Plan {
    fn node(&self, old: Md) -> Md {
        Md::new(self.first_node + old.index())
    }

    /// With `own`, a global stands for this input's definition of it even if another prevails.
    fn leaf(&self, ctx: &Context, leaf: Const, own: bool) -> Const {
        let ty = ctx.constant(leaf).ty;
        match ctx.constant(leaf).kind {
            ConstKind::Global(old) => match self.places[old] {
                Place { definition: Some(id), .. } if own => ctx.make_const(ty, ConstKind::Global(id)),
                Place { address: Some((id, space)), .. } => {
                    let address = ctx.make_const(Type::ptr(space), ConstKind::Global(id));
                    let cast = || ctx.expr(Op::Cast(CastOp::AddrSpaceCast), Flags::empty(), ty, &[address]);
                    if Type::ptr(space) == ty { address } else { cast() }
                }
                Place { address: None, .. } => ctx.zero(ty),
            },
            ConstKind::BlockAddress { function, block } => match self.places[function].definition {
                Some(function) => ctx.make_const(ty, ConstKind::BlockAddress { function, block }),
                // Only the dropped body could have jumped there.
                None => ctx.expr(Op::Cast(CastOp::IntToPtr), Flags::empty(), ty, &[ctx.int(Type::I32, 1)]),
            },
            ConstKind::Metadata(node) => ctx.make_const(ty, ConstKind::Metadata(self.node(node))),
            _ => leaf,
        }
    }

    /// Makes everything in `module` speak of the result's globals and metadata.
    fn rewrite(&self, module: &mut Module) {
        let ctx = &*module.ctx.clone();
        let mut by_name = ConstMapper::new(ctx, |leaf| self.leaf(ctx, leaf, false));
        let mut by_definition = ConstMapper::new(ctx, |leaf| self.leaf(ctx, leaf, true));
        for id in module.global_ids() {
            let global = &mut module[id];
            let is_alias = matches!(global.kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_));
            for operand in global.operands_mut() {
                *operand = if is_alias { by_definition.map(*operand) } else { by_name.map(*operand) };
            }
            let pairs: Vec<_> =
                ctx.attached(global.attachments).iter().map(|&(kind, node)| (kind, self.node(node))).collect();
            global.attachments = ctx.attach(&pairs);
        }
        for body in module.bodies.iter_mut().filter(|body| self.places[body.id].definition.is_some()) {
            body.map_constants(|constant| by_name.map(constant));
            body.map_metadata(|node| self.node(node));
        }
        for node in (0..module.metadata.count()).map(Md::new) {
            match &mut module.metadata[node] {
                MdData::Const(constant) => *constant = by_name.map(*constant),
                data => data.for_each_ref_mut(|target| *target = self.node(*target)),
            }
        }
        module.named_metadata.values_mut().flatten().for_each(|node| *node = self.node(*node));
    }
}

fn move_metadata(from: &mut Module, to: &mut Module) {
    for node in (0..from.metadata.count()).map(Md::new) {
        to.metadata.add(std::mem::replace(&mut from.metadata[node], MdData::String(Str::EMPTY)));
    }
    for (&name, nodes) in &from.named_metadata {
        to.named_metadata.entry(name).or_default().extend(nodes);
    }
}
