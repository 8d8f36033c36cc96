//! Which section each global goes to. The names are LLVM's, since linker scripts go by them.

use std::sync::LazyLock;

use bstr::ByteSlice;
use scrimp_ir::{ComdatKind, ConstKind, Global, GlobalId, Linkage, ModuleView, Type, TypeKind, UnnamedAddr};
use scrimp_mc::{Group, SectionFlags, SectionId, SectionKind, SectionSpec};

use super::Emitter;
use crate::target::Target;

/// Holds the functions of a whole program, so that we know the distances among them.
const WHOLE_TEXT: &str = ".text.scrimp";

/// Whether the object file defines a global.
pub fn is_emitted(global: &Global) -> bool {
    !global.is_declaration() && global.linkage != Linkage::AvailableExternally
}

pub fn symbol_name(module: &ModuleView, id: GlobalId) -> Vec<u8> {
    let (name, prefix) = (module.name(id), if module[id].linkage == Linkage::Private { ".L" } else { "" });
    match name.strip_prefix(b"\x01") {
        Some(verbatim) => verbatim.into(),
        None if name.is_empty() => format!("{prefix}__unnamed_{}", id.as_u32()).into(),
        None => [prefix.as_bytes(), name].concat(),
    }
}

fn own_section(family: &str, module: &ModuleView, id: GlobalId) -> Vec<u8> {
    [family.as_bytes(), b".", &symbol_name(module, id)].concat()
}

fn is_singled_out(target: &Target, name: impl FnOnce() -> Vec<u8>) -> bool {
    target.sections().singled_out.as_ref().is_some_and(|filter| filter(&name()))
}

/// Whether the source or the linker script gives a function a place of its own.
pub fn is_confined(module: &ModuleView, target: &Target, id: GlobalId) -> bool {
    module[id].section.is_some() || is_singled_out(target, || own_section(".text", module, id))
}

/// Whether a function is in the section that holds the shared routines.
pub fn shares_text(module: &ModuleView, target: &Target, id: GlobalId) -> bool {
    static RUNTIME: LazyLock<Vec<String>> = LazyLock::new(crate::runtime_functions);
    let global = &module[id];
    // Whether a helper is needed shows only in the final link, which must be able to drop it.
    let is_helper =
        || !global.linkage.is_local() && RUNTIME.binary_search_by(|name| name.as_bytes().cmp(module.name(id))).is_ok();
    let is_apart = if target.options.whole_program { is_helper() } else { target.sections().function_sections };
    !is_apart && !target.retained.contains(id) && global.comdat.is_none() && !is_confined(module, target, id)
}

impl Emitter<'_> {
    pub(super) fn shared_text(&mut self) -> SectionId {
        let is_apart = self.target.options.whole_program || self.target.sections().function_sections;
        // Kept apart from assembly text, whose jumps to our functions must not shrink: they may be a vector table.
        let unique = (!self.module.assembly.is_empty()).then_some(0);
        self.out.add_section(SectionSpec { unique, ..SectionSpec::named(if is_apart { WHOLE_TEXT } else { ".text" }) })
    }

    pub(super) fn function_section(&mut self, id: GlobalId) -> SectionId {
        if shares_text(self.module, self.target, id) {
            return self.shared_text();
        }
        let name = self.module[id]
            .section
            .map_or_else(|| own_section(".text", self.module, id), |name| self.module.ctx.text(name).to_vec());
        self.section_for(id, SectionSpec::new(name, SectionKind::PROGBITS, SectionFlags::CODE))
    }

    /// The section of a function's jump tables, if that is not the function's own.
    pub(super) fn table_section(&mut self, id: GlobalId) -> SectionId {
        let name = if shares_text(self.module, self.target, id) && !self.target.options.whole_program {
            ".rodata".into()
        } else {
            own_section(".rodata", self.module, id)
        };
        let group = self.group(id);
        self.out.add_section(SectionSpec { group, ..SectionSpec::named(name) })
    }

    pub(super) fn group(&mut self, id: GlobalId) -> Option<Group> {
        let comdat = self.module[id].comdat?;
        let signature = self.out.named_symbol(self.module.ctx.text(comdat.name));
        Some(Group { signature, comdat: comdat.kind != ComdatKind::NoDeduplicate })
    }

    fn section_for(&mut self, id: GlobalId, mut spec: SectionSpec) -> SectionId {
        spec.group = self.group(id);
        if self.target.retained.contains(id) {
            (spec.flags, spec.unique) = (spec.flags | SectionFlags::RETAIN, Some(self.next_unique()));
        }
        self.out.add_section(spec)
    }

    pub(super) fn variable_section(&mut self, id: GlobalId, shape: &Shape) -> SectionId {
        let (module, global, usual) = (self.module, &self.module[id], SectionSpec::named(shape.family));
        let spec = if self.program.pools.seats[id].is_some() {
            SectionSpec::named(format!("{}.scrimp", shape.family))
        } else if let Some(name) = shape.requested {
            let named = SectionSpec::named(name);
            let by_pragma = global.section.is_none();
            SectionSpec {
                kind: if by_pragma { usual.kind } else { named.kind },
                flags: (named.flags - SectionFlags::EXECUTE) | usual.flags,
                ..named
            }
        } else if let Some(spec) = shape.mergeable_section() {
            spec
        } else {
            let is_apart = self.target.sections().data_sections
                || self.target.options.whole_program
                || global.comdat.is_some()
                || self.target.retained.contains(id);
            if is_apart { SectionSpec::named(own_section(shape.family, module, id)) } else { usual }
        };
        self.section_for(id, spec)
    }
}

