//! Inline assembly: its constraints become the places of a site.

use bstr::ByteSlice;
use scrimp_ir::{self as ir, Access, AttrKind, ConstKind, InlineAsm, IntPred, Type, TypeKind};
use scrimp_mc::Reg;

use super::Lowering;
use super::memory::WORD;
use crate::error::{Error, Result, unsupported};
use crate::inline_asm::{Operand, Register, Template};
use crate::regs::RegSet;
use crate::ssa::{Effect, Op, Place, SiteKind, Val, Vals};

/// One entry of a constraint string, such as `=&r` or `*m`.
struct Constraint<'a> {
    output: bool,
    early: bool,
    /// The call passes the operand's address.
    indirect: bool,
    /// The letters of all alternatives, a register in braces, or the number of an output.
    code: &'a str,
}

impl<'a> Constraint<'a> {
    fn parse(text: &'a str) -> Self {
        let code = text.trim_start_matches(['=', '&', '*', '%']);
        let has = |mark| text[..text.len() - code.len()].contains(mark);
        Constraint { output: has('='), early: text.contains('&'), indirect: has('*'), code }
    }

    fn named_register(&self) -> Option<Reg> {
        Reg::parse(self.code.strip_prefix('{')?.strip_suffix('}')?)
    }

    fn allows(&self, letters: &str) -> bool {
        !self.code.starts_with('{') && self.code.contains(|letter| letters.contains(letter))
    }

    fn tied_output(&self) -> Option<usize> {
        self.code.split('|').next()?.parse().ok()
    }

    /// Whether only a float register will do.
    fn is_float(&self) -> bool {
        self.named_register().map_or(self.allows("f") && !self.allows("rgX"), Reg::is_float)
    }

    /// The place of the operand's word at `index`, or of the whole of a float.
    fn place(&self, index: usize) -> Result<Place> {
        let file = if self.is_float() { RegSet::FLOAT } else { RegSet::INTEGER };
        let registers = if self.code.contains("^c") { RegSet::COMPRESSIBLE & file } else { file };
        match self.named_register() {
            Some(reg) if reg.index() % 32 + index < 32 => Ok(Place::Reg(Reg(reg.0 + index as u8))),
            None if self.allows("rfgX") && self.early => Ok(Place::Early(registers)),
            None if self.allows("rfgX") => Ok(Place::Any(registers)),
            _ => Err(self.unsatisfied()),
        }
    }

    fn unsatisfied(&self) -> Error {
        Error::new(format!("the operand of inline assembly does not satisfy the constraint `{}`", self.code))
    }
}

#[derive(Default)]
struct Block {
    args: Vec<(Val, Place)>,
    results: Vec<Place>,
    operands: Vec<Operand>,
    clobbers: RegSet,
}

