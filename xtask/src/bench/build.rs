//! Builds programs, runs them, and counts their bytes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use object::{Object, ObjectSection, SectionFlags, SectionKind, elf};

use super::program::Program;
use super::toolchain::{self, Toolchain};
use crate::process;

/// The bytes that an image has in flash, and what it prints.
#[derive(Default)]
pub struct Build {
    pub own: Bytes,
    pub library: Bytes,
    pub output: String,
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

/// Runs `make` unless `stamp` says that it has been run with the same recipe.
pub fn cached(stamp: &Path, recipe: &str, make: impl FnOnce() -> Result<()>) -> Result<()> {
    if std::fs::read_to_string(stamp).is_ok_and(|old| old == recipe) {
        return Ok(());
    }
    std::fs::write(stamp, "")?;
    make()?;
    Ok(std::fs::write(stamp, recipe)?)
}

/// All that a peer's build depends on, but for the place of the checkout.
pub fn recipe(program: &Program, toolchain: &Toolchain) -> Result<String> {
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(toolchain::runtime())?.flatten().map(|entry| entry.path()).collect();
    files.sort();
    let runtime: String = files.iter().map(std::fs::read_to_string).collect::<Result<_, _>>()?;
    let version = process::output(toolchain.compile_command().arg("--version"))?;
    Ok(format!("{toolchain:?}\n{version}\n{}\n{runtime}", program.text))
}

/// The program's object files by a peer's compiler.
pub fn objects(program: &Program, peer: &Toolchain) -> Result<Vec<PathBuf>> {
    let (folder, sources) = (folder(program, peer.name)?, program.sources());
    let objects: Vec<PathBuf> = (0..sources.len()).map(|index| folder.join(format!("{index}.o"))).collect();
    cached(&folder.join("objects.recipe"), &recipe(program, peer)?, || {
        sources.iter().zip(&objects).try_for_each(|(source, object)| {
            let mut command = peer.compile_command();
            program.add_flags(&mut command);
            process::output(command.arg("-c").arg(source).arg("-o").arg(object)).map(drop)
        })
    })?;
    Ok(objects)
}

impl Build {
    /// A peer's build, which is made only once.
    pub fn by_peer(program: &Program, peer: &Toolchain) -> Result<Build> {
        let (folder, objects) = (folder(program, peer.name)?, objects(program, peer)?);
        let image = folder.join("image.elf");
        let link = || process::output(&mut peer.link_command(&objects, &image)?).map(drop);
        cached(&folder.join("image.recipe"), &recipe(program, peer)?, link)?;
        Build::of_image(program, &image)
    }

    /// Runs and measures an image, which must behave as clang's build does.
    pub fn checked(program: &Program, image: &Path) -> Result<Build> {
        let build = Build::of_image(program, image)?;
        ensure!(
            build.output == Build::by_peer(program, &Toolchain::clang())?.output,
            "{} prints wrong results",
            image.display()
        );
        Ok(build)
    }

    fn of_image(program: &Program, image: &Path) -> Result<Build> {
        let mut build = Build { output: program.run(image)?, ..Build::default() };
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
