//! What attributes and metadata promise about an argument, a result or a loaded value.

use scrimp_ir::{ApInt, Attachments, AttrKind, AttrSet, AttrValue, MdData, ModuleView};

use crate::error::Result;
use crate::machine::Machine;
use crate::value::Datum;

#[derive(Default)]
pub(crate) struct Promises {
    defined: bool,
    non_null: bool,
    /// The bits of an address that are clear.
    align_mask: u64,
    /// Half-open ranges, of which one holds the value.
    ranges: Vec<(ApInt, ApInt)>,
}

impl Promises {
    pub fn of_attributes(module: &ModuleView, set: AttrSet) -> Promises {
        let ctx = &*module.ctx;
        let range = match ctx.attr_value(set, AttrKind::Range) {
            Some(&AttrValue::Range(start, end)) => ctx.as_int(start).cloned().zip(ctx.as_int(end).cloned()),
            _ => None,
        };
        // With `byval`, the alignment is that of the copy.
        let align = ctx.attr_int(set, AttrKind::Align).filter(|_| !ctx.has_attr(set, AttrKind::ByVal));
        Promises {
            defined: ctx.has_attr(set, AttrKind::NoUndef),
            non_null: ctx.has_attr(set, AttrKind::NonNull),
            align_mask: align.map_or(0, |align| align.saturating_sub(1)),
            ranges: range.into_iter().collect(),
        }
    }

    pub fn of_metadata(module: &ModuleView, list: Attachments) -> Promises {
        let ctx = &*module.ctx;
        let numbers = |kind| -> Vec<ApInt> {
            let items = ctx.find_attachment(list, kind).map_or(&[][..], |node| module.metadata.items(node));
            let number =
                |&item| if let MdData::Const(id) = module.metadata[item] { ctx.as_int(id).cloned() } else { None };
            items.iter().flatten().filter_map(number).collect()
        };
        Promises {
            defined: ctx.find_attachment(list, "noundef").is_some(),
            non_null: ctx.find_attachment(list, "nonnull").is_some(),
            align_mask: numbers("align").first().map_or(0, |align| align.low_u64().saturating_sub(1)),
            ranges: numbers("range").chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect(),
        }
    }

    fn allow(&self, value: &Datum) -> bool {
        match value {
            Datum::Pointer(pointer) => {
                pointer.address & self.align_mask == 0 && !(self.non_null && pointer.address == 0)
            }
            Datum::Bits(bits) if !self.ranges.is_empty() => self
                .ranges
                .iter()
                .any(|(start, end)| start.bits() != bits.bits() || (bits - start).unsigned_cmp(&(end - start)).is_lt()),
            _ => true,
        }
    }
}

impl Machine<'_> {
    /// Makes poison of a value that breaks a promise. `role` is for a message about `noundef`.
    #[inline]
    pub fn enforce(&mut self, promises: &Promises, value: &mut Datum, role: &str) -> Result<()> {
        if !promises.allow(value) {
            *value = Datum::Poison(self.origin());
        }
        if promises.defined { value.check_defined(role) } else { Ok(()) }
    }
}
