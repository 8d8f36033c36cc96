//! The records that stand directly in a module: its globals, and what holds for all of them.

use scrimp_ir::{
    CallConv, Comdat, ComdatKind, Const, Context, DllStorage, FunctionInfo, Global, GlobalKind, Linkage, Str, TlsModel,
    Type, UnnamedAddr, Variable, Visibility,
};

use super::attributes::AttrLists;
use super::codes::{self, module};
use super::stream::Record;
use super::types::{self, Types};
use super::{Fault, Result, decode, lookup, unknown};

/// A global whose constants are known by number only.
pub struct Declared {
    pub global: Global,
    pub has_body: bool,
    /// One more than the number of each constant, or zero, in the order of [`Global::operands`].
    operands: [u64; 3],
}

impl Declared {
    /// The global with its constants.
    pub fn complete(self, constant: impl Fn(u64) -> Result<Const>) -> Result<Global> {
        let [first, second, third] = self.operands.map(|field| field.checked_sub(1).map(&constant).transpose());
        let mut global = self.global;
        match &mut global.kind {
            GlobalKind::Variable(variable) => variable.init = first?,
            GlobalKind::Function(info) => (info.personality, info.prefix, info.prologue) = (first?, second?, third?),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                *target = first?.ok_or(Fault::Missing("constant"))?
            }
        }
        Ok(global)
    }
}

/// Reads globals, and gathers the tables that their records refer to.
pub struct GlobalReader<'a> {
    ctx: &'a Context,
    types: &'a Types,
    attributes: &'a AttrLists,
    names: &'a [u8],
    sections: Vec<Str>,
    collectors: Vec<Str>,
    comdats: Vec<Comdat>,
}

impl<'a> GlobalReader<'a> {
    pub fn new(ctx: &'a Context, types: &'a Types, attributes: &'a AttrLists, names: &'a [u8]) -> Self {
        GlobalReader {
            ctx,
            types,
            attributes,
            names,
            sections: Vec::new(),
            collectors: Vec::new(),
            comdats: Vec::new(),
        }
    }

    /// Reads a record of the module, and returns the global that it declares, if any.
    pub fn record(&mut self, code: u64, mut record: Record) -> Result<Option<Declared>> {
        match code {
            module::SECTION => self.sections.push(self.ctx.intern(record.text())),
            module::GC => self.collectors.push(self.ctx.intern(record.text())),
            module::COMDAT => {
                let name = self.name(&mut record)?;
                let kind = decode(ComdatKind::ALL, record.take()?.wrapping_sub(1), "kind of comdat")?;
                self.comdats.push(Comdat { name, kind });
            }
            module::VARIABLE => return self.variable(record).map(finish),
            module::FUNCTION => return self.function(record).map(finish),
            module::ALIAS | module::IFUNC => return self.alias(record, code == module::IFUNC).map(finish),
            _ => {}
        }
        Ok(None)
    }

    fn name(&self, record: &mut Record) -> Result<Str> {
        let (offset, len) = (record.or_zero() as usize, record.or_zero() as usize);
        // An empty name may have any offset.
        let name = if len == 0 { Some(&[][..]) } else { self.names.get(offset..).and_then(|rest| rest.get(..len)) };
        name.map(|name| self.ctx.intern(name)).ok_or(Fault::Missing("name"))
    }

    fn partition(&self, record: &mut Record) -> Result<Option<Str>> {
        Ok(Some(self.name(record)?).filter(|name| !name.is_empty()))
    }

    fn variable(&self, mut record: Record) -> Result<Declared> {
        let record = &mut record;
        let (name, ty, options, init) = (self.name(record)?, self.types.take(record)?, record.take()?, record.take()?);
        let mut variable = Variable { constant: options & 1 != 0, ..Variable::default() };
        let mut global = Global::new(name, ty, GlobalKind::Variable(Variable::default()));
        global.addr_space = addr_space(options >> 2)?;
        global.linkage = linkage(record.take()?)?;
        global.align = codes::alignment(record.take()?)?;
        global.section = numbered(&self.sections, record.take()?, "section")?;
        global.visibility = visibility(record)?;
        global.thread_local = thread_local(record)?;
        global.unnamed_addr = unnamed_addr(record)?;
        variable.externally_initialized = record.or_zero() != 0;
        global.dll_storage = dll_storage(record)?;
        global.comdat = numbered(&self.comdats, record.or_zero(), "comdat")?;
        variable.attrs = self.ctx.attributes(self.attributes.get(record.or_zero())?).function;
        global.dso_local = record.or_zero() != 0;
        global.partition = self.partition(record)?;
        variable.sanitizer = record.or_zero() as u8 & 0xf;
        let model = numbered(&["tiny", "small", "kernel", "medium", "large"], record.or_zero(), "code model")?;
        variable.code_model = model.map(|model| self.ctx.intern(model));
        global.kind = GlobalKind::Variable(variable);
        Ok(Declared { global, has_body: false, operands: [init, 0, 0] })
    }

