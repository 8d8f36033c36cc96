//! Which bodies may be copied where, and what the caller must then say about itself.

use bstr::{BStr, ByteSlice};
use scrimp_ir::{
    AttrKind, AttrSet, Attribute, ConstKind, Context, Function, GlobalId, Inst, Intrinsic, ModuleView, Op, TailKind,
};

use crate::Pass;

/// Attributes that change what a function's instructions mean, or what is added to them.
const MUST_AGREE: &[AttrKind] = {
    use AttrKind::*;
    &[
        StrictFp,
        SafeStack,
        ShadowCallStack,
        SanitizeAddress,
        SanitizeHwAddress,
        SanitizeMemory,
        SanitizeMemTag,
        SanitizeThread,
        SanitizeType,
    ]
};
/// Restrictions that a caller takes over with the code.
const INHERITED: &[AttrKind] = {
    use AttrKind::*;
    &[NullPointerIsValid, NoImplicitFloat, SpeculativeLoadHardening, Ssp, SspStrong, SspReq]
};
/// The same, as prefixes of string attributes.
const INHERITED_KEYS: &[&str] = &["no-builtin", "no-jump-tables", "nooutline", "probe-stack", "stack-probe-size"];

/// How often a body may stand in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    /// It may move, but not multiply: it has a `noduplicate` call, or assembly text that defines a name.
    One,
    Many,
}

/// Whether a body means the same within another function, or else why not.
pub fn check_body(callee: &Function, module: &ModuleView) -> Result<Copies, &'static str> {
    let (ctx, global) = (&*module.ctx, &module[callee.id]);
    let attrs = module.attributes(callee.id);
    let has_param = |kind| attrs.params.iter().any(|&set| ctx.has_attr(set, kind));
    refuse(Pass::is_frozen(module, callee.id), "it is optnone or naked")?;
    refuse(global.linkage.is_interposable(), "the linker may choose another definition")?;
    refuse(ctx.attr_string(attrs.function, "interrupt").is_some(), "it is an interrupt handler")?;
    refuse(ctx.has_attr(attrs.function, AttrKind::ReturnsTwice), "it returns twice")?;
    refuse(ctx.has_attr(attrs.function, AttrKind::PresplitCoroutine), "it is a coroutine")?;
    refuse(global.as_function().is_some_and(|info| info.prologue.is_some()), "it has prologue data")?;
    let in_callers_frame =
        [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError].into_iter().any(has_param);
    refuse(in_callers_frame, "it takes arguments in its caller's frame")?;
    refuse(callee.blocks().any(|block| callee.is_address_taken(block)), "the address of a block is taken")?;

    let mut copies = Copies::Many;
    for inst in callee.all_insts() {
        match callee.op(inst) {
            Op::IndirectBr | Op::CallBr(_) => return Err("it jumps to computed places"),
            Op::CatchSwitch { .. } | Op::CleanupPad => return Err("it has funclets"),
            Op::Call(_, TailKind::MustTail) => return Err("it has a musttail call"),
            Op::Call(..) | Op::Invoke(_) => {}
            _ => continue,
        }
        refuse(module.call_has_attr(callee, inst, AttrKind::ReturnsTwice), "it calls a function that returns twice")?;
        let reads_frame = match module.called_intrinsic(callee, inst) {
            Some(Intrinsic::VaStart | Intrinsic::FrameAddress | Intrinsic::ReturnAddress) => true,
            Some(Intrinsic::Unknown) => callee.callee(inst).is_some_and(|id| {
                let stems = ["llvm.local", "llvm.eh.", "llvm.addressofreturn", "llvm.sponentry", "llvm.icall"];
                stems.iter().any(|stem| module.name(id).starts_with_str(stem))
            }),
            _ => false,
        };
        refuse(reads_frame, "it looks at its own frame")?;
        let defines_name = matches!(
            ctx.const_kind(callee.operand(inst, 0)),
            Some(ConstKind::InlineAsm(assembly)) if has_named_label(ctx.text(assembly.text))
        );
        if defines_name || module.call_has_attr(callee, inst, AttrKind::NoDuplicate) {
            copies = Copies::One;
        }
    }
    Ok(copies)
}

