//! What the tests share.

use std::io::Write;
use std::process::{Command, Stdio};

use scrimp_ir::{Context, Module};
use scrimp_opt::{Output, Pass, PassManager, Pipeline};

/// Reads and verifies a module.
pub fn parse(text: &str) -> Module {
    let module = scrimp_llvm::read(&Context::new(), text.as_bytes()).unwrap_or_else(|error| {
        panic!("cannot read the input at line and column {:?}: {error}", error.line_and_column(text.as_bytes()))
    });
    scrimp_ir::verify_module(&module).unwrap_or_else(|error| panic!("the input is not well formed: {error}"));
    module
}

/// Runs a pipeline, and returns all that it showed.
pub fn run(manager: &PassManager, pipeline: &str, extra: &[Pass], module: &mut Module) -> String {
    let pipeline = Pipeline::parse(pipeline, extra).unwrap_or_else(|error| panic!("{error}"));
    let mut shown = String::new();
    let mut sink = |output| match output {
        Output::Text(text) => shown += &text,
        Output::File { name, content } => shown += &format!("--- {name}\n{content}"),
        Output::Remark(remark) => shown += &format!("remark: {remark}\n"),
    };
    manager.run(&pipeline, module, &mut sink).unwrap_or_else(|error| panic!("{error}"));
    shown
}

/// Runs a program on some text, for at most a minute. Returns its output followed by its messages, or why it failed.
pub fn tool(command: &[&str], input: &str) -> Result<String, String> {
    let mut child = Command::new("timeout");
    child.arg("60").args(command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = child.spawn().expect("`timeout` is installed");
    let mut stdin = child.stdin.take().expect("the input is a pipe");
    let output = std::thread::scope(|scope| {
        // A program that stops reading has failed, and says why.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().expect("the program was started")
    });
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(format!("`{}`: {}\n{text}", command.join(" "), output.status)) }
}
