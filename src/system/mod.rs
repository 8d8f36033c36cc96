//! Files, other programs and signals: all that scrimp asks of the operating system.

mod cleanup;
mod input;
mod output;
mod programs;
pub mod progress;

pub use cleanup::{Scratch, run_program};
pub use input::{Input, read_module, without_byte_order_mark};
pub use output::{PendingOutput, print, spare_inputs, write_output};
pub use programs::{find_llvm_tool, find_program};
