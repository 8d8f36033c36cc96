//! Files, other programs and signals: all that scrimp asks of the operating system.

mod cleanup;
mod input;
mod output;

pub use cleanup::{Scratch, run_program};
pub use input::Input;
pub use output::{PendingOutput, print, write_output};
