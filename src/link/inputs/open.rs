//! Finds and opens the files that the command line and the scripts name.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;
use scrimp_ir::Context;

use super::object::{Bytes, Object, is_object};
use super::{File, Inputs};
use crate::link::command::{Arg, CommandLine};
use crate::link::script::{FileName, Script};
use crate::link::wrap::Wraps;
use crate::{Diagnostic, Result};

/// The settings that hold for the inputs after them.
#[derive(Clone, Copy, Default)]
struct Mode {
    whole_archive: bool,
    static_only: bool,
    in_lib: bool,
    raw_data: bool,
}

struct Opener<'a> {
    inputs: Inputs,
    script: &'a mut Script,
    /// The position of each file that may be named again, which for a script is none.
    seen: FxHashMap<PathBuf, Option<usize>>,
}

impl Inputs {
    /// Opens every input. Those that turn out to be linker scripts are added to `script`.
    pub fn open(line: &CommandLine, script: &mut Script) -> Result<Inputs> {
        let ctx = Context::new();
        let inputs = Inputs {
            wraps: Wraps::new(&ctx, line),
            ctx,
            files: Vec::new(),
            objects: Vec::new(),
            has_opaque: line.has(&["just-symbols", "mri-script", "remap-inputs", "remap-inputs-file"]),
            offered: FxHashMap::default(),
            given: FxHashMap::default(),
            wanted: Default::default(),
        };
        let mut opener = Opener { inputs, script, seen: FxHashMap::default() };
        let (mut mode, mut saved) = (Mode::default(), Vec::new());
        for (position, arg) in line.args.iter().enumerate() {
            let value = arg.value.as_deref().unwrap_or_default();
            match &*arg.name {
                "whole-archive" | "no-whole-archive" => mode.whole_archive = arg.name == "whole-archive",
                "Bstatic" | "Bdynamic" => mode.static_only = arg.name == "Bstatic",
                "start-lib" | "end-lib" => mode.in_lib = arg.name == "start-lib",
                "format" => mode.raw_data = value == "binary",
                "push-state" => saved.push(mode),
                "pop-state" => mode = saved.pop().unwrap_or(mode),
                Arg::FILE if !mode.raw_data => opener.add(Some(value.into()), Some(position), mode)?,
                "library" => opener.add(opener.find_library(value.as_encoded_bytes(), mode), Some(position), mode)?,
                _ => {}
            }
        }
        let mut next = 0;
        while let Some(name) = opener.script.inputs.get(next) {
            let path = match name.strip_prefix(b"-l") {
                Some(library) => opener.find_library(library, mode),
                None => opener.script.find(&line.within_sysroot(&name.to_path_lossy())),
            };
            opener.add(path, None, Mode::default())?;
            next += 1;
        }
        Ok(opener.inputs)
    }
}

impl Opener<'_> {
    fn find_library(&self, name: &[u8], mode: Mode) -> Option<PathBuf> {
        let with_extension = |extension: &[u8]| [b"lib", name, extension].concat();
        let file_names = match name.strip_prefix(b":") {
            Some(exact) => vec![exact.to_vec()],
            None if mode.static_only => vec![with_extension(b".a")],
            None => vec![with_extension(b".so"), with_extension(b".a")],
        };
        let folders = self.script.search_folders.iter();
        let mut paths = folders.flat_map(|folder| file_names.iter().map(|name| folder.join(name.to_path_lossy())));
        paths.find(|path| path.is_file())
    }

    fn add(&mut self, path: Option<PathBuf>, arg: Option<usize>, mode: Mode) -> Result<()> {
        let Some(path) = path else {
            self.inputs.has_opaque = true;
            return Ok(());
        };
        if let Some(&earlier) = self.seen.get(&path).filter(|_| !mode.whole_archive) {
            earlier.into_iter().for_each(|file| self.inputs.files[file].args.extend(arg));
            return Ok(());
        }
        let bytes = Bytes::of_file(&path)?;
        let is_archive = bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n");
        let (file, first) = (self.inputs.files.len(), self.inputs.objects.len());
        if is_archive {
            self.seen.insert(path.clone(), Some(file));
            self.add_members(&path, &bytes, !mode.whole_archive)?;
        } else if is_object(&path, &bytes) {
            let name = FileName { path: path.clone(), member: None };
            self.inputs.objects.push(Object::new(file, name, bytes, mode.in_lib));
        } else if bytes.contains(&0) {
            self.inputs.has_opaque = true;
            return Ok(());
        } else {
            self.seen.insert(path.clone(), None);
            return self.script.add_file(&path);
        }
        let objects = first..self.inputs.objects.len();
        self.inputs.files.push(File { path, args: arg.into_iter().collect(), is_archive, objects });
        Ok(())
    }

    fn add_members(&mut self, path: &Path, bytes: &Bytes, is_lazy: bool) -> Result<()> {
        let damaged = |cause| Diagnostic::error(format!("the archive is damaged: {cause}")).in_file(path.display());
        let inputs = &mut self.inputs;
        let archive = ArchiveFile::parse(&**bytes).map_err(damaged)?;
        // The index speaks of members by where they start, so that is how they are told apart.
        let mut by_header = FxHashMap::default();
        let identity = |member: &object::read::archive::ArchiveMember<'_>| member.header().map(std::ptr::from_ref);
        for member in archive.members() {
            let member = member.map_err(damaged)?;
            let content = match member.is_thin() {
                true => Bytes::of_file(&path.with_file_name(&*member.name().to_path_lossy()))?,
                false => member.data(&**bytes).map(|_| bytes.part(member.file_range())).map_err(damaged)?,
            };
            if is_object(&member.name().to_path_lossy(), &content) {
                by_header.insert(identity(&member), inputs.objects.len());
                let name = FileName { path: path.to_owned(), member: Some(member.name().into()) };
                inputs.objects.push(Object::new(inputs.files.len(), name, content, is_lazy));
            }
        }
        for symbol in archive.symbols().map_err(damaged)?.into_iter().flatten().filter(|_| is_lazy) {
            let symbol = symbol.map_err(damaged)?;
            let member = archive.member(symbol.offset()).map_err(damaged)?;
            if let Some(&index) = by_header.get(&identity(&member)) {
                inputs.objects[index].is_indexed = true;
                inputs.offered.entry(inputs.ctx.intern(symbol.name())).or_default().push(index);
            }
        }
        Ok(())
    }
}
