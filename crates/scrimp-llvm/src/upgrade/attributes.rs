//! Attributes that have been replaced by others.

use scrimp_ir::{AttrKind, AttrValue, Attribute, MemoryEffects, ModRef, Module};

/// What `nocapture` has become: `captures(none)`.
pub const NO_CAPTURE: Attribute = Attribute::Keyword(AttrKind::Captures, AttrValue::Int(0));

/// Gathers the attributes of a function or call that `memory(...)` has replaced. On parameters they are still valid.
#[derive(Default)]
pub struct OldMemoryAttributes(Option<MemoryEffects>);

impl OldMemoryAttributes {
    /// Takes a keyword if it is one of them.
    pub fn accept(&mut self, keyword: &[u8]) -> bool {
        let only = |location| MemoryEffects(0).with(location, ModRef::all()).0;
        let allowed = match keyword {
            b"readnone" => 0,
            b"readonly" => MemoryEffects::everywhere(ModRef::READ).0,
            b"writeonly" => MemoryEffects::everywhere(ModRef::WRITE).0,
            b"argmemonly" => only(MemoryEffects::ARGUMENTS),
            b"inaccessiblememonly" => only(MemoryEffects::INACCESSIBLE),
            b"inaccessiblemem_or_argmemonly" => only(MemoryEffects::ARGUMENTS) | only(MemoryEffects::INACCESSIBLE),
            _ => return false,
        };
        self.0 = Some(MemoryEffects(self.0.map_or(allowed, |so_far| so_far.0 & allowed)));
        true
    }

    /// The attribute that stands for all that were taken.
    pub fn finish(self) -> Option<Attribute> {
        self.0.map(|effects| Attribute::Keyword(AttrKind::Memory, AttrValue::Int(effects.0)))
    }
}

/// Up to clang 17, `#pragma clang section text` gave a function an attribute instead of a section.
pub(super) fn implicit_sections(module: &mut Module) {
    let ctx = &*module.ctx.clone();
    let key = ctx.intern("implicit-section-name");
    for id in module.global_ids() {
        let set = module.attributes(id).function;
        let is_section = |attribute: &&Attribute| matches!(attribute, Attribute::String(found, _) if *found == key);
        let Some(&Attribute::String(_, section)) = ctx.attrs(set).iter().find(is_section) else { continue };
        let others = ctx.attr_set(ctx.attrs(set).iter().filter(|attribute| !is_section(attribute)).cloned());
        module[id].section = Some(section);
        if let Some(info) = module[id].as_function_mut() {
            info.attrs = ctx.edit_attrs(info.attrs, |attributes| attributes.function = others);
        }
    }
}
