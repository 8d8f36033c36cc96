//! The interpreter's tests.

mod faults;
mod programs;

use scrimp_interp::{Error, Exit, Options};
use scrimp_ir::{Context, Module};

fn parse(bytes: &[u8]) -> Module {
    let module = scrimp_llvm::read(&Context::new(), bytes).unwrap();
    scrimp_ir::verify_module(&module).unwrap();
    module
}

fn run(module: &Module) -> (Result<Exit, Error>, String) {
    let options =
        Options { args: vec![b"name".into(), b"42".into()], max_steps: Some(5_000_000), ..Options::default() };
    let (result, output) = scrimp_interp::capture(module, &options);
    (result, String::from_utf8(output).unwrap())
}