/// Whether nothing asks for a variable to have a section of its own.
pub fn can_pool(module: &ModuleView, target: &Target, id: GlobalId, shape: &Shape) -> bool {
    let global = &module[id];
    let name = || shape.mergeable_section().map_or_else(|| own_section(shape.family, module, id), |spec| spec.name);
    global.linkage.is_local()
        && global.thread_local.is_none()
        && global.comdat.is_none()
        && shape.requested.is_none()
        && !target.retained.contains(id)
        && !is_singled_out(target, name)
}

/// What decides where a variable goes.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub size: u64,
    pub align: u64,
    /// The start of its section's name, such as `.bss`.
    pub family: &'static str,
    /// The section that an attribute or a pragma names.
    requested: Option<&'a [u8]>,
    /// Whether it may share its bytes with equal constants.
    is_mergeable: bool,
    /// Its bytes, if it may share them and only the last is zero.
    pub string: Option<&'a [u8]>,
}

impl<'a> Shape<'a> {
    /// `None` unless the module defines this variable.
    pub fn new(module: &'a ModuleView, target: &Target, id: GlobalId) -> Option<Self> {
        let (ctx, global) = (&module.ctx, &module[id]);
        let (variable, init) = global.as_variable().and_then(|variable| Some((variable, variable.init?)))?;
        let size = module.layout.size_of(ctx, global.value_type);
        let align = global.align.unwrap_or_else(|| module.layout.align_of(ctx, global.value_type)).bytes();
        let mut has_addresses = false;
        ctx.for_each_global(init, |_| has_addresses = true);
        let (is_zero, is_small) =
            (ctx.is_zero(init) || ctx.is_undefined(init), (1..=target.small_data_limit).contains(&size));
        let (family, pragma) = match variable.constant {
            _ if global.thread_local.is_some() => (if is_zero { ".tbss" } else { ".tdata" }, ""),
            true if has_addresses && target.pic => (".data.rel.ro", "relro-section"),
            true => (".rodata", "rodata-section"),
            false if is_zero => (if is_small { ".sbss" } else { ".bss" }, "bss-section"),
            false => (if is_small { ".sdata" } else { ".data" }, "data-section"),
        };
        let requested = global.section.map(|name| ctx.text(name)).or(ctx.attr_string(variable.attrs, pragma));
        let is_mergeable = family == ".rodata"
            && !has_addresses
            && global.unnamed_addr == UnnamedAddr::Global
            && global.comdat.is_none();
        let bytes = match (&ctx.constant(init).kind, ctx.type_kind(global.value_type)) {
            (ConstKind::Bytes(bytes), _) => Some(ctx.text(*bytes).as_bytes()),
            (ConstKind::Zero, TypeKind::Array { element: Type::I8, len: 1 }) => Some(&b"\0"[..]),
            _ => None,
        };
        let string = bytes.filter(|bytes| is_mergeable && bytes.find_byte(0).is_some_and(|end| end + 1 == bytes.len()));
        Some(Shape { size, align, family, requested: requested.map(|name| name.as_bytes()), is_mergeable, string })
    }

    /// The section in which the linker can merge a constant with its equals.
    fn mergeable_section(&self) -> Option<SectionSpec> {
        let (name, flags, entry_size) = match self.size {
            _ if self.string.is_some() => (format!(".rodata.str1.{}", self.align), SectionFlags::STRINGS, 1),
            size @ (4 | 8 | 16 | 32) if self.is_mergeable && self.align <= size => {
                (format!(".rodata.cst{size}"), SectionFlags::empty(), size as u32)
            }
            _ => return None,
        };
        Some(SectionSpec {
            entry_size,
            ..SectionSpec::new(name, SectionKind::PROGBITS, SectionFlags::ALLOC | SectionFlags::MERGE | flags)
        })
    }
}
