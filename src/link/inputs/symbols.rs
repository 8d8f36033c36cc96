//! What an object defines and needs, in the same terms for machine code and for IR.

use object::{Object as _, ObjectSymbol as _};
use rustc_hash::FxHashSet;
use scrimp_ir::{Context, Global, GlobalKind, Linkage, Module, Str};
use scrimp_mc::{self as mc, Abi, Assembly};

use super::object::Elf;
use crate::target::Target;

/// The symbols that other objects can see.
#[derive(Default)]
pub struct Symbols {
    pub definitions: Vec<Definition>,
    pub references: Vec<Reference>,
    /// Every name that module-level assembly defines, local ones included.
    pub assembly_labels: Vec<Str>,
    /// The calling convention, if the object is IR.
    pub abi: Abi,
}

pub struct Definition {
    pub name: Str,
    pub strength: Strength,
    pub kind: Kind,
    pub is_hidden: bool,
    /// The section that the program asked for.
    pub section: Option<Str>,
}

pub struct Reference {
    pub name: Str,
    pub is_weak: bool,
    pub is_thread_local: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    Strong,
    Weak,
    Common,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Code,
    Constant,
    Data,
    Zeros,
    ThreadLocal,
}

impl Kind {
    /// How the names of its sections can start. The first is the usual one.
    pub fn section_families(self) -> &'static [&'static str] {
        match self {
            Kind::Code => &[".text"],
            Kind::Constant => &[".rodata", ".srodata", ".data.rel.ro"],
            Kind::Data => &[".data", ".sdata"],
            Kind::Zeros => &[".bss", ".sbss"],
            Kind::ThreadLocal => &[".tdata", ".tbss"],
        }
    }

    fn of(ctx: &Context, global: &Global) -> Kind {
        match &global.kind {
            _ if global.thread_local.is_some() => Kind::ThreadLocal,
            GlobalKind::Variable(variable) if variable.constant => Kind::Constant,
            GlobalKind::Variable(variable) if variable.init.is_some_and(|init| ctx.is_zero(init)) => Kind::Zeros,
            GlobalKind::Variable(_) => Kind::Data,
            _ => Kind::Code,
        }
    }
}

impl Symbols {
    pub(super) fn of_elf(ctx: &Context, elf: &Elf<'_>) -> Symbols {
        let mut symbols = Symbols::default();
        for symbol in elf.symbols().filter(|symbol| !symbol.is_local()) {
            let name = ctx.intern(symbol.name_bytes().unwrap_or_default());
            symbols.add_plain(name, !symbol.is_undefined(), symbol.is_weak(), symbol.is_common());
        }
        symbols
    }

    pub(super) fn of_module(module: &Module) -> Symbols {
        let target = Target::of_module(module);
        let mut symbols = Symbols { abi: target.abi, ..Symbols::default() };
        symbols.add_assembly(module, target);
        let labels: FxHashSet<Str> = symbols.assembly_labels.iter().copied().collect();
        for (id, global) in module.globals().filter(|(_, global)| !global.linkage.is_local()) {
            let (name, kind) = (global.name(), Kind::of(&module.ctx, global));
            if name.is_empty() || module.name(id).starts_with(b"llvm.") || labels.contains(&name) {
                continue;
            }
            if global.is_declaration() || global.linkage == Linkage::AvailableExternally {
                let is_weak = global.linkage == Linkage::ExternWeak;
                symbols.references.push(Reference { name, is_weak, is_thread_local: kind == Kind::ThreadLocal });
                continue;
            }
            let is_shared = global.comdat.is_some_and(|comdat| comdat.kind != scrimp_ir::ComdatKind::NoDeduplicate);
            let strength = match global.linkage {
                Linkage::Common => Strength::Common,
                Linkage::External if !is_shared => Strength::Strong,
                _ => Strength::Weak,
            };
            let is_hidden = global.visibility == scrimp_ir::Visibility::Hidden;
            symbols.definitions.push(Definition { name, strength, kind, is_hidden, section: global.section });
        }
        symbols
    }

    fn add_assembly(&mut self, module: &Module, target: Target) {
        let mut assembly = Assembly::new(target.isa, target.abi);
        let text = assembly.add_section(mc::SectionSpec::named(".text"));
        for block in module.assembly_blocks() {
            // The back end assembles the text again, and reports its errors in full.
            let _ = assembly.assemble(block, text, target.isa);
        }
        for (_, text, symbol) in assembly.named_symbols() {
            let (name, is_defined) = (module.ctx.intern(text), symbol.definition != mc::Definition::Undefined);
            self.assembly_labels.extend(is_defined.then_some(name));
            let is_in_ir = module.find(text).is_some_and(|id| !module[id].is_declaration());
            if if is_defined { symbol.binding != mc::Binding::Local } else { !is_in_ir } {
                let is_common = matches!(symbol.definition, mc::Definition::Common { .. });
                self.add_plain(name, is_defined, symbol.binding == mc::Binding::Weak, is_common);
            }
        }
    }

    fn add_plain(&mut self, name: Str, is_defined: bool, is_weak: bool, is_common: bool) {
        let strength = match (is_common, is_weak) {
            (true, _) => Strength::Common,
            (_, true) => Strength::Weak,
            _ => Strength::Strong,
        };
        match is_defined {
            true => {
                self.definitions.push(Definition { name, strength, kind: Kind::Code, is_hidden: false, section: None })
            }
            false => self.references.push(Reference { name, is_weak, is_thread_local: false }),
        }
    }

    /// The names that are defined.
    pub fn defined(&self) -> impl Iterator<Item = Str> {
        self.definitions.iter().map(|definition| definition.name)
    }

    pub(super) fn defines_all_of(&self, other: &Symbols) -> bool {
        let defined: FxHashSet<Str> = self.defined().collect();
        // Code generators add weak symbols of their own, such as `DW.ref.__gxx_personality_v0`.
        other.definitions.iter().all(|found| found.strength == Strength::Weak || defined.contains(&found.name))
    }
}
