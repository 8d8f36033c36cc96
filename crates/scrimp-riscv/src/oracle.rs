//! The back end as the optimizer's cost model.

use scrimp_ir::{Function, ModuleView};
use scrimp_opt::{Effort, SizeOracle};

use crate::code::Code;
use crate::image::Image;
use crate::program::{Program, Unit};
use crate::target::Target;
use crate::{Error, Options};

/// What a function counts as if it cannot be compiled, so that no trial chooses such a form.
const UNCOMPILABLE: u32 = 1 << 24;

/// Measures a function by compiling it. The size is that before outlining, with relaxation estimated.
pub struct Oracle(Target);

impl Oracle {
    /// Fails if the module is not for RV32.
    pub fn new(module: &ModuleView, options: &Options) -> Result<Oracle, Error> {
        Target::new(module, &Options { check: false, ..options.clone() }).map(Oracle)
    }

    fn measure(&self, func: &Function, module: &ModuleView, size: impl Fn(Unit, Code) -> u32) -> u32 {
        let program = Program::partial(module, &self.0);
        let measure = |unit: Unit| crate::function::compile(&unit, func, Effort::Quick).map(|code| size(unit, code));
        Unit::new(&program, func.id).and_then(measure).unwrap_or(UNCOMPILABLE)
    }
}

impl SizeOracle for Oracle {
    fn function_size(&self, func: &Function, module: &ModuleView) -> u32 {
        self.measure(func, module, |unit, code| code.size(&unit))
    }

    fn outlined_size(&self, func: &Function, module: &ModuleView) -> u32 {
        self.measure(func, module, |unit, code| code.size(&unit).saturating_sub(Image::outlining_gain(unit, code)))
    }
}
