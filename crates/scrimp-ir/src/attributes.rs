//! Attributes of functions, results and parameters.

use bstr::BStr;

use crate::{Const, Context, Str, Type};

crate::keyword_enum! {
    /// An attribute that LLVM spells with a keyword.
    AttrKind {
        Align "align", AlignStack "alignstack", AllocAlign "allocalign", AllocKind "allockind", AllocPtr "allocptr",
        AllocSize "allocsize", AlwaysInline "alwaysinline", Builtin "builtin", ByRef "byref", ByVal "byval",
        Captures "captures", Cold "cold", Convergent "convergent", CoroElideSafe "coro_elide_safe",
        CoroOnlyDestroyWhenComplete "coro_only_destroy_when_complete", DeadOnReturn "dead_on_return",
        DeadOnUnwind "dead_on_unwind", Dereferenceable "dereferenceable",
        DereferenceableOrNull "dereferenceable_or_null",
        DisableSanitizerInstrumentation "disable_sanitizer_instrumentation", ElementType "elementtype",
        FnRetThunkExtern "fn_ret_thunk_extern", Hot "hot", HybridPatchable "hybrid_patchable", ImmArg "immarg",
        InAlloca "inalloca", Initializes "initializes", InlineHint "inlinehint", InReg "inreg", JumpTable "jumptable",
        Memory "memory", MinSize "minsize", MustProgress "mustprogress", Naked "naked", Nest "nest", NoAlias "noalias",
        NoBuiltin "nobuiltin", NoCallback "nocallback", NoCfCheck "nocf_check",
        NoCreateUndefOrPoison "nocreateundeforpoison", NoDivergenceSource "nodivergencesource",
        NoDuplicate "noduplicate", NoExt "noext", NoFpClass "nofpclass", NoFree "nofree",
        NoImplicitFloat "noimplicitfloat", NoInline "noinline", NoMerge "nomerge", NonLazyBind "nonlazybind",
        NonNull "nonnull", NoProfile "noprofile", NoRecurse "norecurse", NoRedZone "noredzone",
        NoReturn "noreturn", NoSanitizeBounds "nosanitize_bounds", NoSanitizeCoverage "nosanitize_coverage",
        NoSync "nosync", NoUndef "noundef", NoUnwind "nounwind", NullPointerIsValid "null_pointer_is_valid",
        OptDebug "optdebug", OptForFuzzing "optforfuzzing", OptNone "optnone", OptSize "optsize",
        Preallocated "preallocated", PresplitCoroutine "presplitcoroutine", Range "range", ReadNone "readnone",
        ReadOnly "readonly", Returned "returned", ReturnsTwice "returns_twice", SafeStack "safestack",
        SanitizeAddress "sanitize_address", SanitizeAllocToken "sanitize_alloc_token",
        SanitizeHwAddress "sanitize_hwaddress", SanitizeMemory "sanitize_memory", SanitizeMemTag "sanitize_memtag",
        SanitizeNumericalStability "sanitize_numerical_stability", SanitizeRealtime "sanitize_realtime",
        SanitizeRealtimeBlocking "sanitize_realtime_blocking", SanitizeThread "sanitize_thread",
        SanitizeType "sanitize_type", ShadowCallStack "shadowcallstack", SignExt "signext", SkipProfile "skipprofile",
        Speculatable "speculatable", SpeculativeLoadHardening "speculative_load_hardening", StructRet "sret", Ssp "ssp",
        SspReq "sspreq", SspStrong "sspstrong", StrictFp "strictfp", SwiftAsync "swiftasync", SwiftError "swifterror",
        SwiftSelf "swiftself", UwTable "uwtable", VScaleRange "vscale_range", WillReturn "willreturn",
        Writable "writable", WriteOnly "writeonly", ZeroExt "zeroext",
    }
}

/// The argument of a keyword attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    None,
    /// Packed as in LLVM 22: bytes for `align`, a [`MemoryEffects`] for `memory`, zero for `captures(none)`.
    Int(u64),
    Type(Type),
    /// The half-open bounds of `range`, as integer constants.
    Range(Const, Const),
    /// The byte ranges of `initializes`.
    Ranges(Box<[(i64, i64)]>),
}

/// One attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Keyword(AttrKind, AttrValue),
    /// `"key"="value"`
    String(Str, Str),
}

impl From<AttrKind> for Attribute {
    fn from(kind: AttrKind) -> Attribute {
        Attribute::Keyword(kind, AttrValue::None)
    }
}

/// An interned set of attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet(u32);

impl AttrSet {
    /// No attributes.
    pub const EMPTY: AttrSet = AttrSet(0);
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct AttrSetData {
    keywords: u128,
    attributes: Box<[Attribute]>,
}
const _: () = assert!(AttrKind::ALL.len() <= 128);

/// Interned [`Attributes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList(u32);

impl AttrList {
    /// No attributes anywhere.
    pub const EMPTY: AttrList = AttrList(0);
}

/// All the attributes of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    pub function: AttrSet,
    pub ret: AttrSet,
    /// May be shorter than the list of parameters.
    pub params: Vec<AttrSet>,
}

impl Attributes {
    /// The attributes of a parameter.
    pub fn param(&self, index: usize) -> AttrSet {
        self.params.get(index).copied().unwrap_or_default()
    }

    /// The attributes of a parameter, for changing.
    pub fn param_mut(&mut self, index: usize) -> &mut AttrSet {
        self.params.resize(self.params.len().max(index + 1), AttrSet::EMPTY);
        &mut self.params[index]
    }
}

