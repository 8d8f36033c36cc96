//! Compiles the bitcode of a link.
//!
//! Code generation calls helpers such as `memcpy` that the IR never named. If bitcode defines one, it has by then been
//! hidden, dropped or never loaded. So the link starts over with that symbol as a root, and pays for no other helper.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Module, Str};
use scrimp_mc::{Assembly, Binding, Definition};
use scrimp_opt::Effort;
use scrimp_riscv::{Options, SectionPolicy};

use super::inputs::Object;
use super::resolve::Resolution;
use super::savings::History;
use super::{Failure, Link};
use crate::system::progress;
use crate::{Diagnostic, Result, bug, pipeline};

/// The machine code of the whole program.
pub struct Compiled {
    pub elf: Vec<u8>,
    /// The earliest input that went into it.
    pub first_object: usize,
}

impl Link<'_> {
    /// Compiles the bitcode that the linker loads, if there is any.
    pub(super) fn compile_program(&mut self) -> Result<Option<Compiled>, Failure> {
        let mut needed: Vec<Str> = Vec::new();
        // Finding out which helpers are needed is not worth a long search for bytes.
        let helpers: FxHashSet<Str> =
            scrimp_riscv::runtime_functions().iter().map(|name| self.inputs.ctx.intern(name)).collect();
        let defines_helper = |object: &Object| object.symbols().defined().any(|name| helpers.contains(&name));
        let mut effort = match self.inputs.bitcode().any(|(_, object)| defines_helper(object)) {
            true => Effort::Quick,
            false => self.settings.options.effort,
        };
        loop {
            self.compile_loners()?;
            if self.inputs.bitcode().next().is_none() {
                return Ok(None);
            }
            let resolution = self.resolve(&needed)?;
            let Some(&first_object) = resolution.loaded.iter().min() else { return Ok(None) };
            let options = Options { effort, whole_program: self.line.makes_executable(), ..self.back_end_options() };
            let explain = |link: &mut Self, error| link.explain(error, &options, |link| link.merge(&resolution));
            let mut assembly = self.generate(&resolution, &options).map_err(|error| explain(self, error))?;
            let missing = self.missing_symbols(&assembly, &resolution)?;
            let count = needed.len();
            let missing: Vec<Str> = missing.into_iter().filter(|name| !needed.contains(name)).collect();
            needed.extend(missing);
            if needed.len() > count
                || std::mem::replace(&mut effort, self.settings.options.effort) != self.settings.options.effort
            {
                continue;
            }
            self.keep_members_loaded(&mut assembly, &resolution);
            let elf = pipeline::object_file(&assembly).map_err(|error| explain(self, error))?;
            return Ok(Some(Compiled { elf, first_object }));
        }
    }

    fn generate(&mut self, resolution: &Resolution, options: &Options) -> Result<Assembly> {
        let mut module = self.merge(resolution)?;
        self.save_temporary("merged.ll", || scrimp_llvm::print::module(&module))?;
        let format = self.settings.remarks.filter(|_| options.effort == self.settings.options.effort);
        let (merged, mut remarks) = (self.settings.report.as_ref().map(|_| module.clone()), Vec::new());
        let wanted = (merged.is_some() || format.is_some()).then_some(&mut remarks);
        progress::during(self.start, "optimizing", || pipeline::optimize_with_remarks(&mut module, options, wanted))?;
        if let Some(format) = format {
            pipeline::log(remarks.iter().map(|remark| format.line(remark)).collect());
        }
        if let Some(merged) = merged {
            let (optimized, options, resolution) = (module.clone(), options.clone(), resolution.clone());
            self.history = Some(History { merged, optimized, options, resolution, remarks });
        }
        self.save_temporary("optimized.ll", || scrimp_llvm::print::module(&module))?;
        progress::during(self.start, "generating code", || pipeline::generate_code(module, options))
    }

    /// If `error` is internal, leaves the module that caused it. That is read again, since a copy would cost every link.
    fn explain(
        &mut self,
        error: Diagnostic,
        options: &Options,
        module: impl FnOnce(&mut Self) -> Result<Module>,
    ) -> Diagnostic {
        let Some(Ok(module)) = error.is_internal().then(|| module(self)) else { return error };
        let singled_out = Vec::from_iter(self.singled_out.lock().expect("no holder panics").clone());
        let text = scrimp_llvm::print::module(&module);
        bug::save_module(error, &self.beside_output("crash.ll"), &text, options, &singled_out)
    }

    fn back_end_options(&self) -> Options {
        let (line, placement, found) = (&self.line, self.placement.clone(), self.singled_out.clone());
        let singled_out = Arc::new(move |section: &[u8]| {
            let is_singled_out = placement.singles_out(section);
            if is_singled_out {
                found.lock().expect("no holder panics").insert(String::from_utf8_lossy(section).into());
            }
            is_singled_out
        });
        let global_pointer = self.inputs.ctx.intern("__global_pointer$");
        Options {
            pic: (!line.has(&["relocatable"])).then(|| line.has(&["shared"]) || line.switch("pie") == Some(true)),
            relax: line.switch("relax").filter(|relax| !relax),
            relax_gp: self.linker.relaxes_gp(line) && self.inputs.is_wanted(global_pointer),
            // rustc's `-Z emit-stack-sizes` leaves no trace in bitcode, but its users must keep the section by name.
            stack_sizes: self.settings.options.stack_sizes || self.placement.mentions(".stack_sizes"),
            sections: SectionPolicy { function_sections: true, data_sections: true, singled_out: Some(singled_out) },
            ..self.settings.options.clone()
        }
    }

    /// Compiles on their own the modules that cannot share an object with the rest: those that the script picks by
    /// file name, and those whose assembly defines a name that another module has too, such as a weak default handler.
    fn compile_loners(&mut self) -> Result<()> {
        loop {
            let mut owners: FxHashMap<Str, usize> = FxHashMap::default();
            for (_, object) in self.inputs.bitcode() {
                let names: FxHashSet<Str> =
                    object.symbols().defined().chain(object.symbols().assembly_labels.iter().copied()).collect();
                names.into_iter().for_each(|name| *owners.entry(name).or_default() += 1);
            }
            let mut loners = Vec::new();
            for (index, object) in self.inputs.bitcode() {
                if self.inputs.files[object.file].args.is_empty() {
                    let error = Diagnostic::error("only a linker script names this bitcode").in_file(&object.name);
                    return Err(error.help("name the file on the command line instead of in `INPUT` or `GROUP`"));
                }
                let labels = &object.symbols().assembly_labels;
                if self.script.tells_apart(&object.name, &self.program_name).is_some()
                    || labels.iter().any(|name| owners[name] > 1)
                {
                    labels.iter().for_each(|name| *owners.entry(*name).or_default() -= 1);
                    loners.push(index);
                }
            }
            if loners.is_empty() {
                return Ok(());
            }
            let options = self.back_end_options();
            let mut references = Vec::new();
            for index in loners {
                let object = &mut self.inputs.objects[index];
                let name = object.name.clone();
                let compile = |mut module| {
                    pipeline::optimize(&mut module, &options)?;
                    pipeline::object_file(&pipeline::generate_code(module, &options)?)
                };
                if let Err(error) = object.make_native(&self.inputs.ctx, compile) {
                    let module = |link: &mut Self| link.inputs.objects[index].take_module(&link.inputs.ctx);
                    return Err(self.explain(error.in_file(name), &options, module));
                }
                references.extend(object.symbols().references.iter().map(|found| self.inputs.wraps.target(found.name)));
            }
            self.inputs.want(references)?;
        }
    }

    /// The symbols of bitcode that `assembly` turns out to need and lacks, directly or by way of native helpers.
    fn missing_symbols(&mut self, assembly: &Assembly, resolution: &Resolution) -> Result<Vec<Str>> {
        let ctx = self.inputs.ctx.clone();
        let references = resolution.loaded.iter().flat_map(|&index| &self.inputs.objects[index].symbols().references);
        let foreseen: FxHashSet<Str> = references.map(|reference| self.inputs.wraps.target(reference.name)).collect();
        let mut exported = FxHashSet::default();
        let mut reached = IndexSet::<Str>::default();
        for (_, name, symbol) in assembly.named_symbols() {
            let name = ctx.intern(name);
            match symbol.definition {
                Definition::Undefined => drop(reached.insert(self.inputs.wraps.target(name))),
                _ => exported.extend((symbol.binding != Binding::Local).then_some(name)),
            }
        }
        self.inputs.want(reached.iter().copied().collect())?;
        let bitcode = self.inputs.bitcode().flat_map(|(_, object)| object.symbols().defined());
        let in_bitcode: FxHashSet<Str> = bitcode.collect();
        // What the IR itself asked of native code has been followed already, and with more care.
        let is_native = |name: &Str| !in_bitcode.contains(name) || resolution.contested.contains(name);
        reached.retain(|name| !(foreseen.contains(name) && is_native(name) || resolution.overridden.contains(name)));

        let mut definers: FxHashMap<Str, Vec<&Object>> = FxHashMap::default();
        for object in self.inputs.native() {
            object.symbols().defined().for_each(|name| definers.entry(name).or_default().push(object));
        }
        let mut next = 0;
        while let Some(name) = reached.get_index(next) {
            let references = definers.get(name).into_iter().flatten().flat_map(|object| &object.symbols().references);
            reached.extend(references.map(|reference| self.inputs.wraps.target(reference.name)));
            next += 1;
        }
        Ok(reached.into_iter().filter(|name| in_bitcode.contains(name) && !exported.contains(name)).collect())
    }

    /// Names every symbol for which the bitcode loaded a native library member, even if the optimizer has removed the
    /// reference. The member may hold constructors, or the definition that overrode a weak one.
    pub(super) fn keep_members_loaded(&self, assembly: &mut Assembly, resolution: &Resolution) {
        let lazy = self.inputs.native().filter(|object| object.is_lazy);
        let offered: FxHashSet<Str> = lazy.flat_map(|object| object.symbols().defined()).collect();
        let loaded = resolution.loaded.iter().map(|&index| self.inputs.objects[index].symbols());
        let defined: FxHashSet<Str> = loaded.clone().flat_map(|symbols| symbols.defined()).collect();
        for reference in loaded.flat_map(|symbols| &symbols.references).filter(|reference| !reference.is_weak) {
            let (name, target) = (self.inputs.ctx.text(reference.name), self.inputs.wraps.target(reference.name));
            if offered.contains(&target) && !defined.contains(&target) && assembly.find_symbol(name).is_none() {
                let id = assembly.named_symbol(name);
                let symbol = assembly.symbol_mut(id);
                symbol.binding = Binding::Global;
                if reference.is_thread_local {
                    symbol.kind = scrimp_mc::SymbolKind::Tls;
                }
            }
        }
    }
}
