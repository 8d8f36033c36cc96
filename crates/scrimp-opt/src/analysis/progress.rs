//! Which cycles the language lets us assume to end unless they have side effects.

use scrimp_ir::{AttrKind, Block, Function, Md, MdData, ModuleView};

/// The `!llvm.loop` of the branch that ends a block.
pub fn loop_properties(func: &Function, latch: Block) -> Option<Md> {
    func.ctx.find_attachment(func.attachments(func.terminator(latch)), "llvm.loop")
}

/// Whether going round forever through the back edge of `latch`, doing nothing visible, is undefined behaviour.
pub fn must_progress(func: &Function, module: &ModuleView, latch: Block) -> bool {
    let is_the_promise = |property: &Option<Md>| {
        let name = property.and_then(|node| *module.metadata.items(node).first()?);
        name.is_some_and(|name| matches!(module.metadata[name], MdData::String(text) if func.ctx.text(text) == "llvm.loop.mustprogress"))
    };
    [AttrKind::MustProgress, AttrKind::WillReturn].iter().any(|&kind| module.has_fn_attr(func.id, kind))
        || loop_properties(func, latch).is_some_and(|node| module.metadata.items(node).iter().any(is_the_promise))
}
