//! Learns which bitcode is loaded, which of its definitions prevail, and which of them something else can reach.
//!
//! The real linker decides, in one trial link with a [stub](super::stub) for each module and with unused sections
//! collected. Each stub keeps alive whatever it needs from native code, but nothing that only bitcode defines. So a
//! definition survives the trial exactly if native code, a script or an option reaches it.

use std::ffi::OsString;
use std::process::Stdio;

use bstr::ByteSlice;
use object::{Object as _, ObjectSymbol as _};
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::Str;
use scrimp_opt::Effort;

use super::inputs::{Elf, Strength};
use super::rewrite::Rewritten;
use super::stub::{self, Marker};
use super::{Failure, Link};
use crate::Diagnostic;
use crate::system::run_program;

/// Options under which the linker keeps symbols that nothing names.
const EXPORTING_OPTIONS: &[&str] = &[
    "dynamic-list",
    "export-dynamic",
    "export-dynamic-symbol",
    "export-dynamic-symbol-list",
    "gc-keep-exported",
    "relocatable",
    "shared",
    "undefined-glob",
    "version-script",
];

/// Options that would spoil the trial's symbol table, write files, or take time for nothing.
const NOT_FOR_THE_TRIAL: &[&str] = &[
    "Map",
    "O",
    "build-id",
    "compress-debug-sections",
    "compress-sections",
    "cref",
    "discard-all",
    "emit-relocs",
    "fatal-warnings",
    "gc-sections",
    "gdb-index",
    "icf",
    "no-gc-sections",
    "no-warnings",
    "oformat",
    "orphan-handling",
    "out-implib",
    "print-archive-stats",
    "print-gc-sections",
    "print-map",
    "print-symbol-order",
    "reproduce",
    "retain-symbols-file",
    "strip-all",
    "time-trace",
    "w",
    "why-extract",
];

/// The fate of the bitcode's symbols.
#[derive(Clone, Default)]
pub struct Resolution {
    /// The bitcode objects that are loaded, in the linker's order.
    pub loaded: Vec<usize>,
    /// The symbols that something other than bitcode reaches.
    pub roots: FxHashSet<Str>,
    /// The symbols for which a native definition prevails.
    pub overridden: FxHashSet<Str>,
    /// The symbols that native code defines too.
    pub contested: FxHashSet<Str>,
}

/// Where a symbol lies in the trial's output: its section and its value.
type Address = (Option<usize>, u64);

