//! Writes code and data into an [`Assembly`].

mod code;
pub mod data;
pub mod sections;

use bstr::ByteSlice;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use scrimp_ir::{self as ir, GlobalId, GlobalKind, Linkage, ModuleView};
use scrimp_mc::{Assembly, Binding, Definition, SectionSpec, SymbolId, SymbolKind, Visibility};

use crate::debug::Describer;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::program::{Program, Sym};
use crate::target::Target;

/// An assembly that holds the module-level assembly text, which comes before everything else.
pub fn start(module: &ModuleView, target: &Target) -> Result<Assembly> {
    let mut assembly = Assembly::new(target.isa, target.abi);
    assembly.file_name = Some(module.source_filename.to_vec()).filter(|name| !name.is_empty());
    for block in module.assembly_blocks() {
        let text = assembly.add_section(SectionSpec::named(".text"));
        assembly.assemble(block, text, target.isa).map_err(|error| assembly_error(&error, block))?;
    }
    Ok(assembly)
}

/// Quotes the faulty line, since the text has no file of its own.
fn assembly_error(error: &scrimp_mc::Error, text: &[u8]) -> Error {
    let line = error.origin.and_then(|origin| {
        text.lines().nth(origin.line as usize - 1).map(|line| (origin.line, line.trim_ascii().as_bstr()))
    });
    Error::new(match line {
        Some((number, line)) => format!("{}, in line {number} of the assembly text: `{line}`", error.cause),
        None => format!("{}, in assembly text", error.cause),
    })
}

pub fn finish(assembly: Assembly, program: &Program, image: &Image) -> Result<Assembly> {
    let module = program.module;
    let mut emitter = Emitter {
        out: assembly,
        program,
        module,
        target: program.target,
        image,
        globals: SecondaryMap::new(),
        others: FxHashMap::default(),
        unique: 0,
        describer: Describer::new(program, image),
    };
    for (index, piece) in image.pieces.iter().enumerate() {
        emitter.piece(piece, image.pieces.get(index + 1)).map_err(|error| error.within(module.name(piece.unit.id)))?;
    }
    let takes_no_seat = |id: &GlobalId| program.pools.seats[*id].is_none_or(|seat| seat.is_shared);
    let others =
        module.globals().filter(|(_, global)| sections::is_emitted(global)).map(|(id, _)| id).filter(takes_no_seat);
    for id in program.pools.members.values().flatten().copied().chain(others) {
        emitter.global(id, &module[id]).map_err(|error| error.within(module.name(id)))?;
    }
    emitter.define_lost_labels();
    emitter.describer.finish(&mut emitter.out, |id| emitter.globals[id]);
    emitter.out.add_section(SectionSpec::named(".note.GNU-stack"));
    Ok(emitter.out)
}

struct Emitter<'a> {
    out: Assembly,
    program: &'a Program<'a>,
    module: &'a ModuleView,
    target: &'a Target,
    image: &'a Image<'a>,
    globals: SecondaryMap<GlobalId, Option<SymbolId>>,
    others: FxHashMap<Sym, SymbolId>,
    /// Counts the sections and assembly blocks that need a number of their own.
    unique: u32,
    describer: Describer<'a>,
}

impl Emitter<'_> {
    fn next_unique(&mut self) -> u32 {
        self.unique += 1;
        self.unique
    }

    fn symbol(&mut self, sym: Sym) -> SymbolId {
        let name = match sym {
            Sym::Global(id) => return self.globals[id].unwrap_or_else(|| self.declare(id)),
            _ if self.others.contains_key(&sym) => return self.others[&sym],
            Sym::Named(name) => self.module.ctx.text(name).to_vec(),
            Sym::Label(function, block) => format!(".Lblock.{}.{}", function.as_u32(), block.as_u32()).into(),
            Sym::Routine(index) => match &self.image.routine_names[index as usize] {
                Some(name) => format!("__scrimp.{name}").into(),
                None => format!(".Lshared.{index}").into(),
            },
        };
        let symbol = self.out.named_symbol(name);
        self.others.insert(sym, symbol);
        symbol
    }

    fn declare(&mut self, id: GlobalId) -> SymbolId {
        let global = &self.module[id];
        let id_in_file = self.out.named_symbol(sections::symbol_name(self.module, id));
        self.globals[id] = Some(id_in_file);
        let (symbol, is_defined) = (self.out.symbol_mut(id_in_file), sections::is_emitted(global));
        if global.thread_local.is_some() {
            symbol.kind = SymbolKind::Tls;
        }
        // Assembly text may define what the IR only declares, or say more of what it defines.
        symbol.binding = match global.linkage {
            Linkage::ExternWeak if symbol.definition == Definition::Undefined => Binding::Weak,
            _ if !is_defined || global.linkage.is_local() || symbol.binding == Binding::Weak => symbol.binding,
            Linkage::External | Linkage::Common | Linkage::Appending => Binding::Global,
            _ => Binding::Weak,
        };
        symbol.visibility = match global.visibility {
            ir::Visibility::Default => symbol.visibility,
            ir::Visibility::Hidden => Visibility::Hidden,
            ir::Visibility::Protected => Visibility::Protected,
        };
        id_in_file
    }

    /// The symbol of something that is about to be defined.
    fn define(&mut self, sym: Sym, kind: SymbolKind) -> Result<SymbolId> {
        let id = self.symbol(sym);
        let symbol = self.out.symbol_mut(id);
        if symbol.definition != Definition::Undefined {
            return Err(Error::new("assembly text defines this symbol too"));
        }
        if symbol.kind != SymbolKind::Tls {
            symbol.kind = kind;
        }
        Ok(id)
    }

    fn global(&mut self, id: GlobalId, global: &ir::Global) -> Result<()> {
        match &global.kind {
            GlobalKind::Function(_) => Ok(()),
            GlobalKind::Variable(variable) => self.variable(id, global, variable),
            GlobalKind::Alias(target) => self.alias(id, *target, SymbolKind::Unknown),
            GlobalKind::IFunc(resolver) => self.alias(id, *resolver, SymbolKind::IndirectFunction),
        }
    }

    /// A block whose address is taken but never jumped to gets its function's address.
    fn define_lost_labels(&mut self) {
        let lost = |(&sym, &label): (&Sym, &SymbolId)| match sym {
            Sym::Label(function, _) if self.out.symbol(label).definition == Definition::Undefined => {
                Some((label, function))
            }
            _ => None,
        };
        let mut labels: Vec<_> = self.others.iter().filter_map(lost).collect();
        labels.sort_unstable();
        for (label, function) in labels {
            self.out.symbol_mut(label).definition = Definition::Alias(self.symbol(Sym::Global(function)), 0);
        }
    }
}
