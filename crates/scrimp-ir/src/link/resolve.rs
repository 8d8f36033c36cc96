//! Chooses the definition behind each name, as a linker of ELF objects would.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{LinkError, LinkInput};
use crate::{
    Align, Attachments, ComdatKind, Const, Context, DataLayout, FunctionInfo, Global, GlobalId, GlobalKind, Linkage,
    Str, Type, TypeKind, UnnamedAddr, Variable, Visibility,
};

/// What becomes of a global of an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Fate {
    /// Another global of its name stands for it.
    #[default]
    Dropped,
    /// It stands for all globals of its name.
    Chosen,
    /// No other input can name it.
    Local,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outcome {
    pub kind: Fate,
    /// Whether it is a definition that is neither overridden nor in a discarded comdat.
    pub defines: bool,
    /// Whether the definition has lost its name, but stays as a local because an alias needs it.
    pub hidden_copy: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    Available,
    Weak,
    Common,
    Strong,
}

/// What all the globals of one name add up to.
struct Symbol {
    chosen: (usize, GlobalId),
    strength: Strength,
    visibility: Visibility,
    unnamed_addr: UnnamedAddr,
    common_align: Option<Align>,
    all_dso_local: bool,
    all_constant: bool,
    all_extern_weak: bool,
    any_weak: bool,
}

pub(super) struct Resolution {
    symbols: FxHashMap<Str, Symbol>,
    pub fates: Vec<SecondaryMap<GlobalId, Outcome>>,
    /// The members of appending arrays that stay.
    appending: IndexMap<Str, Vec<(usize, GlobalId, u64)>, FxBuildHasher>,
}

/// Whether other inputs can name the global.
pub(super) fn is_shared(global: &Global) -> bool {
    !global.linkage.is_local() && !global.name.is_empty()
}

impl Resolution {
    pub fn new(inputs: &[LinkInput], layout: &DataLayout) -> Result<Resolution, LinkError> {
        let mut resolution =
            Resolution { symbols: FxHashMap::default(), fates: Vec::new(), appending: IndexMap::default() };
        let comdat_owners = choose_comdats(inputs, layout);
        for (index, input) in inputs.iter().enumerate() {
            let mut fates = SecondaryMap::new();
            for (id, global) in input.module.globals() {
                let discarded = global.comdat.is_some_and(|comdat| {
                    comdat.kind != ComdatKind::NoDeduplicate
                        && comdat_owners.get(&comdat.name).map(|owner| owner.0) != Some(index)
                });
                let defines = !global.is_declaration() && !discarded && !input.overridden.contains(&id);
                let kind = if is_shared(global) { Fate::Dropped } else { Fate::Local };
                fates[id] = Outcome { kind, defines, hidden_copy: false };
                if is_shared(global) {
                    resolution.add(inputs, layout, (index, id), defines)?;
                }
            }
            resolution.fates.push(fates);
        }
        for (index, input) in inputs.iter().enumerate() {
            for (id, global) in input.module.globals().filter(|(_, global)| is_shared(global)) {
                if resolution.chosen(global.name) == (index, id) {
                    resolution.fates[index][id].kind = Fate::Chosen;
                }
            }
            resolution.keep_aliased(index, input);
            resolution.gather_appending(index, input);
        }
        Ok(resolution)
    }

