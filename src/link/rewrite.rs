//! Makes command lines for the real linker, on which no bitcode is left.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use super::Link;
use super::inputs::{File, Form, Object, archive};
use super::script::FileName;
use crate::{Diagnostic, Result};

/// A command line without an output.
pub struct Rewritten {
    pub words: Vec<OsString>,
    /// Each temporary file among the words, with the path that the user knows it by.
    pub originals: Vec<(PathBuf, PathBuf)>,
}

/// The object that the bitcode has become.
pub struct Program<'a> {
    pub path: &'a Path,
    /// The first of the inputs that went into it, whose place it takes.
    pub first_object: usize,
}

impl Rewritten {
    /// A text of the linker's, speaking of the user's files.
    pub fn with_original_paths(&self, text: &[u8]) -> Vec<u8> {
        let bytes = |path: &PathBuf| path.as_os_str().as_encoded_bytes().to_vec();
        self.originals
            .iter()
            .fold(text.to_vec(), |text, (temporary, original)| text.replace(bytes(temporary), bytes(original)))
    }
}

impl Link<'_> {
    /// The user's command line less the options `dropped`, with what `replace` gives for each bitcode object. Files
    /// that change are written to a temporary folder called `stage`.
    pub(super) fn rewrite(
        &self,
        stage: &str,
        dropped: &[&str],
        replace: impl Fn(usize) -> Option<Vec<u8>>,
        program: Option<Program<'_>>,
    ) -> Result<Rewritten> {
        let is_dropped = |name: &str| dropped.contains(&name) || ["output", "dependency-file"].contains(&name);
        let kept = self.line.args.iter().map(|arg| if is_dropped(&arg.name) { Vec::new() } else { arg.words.clone() });
        let mut words: Vec<Vec<OsString>> = kept.collect();
        let mut originals = Vec::new();
        for (position, file) in self.inputs.files.iter().enumerate() {
            let objects = &self.inputs.objects[file.objects.clone()];
            if objects.iter().all(|object| matches!(object.form, Form::Native)) || file.args.is_empty() {
                continue;
            }
            let mut replacement = None;
            if let Some(content) = self.content_of(file, &replace) {
                // The path ends as the original does, for the sake of patterns such as `*/boot/start.o`.
                let tail = file.path.components().filter(|part| matches!(part, Component::Normal(_)));
                let name = Path::new(stage).join(position.to_string()).join(tail.collect::<PathBuf>());
                let path = self.scratch.write(name, content)?;
                objects.iter().try_for_each(|object| self.check_move(object, &path))?;
                originals.push((path.clone(), file.path.clone()));
                replacement = Some(path.into_os_string());
            }
            file.args.iter().for_each(|&arg| words[arg] = replacement.iter().cloned().collect());
        }
        if let Some(Program { path, first_object }) = program {
            let arg = self.inputs.files[self.inputs.objects[first_object].file].args[0];
            let before = &self.line.args[..arg];
            let lib = before.iter().rposition(|arg| arg.name == "start-lib" || arg.name == "end-lib");
            words[lib.filter(|&lib| before[lib].name == "start-lib").unwrap_or(arg)].insert(0, path.into());
        }
        Ok(Rewritten { words: words.concat(), originals })
    }

    /// What is left of a file. An archive keeps only its candidates, since no other member can be loaded.
    fn content_of(&self, file: &File, replace: impl Fn(usize) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
        let content = |index: usize| {
            let object = Some(&self.inputs.objects[index]).filter(|object| object.is_candidate)?;
            Some((object, if object.is_bitcode() { replace(index)? } else { object.machine_code().to_vec() }))
        };
        let mut contents: Vec<(&Object, Vec<u8>)> = file.objects.clone().filter_map(content).collect();
        if !file.is_archive || contents.is_empty() {
            return contents.pop().map(|(_, content)| content);
        }
        let members = contents.iter().map(|(object, content)| archive::Member {
            name: object.name.member.as_ref().map_or(&[][..], |name| name),
            content,
            defines: object.symbols().defined().map(|name| &**self.inputs.ctx.text(name)).collect(),
        });
        Some(archive::write(&members.collect::<Vec<_>>()))
    }

    /// Refuses to hand over machine code under a path that would change where the script puts it.
    fn check_move(&self, object: &Object, path: &Path) -> Result<()> {
        let moved = FileName { path: path.to_owned(), member: object.name.member.clone() };
        let matters = object.is_candidate && !object.is_bitcode();
        let Some(pattern) = self.script.tells_apart(&object.name, &moved).filter(|_| matters) else { return Ok(()) };
        let error = Diagnostic::error(format!("the linker script picks sections by the file name `{pattern}`"));
        Err(error
            .in_file(&object.name)
            .note("this file holds bitcode, so the linker gets its code from another folder")
            .help("start the pattern with `*`, or compile the file without `-flto`"))
    }
}
