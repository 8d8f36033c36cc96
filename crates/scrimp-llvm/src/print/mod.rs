//! Prints IR as the text that LLVM 22 reads. The text is all ASCII.
//!
//! Whatever does not verify is printed as nearly as it can be, since messages about it need that most.

mod attributes;
mod constants;
mod globals;
mod instructions;
mod locals;
mod metadata;
mod numbering;
mod types;
mod writer;

use std::io;

use rayon::prelude::*;
use scrimp_ir::{Block, Const, Context, Function, GlobalId, Inst, Module, ModuleView, Type, Value};

use locals::Locals;
use numbering::Numbering;
use writer::{Text, Writer};

/// How many instructions are printed in parallel before their text is written out.
const BATCH_INSTS: usize = 1 << 15;

/// Writes a whole module, a few large pieces at a time.
pub fn write_module(module: &Module, out: &mut impl io::Write) -> io::Result<()> {
    let numbering = Numbering::of_module(module);
    out.write_all(&Writer::run(module, &numbering, Writer::preamble))?;
    let mut functions = module.globals().filter(|(_, global)| global.as_function().is_some()).peekable();
    while functions.peek().is_some() {
        let (mut batch, mut weight) = (Vec::new(), 0);
        while let Some((id, _)) = functions.next_if(|_| weight < BATCH_INSTS) {
            weight += module.bodies.get(id).map_or(1, Function::inst_count);
            batch.push(id);
        }
        let print = |mut text: Text, &id: &GlobalId| {
            text.push(b'\n');
            let mut writer = Writer { view: module, numbering: &numbering, out: text };
            writer.function(id, module.bodies.get(id));
            writer.out
        };
        let pieces: Vec<Text> = batch.par_iter().fold(Text::default, print).collect();
        pieces.iter().try_for_each(|piece| out.write_all(piece))?;
    }
    out.write_all(&Writer::run(module, &numbering, Writer::groups_and_named_metadata))?;
    const NODES_PER_PIECE: usize = 1 << 10;
    let starts: Vec<usize> = (0..numbering.nodes.len()).step_by(NODES_PER_PIECE).collect();
    for batch in starts.chunks(16) {
        let print = |&start: &usize| Writer::run(module, &numbering, |writer| writer.nodes(start, NODES_PER_PIECE));
        batch.par_iter().map(print).collect::<Vec<_>>().iter().try_for_each(|piece| out.write_all(piece))?;
    }
    Ok(())
}

/// A whole module.
pub fn module(module: &Module) -> String {
    let mut text = Text::default();
    write_module(module, &mut *text).expect("writing to memory cannot fail");
    text.into_string()
}

/// One function. Its attribute groups and metadata are numbered as if it stood alone, and are not printed.
pub fn function(view: &ModuleView, func: &Function) -> String {
    Writer::run(view, &Numbering::of_function(view, func), |writer| writer.function(func.id, Some(func))).into_string()
}

/// A type. Structures that share a name look alike here.
pub fn ty(ctx: &Context, ty: Type) -> String {
    let mut text = Text::default();
    types::write(&mut text, ctx, &Default::default(), ty);
    text.into_string()
}

/// A global as an operand: `@name`, or its number.
pub fn global(view: &ModuleView, id: GlobalId) -> String {
    Writer::run(view, &Numbering::default(), |writer| writer.global_name(id)).into_string()
}

/// A constant, without its type.
pub fn constant(view: &ModuleView, constant: Const) -> String {
    Writer::run(view, &Numbering::default(), |writer| writer.constant(constant)).into_string()
}

/// Prints parts of one function under the names that [`function`] gives them. Making one walks the function.
pub struct FunctionPrinter<'a> {
    view: &'a ModuleView,
    numbering: Numbering,
    locals: Locals<'a>,
}

impl<'a> FunctionPrinter<'a> {
    /// Numbers the unnamed values of `func`, and tells apart those that share a name.
    pub fn new(view: &'a ModuleView, func: &'a Function) -> Self {
        Self { view, numbering: Numbering::of_function(view, func), locals: Locals::of(func) }
    }

    /// An instruction, with no indentation and no final newline.
    pub fn inst(&self, inst: Inst) -> String {
        self.print(|writer| writer.instruction(&self.locals, inst))
    }

    /// A value or block as an operand: `%sum`, `%3`, `@main` or `42`.
    pub fn operand(&self, value: impl Into<Value>) -> String {
        self.print(|writer| writer.value(&self.locals, value.into()))
    }

    /// An operand after its type: `i32 %sum`.
    pub fn typed_operand(&self, value: impl Into<Value>) -> String {
        self.print(|writer| writer.typed_value(&self.locals, value.into()))
    }

    /// A block's label, with no `%` or colon.
    pub fn label(&self, block: Block) -> String {
        self.print(|writer| self.locals.write_name(&mut writer.out, block.into()))
    }

    fn print(&self, part: impl FnOnce(&mut Writer)) -> String {
        Writer::run(self.view, &self.numbering, part).into_string()
    }
}