impl Link<'_> {
    /// Resolves the symbols, taking `needed` as wanted by generated code.
    pub(super) fn resolve(&self, needed: &[Str]) -> Result<Resolution, Failure> {
        let inputs = &self.inputs;
        let defined: FxHashSet<Str> = inputs.bitcode().flat_map(|(_, object)| object.symbols().defined()).collect();
        let references = inputs.native().flat_map(|object| &object.symbols().references);
        let mentioned = references.map(|reference| inputs.wraps.target(reference.name));
        let mentioned: FxHashSet<Str> = mentioned.filter(|name| defined.contains(name)).collect();

        let mut resolution = Resolution { contested: self.contested(&defined), ..Resolution::default() };
        match self.evident_roots(&resolution, &defined, &mentioned) {
            Some(roots) => {
                resolution.roots = roots;
                resolution.loaded = inputs.bitcode().map(|(index, _)| index).collect();
            }
            None => self.read_trial(&self.run_trial(&resolution, &defined, needed)?, &mut resolution)?,
        }

        // Even dead native code must find what it names, unless it is collected. And it must not find a library's.
        let collects = self.line.switch("gc-sections") == Some(true);
        resolution.roots.extend(mentioned.into_iter().filter(|&name| !collects || inputs.is_offered_natively(name)));
        if self.line.has(&["relocatable"]) || inputs.has_opaque && !collects {
            resolution.roots.extend(defined);
        }
        resolution.roots.extend(needed);
        Ok(resolution)
    }

    /// The symbols of bitcode for which a native definition might prevail, or clash.
    fn contested(&self, defined: &FxHashSet<Str>) -> FxHashSet<Str> {
        let native = self.inputs.native().flat_map(|object| object.symbols().defined());
        let assigned = self.script.assigned.iter().map(|name| self.inputs.ctx.intern(name));
        let mut contested: FxHashSet<Str> = native.chain(assigned).filter(|name| defined.contains(name)).collect();
        for (_, object) in self.inputs.bitcode().filter(|_| self.inputs.has_opaque) {
            let definitions = object.symbols().definitions.iter();
            let replaceable = definitions.filter(|found| object.is_lazy || found.strength != Strength::Strong);
            contested.extend(replaceable.map(|definition| definition.name));
        }
        contested
    }

    /// The roots, if the linker has no choice to make and a trial is not worth its time. They then include what only
    /// dead native code names, which is safe, but makes the optimizer keep a little more.
    fn evident_roots(
        &self,
        resolution: &Resolution,
        defined: &FxHashSet<Str>,
        mentioned: &FxHashSet<Str>,
    ) -> Option<FxHashSet<Str>> {
        let (inputs, ctx) = (&self.inputs, &*self.inputs.ctx);
        let has_choices = !resolution.contested.is_empty() || inputs.bitcode().any(|(_, object)| object.is_lazy);
        if has_choices || inputs.has_opaque || self.line.has(EXPORTING_OPTIONS) {
            return None;
        }
        let mut roots = mentioned.clone();
        roots.extend(self.named_symbols().into_iter().filter(|name| defined.contains(name)));
        let definitions = inputs.bitcode().flat_map(|(_, object)| &object.symbols().definitions);
        let placed = definitions.filter(|found| stub::particular_section(ctx, &self.placement, found).is_some());
        roots.extend(placed.map(|definition| definition.name));
        let is_exact = roots.iter().all(|&name| ctx.text(name) == "main" || ctx.text(name) == "_start");
        (is_exact || self.settings.options.effort == Effort::Quick).then_some(roots)
    }

    fn run_trial(&self, resolution: &Resolution, defined: &FxHashSet<Str>, needed: &[Str]) -> Result<Vec<u8>, Failure> {
        let (inputs, ctx) = (&self.inputs, &*self.inputs.ctx);
        let stub_for = |index: usize| {
            let symbols = inputs.objects[index].symbols();
            let own: FxHashSet<Str> = symbols.defined().collect();
            let keeps = |name: Str| {
                let target = if own.contains(&name) { name } else { inputs.wraps.target(name) };
                !defined.contains(&target) || resolution.contested.contains(&target)
            };
            Some(stub::write(ctx, index, symbols, &self.placement, keeps))
        };
        let mut trial = self.rewrite("trial", NOT_FOR_THE_TRIAL, stub_for, None)?;
        let output = self.scratch.path().join("trial.elf");
        trial.words.extend(["-o".into(), output.clone().into()]);
        trial.words.extend(
            ["--strip-debug", "--unresolved-symbols=ignore-all", "--oformat=elf32-littleriscv"].map(OsString::from),
        );
        trial.words.extend((!self.line.has(&["relocatable"])).then(|| "--gc-sections".into()));
        trial
            .words
            .extend(needed.iter().flat_map(|&name| ["-u".into(), ctx.text(name).to_os_str_lossy().into_owned()]));

        // A script's assertions and regions may well fail on stubs. A symbol defined twice is a real error, though.
        let (_, messages) = self.run_quietly(&trial, &["--noinhibit-exec"])?;
        let has_duplicates = messages.contains_str("duplicate symbol") || messages.contains_str("multiple definition");
        match std::fs::read(&output) {
            Ok(linked) if !has_duplicates || self.line.allows_duplicates() => Ok(linked),
            _ => {
                let (status, messages) = self.run_quietly(&trial, &[])?;
                Err(Failure::Linker { status, messages: trial.with_original_paths(&messages) })
            }
        }
    }

    /// Runs the linker, and returns its status and what it wrote to standard error.
    pub(super) fn run_quietly(
        &self,
        trial: &Rewritten,
        more: &[&str],
    ) -> crate::Result<(std::process::ExitStatus, Vec<u8>)> {
        let log = self.scratch.path().join("trial.log");
        let fail = |cause| Diagnostic::io("write", &log, cause);
        let mut command = self.linker.command(&trial.words, &self.scratch)?;
        command.args(more).env("LC_ALL", "C").stdout(Stdio::null()).stderr(std::fs::File::create(&log).map_err(fail)?);
        Ok((run_program(&mut command)?, std::fs::read(&log).map_err(fail)?))
    }

    fn read_trial(&self, linked: &[u8], resolution: &mut Resolution) -> crate::Result<()> {
        let ctx = &*self.inputs.ctx;
        let elf = Elf::parse(linked)
            .map_err(|cause| Diagnostic::error(format!("the linker wrote no RV32 ELF file: {cause}")))?;
        let mut markers: FxHashMap<Marker, Address> = FxHashMap::default();
        let mut addresses: FxHashMap<Str, Vec<Address>> = FxHashMap::default();
        for symbol in elf.symbols().filter(|symbol| !symbol.is_undefined()) {
            let name = symbol.name_bytes().unwrap_or_default();
            let address = (symbol.section_index().map(|index| index.0), symbol.address());
            match name.to_str().ok().and_then(Marker::parse) {
                Some(marker) => drop(markers.insert(marker, address)),
                None => addresses.entry(ctx.intern(name)).or_default().push(address),
            }
        }
        let loaded = self.inputs.bitcode().map(|(index, _)| index);
        resolution.loaded = loaded.filter(|&object| markers.contains_key(&Marker::Loaded { object })).collect();
        resolution.loaded.sort_by_key(|&object| markers.get(&Marker::Place { object }).copied());

        let mut prevailing = FxHashSet::default();
        for &object in &resolution.loaded {
            for (position, definition) in self.inputs.objects[object].symbols().definitions.iter().enumerate() {
                let marker = markers.get(&Marker::Definition { object, definition: position });
                let found = addresses.get(&definition.name);
                if marker.zip(found).is_some_and(|(marker, found)| found.contains(marker)) {
                    prevailing.insert(definition.name);
                } else if found.is_some() && resolution.contested.contains(&definition.name) {
                    resolution.overridden.insert(definition.name);
                }
                // lld does not take `__start_NAME` as a reason to keep the section, but its users count on it.
                let bound = |prefix: &[u8]| Some(ctx.intern([prefix, ctx.text(definition.section?)].concat()));
                let is_bounded = [&b"__start_"[..], b"__stop_"]
                    .into_iter()
                    .filter_map(bound)
                    .any(|name| self.inputs.is_wanted(name));
                resolution.roots.extend((marker.is_some() || is_bounded).then_some(definition.name));
            }
        }
        resolution.overridden.retain(|name| !prevailing.contains(name));
        Ok(())
    }
}
