//! The instruction set, calling convention and code model, from the options and the module.

use std::sync::RwLock;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use scrimp_ir::{Align, AttrSet, EntitySet, GlobalId, MdData, ModuleView};
use scrimp_mc::{Abi, Isa, Reg};

use crate::error::{Error, Result};
use crate::regs::RegSet;
use crate::{MachinePass, Options, SectionPolicy};

const MEDIUM_CODE_MODEL: u64 = 3;

pub struct Target {
    /// The instruction set of module-level assembly, and of functions that name none.
    pub isa: Isa,
    pub abi: Abi,
    pub pic: bool,
    /// Whether addresses are formed with `lui`, and not relative to the program counter.
    pub absolute: bool,
    /// The largest variable that goes into `.sdata`.
    pub small_data_limit: u64,
    /// The globals that the linker must keep.
    pub retained: EntitySet<GlobalId>,
    pub options: Options,
    features: RwLock<FxHashMap<AttrSet, Features>>,
}

/// What one function's attributes say of the processor.
#[derive(Clone, Copy)]
pub struct Features {
    pub isa: Isa,
    pub reserved: RegSet,
}

impl Target {
    pub fn new(module: &ModuleView, options: &Options) -> Result<Target> {
        let architecture = module.triple.split('-').next().unwrap_or_default();
        if !matches!(architecture, "" | "riscv32") {
            return Err(Error::new(format!("the module is for `{}`, and only riscv32 can be compiled", module.triple)));
        }
        let ctx = &module.ctx;
        let number =
            |key| if let MdData::Const(value) = module.flag(key)? { ctx.as_int(*value)?.to_u64() } else { None };
        let text =
            |data: &MdData| if let MdData::String(text) = data { Some(ctx.text(*text).to_string()) } else { None };
        let pic = options.pic.unwrap_or(number("PIC Level").is_some_and(|level| level > 0));
        let mut target = Target {
            isa: Isa::empty(),
            abi: Abi::Ilp32,
            pic,
            absolute: !pic && number("Code Model") != Some(MEDIUM_CODE_MODEL),
            small_data_limit: number("SmallDataLimit").filter(|_| !pic).unwrap_or(0),
            retained: EntitySet::new(),
            options: options.clone(),
            features: RwLock::default(),
        };
        for member in crate::emit::data::list_members(module, "llvm.used") {
            ctx.for_each_global(member, |id| _ = target.retained.insert(id));
        }
        // A file's own functions tell best what its assembly may use, and whether the linker may relax.
        let names_features = |set: &AttrSet| ctx.attr_string(*set, "target-features").is_some();
        let defined = module.globals().filter(|(_, global)| !global.is_declaration());
        let model = defined.chain(module.globals()).map(|(id, _)| module.attributes(id).function).find(names_features);
        if let Some(MdData::Tuple { items, .. }) = module.flag("riscv-isa") {
            let listed = items
                .iter()
                .flatten()
                .filter_map(|&item| Isa::from_recorded_march(&text(&module.metadata[item])?).ok());
            target.isa = listed.reduce(Isa::with).unwrap_or_default();
        }
        let listed = target.isa;
        target.isa = target.features(module, model.unwrap_or_default())?.isa;
        if options.march.is_none() && options.attrs.is_empty() {
            target.isa = target.isa.with(listed);
        }
        target.features = RwLock::default();
        target.abi = match options.abi.clone().or_else(|| text(module.flag("target-abi")?)) {
            Some(name) => name.parse().map_err(Error::new)?,
            None if target.isa.contains(Isa::E) => Abi::Ilp32e,
            None => Abi::Ilp32,
        };
        if target.isa.contains(Isa::E) && target.abi != Abi::Ilp32e {
            return Err(Error::new(format!(
                "RV32E needs the calling convention `ilp32e`, not `{}`",
                target.abi.name()
            )));
        }
        Ok(target)
    }

    /// Feature lists run to kilobytes and are nearly all the same, so each set of attributes is parsed once.
    pub fn features(&self, module: &ModuleView, attrs: AttrSet) -> Result<Features> {
        if let Some(&known) = self.features.read().expect("no holder panics").get(&attrs) {
            return Ok(known);
        }
        let own = module.ctx.attr_string(attrs, "target-features").map(|list| list.to_str_lossy());
        let mut isa = own.as_deref().map_or(Ok(self.isa), Isa::from_features).map_err(Error::new)?;
        if let Some(march) = &self.options.march {
            isa = Isa::from_march(march).map_err(Error::new)? | (isa & Isa::OPTIONS);
        }
        isa = isa.with_features(&self.options.attrs).map_err(Error::new)?;
        isa.set(Isa::RELAX, self.options.relax.unwrap_or(isa.contains(Isa::RELAX)));
        isa.set(Isa::PIC, self.pic);
        let entries = own.as_deref().unwrap_or_default().split(',').chain(self.options.attrs.split(','));
        let reserved = entries.filter_map(|entry| Reg::parse(entry.strip_prefix("+reserve-")?)).collect();
        let features = Features { isa, reserved };
        self.features.write().expect("no holder panics").insert(attrs, features);
        Ok(features)
    }

    /// Whether a pass that works on the whole module may run.
    pub fn allows(&self, pass: MachinePass) -> bool {
        self.options.gate.allows(pass.name(), "the module")
    }

    /// Runs a step on the whole module, so that a crash names it.
    pub fn step<R>(&self, name: &str, work: impl FnOnce() -> R) -> R {
        self.options.gate.step(name, "the module", work)
    }

    /// Runs a pass on the whole module, if it may run.
    pub fn run<R>(&self, pass: MachinePass, work: impl FnOnce() -> R) -> Option<R> {
        self.allows(pass).then(|| self.step(pass.name(), work))
    }

    pub fn sections(&self) -> &SectionPolicy {
        &self.options.sections
    }

    pub fn stack_align(&self) -> Align {
        Align::from_log2(self.abi.stack_alignment().ilog2() as u8)
    }

    /// The registers that a function must give back as it found them.
    pub fn callee_saved(&self) -> RegSet {
        match self.abi {
            Abi::Ilp32e => RegSet::SAVED & RegSet::LOWER,
            Abi::Ilp32 => RegSet::SAVED,
            Abi::Ilp32f | Abi::Ilp32d => RegSet::SAVED | RegSet::SAVED_FLOAT,
        }
    }

    /// The registers that any call may overwrite.
    pub fn caller_saved(&self) -> RegSet {
        (RegSet::INTEGER | RegSet::FLOAT) - RegSet::FIXED - self.callee_saved()
    }
}
