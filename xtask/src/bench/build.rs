//! Builds programs, runs them, and counts their bytes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use object::{Object, ObjectSection, SectionFlags, SectionKind, elf};

use super::isa::Isa;
use super::program::Program;
use super::toolchain::{self, Toolchain};
use crate::{cached, process};

/// The bytes that an image has in flash, and what it prints.
#[derive(Default)]
pub struct Build {
    pub own: Bytes,
    pub library: Bytes,
    pub output: String,
    pub image: PathBuf,
}

#[derive(Clone, Copy, Default)]
pub struct Bytes {
    pub code: u64,
    pub data: u64,
}

/// Where the files of a program's build by the toolchain `name` are kept.
pub fn folder(program: &Program, name: &str) -> Result<PathBuf> {
    let folder = crate::cache().join("build").join(&program.name).join(name);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// All that a program's objects depend on, but for the place of the checkout.
pub fn recipe(program: &Program, toolchain: &Toolchain) -> Result<String> {
    let mut files = Vec::new();
    for folder in [toolchain::runtime(), crate::root().join("bench/rust"), program.path.with_file_name("")] {
        files.extend(std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()));
    }
    let is_shared = |path: &Path| path.parent() != program.path.parent() || path.extension() == Some("h".as_ref());
    files.retain(|path| path.is_file() && is_shared(path));
    files.sort();
    let shared: String = files.iter().map(std::fs::read_to_string).collect::<Result<_, _>>()?;
    let version = process::output(std::process::Command::new(&toolchain.compiler.program).arg("--version"))?;
    Ok(format!("{:?}\n{version}\n{}\n{shared}", toolchain.compiler, program.text))
}

/// The program's object files by a toolchain's compiler.
pub fn objects(program: &Program, toolchain: &Toolchain) -> Result<Vec<PathBuf>> {
    let folder = folder(program, &format!("{}/{}", toolchain.isa.march, toolchain.compiler.name))?;
    let sources = program.sources();
    let objects: Vec<PathBuf> = (0..sources.len()).map(|index| folder.join(format!("{index}.o"))).collect();
    cached(&folder.join("objects.recipe"), &recipe(program, toolchain)?, || {
        sources.iter().zip(&objects).try_for_each(|(source, object)| {
            process::output(&mut toolchain.compile_command(program, source, object)?).map(drop)
        })
    })?;
    Ok(objects)
}

/// The program's image, which is made again only when the linker or an input has changed.
fn image(program: &Program, toolchain: &Toolchain) -> Result<PathBuf> {
    let linker = &toolchain.linker;
    let folder = folder(program, &format!("{}/{}", toolchain.isa.march, linker.name))?;
    let (objects, image) = (objects(program, toolchain)?, folder.join("image.elf"));
    let built = linker.program.metadata().and_then(|file| file.modified()).ok();
    cached(&folder.join("image.recipe"), &format!("{linker:?} {built:?}\n{}", recipe(program, toolchain)?), || {
        process::output(&mut toolchain.link_command(&objects, &image)?).map(drop)
    })?;
    Ok(image)
}

impl Build {
    /// Builds, runs and measures a program.
    pub fn by(program: &Program, toolchain: &Toolchain) -> Result<Build> {
        Build::checked(program, toolchain.isa, &image(program, toolchain)?)
    }

    /// Runs and measures an image, which must behave as the plain toolchain's build does.
    pub fn checked(program: &Program, isa: &'static Isa, path: &Path) -> Result<Build> {
        let build = Build::of_image(program, isa, path)?;
        let expected = program.run(&mut isa.emulator(), &image(program, &Toolchain::plain(program, isa))?)?;
        ensure!(build.output == expected, "{} prints wrong results", path.display());
        Ok(build)
    }

    fn of_image(program: &Program, isa: &Isa, image: &Path) -> Result<Build> {
        let output = program.run(&mut isa.emulator(), image)?;
        let mut build = Build { output, image: image.to_owned(), ..Build::default() };
        let bytes = std::fs::read(image)?;
        for section in object::File::parse(&*bytes)?.sections() {
            let is_loaded =
                matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC));
            if is_loaded && !section.kind().is_bss() {
                // The linker script gathers the libraries in `.libtext` and `.libdata`.
                let total = if section.name()?.starts_with(".lib") { &mut build.library } else { &mut build.own };
                *(if section.kind() == SectionKind::Text { &mut total.code } else { &mut total.data }) +=
                    section.size();
            }
        }
        Ok(build)
    }
}

/// The bytes that count against each build: its own, and library bytes beyond the least that any of them needs.
pub fn charged(builds: &[Build]) -> Vec<Bytes> {
    let least = |part: fn(&Build) -> u64| builds.iter().map(part).min().unwrap_or(0);
    let (code, data) = (least(|build| build.library.code), least(|build| build.library.data));
    let charge = |Build { own, library, .. }: &Build| Bytes {
        code: own.code + library.code - code,
        data: own.data + library.data - data,
    };
    builds.iter().map(charge).collect()
}