/// Whether a direct call may be replaced by its callee's body, or else why not.
pub fn check_call(func: &Function, call: Inst, module: &ModuleView) -> Result<(), &'static str> {
    let ctx = &*module.ctx;
    let (Some(callee), Some(info)) = (func.callee(call), func.call_info(call)) else { return Err("it is indirect") };
    let (Some(outer), Some(inner)) = (module[func.id].as_function(), module[callee].as_function()) else {
        return Err("it is indirect");
    };
    refuse(callee == func.id, "it is recursive")?;
    refuse(Pass::is_frozen(module, func.id), "the caller is optnone or naked")?;
    let matches = info.function_type == module[callee].value_type && info.conv == inner.conv;
    refuse(!matches, "the call and the callee disagree on the signature")?;
    let is_forced = module.call_has_attr(func, call, AttrKind::AlwaysInline);
    let at_site = |kind| ctx.has_attr(ctx.attributes(info.attrs).function, kind);
    let is_noinline = module.has_fn_attr(callee, AttrKind::NoInline) && !at_site(AttrKind::AlwaysInline);
    refuse(is_noinline || at_site(AttrKind::NoInline), "it is noinline")?;
    refuse(!is_forced && module.call_has_attr(func, call, AttrKind::NoMerge), "it is nomerge")?;
    let is_ordinary = match (func.op(call), func.operands(call)) {
        (Op::Call(_, tail), _) => tail != TailKind::MustTail,
        (Op::Invoke(_), [.., pad]) => matches!(func.op(func.first_non_phi(pad.block())), Op::LandingPad { .. }),
        _ => false,
    };
    refuse(!is_ordinary || !info.bundles.is_empty(), "the call is of a special kind")?;
    // Code that runs from RAM relies on its `alwaysinline` helpers to become part of it.
    let follows_caller = is_forced && module[callee].section.is_none();
    refuse(module[func.id].section != module[callee].section && !follows_caller, "the sections differ")?;
    refuse(inner.gc.is_some() && inner.gc != outer.gc, "the garbage collectors differ")?;
    let personalities = outer.personality.zip(inner.personality);
    refuse(personalities.is_some_and(|(outer, inner)| outer != inner), "the personalities differ")?;

    let (outer, inner) = (ctx.attributes(outer.attrs).function, ctx.attributes(inner.attrs).function);
    let differs = |&kind: &AttrKind| ctx.has_attr(outer, kind) != ctx.has_attr(inner, kind);
    refuse(!is_forced && MUST_AGREE.iter().any(differs), "the attributes conflict")?;
    refuse(!has_features_of(ctx, outer, inner), "the caller lacks some of the callee's target features")
}

/// Makes a caller's attributes true of the callee's code too.
pub(super) fn merge_attributes(module: &mut ModuleView, caller: GlobalId, callee: GlobalId) {
    let ctx = module.ctx.clone();
    let (outer, inner) = (module.attributes(caller).function, module.attributes(callee).function);
    let personality = module[callee].as_function().and_then(|info| info.personality);
    let Some(info) = module[caller].as_function_mut() else { return };
    info.personality = info.personality.or(personality);
    if outer == inner {
        return;
    }
    let survives = |attribute: &&Attribute| match **attribute {
        Attribute::Keyword(AttrKind::MustProgress, _) => {
            [AttrKind::MustProgress, AttrKind::WillReturn].iter().any(|&kind| ctx.has_attr(inner, kind))
        }
        Attribute::String(key, _) if ctx.text(key).ends_with(b"-fp-math") => ctx.attrs(inner).contains(attribute),
        _ => true,
    };
    let is_inherited = |attribute: &&Attribute| match **attribute {
        Attribute::Keyword(kind, _) => INHERITED.contains(&kind),
        Attribute::String(key, value) if ctx.text(key) == VECTOR_WIDTH => {
            let number = |text: &BStr| text.to_str().ok()?.parse::<u32>().ok();
            ctx.attr_string(outer, VECTOR_WIDTH).is_some_and(|own| number(own) < number(ctx.text(value)))
        }
        Attribute::String(key, _) => INHERITED_KEYS.iter().any(|stem| ctx.text(key).starts_with_str(stem)),
    };
    let merged = ctx.attrs(outer).iter().filter(survives).chain(ctx.attrs(inner).iter().filter(is_inherited));
    let mut merged = ctx.attr_set(merged.cloned());
    // Of the levels of stack protection only the strongest may stand.
    let levels = [AttrKind::Ssp, AttrKind::SspStrong, AttrKind::SspReq];
    if let Some(strongest) = levels.iter().rposition(|&level| ctx.has_attr(merged, level)) {
        merged = ctx.without_attrs(merged, &levels[..strongest]);
    }
    info.attrs = ctx.edit_attrs(info.attrs, |attrs| attrs.function = merged);
}

const VECTOR_WIDTH: &str = "min-legal-vector-width";

fn refuse(condition: bool, reason: &'static str) -> Result<(), &'static str> {
    if condition { Err(reason) } else { Ok(()) }
}

fn has_features_of(ctx: &Context, outer: AttrSet, inner: AttrSet) -> bool {
    let [own, needed] = [outer, inner].map(|set| ctx.attr_string(set, "target-features").unwrap_or_default());
    // These choose an instruction set or a convention, where the others only add instructions.
    let is_mode = |feature: &[u8]| [&b"+thumb-mode"[..], b"+soft-float"].contains(&feature);
    let has = |list: &BStr, feature: &[u8]| list.split_str(",").any(|found| found == feature);
    std::ptr::eq(own, needed)
        || (needed.split_str(",").all(|feature| !feature.starts_with(b"+") || has(own, feature))
            && own.split_str(",").all(|feature| !is_mode(feature) || has(needed, feature)))
}

/// Whether assembly text has a label other than a number or one that `${:uid}` makes unique.
fn has_named_label(text: &BStr) -> bool {
    text.split(|byte| b"\n;".contains(byte)).filter_map(|line| line.split_once_str(":")).any(|(label, _)| {
        let label = label.trim_ascii();
        let is_name = label.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
        is_name && !label.iter().all(u8::is_ascii_digit)
    })
}