bitflags::bitflags! {
    /// Whether memory may be read or written.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

/// The argument of `memory(...)`: a [`ModRef`] for each kind of location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(pub u64);

impl MemoryEffects {
    /// The location that pointer arguments reach.
    pub const ARGUMENTS: u32 = 0;
    /// The location that no code in the module can name.
    pub const INACCESSIBLE: u32 = 1;
    /// The location of `errno`.
    pub const ERRNO: u32 = 2;
    /// The location of everything without one of its own.
    pub const OTHER: u32 = 3;
    /// How many locations there are; the last two are specific to targets.
    pub const LOCATIONS: u32 = 6;

    /// The same access to every location.
    pub fn everywhere(access: ModRef) -> Self {
        (0..Self::LOCATIONS).fold(Self(0), |effects, location| effects.with(location, access))
    }

    /// Replaces the access to one location.
    pub fn with(self, location: u32, access: ModRef) -> Self {
        Self(self.0 & !(3 << (2 * location)) | u64::from(access.bits()) << (2 * location))
    }

    /// The access to one location.
    pub fn at(self, location: u32) -> ModRef {
        ModRef::from_bits_truncate((self.0 >> (2 * location)) as u8)
    }

    /// The access to any location.
    pub fn anywhere(self) -> ModRef {
        (0..Self::LOCATIONS).map(|location| self.at(location)).collect()
    }
}

impl Context {
    /// Interns a set. Of two attributes with one key, the later counts.
    pub fn attr_set(&self, attributes: impl IntoIterator<Item = Attribute>) -> AttrSet {
        let key = |attribute: &Attribute| match *attribute {
            Attribute::Keyword(kind, _) => (kind as usize, BStr::new("")),
            Attribute::String(key, _) => (usize::MAX, self.text(key)),
        };
        let mut attributes: Vec<Attribute> = attributes.into_iter().collect();
        attributes.reverse();
        attributes.sort_by_key(key);
        attributes.dedup_by_key(|attribute| key(attribute));
        let keywords = attributes.iter().fold(0, |mask, attribute| match *attribute {
            Attribute::Keyword(kind, _) => mask | 1 << kind as u32,
            Attribute::String(..) => mask,
        });
        AttrSet(self.attr_sets.intern(AttrSetData { keywords, attributes: attributes.into() }))
    }

    /// The members of a set: keywords first, then strings.
    pub fn attrs(&self, set: AttrSet) -> &[Attribute] {
        &self.attr_sets.get(set.0).attributes
    }

    /// Whether a set has a keyword attribute.
    #[inline]
    pub fn has_attr(&self, set: AttrSet, kind: AttrKind) -> bool {
        self.attr_sets.get(set.0).keywords >> kind as u32 & 1 == 1
    }

    /// The argument of a keyword attribute that the set has.
    pub fn attr_value(&self, set: AttrSet, kind: AttrKind) -> Option<&AttrValue> {
        let data = self.attr_sets.get(set.0);
        let position = (data.keywords & ((1 << kind as u32) - 1)).count_ones() as usize;
        match data.attributes.get(position)? {
            Attribute::Keyword(found, value) if *found == kind => Some(value),
            _ => None,
        }
    }

    /// The number in an attribute such as `align`.
    pub fn attr_int(&self, set: AttrSet, kind: AttrKind) -> Option<u64> {
        if let AttrValue::Int(number) = self.attr_value(set, kind)? { Some(*number) } else { None }
    }

    /// The type in an attribute such as `byval`.
    pub fn attr_type(&self, set: AttrSet, kind: AttrKind) -> Option<Type> {
        if let AttrValue::Type(ty) = self.attr_value(set, kind)? { Some(*ty) } else { None }
    }

    /// The value of a string attribute.
    pub fn attr_string(&self, set: AttrSet, key: &str) -> Option<&BStr> {
        self.attrs(set).iter().find_map(|attribute| match *attribute {
            Attribute::String(found, value) if self.text(found) == key => Some(self.text(value)),
            _ => None,
        })
    }

    /// `set` with an attribute added or replaced.
    pub fn with_attr(&self, set: AttrSet, attribute: impl Into<Attribute>) -> AttrSet {
        self.attr_set(self.attrs(set).iter().cloned().chain([attribute.into()]))
    }

    /// `set` without some keyword attributes.
    pub fn without_attrs(&self, set: AttrSet, kinds: &[AttrKind]) -> AttrSet {
        if !kinds.iter().any(|&kind| self.has_attr(set, kind)) {
            return set;
        }
        let stays = |attribute: &&Attribute| !matches!(attribute, Attribute::Keyword(kind, _) if kinds.contains(kind));
        self.attr_set(self.attrs(set).iter().filter(stays).cloned())
    }

    /// Interns the attributes of a function or call.
    pub fn attr_list(&self, mut attributes: Attributes) -> AttrList {
        while attributes.params.pop_if(|last| *last == AttrSet::EMPTY).is_some() {}
        AttrList(self.attr_lists.intern(attributes))
    }

    /// The sets in a list.
    #[inline]
    pub fn attributes(&self, list: AttrList) -> &Attributes {
        self.attr_lists.get(list.0)
    }

    /// `list` after `edit`.
    pub fn edit_attrs(&self, list: AttrList, edit: impl FnOnce(&mut Attributes)) -> AttrList {
        let mut attributes = self.attributes(list).clone();
        edit(&mut attributes);
        self.attr_list(attributes)
    }
}
