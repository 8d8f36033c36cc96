//! One object file or archive member: machine code, IR, or both.

use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use object::{Object as _, ObjectSection as _};
use rustc_hash::FxHashMap;
use scrimp_ir::{Context, Module};

use super::Symbols;
use crate::link::script::FileName;
use crate::system::{read_module, without_byte_order_mark};
use crate::{Diagnostic, Result};

/// An ELF file for a 32-bit, little-endian machine.
pub type Elf<'a> = object::read::elf::ElfFile32<'a, object::LittleEndian>;

/// An input that is no archive and no script.
pub struct Object {
    /// The position of its [`File`](super::File).
    pub file: usize,
    pub name: FileName,
    pub bytes: Bytes,
    /// Whether it is loaded only if a symbol of it is needed.
    pub is_lazy: bool,
    /// Whether an archive's index tells what it defines.
    pub is_indexed: bool,
    pub is_candidate: bool,
    pub form: Form,
    /// Known once it has been examined.
    pub symbols: Option<Symbols>,
    module: Option<Box<Module>>,
}

/// What an object holds.
pub enum Form {
    Native,
    /// IR, which is these bytes: the whole file, or a section beside machine code.
    Bitcode(Bytes),
    /// IR that has been compiled on its own, to this ELF object.
    Compiled(Vec<u8>),
}

impl Object {
    pub(super) fn new(file: usize, name: FileName, bytes: Bytes, is_lazy: bool) -> Object {
        let form = if is_elf(&bytes) { Form::Native } else { Form::Bitcode(bytes.clone()) };
        Object { file, name, bytes, is_lazy, is_indexed: false, is_candidate: false, form, symbols: None, module: None }
    }

    pub fn is_bitcode(&self) -> bool {
        matches!(self.form, Form::Bitcode(_))
    }

    /// Whether the file as it stands holds machine code.
    pub fn is_elf(&self) -> bool {
        is_elf(&self.bytes)
    }

    /// What a candidate defines and needs.
    pub fn symbols(&self) -> &Symbols {
        self.symbols.as_ref().expect("candidates have been examined")
    }

    /// Learns what the object defines and needs.
    pub(super) fn examine(&mut self, ctx: &Arc<Context>) -> Result<()> {
        if self.symbols.is_some() {
            return Ok(());
        }
        if self.is_bitcode() {
            let module = self.take_module(ctx)?;
            if !is_for_rv32(&module) {
                let error =
                    Diagnostic::error(format!("this is IR for `{}`, but scrimp generates RV32 code", module.triple));
                return Err(error.in_file(&self.name).help("compile it with `--target=riscv32-unknown-elf`"));
            }
            self.symbols = Some(Symbols::of_module(&module));
            self.module = Some(Box::new(module));
            return Ok(());
        }
        let bytes = self.bytes.clone();
        // The real linker will say what is wrong with a file that is damaged or for another machine.
        let elf = Elf::parse(&*bytes).ok();
        self.symbols = Some(elf.as_ref().map(|elf| Symbols::of_elf(ctx, elf)).unwrap_or_default());
        if let Some(bitcode) = elf.and_then(|elf| self.embedded_bitcode(&elf)) {
            let module = self.read(ctx, &bitcode)?;
            let symbols = Symbols::of_module(&module);
            // After `ld -r`, the bitcode may stand for only a part of the machine code.
            if symbols.defines_all_of(self.symbols()) {
                (self.form, self.symbols, self.module) =
                    (Form::Bitcode(bitcode), Some(symbols), Some(Box::new(module)));
            }
        }
        Ok(())
    }

    fn embedded_bitcode(&self, elf: &Elf<'_>) -> Option<Bytes> {
        // Generated code calls into this crate, so rustc too keeps it out of the whole program.
        if self.name.path.file_name()?.as_encoded_bytes().starts_with(b"libcompiler_builtins-") {
            return None;
        }
        let section = elf.section_by_name(".llvm.lto").or_else(|| elf.section_by_name(".llvmbc"))?;
        scrimp_llvm::is_bitcode(section.data().ok()?).then_some(self.bytes.part(section.file_range()?))
    }