    fn add(
        &mut self,
        inputs: &[LinkInput],
        layout: &DataLayout,
        place: (usize, GlobalId),
        defines: bool,
    ) -> Result<(), LinkError> {
        let module = &inputs[place.0].module;
        let (ctx, global) = (&*module.ctx, &module[place.1]);
        let strength = match global.linkage {
            _ if !defines => Strength::Declared,
            Linkage::AvailableExternally => Strength::Available,
            Linkage::Common => Strength::Common,
            Linkage::External => Strength::Strong,
            _ => Strength::Weak,
        };
        let symbol = self.symbols.entry(global.name).or_insert(Symbol {
            chosen: place,
            strength,
            visibility: global.visibility,
            unnamed_addr: global.unnamed_addr,
            common_align: None,
            all_dso_local: true,
            all_constant: true,
            all_extern_weak: true,
            any_weak: false,
        });
        if symbol.visibility == Visibility::Default || global.visibility == Visibility::Hidden {
            symbol.visibility = global.visibility;
        }
        symbol.unnamed_addr = symbol.unnamed_addr.min(global.unnamed_addr);
        symbol.all_dso_local &= global.dso_local;
        symbol.all_constant &=
            global.as_variable().is_some_and(|variable| variable.constant && global.is_declaration());
        symbol.all_extern_weak &= global.linkage == Linkage::ExternWeak;
        symbol.any_weak |= matches!(global.linkage, Linkage::WeakAny | Linkage::WeakOdr);
        if global.linkage == Linkage::Common {
            let align = global.align.unwrap_or_else(|| layout.preferred_align(ctx, global.value_type));
            symbol.common_align = symbol.common_align.max(Some(align));
        }
        if symbol.chosen == place {
            return Ok(());
        }

        let rival = &inputs[symbol.chosen.0].module[symbol.chosen.1];
        let names =
            || (module.name(place.1).into(), inputs[symbol.chosen.0].name.clone(), inputs[place.0].name.clone());
        let appended =
            |global: &Global| ctx.member_type(global.value_type, 0).filter(|_| global.linkage == Linkage::Appending);
        let mismatch = if rival.thread_local.is_some() != global.thread_local.is_some() {
            Some("is thread-local in only one of")
        } else {
            (appended(rival) != appended(global)).then_some("has members of different types in")
        };
        if let Some(what) = mismatch {
            let (symbol, first, second) = names();
            return Err(LinkError::Mismatch { symbol, what, first, second });
        }
        if strength == Strength::Strong && symbol.strength == Strength::Strong {
            let (symbol, first, second) = names();
            return Err(LinkError::Duplicate { symbol, first, second });
        }
        let breaks_tie = match strength {
            Strength::Common => layout.size_of(ctx, global.value_type) > layout.size_of(ctx, rival.value_type),
            // A true declaration says what holds for any definition.
            Strength::Declared => global.is_declaration() && !rival.is_declaration(),
            _ => false,
        };
        if strength > symbol.strength || strength == symbol.strength && breaks_tie {
            (symbol.chosen, symbol.strength) = (place, strength);
        }
        Ok(())
    }

    /// An alias names a place in its own input, so what it points to outlives the loss of its name.
    fn keep_aliased(&mut self, index: usize, input: &LinkInput) {
        let (module, fates) = (&input.module, &mut self.fates[index]);
        let is_kept = |fate: Outcome| fate.kind == Fate::Local || fate.kind == Fate::Chosen && fate.defines;
        let mut pending: Vec<GlobalId> = module.globals().map(|(id, _)| id).filter(|&id| is_kept(fates[id])).collect();
        while let Some(id) = pending.pop() {
            let (GlobalKind::Alias(target) | GlobalKind::IFunc(target)) = module[id].kind else { continue };
            module.ctx.for_each_global(target, |target| {
                if !is_kept(fates[target]) && !fates[target].hidden_copy && !module[target].is_declaration() {
                    fates[target].hidden_copy = true;
                    pending.push(target);
                }
            });
        }
    }

    fn gather_appending(&mut self, index: usize, input: &LinkInput) {
        let (module, ctx) = (&input.module, &*input.module.ctx);
        for (id, global) in module.globals().filter(|(_, global)| global.linkage == Linkage::Appending) {
            let Some(content) = global.operands().next() else { continue };
            let has_keys = module.name(id) == "llvm.global_ctors" || module.name(id) == "llvm.global_dtors";
            // A constructor that initializes a variable goes wherever that variable's definition goes.
            let stays = |&position: &u64| {
                let key = ctx.member(content, position).and_then(|entry| ctx.as_global(ctx.member(entry, 2)?));
                key.filter(|&key| has_keys && !module[key].is_declaration()).is_none_or(|key| {
                    let fate = self.fates[index][key];
                    fate.defines && fate.kind != Fate::Dropped
                })
            };
            let count = if ctx.is_zero(content) { 0 } else { ctx.member_count(global.value_type).unwrap_or(0) };
            let kept: Vec<_> = (0..count).filter(stays).map(|position| (index, id, position)).collect();
            self.appending.entry(global.name).or_default().extend(kept);
        }
    }

