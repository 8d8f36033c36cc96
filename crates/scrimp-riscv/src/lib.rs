//! The RV32 back end of scrimp. Every cost in it is a number of bytes.
//!
//! Each function is lowered to words (`lower`), simplified and selected by rules (`select`), reshaped (`prepare`),
//! allocated (`regalloc`) and shrunk on real registers (`code`). Then the whole image shares code and is emitted.

mod code;
mod convention;
mod costs;
mod debug;
mod emit;
mod error;
mod frame;
mod function;
mod image;
mod inline_asm;
mod listing;
mod lower;
mod options;
mod oracle;
mod passes;
mod pinning;
mod pools;
mod prepare;
mod program;
mod ranges;
mod regalloc;
mod regs;
mod runtime;
mod select;
mod ssa;
mod target;
mod tuning;

use rayon::prelude::*;
use scrimp_ir::{GlobalId, Module};
use scrimp_mc::Assembly;

pub use error::Error;
pub use options::{Options, SectionFilter, SectionPolicy};
pub use oracle::Oracle;
pub use passes::MachinePass;
pub use runtime::runtime_functions;

use image::Image;
use passes::PassSet;
use program::{Program, Purpose, Sym, Unit};
use target::Target;

/// Compiles a verified module.
pub fn compile(module: Module, options: &Options) -> Result<Assembly, Error> {
    let outcome = scrimp_opt::Crash::catch(|| generate(&module, options));
    // Freeing a module takes a noticeable part of the time, and nothing waits for it.
    rayon::spawn(move || drop(module));
    outcome.map_err(|crash| Error { is_internal: true, ..Error::new(crash) })?
}

fn generate(module: &Module, options: &Options) -> Result<Assembly, Error> {
    let target = Target::new(module, options)?;
    let assembly = emit::start(module, &target)?;
    let mut program = target.step("conventions", || Program::complete(module, &target, &assembly));
    let mut compiled = cranelift_entity::SecondaryMap::<GlobalId, Option<code::Code>>::new();
    for wave in program.waves() {
        let mut tasks: Vec<_> =
            wave.into_iter().map(|id| (id, PassSet::new(|pass| options.gate.allows(pass, module.name(id))))).collect();
        // The largest start first, so that no thread is left with one at the end.
        tasks.sort_by_key(|task| std::cmp::Reverse(module.bodies[task.0].inst_count()));
        let compile_one = |id: GlobalId, passes| {
            let unit = Unit { passes, ..Unit::new(&program, id)? };
            let code = function::compile(&unit, &module.bodies[id], options.effort)?;
            let is_known =
                module[id].linkage.is_exact() && program.is_local(Sym::Global(id)) && unit.purpose == Purpose::Ordinary;
            Ok((is_known.then(|| code.clobbers(&unit)), code))
        };
        let mut results: Vec<(GlobalId, Result<_, Error>)> =
            tasks.into_iter().par_bridge().map(|(id, passes)| (id, compile_one(id, passes))).collect();
        results.sort_by_key(|result| result.0);
        for (id, result) in results {
            let (clobbers, code) = result.map_err(|error| error.within(module.name(id)))?;
            (program.clobbers[id], compiled[id]) = (clobbers, Some(code));
        }
    }
    let functions =
        module.globals().filter_map(|(id, _)| compiled[id].take().map(|code| Ok((Unit::new(&program, id)?, code))));
    let image = Image::new(functions.collect::<Result<_, Error>>()?);
    target.step("emit", || emit::finish(assembly.clone(), &program, &image))
}
