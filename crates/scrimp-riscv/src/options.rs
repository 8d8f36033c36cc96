//! What a caller can ask of the back end.

use std::fmt;
use std::sync::Arc;

use scrimp_opt::{Effort, Gate};

/// Settings for [`compile`](crate::compile). The defaults follow the module's own attributes.
#[derive(Clone, Debug)]
pub struct Options {
    /// An instruction set such as `rv32imac`, which replaces the module's.
    pub march: Option<String>,
    /// LLVM features such as `+zbb,-c`, applied last.
    pub attrs: String,
    /// A calling convention such as `ilp32`, which replaces the module's.
    pub abi: Option<String>,
    /// Whether code must be position-independent.
    pub pic: Option<bool>,
    /// How much work to spend on saving bytes.
    pub effort: Effort,
    /// Whether the linker may shorten calls and address computations.
    pub relax: Option<bool>,
    /// Whether the linker will reach small data through `gp`. This steers costs and layout, never correctness.
    pub relax_gp: bool,
    /// Whether repeated instruction sequences become shared routines.
    pub outline: bool,
    /// Whether everything unused is gone already, so that functions and data may share sections.
    pub whole_program: bool,
    /// How sections are named.
    pub sections: SectionPolicy,
    /// Whether a `.stack_sizes` section tells each function's frame size.
    pub stack_sizes: bool,
    /// Whether the symbolic checker judges every register allocation.
    pub check: bool,
    /// Whether an optimizer that runs with these options verifies the IR after every pass.
    pub verify_each: bool,
    /// Switches off [`MachinePass`](crate::MachinePass)es, by name or by number.
    pub gate: Arc<Gate>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            march: None,
            attrs: String::new(),
            abi: None,
            pic: None,
            effort: Effort::default(),
            relax: None,
            relax_gp: false,
            outline: true,
            whole_program: false,
            sections: SectionPolicy::default(),
            stack_sizes: false,
            check: cfg!(debug_assertions),
            verify_each: false,
            gate: Arc::default(),
        }
    }
}

/// Decides from a section's name whether the linker treats it specially.
pub type SectionFilter = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// Which globals get a section of their own.
#[derive(Clone, Default)]
pub struct SectionPolicy {
    /// Each function gets `.text.NAME`, unless the whole program is at hand.
    pub function_sections: bool,
    /// Each variable gets `.data.NAME` and so on, unless the whole program is at hand.
    pub data_sections: bool,
    /// Is asked about the name that LLVM would give a global's own section, such as `.text.main`. If the linker script
    /// singles that out, the global keeps the name and counts as being in an explicit section.
    pub singled_out: Option<SectionFilter>,
}

impl fmt::Debug for SectionPolicy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("SectionPolicy");
        fields.field("function_sections", &self.function_sections).field("data_sections", &self.data_sections);
        fields.finish_non_exhaustive()
    }
}
