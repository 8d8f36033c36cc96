//! Variables, functions and aliases, as the linker sees them.

use cranelift_entity::entity_impl;

use crate::{Align, Attachments, AttrList, AttrSet, CallConv, Const, Intrinsic, Str, Type, keyword_enum};

/// A global of a module. Ids are never reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

keyword_enum! {
    /// Who else may see or replace a global.
    #[derive(Default)]
    Linkage {
        #[default] External "external", AvailableExternally "available_externally", LinkOnceAny "linkonce",
        LinkOnceOdr "linkonce_odr", WeakAny "weak", WeakOdr "weak_odr", Appending "appending", Internal "internal",
        Private "private", ExternWeak "extern_weak", Common "common",
    }
}

impl Linkage {
    /// Whether no other module can name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether the linker may choose another definition, which behaves differently.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnceAny | Self::WeakAny | Self::ExternWeak | Self::Common)
    }

    /// Whether the definition here is the very one that will run, and not just an equivalent.
    pub fn is_exact(self) -> bool {
        self.is_local() || self == Self::External
    }

    /// Whether the global may be deleted when nothing in the module uses it.
    pub fn is_discardable(self) -> bool {
        self.is_local() || matches!(self, Self::LinkOnceAny | Self::LinkOnceOdr | Self::AvailableExternally)
    }
}

keyword_enum! {
    /// A symbol's visibility in ELF's sense.
    #[derive(Default)]
    Visibility { #[default] Default "default", Hidden "hidden", Protected "protected", }
}

keyword_enum! {
    /// Whether a symbol crosses the boundary of a Windows library.
    #[derive(Default)]
    DllStorage { #[default] Default "", Import "dllimport", Export "dllexport", }
}

keyword_enum! {
    /// Whether a global's address is significant.
    #[derive(Default)]
    UnnamedAddr { #[default] No "", Local "local_unnamed_addr", Global "unnamed_addr", }
}

keyword_enum! {
    /// How a thread-local variable is reached.
    TlsModel { GeneralDynamic "", LocalDynamic "localdynamic", InitialExec "initialexec", LocalExec "localexec", }
}

keyword_enum! {
    /// How the linker chooses among comdat groups of one name.
    ComdatKind { Any "any", ExactMatch "exactmatch", Largest "largest", NoDeduplicate "nodeduplicate", SameSize "samesize", }
}

/// A group of globals that the linker keeps or drops together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comdat {
    pub name: Str,
    pub kind: ComdatKind,
}

/// Everything about a global except a function's body.
#[derive(Clone, Debug)]
pub struct Global {
    pub(crate) name: Str,
    pub(crate) intrinsic: Option<Intrinsic>,
    pub(crate) has_body: bool,
    /// The type of the variable's content, or the function's type.
    pub value_type: Type,
    pub addr_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: DllStorage,
    pub dso_local: bool,
    pub unnamed_addr: UnnamedAddr,
    pub thread_local: Option<TlsModel>,
    pub section: Option<Str>,
    pub partition: Option<Str>,
    pub comdat: Option<Comdat>,
    pub align: Option<Align>,
    pub attachments: Attachments,
    pub kind: GlobalKind,
}

/// What sort of thing a global is.
#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(FunctionInfo),
    /// Another name for this address.
    Alias(Const),
    /// A function that this resolver chooses at load time.
    IFunc(Const),
}

/// What only variables have.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// `None` for a declaration.
    pub init: Option<Const>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub attrs: AttrSet,
    pub code_model: Option<Str>,
    /// One bit each for `no_sanitize_address`, `no_sanitize_hwaddress`, `sanitize_memtag` and `sanitize_address_dyninit`.
    pub sanitizer: u8,
}

/// What only functions have.
#[derive(Clone, Debug, Default)]
pub struct FunctionInfo {
    pub conv: CallConv,
    pub attrs: AttrList,
    pub gc: Option<Str>,
    pub personality: Option<Const>,
    pub prefix: Option<Const>,
    pub prologue: Option<Const>,
}

impl Global {
    /// An external global with nothing else set. An empty name leaves it unnamed.
    pub fn new(name: Str, value_type: Type, kind: GlobalKind) -> Global {
        Global {
            name,
            intrinsic: None,
            has_body: false,
            value_type,
            addr_space: 0,
            linkage: Linkage::default(),
            visibility: Visibility::default(),
            dll_storage: DllStorage::default(),
            dso_local: false,
            unnamed_addr: UnnamedAddr::default(),
            thread_local: None,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attachments: Attachments::EMPTY,
            kind,
        }
    }

    /// The name, without `@`.
    pub fn name(&self) -> Str {
        self.name
    }

    /// The intrinsic that this function is.
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.intrinsic
    }

    /// Whether the definition is elsewhere.
    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.init.is_none(),
            GlobalKind::Function(_) => !self.has_body,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// Hides the global from other modules, with the settings that LLVM demands of such a global.
    pub fn make_internal(&mut self) {
        self.linkage = Linkage::Internal;
        self.visibility = Visibility::Default;
        self.dll_storage = DllStorage::Default;
        self.dso_local = true;
    }

    /// What only variables have.
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// What only variables have, for changing.
    pub fn as_variable_mut(&mut self) -> Option<&mut Variable> {
        if let GlobalKind::Variable(variable) = &mut self.kind { Some(variable) } else { None }
    }

    /// What only functions have.
    pub fn as_function(&self) -> Option<&FunctionInfo> {
        if let GlobalKind::Function(info) = &self.kind { Some(info) } else { None }
    }

    /// What only functions have, for changing.
    pub fn as_function_mut(&mut self) -> Option<&mut FunctionInfo> {
        if let GlobalKind::Function(info) = &mut self.kind { Some(info) } else { None }
    }

    /// The content of a variable that can never differ from its initializer.
    pub fn constant_content(&self) -> Option<Const> {
        let variable = self.as_variable()?;
        let fixed = variable.constant && !variable.externally_initialized && !self.linkage.is_interposable();
        variable.init.filter(|_| fixed)
    }

    /// The constants that the global refers to outside a function's body.
    pub fn operands(&self) -> impl Iterator<Item = Const> + use<> {
        let operands = match &self.kind {
            GlobalKind::Variable(variable) => [variable.init, None, None],
            GlobalKind::Function(info) => [info.personality, info.prefix, info.prologue],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        };
        operands.into_iter().flatten()
    }

    /// The same constants as [`Global::operands`], for changing.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Const> {
        let operands = match &mut self.kind {
            GlobalKind::Variable(variable) => [variable.init.as_mut(), None, None],
            GlobalKind::Function(info) => [info.personality.as_mut(), info.prefix.as_mut(), info.prologue.as_mut()],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
        };
        operands.into_iter().flatten()
    }
}