    fn function(&self, mut record: Record) -> Result<Declared> {
        let record = &mut record;
        let (name, ty) = (self.name(record)?, self.types.take_function(self.ctx, record)?);
        let mut info = FunctionInfo { conv: CallConv(record.take()? as u16 & 0x3ff), ..FunctionInfo::default() };
        let mut global = Global::new(name, ty, GlobalKind::Function(FunctionInfo::default()));
        let has_body = record.take()? == 0;
        global.linkage = linkage(record.take()?)?;
        info.attrs = self.attributes.get(record.take()?)?;
        global.align = codes::alignment(record.take()?)?;
        global.section = numbered(&self.sections, record.take()?, "section")?;
        global.visibility = visibility(record)?;
        info.gc = numbered(&self.collectors, record.or_zero(), "garbage collector")?;
        global.unnamed_addr = unnamed_addr(record)?;
        let prologue = record.or_zero();
        global.dll_storage = dll_storage(record)?;
        global.comdat = numbered(&self.comdats, record.or_zero(), "comdat")?;
        let (prefix, personality) = (record.or_zero(), record.or_zero());
        global.dso_local = record.or_zero() != 0;
        global.addr_space = addr_space(record.or_zero())?;
        global.partition = self.partition(record)?;
        global.kind = GlobalKind::Function(info);
        Ok(Declared { global, has_body, operands: [personality, prefix, prologue] })
    }

    fn alias(&self, mut record: Record, is_ifunc: bool) -> Result<Declared> {
        let record = &mut record;
        let unset = self.ctx.poison(Type::PTR);
        let kind = if is_ifunc { GlobalKind::IFunc(unset) } else { GlobalKind::Alias(unset) };
        let mut global = Global::new(self.name(record)?, self.types.take(record)?, kind);
        global.addr_space = addr_space(record.take()?)?;
        let target = record.take()?.wrapping_add(1);
        global.linkage = linkage(record.take()?)?;
        global.visibility = visibility(record)?;
        if !is_ifunc {
            global.dll_storage = dll_storage(record)?;
            global.thread_local = thread_local(record)?;
            global.unnamed_addr = unnamed_addr(record)?;
        }
        global.dso_local = record.or_zero() != 0;
        global.partition = self.partition(record)?;
        Ok(Declared { global, has_body: false, operands: [target, 0, 0] })
    }
}

/// Fills in what a global's other properties imply.
fn finish(mut declared: Declared) -> Option<Declared> {
    let global = &mut declared.global;
    global.dso_local |=
        global.linkage.is_local() || global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
    Some(declared)
}

/// Entries count from one; zero is none.
fn numbered<T: Copy>(table: &[T], field: u64, what: &'static str) -> Result<Option<T>> {
    field.checked_sub(1).map(|index| lookup(table, index, what).copied()).transpose()
}

fn addr_space(field: u64) -> Result<u32> {
    types::pointer(field).map(|_| field as u32)
}

fn linkage(code: u64) -> Result<Linkage> {
    Ok(match code {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        16 => Linkage::WeakAny,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnceAny,
        19 => Linkage::LinkOnceOdr,
        _ => return unknown("linkage", code),
    })
}

fn visibility(record: &mut Record) -> Result<Visibility> {
    decode(Visibility::ALL, record.or_zero(), "visibility")
}

fn dll_storage(record: &mut Record) -> Result<DllStorage> {
    decode(DllStorage::ALL, record.or_zero(), "storage class")
}

fn thread_local(record: &mut Record) -> Result<Option<TlsModel>> {
    numbered(TlsModel::ALL, record.or_zero(), "model of thread-local storage")
}

fn unnamed_addr(record: &mut Record) -> Result<UnnamedAddr> {
    decode(&[UnnamedAddr::No, UnnamedAddr::Global, UnnamedAddr::Local], record.or_zero(), "kind of `unnamed_addr`")
}
