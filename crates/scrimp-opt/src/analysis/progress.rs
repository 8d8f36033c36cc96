//! Which cycles the language lets us assume to end unless they have side effects.

use scrimp_ir::{AttrKind, Block, Function, MdData, ModuleView, Str};

/// The names of the properties in the `!llvm.loop` of the branch that ends a block. Under `-g` every loop has such a
/// node for its lines, so only these may steer a pass.
pub fn loop_properties<'a>(
    func: &Function,
    module: &'a ModuleView,
    latch: Block,
) -> impl Iterator<Item = Str> + use<'a> {
    let node = func.ctx.find_attachment(func.attachments(func.terminator(latch)), "llvm.loop");
    node.into_iter().flat_map(|node| module.metadata.items(node)).filter_map(|&property| {
        let name = (*module.metadata.items(property?).first()?)?;
        if let MdData::String(text) = module.metadata[name] { Some(text) } else { None }
    })
}

/// Whether going round forever through the back edge of `latch`, doing nothing visible, is undefined behaviour.
pub fn must_progress(func: &Function, module: &ModuleView, latch: Block) -> bool {
    [AttrKind::MustProgress, AttrKind::WillReturn].iter().any(|&kind| module.has_fn_attr(func.id, kind))
        || loop_properties(func, module, latch).any(|name| func.ctx.text(name) == "llvm.loop.mustprogress")
}