impl Lowering<'_> {
    /// The labels stay inside the block of assembly, which tells in a register where it has gone. Ordinary branches
    /// follow, so that later passes need not know of jumps out of assembly, and outputs are valid on every path.
    pub(super) fn asm_goto(&mut self, call: ir::Inst) -> Result<()> {
        let (from, operands) = (self.body.block_of(call), self.body.operands(call));
        let Some(ConstKind::InlineAsm(asm)) = self.ctx.const_kind(operands[0]) else {
            return unsupported("`callbr` of anything but inline assembly");
        };
        let targets: Vec<ir::Block> = operands.iter().filter_map(|operand| operand.as_block()).collect();
        let (outputs, taken) = self.asm_block(call, asm)?;
        self.define(call, &outputs);
        if let Some(taken) = taken {
            for (number, &target) in targets[1..].iter().enumerate() {
                let (number, edge) = (self.int(number as i32 + 1), self.edge(from, target)?);
                self.leave_if(IntPred::Eq, taken, number, edge);
            }
        }
        let edge = self.edge(from, targets[0])?;
        self.jump(edge);
        Ok(())
    }

    pub(super) fn inline_asm(&mut self, call: ir::Inst, asm: &InlineAsm) -> Result<Vals> {
        Ok(self.asm_block(call, asm)?.0)
    }

    /// Returns the outputs and, if there are labels, the number of the one that was reached, or 0.
    fn asm_block(&mut self, call: ir::Inst, asm: &InlineAsm) -> Result<(Vals, Option<Val>)> {
        let (body, constraints) = (self.body, self.ctx.text(asm.constraints).to_str_lossy());
        let mut result_types = match self.ctx.type_kind(body.ty(call)) {
            TypeKind::Struct(inner) => inner.fields.to_vec(),
            _ => vec![body.ty(call)],
        }
        .into_iter();
        let mut args = body.call_args(call).iter().copied().enumerate();
        let mismatch = || Error::new("the constraints of inline assembly do not match its operands");
        // Each output's words among the results, and where to store them if the call does not return them.
        let (mut block, mut outputs) = (Block::default(), Vec::new());
        let mut labels = 0;
        for text in constraints.split_terminator(',') {
            if text.starts_with('!') {
                labels += 1;
                block.operands.push(Operand::Label(labels));
                continue;
            }
            if let Some(clobbered) = text.strip_prefix('~') {
                block.clobbers |=
                    Constraint::parse(clobbered).named_register().map_or(RegSet::EMPTY, RegSet::from) - RegSet::FIXED;
                continue;
            }
            let constraint = Constraint::parse(text);
            let arg =
                if constraint.output && !constraint.indirect { None } else { Some(args.next().ok_or_else(mismatch)?) };
            let pointee = |(index, _)| {
                let set = self.unit.module.call_arg_attr(body, call, index, AttrKind::ElementType);
                set.and_then(|set| self.ctx.attr_type(set, AttrKind::ElementType)).unwrap_or(Type::I32)
            };
            let ty = match arg {
                Some(arg) if constraint.indirect => pointee(arg),
                Some((_, value)) => body.ty(value),
                None => result_types.next().ok_or_else(mismatch)?,
            };
            if constraint.is_float() && self.float_class(ty).is_none() {
                return Err(constraint.unsatisfied());
            }
            let operand = match arg {
                Some((_, pointer)) if constraint.indirect && constraint.allows("moAgX") => {
                    let address = self.word(pointer)?;
                    Operand::Memory(block.pass(address, Place::Any(RegSet::INTEGER)))
                }
                _ if constraint.output => {
                    let (first, count) =
                        (block.results.len(), if constraint.is_float() { 1 } else { self.word_count(ty)? });
                    (0..count).try_for_each(|index| constraint.place(index).map(|place| block.results.push(place)))?;
                    outputs.push((first..first + count, ty, arg.map(|(_, pointer)| pointer)));
                    Operand::Register(Register::Result(first))
                }
                Some(arg) if constraint.indirect => {
                    let address = self.word(arg.1)?;
                    let words = self.load_value(ty, address, Access::plain(ir::Align::ONE))?;
                    self.in_registers(&mut block, &constraint, ty, &words)?
                }
                _ => self.input(&mut block, &constraint, arg.ok_or_else(mismatch)?.1)?,
            };
            block.operands.push(operand);
        }
        let mut template = Template::parse(self.ctx.text(asm.text), &block.operands)?;
        if labels > 0 {
            template.define_labels(labels, Register::Result(block.results.len()));
            block.results.push(Place::Any(RegSet::INTEGER));
        }
        let results = self.site(SiteKind::Asm(template), Effect::Pinned, &block.args, &block.results, block.clobbers);
        let mut returned = Vals::new();
        for (range, ty, stored) in outputs {
            let words = if block.is_float(range.start) {
                self.received_as_float(results[range.start], ty)
            } else {
                results[range].into()
            };
            match stored {
                Some(pointer) => {
                    let address = self.word(pointer)?;
                    self.store_value(ty, &words, address, Access::plain(ir::Align::ONE))?;
                }
                None => returned.extend(words),
            }
        }
        let taken = results.last().copied().filter(|_| labels > 0);
        if returned.len() == self.word_count(body.ty(call))? { Ok((returned, taken)) } else { Err(mismatch()) }
    }

    fn input(&mut self, block: &mut Block, constraint: &Constraint, value: ir::Value) -> Result<Operand> {
        let (ty, words) = (self.body.ty(value), self.words(value)?);
        let number = self.ctx.as_i64(value).map(|number| if ty == Type::I1 { number & 1 } else { number });
        let ranges = [("ingX", i64::MIN..=i64::MAX), ("I", -2048..=2047), ("J", 0..=0), ("K", 0..=31)];
        let first = words.first().map(|&word| self.out.op(word));
        let number = number.or(if let (Some(Op::Const(address)), true) = (first, ty.is_ptr()) {
            Some(address.into())
        } else {
            None
        });
        match (number, first) {
            (Some(number), _)
                if ranges.iter().any(|(letters, range)| constraint.allows(letters) && range.contains(&number)) =>
            {
                Ok(Operand::Number(number))
            }
            (_, Some(Op::Address(sym, offset))) if constraint.allows("isSgX") => Ok(Operand::Symbol(sym, offset)),
            _ if constraint.allows("moA") && !constraint.allows("rgX") => {
                let copy = self.stack_object(self.unit.module.layout.size_of(self.ctx, ty) as u32, WORD);
                self.store_value(ty, &words, copy, Access::plain(WORD))?;
                Ok(Operand::Memory(block.pass(copy, Place::Any(RegSet::INTEGER))))
            }
            _ => self.in_registers(block, constraint, ty, &words),
        }
    }

    fn in_registers(&mut self, block: &mut Block, constraint: &Constraint, ty: Type, words: &[Val]) -> Result<Operand> {
        let tied = constraint.tied_output().and_then(|output| block.operands.get(output));
        if constraint.is_float()
            || matches!(tied, Some(&Operand::Register(Register::Result(result))) if block.is_float(result))
        {
            let float = self.passed_as_float(words, ty);
            return block.pass_all(constraint, &[float]);
        }
        block.pass_all(constraint, words)
    }

    /// Instructions of our own that nothing may come between. `$0` and on are the results, and then come the inputs.
    pub(super) fn sequence(&mut self, text: &str, results: usize, inputs: &[Val]) -> Vals {
        let registers = (0..results).map(Register::Result).chain((0..inputs.len()).map(Register::Argument));
        let operands: Vec<Operand> = registers.map(Operand::Register).collect();
        let template = Template::parse(text.as_bytes(), &operands).expect("our own text is valid");
        let args: Vec<_> = inputs.iter().map(|&input| (input, Place::Any(RegSet::INTEGER))).collect();
        self.site(
            SiteKind::Asm(template),
            Effect::Pinned,
            &args,
            &vec![Place::Early(RegSet::INTEGER); results],
            RegSet::EMPTY,
        )
    }
}