    /// The global that stands for all of this name.
    pub fn chosen(&self, name: Str) -> (usize, GlobalId) {
        self.symbols[&name].chosen
    }

    /// Whether any input defines or declares this name for others.
    pub fn is_taken(&self, name: Str) -> bool {
        self.symbols.contains_key(&name)
    }

    /// The whole content of each appending array.
    pub fn appended(&self, inputs: &[LinkInput]) -> FxHashMap<Str, Const> {
        let ctx = &inputs[0].module.ctx;
        let member = |&(index, id, position): &(usize, GlobalId, u64)| {
            ctx.member(inputs[index].module[id].operands().next()?, position)
        };
        let join = |(&name, places): (&Str, &Vec<_>)| {
            let (index, id) = self.symbols.get(&name)?.chosen;
            let members: Vec<Const> = places.iter().filter_map(member).collect();
            let element = ctx.member_type(inputs[index].module[id].value_type, 0)?;
            Some((name, ctx.aggregate(ctx.array_type(element, members.len() as u64), members)))
        };
        self.appending.iter().filter_map(join).collect()
    }

    /// A chosen global, with what the others of its name add to it.
    pub fn merged(&self, ctx: &Context, mut global: Global, defines: bool) -> Global {
        let symbol = &self.symbols[&global.name];
        (global.visibility, global.unnamed_addr) = (symbol.visibility, symbol.unnamed_addr);
        if !defines {
            if !global.is_declaration() {
                forget_definition(ctx, &mut global);
            }
            global.linkage = if symbol.all_extern_weak { Linkage::ExternWeak } else { Linkage::External };
            global.dso_local = symbol.all_dso_local;
            global.as_variable_mut().into_iter().for_each(|variable| variable.constant = symbol.all_constant);
        }
        match global.linkage {
            Linkage::LinkOnceAny if symbol.any_weak => global.linkage = Linkage::WeakAny,
            Linkage::LinkOnceOdr if symbol.any_weak => global.linkage = Linkage::WeakOdr,
            Linkage::Common => global.align = symbol.common_align,
            _ => {}
        }
        global.dso_local |= global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
        global
    }
}

fn forget_definition(ctx: &Context, global: &mut Global) {
    (global.comdat, global.section, global.align, global.attachments) = (None, None, None, Attachments::EMPTY);
    global.kind = match &global.kind {
        GlobalKind::Function(info) => {
            GlobalKind::Function(FunctionInfo { conv: info.conv, attrs: info.attrs, ..FunctionInfo::default() })
        }
        _ if matches!(ctx.type_kind(global.value_type), TypeKind::Function(_)) => {
            GlobalKind::Function(FunctionInfo::default())
        }
        _ => GlobalKind::Variable(Variable::default()),
    };
}

/// The input whose group of each name is kept, and the size of that group's key.
fn choose_comdats(inputs: &[LinkInput], layout: &DataLayout) -> FxHashMap<Str, (usize, u64)> {
    let mut owners = FxHashMap::default();
    for (index, input) in inputs.iter().enumerate() {
        let members = || input.module.globals().filter_map(|(id, global)| Some((id, global, global.comdat?)));
        let groups_with = |overridden: bool| -> FxHashSet<Str> {
            let matching =
                members().filter(|(id, global, _)| is_shared(global) && input.overridden.contains(id) == overridden);
            matching.map(|(.., comdat)| comdat.name).collect()
        };
        let (losing, prevailing) = (groups_with(true), groups_with(false));
        for (_, global, comdat) in
            members().filter(|(.., comdat)| prevailing.contains(&comdat.name) || !losing.contains(&comdat.name))
        {
            let by_size = comdat.kind == ComdatKind::Largest && global.name == comdat.name;
            let size = layout.size_of(&input.module.ctx, if by_size { global.value_type } else { Type::VOID });
            let owner = owners.entry(comdat.name).or_insert((index, size));
            if size > owner.1 {
                *owner = (index, size);
            }
        }
    }
    owners
}
