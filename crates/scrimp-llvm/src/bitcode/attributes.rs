//! Attributes. A group is a set for one position, and a list names its groups.

use rustc_hash::FxHashMap;
use scrimp_ir::{AttrKind, AttrList, AttrSet, AttrValue, Attribute, Attributes, Context, MemoryEffects, Str, Type};

use super::stream::{BlockInfo, RawBlock, Record};
use super::types::Types;
use super::{Fault, Result, codes, decode, lookup, malformed, unknown};
use crate::upgrade::{NO_CAPTURE, OldMemoryAttributes};

/// The keyword of each attribute, by its code less one.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias", "nobuiltin",
    "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn", "nounwind",
    "optsize", "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
    "sspstrong", "sret", "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
    "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable", "dereferenceable_or_null",
    "convergent", "safestack", "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp", "sanitize_hwaddress",
    "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn",
    "nofree", "nosync", "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref",
    "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage",
    "elementtype", "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign", "allocptr", "allockind",
    "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes",
    "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison",
];

/// The position of the function's own attributes. Zero is the result, and the parameters follow.
const FUNCTION: u64 = u32::MAX as u64;
const MAX_PARAMETERS: u64 = 1 << 16;

/// The attribute lists of a module.
#[derive(Default)]
pub struct AttrLists(Vec<AttrList>);

impl AttrLists {
    pub fn read(ctx: &Context, info: &BlockInfo, types: &Types, groups: RawBlock, lists: RawBlock) -> Result<Self> {
        let mut by_id = FxHashMap::default();
        info.for_each_record(groups, |_, mut record| {
            let (id, position) = (record.take()?, record.take()?);
            by_id.insert(id, (position, group(ctx, types, record, position == FUNCTION)?));
            Ok(())
        })?;
        let mut all = Vec::new();
        info.for_each_record(lists, |_, record| {
            let mut attributes = Attributes::default();
            for id in record.fields {
                match *by_id.get(id).ok_or(Fault::Missing("group of attributes"))? {
                    (FUNCTION, set) => attributes.function = set,
                    (0, set) => attributes.ret = set,
                    (position @ ..=MAX_PARAMETERS, set) => *attributes.param_mut(position as usize - 1) = set,
                    _ => return malformed("attributes are for a parameter that cannot exist"),
                }
            }
            all.push(ctx.attr_list(attributes));
            Ok(())
        })?;
        Ok(AttrLists(all))
    }

    /// Lists count from one; zero is the empty list.
    #[inline]
    pub fn get(&self, id: u64) -> Result<AttrList> {
        id.checked_sub(1).map_or(Ok(AttrList::EMPTY), |index| lookup(&self.0, index, "list of attributes").copied())
    }
}

fn group(ctx: &Context, types: &Types, mut record: Record, on_function: bool) -> Result<AttrSet> {
    let mut attributes = Vec::new();
    let mut old = OldMemoryAttributes::default();
    while let Some(form) = record.optional() {
        if let 3 | 4 = form {
            let key = string(ctx, &mut record)?;
            attributes.push(Attribute::String(key, if form == 4 { string(ctx, &mut record)? } else { Str::EMPTY }));
            continue;
        }
        let keyword = decode(KEYWORDS, record.take()?.wrapping_sub(1), "attribute")?;
        if form == 0 && keyword == "nocapture" {
            attributes.push(NO_CAPTURE);
            continue;
        }
        if form == 0 && on_function && old.accept(keyword.as_bytes()) {
            continue;
        }
        let kind = AttrKind::from_name(keyword).ok_or(Fault::Malformed("an attribute cannot have an argument"))?;
        let value = match (form, kind) {
            // Before it had an argument, it asked for asynchronous tables.
            (0, AttrKind::UwTable) => AttrValue::Int(crate::syntax::UWTABLE_ASYNC),
            (0, _) => AttrValue::None,
            (1, AttrKind::Memory) => AttrValue::Int(memory(record.take()?).0),
            (1, _) => AttrValue::Int(record.take()?),
            (6, _) => AttrValue::Type(types.take(&mut record)?),
            (7, _) => {
                let bits = codes::int_width(record.take()?)?;
                types.expand(ctx, Type::int(bits))?;
                let [low, high] = codes::range(bits, &mut record)?;
                AttrValue::Range(ctx.apint(low), ctx.apint(high))
            }
            (8, _) => {
                let (count, bits) = (record.take()?, codes::int_width(record.take()?)?);
                AttrValue::Ranges((0..count).map(|_| codes::offset_range(bits, &mut record)).collect::<Result<_>>()?)
            }
            _ => return unknown("form of attribute", form),
        };
        attributes.push(Attribute::Keyword(kind, value));
    }
    Ok(ctx.attr_set(attributes.into_iter().chain(old.finish())))
}

fn string(ctx: &Context, record: &mut Record) -> Result<Str> {
    let len = record.fields.iter().take_while(|&&letter| letter != 0).count();
    let text = record.take_many(len as u64)?.text();
    record.take().map(|_| ctx.intern(text))
}

/// The top byte is a version. In the first, `errno` was part of the third and last location.
fn memory(field: u64) -> MemoryEffects {
    let effects = MemoryEffects(field & ((1 << (2 * MemoryEffects::LOCATIONS)) - 1));
    if field >> 56 == 0 { effects.with(MemoryEffects::OTHER, effects.at(MemoryEffects::ERRNO)) } else { effects }
}