    /// The object's IR. Asking again reads it again, since the first was given away to be changed.
    pub fn take_module(&mut self, ctx: &Arc<Context>) -> Result<Module> {
        let Form::Bitcode(bitcode) = &self.form else { unreachable!("only bitcode has a module") };
        self.module.take().map_or_else(|| self.read(ctx, bitcode), |module| Ok(*module))
    }

    fn read(&self, ctx: &Arc<Context>, bitcode: &[u8]) -> Result<Module> {
        let mut module = read_module(ctx, &self.name, bitcode)?;
        use_symbol_names(&mut module);
        Ok(module)
    }

    /// Takes the object out of the whole program. `compile` is needed unless it has machine code already.
    pub fn make_native(&mut self, ctx: &Arc<Context>, compile: impl FnOnce(Module) -> Result<Vec<u8>>) -> Result<()> {
        let module = self.take_module(ctx)?;
        self.form = if self.is_elf() { Form::Native } else { Form::Compiled(compile(module)?) };
        let elf = Elf::parse(self.machine_code()).expect("it was read before, or written by us");
        self.symbols = Some(Symbols::of_elf(ctx, &elf));
        Ok(())
    }

    /// The ELF file of an object that is not bitcode.
    pub fn machine_code(&self) -> &[u8] {
        if let Form::Compiled(elf) = &self.form { elf } else { &self.bytes }
    }
}

/// Drops the byte 1 with which a name says that it must not be mangled, as bindgen's do. In ELF no name is.
fn use_symbol_names(module: &mut Module) {
    let mut replacements = FxHashMap::default();
    for id in module.global_ids() {
        let Some(plain) = module.name(id).strip_prefix(b"\x01").map(<[u8]>::to_vec) else { continue };
        let name = module.ctx.intern(&plain);
        match module.find(&plain) {
            None => module.rename(id, name),
            Some(twin) if module[id].is_declaration() && !module[twin].linkage.is_local() => {
                replacements.insert(id, module.address(twin));
            }
            Some(_) => {}
        }
    }
    module.replace_globals(&replacements);
}

fn is_for_rv32(module: &Module) -> bool {
    module.triple.is_empty() || module.triple.starts_with("riscv32")
}

fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::elf::ELFMAG)
}

/// Whether a file is a relocatable ELF object, bitcode, or IR text. Other text is a linker script.
pub fn is_object(name: &Path, bytes: &[u8]) -> bool {
    const TYPE_OFFSET: usize = 16;
    const RELOCATABLE: u8 = 1;
    if is_elf(bytes) { bytes.get(TYPE_OFFSET) == Some(&RELOCATABLE) } else { is_ir(name, bytes) }
}

/// Whether a file is bitcode or IR text.
pub fn is_ir(name: &Path, bytes: &[u8]) -> bool {
    const IR_LINES: [&str; 5] = ["; ModuleID", "source_filename", "target ", "define ", "declare "];
    let is_ir_line = |line: &[u8]| IR_LINES.iter().any(|start| line.starts_with_str(start));
    scrimp_llvm::is_bitcode(bytes)
        || name.extension().is_some_and(|extension| extension == "ll")
        || !bytes.contains(&0) && without_byte_order_mark(bytes).lines().any(is_ir_line)
}

/// A part of a file that is mapped into memory.
#[derive(Clone)]
pub struct Bytes {
    file: Arc<memmap2::Mmap>,
    range: Range<usize>,
}

impl Bytes {
    pub(super) fn of_file(path: &Path) -> Result<Bytes> {
        // A C library with debug information is over 10 MB, of which a link needs a few members. Reading it all
        // takes a tenth of a quick link's time.
        #[expect(unsafe_code, reason = "like every linker, we count on inputs not changing during the link")]
        let map = std::fs::File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) });
        let map = map.map_err(|cause| Diagnostic::io("read", path, cause))?;
        Ok(Bytes { range: 0..map.len(), file: Arc::new(map) })
    }

    pub(super) fn part(&self, (offset, length): (u64, u64)) -> Bytes {
        let start = self.range.start + offset as usize;
        Bytes { file: self.file.clone(), range: start..start + length as usize }
    }
}

impl Deref for Bytes {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &self.file[self.range.clone()]
    }
}
