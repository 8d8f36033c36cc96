//! The object files of a link, and which of them the linker might load.
//!
//! A library has thousands of members and a link needs few, so a member is examined only once a symbol that it defines
//! is wanted. The members found that way are *candidates*: all that any linker would load, and maybe some more.

pub mod archive;
mod object;
mod open;
mod symbols;

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Context, Str};

use super::wrap::Wraps;
use crate::Result;
pub use object::{Elf, Form, Object, is_ir};
pub use symbols::{Definition, Kind, Strength, Symbols};

/// Every input of a link.
pub struct Inputs {
    pub ctx: Arc<Context>,
    pub files: Vec<File>,
    pub objects: Vec<Object>,
    /// Whether some input is closed to us: a shared library, or a file that only the real linker can find.
    pub has_opaque: bool,
    pub wraps: Wraps,
    /// The lazy objects that define each symbol.
    offered: FxHashMap<Str, Vec<usize>>,
    /// For each symbol, the first file that defines it and is loaded in any case.
    given: FxHashMap<Str, usize>,
    wanted: FxHashSet<Str>,
}

/// An object file or an archive.
pub struct File {
    pub path: PathBuf,
    /// The positions of the arguments that name it. There are none if only a script does.
    pub args: Vec<usize>,
    pub is_archive: bool,
    pub objects: std::ops::Range<usize>,
}

impl Inputs {
    /// Makes candidates of the objects that are loaded in any case, and of all that they or `roots` could pull in.
    pub fn gather(&mut self, roots: Vec<Str>, take_all: bool) -> Result<()> {
        let mut first = Vec::new();
        // An archive's index may leave out what `ar` could not read, so such members must be asked themselves.
        examine(&self.ctx, &mut self.objects.iter_mut().filter(|object| !object.is_indexed).collect::<Vec<_>>())?;
        for (index, object) in self.objects.iter().enumerate() {
            for definition in object.symbols.iter().flat_map(|symbols| &symbols.definitions) {
                match object.is_lazy {
                    true => self.offered.entry(definition.name).or_default().push(index),
                    false => drop(self.given.entry(definition.name).or_insert(object.file)),
                }
            }
            first.extend((!object.is_lazy || take_all || self.has_opaque).then_some(index));
        }
        self.admit(first, roots)
    }

    /// Makes candidates of all that a reference to `names` could pull in.
    pub fn want(&mut self, names: Vec<Str>) -> Result<()> {
        self.admit(Vec::new(), names)
    }

    fn admit(&mut self, mut wave: Vec<usize>, mut names: Vec<Str>) -> Result<()> {
        while !(wave.is_empty() && names.is_empty()) {
            for name in names.drain(..).filter(|&name| self.wanted.insert(name)) {
                let defined_by = self.given.get(&name).copied().unwrap_or(usize::MAX);
                let offers = self.offered.get(&name).into_iter().flatten();
                wave.extend(offers.filter(|&&index| self.objects[index].file < defined_by));
            }
            let chosen: FxHashSet<usize> = wave.drain(..).collect();
            let objects = self.objects.iter_mut().enumerate();
            let mut new: Vec<&mut Object> = objects
                .filter(|(index, object)| chosen.contains(index) && !object.is_candidate)
                .map(|(_, object)| object)
                .collect();
            examine(&self.ctx, &mut new)?;
            for object in new {
                object.is_candidate = true;
                names.extend(object.symbols().references.iter().map(|reference| self.wraps.target(reference.name)));
                // GNU ld loads a member that gives a common symbol a real definition.
                let commons = object.symbols().definitions.iter().filter(|found| found.strength == Strength::Common);
                names.extend(commons.map(|common| common.name));
            }
        }
        Ok(())
    }

    /// The candidates whose bitcode joins the whole program, with their positions.
    pub fn bitcode(&self) -> impl Iterator<Item = (usize, &Object)> {
        self.objects.iter().enumerate().filter(|(_, object)| object.is_candidate && object.is_bitcode())
    }

    /// The candidates that reach the real linker as machine code.
    pub fn native(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| object.is_candidate && !object.is_bitcode())
    }

    /// Whether any candidate, script or option refers to `name`.
    pub fn is_wanted(&self, name: Str) -> bool {
        self.wanted.contains(&name)
    }

    /// Whether a library has a definition of `name` that might be native.
    pub fn is_offered_natively(&self, name: Str) -> bool {
        self.offered.get(&name).is_some_and(|offers| offers.iter().any(|&index| !self.objects[index].is_bitcode()))
    }
}

/// Examines objects in parallel. Of several errors, the first in their order is reported.
fn examine(ctx: &Arc<Context>, objects: &mut [&mut Object]) -> Result<()> {
    objects.par_iter_mut().find_map_first(|object| object.examine(ctx).err()).map_or(Ok(()), Err)
}