impl Block {
    fn is_float(&self, result: usize) -> bool {
        match self.results.get(result) {
            Some(Place::Reg(reg)) => reg.is_float(),
            Some(&(Place::Any(registers) | Place::Early(registers))) => registers & RegSet::INTEGER == RegSet::EMPTY,
            _ => false,
        }
    }

    fn pass(&mut self, word: Val, place: Place) -> Register {
        self.args.push((word, place));
        Register::Argument(self.args.len() - 1)
    }

    fn pass_all(&mut self, constraint: &Constraint, words: &[Val]) -> Result<Operand> {
        let first = Register::Argument(self.args.len());
        for (index, &word) in words.iter().enumerate() {
            let place = match constraint.tied_output().map(|output| self.operands.get(output)) {
                Some(Some(&Operand::Register(Register::Result(result)))) if result + index < self.results.len() => {
                    match &mut self.results[result + index] {
                        Place::Reg(reg) => Place::Reg(*reg),
                        place => {
                            *place = if let Place::Any(registers) = *place { Place::Early(registers) } else { *place };
                            Place::Tied(result + index)
                        }
                    }
                }
                // An input tied to an output in memory is that same memory.
                Some(Some(&memory @ Operand::Memory(_))) => return Ok(memory),
                _ => Constraint { early: false, ..*constraint }.place(index)?,
            };
            self.pass(word, place);
        }
        if words.is_empty() { unsupported("an empty operand of inline assembly") } else { Ok(Operand::Register(first)) }
    }
}
