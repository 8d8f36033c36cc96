//! Calls and returns, and the calls that start and end a program.

use std::rc::Rc;

use scrimp_ir::{Align, ApInt, Function, GlobalId, Type};

use crate::code::{CallSite, Code, Detail, Step};
use crate::error::{Result, limit, undefined, unsupported};
use crate::machine::{Frame, Machine};
use crate::memory::Owner;
use crate::value::{Datum, Pointer};
use crate::{MAX_CALL_DEPTH, MAX_VALUES};

const ARGUMENT: &str = "an argument passed as `noundef`";
const RESULT: &str = "a result returned as `noundef`";

impl Machine<'_> {
    /// Returns the exit status.
    pub fn run_program(&mut self) -> Result<i32> {
        let module = self.module;
        // The second is its name on WebAssembly.
        let main = ["main", "__main_argc_argv"].iter().find_map(|name| module.bodies.get(module.find(name)?));
        let main = main.ok_or_else(|| unsupported("a module that does not define `main`"))?;
        self.load_globals()?;
        let args = self.main_args(main)?;
        self.libc.at_exit = self.listed_functions("llvm.global_dtors")?;
        for constructor in self.listed_functions("llvm.global_ctors")? {
            if self.libc.status.is_none() {
                self.run_function(self.function_at(&constructor.0)?, args.clone())?;
            }
        }
        if self.libc.status.is_none() {
            self.run_function(main.id, args)?;
        }
        if self.libc.status.is_none() {
            let is_void = main.return_type() == Type::VOID;
            self.libc.status = Some(if is_void { 0 } else { self.result.number("the result of `main`")? as i32 });
        }
        while let Some((function, argument)) = self.libc.at_exit.pop() {
            self.run_function(self.function_at(&function)?, vec![argument])?;
        }
        Ok(self.libc.status.unwrap_or_default())
    }

    /// `argc`, `argv` and an empty `envp`.
    fn main_args(&mut self, main: &Function) -> Result<Vec<Datum>> {
        let (args, word) = (&self.options.args, u64::from(self.module.layout.pointer_bits(0) / 8));
        let list = self.memory.allocate(Owner::System, word * (args.len() as u64 + 1), Align::from_log2(4))?;
        for (index, arg) in (0..).zip(args) {
            let text = self.memory.allocate(Owner::System, arg.len() as u64 + 1, Align::ONE)?;
            self.memory.write_bytes(text, &[arg, &[0][..]].concat())?;
            self.store(list.plus(index * word), Type::PTR, &Datum::Pointer(text))?;
        }
        let end = list.plus(args.len() as u64 * word);
        self.store(end, Type::PTR, &Datum::Pointer(Pointer::NULL))?;
        let bits = main.args().next().and_then(|count| main.ty(count).int_bits()).unwrap_or(32);
        Ok(vec![Datum::int(bits, args.len() as u64), Datum::Pointer(list), Datum::Pointer(end)])
    }

    /// The constructors or destructors by priority, each with a null argument.
    fn listed_functions(&mut self, name: &str) -> Result<Vec<(Datum, Datum)>> {
        let Some(list) = self.module.find(name).and_then(|id| self.module[id].as_variable()?.init) else {
            return Ok(Vec::new());
        };
        let mut entries = self.constant(list)?.members().to_vec();
        entries
            .retain(|entry| entry.members().get(1).is_some_and(|function| function.number("").is_ok_and(|at| at != 0)));
        entries.sort_by_key(|entry| entry.lane(0).number("").unwrap_or_default());
        Ok(entries.iter().map(|entry| (entry.lane(1).clone(), Datum::Pointer(Pointer::NULL))).collect())
    }

    /// Calls a function from outside, with as many of `args` as it takes.
    fn run_function(&mut self, id: GlobalId, mut args: Vec<Datum>) -> Result<()> {
        let refusal = |cause| unsupported(format!("`@{}` at the start or end, since {cause}", self.module.name(id)));
        let func = self.module.bodies.get(id).ok_or_else(|| refusal("it is not defined"))?;
        let fits = |(index, param): (usize, _)| match args.get(index) {
            Some(Datum::Bits(bits)) => func.ty(param) == Type::int(bits.bits()),
            arg => arg.is_some() && func.ty(param).is_ptr(),
        };
        if !func.args().enumerate().all(fits) {
            return Err(refusal("its parameters are unusual"));
        }
        self.enter(func, &mut args, None)?;
        self.run_frames()
    }

    fn function_at(&self, callee: &Datum) -> Result<GlobalId> {
        let pointer = callee.pointer("the callee")?;
        let found = self.memory.global_at(pointer).filter(|&id| self.module[id].as_function().is_some());
        found.ok_or_else(|| undefined(format!("call of {:#x}, where there is no function", pointer.address)))
    }

    /// Runs a call, whose operands start with the callee. A defined function is only entered.
    pub fn call(&mut self, step: &Step, site: &CallSite, operands: &mut [Datum]) -> Result<()> {
        let module = self.module;
        let (callee, args) = operands.split_first_mut().expect("a call has a callee");
        for (arg, param) in args.iter_mut().zip(&site.args) {
            self.enforce(&param.promises, arg, ARGUMENT)?;
        }
        if let Some(text) = site.assembly {
            // Empty assembly is a barrier to the optimizer. It may pass one value through.
            let is_barrier =
                step.operation.ty == Type::VOID || (args.len() == 1 && step.operation.from == step.operation.ty);
            return match is_barrier && module.ctx.text(text).trim_ascii().is_empty() {
                true => self.resume(args.first().cloned().unwrap_or(Datum::NOTHING)),
                false => Err(unsupported("inline assembly")),
            };
        }
        let id = self.function_at(callee)?;
        if let Some(func) = module.bodies.get(id) {
            let takes =
                |(index, param)| site.args.get(index).is_some_and(|arg: &crate::code::Param| arg.ty == func.ty(param));
            let gives = [Type::VOID, func.return_type()].contains(&step.operation.ty);
            if site.function_type != func.function_type() && !(gives && func.args().enumerate().all(takes)) {
                return Err(undefined(format!("call of `@{}` with the wrong type", module.name(id))));
            }
            return self.enter(func, args, Some(site));
        }
        let result = match module[id].intrinsic() {
            Some(which) => self.intrinsic(which, id, step.operation, args)?,
            None => self.library_call(id, step.operation.ty, args)?,
        };
        // `exit` leaves nobody to return to.
        if self.frames.is_empty() { Ok(()) } else { self.resume(result) }
    }

    fn enter(&mut self, func: &Function, args: &mut [Datum], site: Option<&CallSite>) -> Result<()> {
        let code = self.code(func)?;
        let (base, stack_mark) = (self.registers.len(), self.memory.stack_mark());
        if self.frames.len() == MAX_CALL_DEPTH {
            return Err(limit(format!("{MAX_CALL_DEPTH} nested calls")));
        }
        if base + code.steps.len() > MAX_VALUES {
            return Err(limit(format!("{MAX_VALUES} values in nested calls")));
        }
        let (named, rest) = args.split_at_mut(code.params.len());
        for (arg, param) in named.iter_mut().zip(&code.params) {
            self.enforce(&param.promises, arg, ARGUMENT)?;
            if let Some((size, align)) = param.copy {
                let copy = self.memory.allocate(Owner::Stack, size, align)?;
                self.memory.copy(copy, arg.pointer("a `byval` argument")?, size)?;
                *arg = Datum::Pointer(copy);
            }
        }
        let varargs = match site.filter(|_| self.module.ctx.signature(func.function_type()).varargs) {
            Some(site) => self.spill_varargs(rest, &site.args[named.len()..])?,
            None => Pointer::NULL,
        };
        self.registers.resize_with(base + code.steps.len(), || Datum::NOTHING);
        self.registers.extend_from_slice(named);
        self.frames.push(Frame { code, position: 0, base, stack_mark, varargs, started: self.steps });
        Ok(())
    }

    fn code(&mut self, func: &Function) -> Result<Rc<Code>> {
        if let Some(code) = &self.codes[func.id] {
            return Ok(code.clone());
        }
        let code = Rc::new(self.translate(func)?);
        Ok(self.codes[func.id].insert(code).clone())
    }

    pub fn leave(&mut self, mut result: Datum) -> Result<()> {
        let code = self.frame().code.clone();
        self.enforce(&code.result, &mut result, RESULT)?;
        self.unwind(self.frames.len() - 1);
        if self.frames.is_empty() {
            self.result = result;
            return Ok(());
        }
        self.resume(result)
    }

    /// Ends calls until `depth` are left.
    pub fn unwind(&mut self, depth: usize) {
        if let Some(frame) = self.frames.get(depth) {
            self.registers.truncate(frame.base);
            self.memory.release_stack(frame.stack_mark);
            self.frames.truncate(depth);
        }
    }

    /// Gives the running call its result, and moves past it.
    fn resume(&mut self, mut result: Datum) -> Result<()> {
        let frame = self.frame();
        let (code, base, position) = (frame.code.clone(), frame.base, frame.position);
        let step = &code.steps[position];
        // The library does not know how wide its caller's `int` is.
        if let (Datum::Bits(bits), Some(wanted)) = (&mut result, step.operation.ty.int_bits()) {
            *bits = ApInt::resize_signed(bits, wanted);
        }
        if let Detail::Call(site) = &step.detail {
            site.result.iter().try_for_each(|promises| self.enforce(promises, &mut result, RESULT))?;
        }
        self.registers[base + position] = result;
        self.frame().position =
            step.edges.first().map_or(position + 1, |edge| self.follow(base, edge, &mut Vec::new()));
        Ok(())
    }
}
