//! The C library: streams, the heap, and the ways to leave a function or the program.

mod format;
pub(crate) mod math;
mod printf;
mod strings;

use scrimp_ir::{Align, ApInt, GlobalId, Type};

use crate::Streams;
use crate::error::{Cause, Result, undefined, unsupported};
use crate::machine::Machine;
use crate::memory::{Cell, Owner, State};
use crate::value::{Datum, Pointer};

const ARGUMENT: &str = "an argument of a library function";
const STREAMS: [[&str; 2]; 3] = [["stdin", "__stdinp"], ["stdout", "__stdoutp"], ["stderr", "__stderrp"]];

/// The library's state.
pub(crate) struct Libc<'a> {
    streams: Streams<'a>,
    /// Set once the program is ending.
    pub status: Option<i32>,
    /// The functions to call at the end, last first, with their arguments.
    pub at_exit: Vec<(Datum, Datum)>,
    errno: Option<Pointer>,
    random: u64,
}

impl<'a> Libc<'a> {
    pub fn new(streams: Streams<'a>) -> Self {
        Libc { streams, status: None, at_exit: Vec::new(), errno: None, random: 1 }
    }
}

/// The arguments of a library function. It may have been declared wrongly, so each access is checked.
#[derive(Clone, Copy)]
struct Args<'a>(&'a [Datum]);

impl<'a> Args<'a> {
    fn get(self, index: usize) -> Result<&'a Datum> {
        self.0.get(index).ok_or_else(|| undefined("a library function got too few arguments"))
    }

    fn number(self, index: usize) -> Result<u64> {
        self.get(index)?.number(ARGUMENT)
    }

    fn pointer(self, index: usize) -> Result<Pointer> {
        self.get(index)?.pointer(ARGUMENT)
    }
}

/// An integer result, which the call cuts to its own width.
fn int(value: i64) -> Datum {
    Datum::Bits(ApInt::signed(64, value))
}

impl Machine<'_> {
    /// The object of a variable that is only declared. A `FILE *` is its descriptor plus one.
    pub fn external_variable(&mut self, id: GlobalId) -> Result<Pointer> {
        let name = self.module.name(id);
        let pointer = self.memory.allocate(Owner::Global(id), 8, Align::from_log2(4))?;
        match STREAMS.iter().position(|names| names.iter().any(|known| name == *known)) {
            Some(descriptor) => self.store(pointer, Type::PTR, &Datum::Pointer(Pointer::at(descriptor as u64 + 1)))?,
            None if name == "errno" => self.memory.write_bytes(pointer, &[0; 8])?,
            None => self.memory.set_state(pointer, State::Missing),
        }
        Ok(pointer)
    }

    pub fn library_call(&mut self, id: GlobalId, ty: Type, args: &[Datum]) -> Result<Datum> {
        let name = std::str::from_utf8(self.module.name(id)).unwrap_or_default();
        let groups = [Self::stream_function, Self::heap_function, Self::string_function, Self::control_function];
        let mut result = None;
        for group in groups {
            if result.is_none() {
                result = group(self, name, Args(args))?;
            }
        }
        match result.map_or_else(|| self.math_function(name, ty, args), |result| Ok(Some(result)))? {
            Some(Datum::Bits(address)) if ty.is_ptr() => Ok(Datum::Pointer(Pointer::at(address.low_u64()))),
            Some(Datum::Pointer(pointer)) if ty.is_int() => Ok(int(pointer.address as i64)),
            Some(Datum::Bits(bits))
                if ty.is_int() || ty.float_kind().is_some_and(|kind| kind.bits() == bits.bits()) =>
            {
                Ok(Datum::Bits(bits))
            }
            Some(result)
                if ty.is_ptr() || ty == Type::VOID || (ty.is_scalar() && matches!(result, Datum::Poison(_))) =>
            {
                Ok(result)
            }
            Some(_) => Err(undefined(format!("call of `@{name}` with the wrong type"))),
            None => Err(unsupported(format!("a call of `@{}`, which is not defined", self.module.name(id)))),
        }
    }

    fn stream_function(&mut self, name: &str, args: Args) -> Result<Option<Datum>> {
        let file = |index| args.number(index).map(|address| address.wrapping_sub(1));
        let count = match name {
            "putchar" => self.put(1, &[args.number(0)? as u8]).and(args.number(0))? & 0xff,
            "putc" | "fputc" => self.put(file(1)?, &[args.number(0)? as u8]).and(args.number(0))? & 0xff,
            "puts" => self.put(1, &[self.string(args.pointer(0)?, u64::MAX)?, vec![b'\n']].concat())?,
            "fputs" => self.put(file(1)?, &self.string(args.pointer(0)?, u64::MAX)?)?,
            "write" => self.put(args.number(0)?, &self.bytes(args.pointer(1)?, args.number(2)?)?)?,
            "fwrite" => {
                let bytes = self.bytes(args.pointer(0)?, args.number(1)?.saturating_mul(args.number(2)?))?;
                self.put(file(3)?, &bytes)? / args.number(1)?.max(1)
            }
            "fflush" => self.libc.streams.output.flush().map(|()| 0)?,
            "getchar" | "getc" | "fgetc" => self.get(1, None)?.first().map_or(u64::MAX, |&byte| byte.into()),
            "read" => {
                let bytes = self.get(args.number(2)?, None)?;
                self.memory.write_bytes(args.pointer(1)?, &bytes).map(|()| bytes.len() as u64)?
            }
            "fgets" => {
                let line = self.get(args.number(1)?.saturating_sub(1), Some(b'\n'))?;
                if line.is_empty() {
                    return Ok(Some(int(0)));
                }
                return self.write_string(args.pointer(0)?, &line).map(|start| Some(Datum::Pointer(start)));
            }
            _ => return self.printf_function(name, args),
        };
        Ok(Some(int(count as i64)))
    }

    /// Writes to a descriptor, and returns the length.
    fn put(&mut self, descriptor: u64, bytes: &[u8]) -> Result<u64> {
        let streams = &mut self.libc.streams;
        match descriptor {
            1 => streams.output.write_all(bytes)?,
            2 => streams.output.flush().and_then(|()| streams.errors.write_all(bytes))?,
            _ => return Err(unsupported("a write to anything but `stdout` and `stderr`")),
        }
        Ok(bytes.len() as u64)
    }

    /// Reads up to `limit` bytes of the standard input, and no further than `last`.
    fn get(&mut self, limit: u64, last: Option<u8>) -> Result<Vec<u8>> {
        self.libc.streams.output.flush()?;
        let (mut bytes, mut byte) = (Vec::new(), [0]);
        while (bytes.len() as u64) < limit.min(crate::MAX_MEMORY) && self.libc.streams.input.read(&mut byte)? == 1 {
            bytes.push(byte[0]);
            if Some(byte[0]) == last {
                break;
            }
        }
        Ok(bytes)
    }

    fn heap_function(&mut self, name: &str, args: Args) -> Result<Option<Datum>> {
        let pointer = match name {
            "malloc" => self.malloc(args.number(0)?, Align::ONE),
            "_Znwj" | "_Znwm" | "_Znaj" | "_Znam" => self.memory.allocate(Owner::Heap, args.number(0)?, Align::ONE)?,
            "aligned_alloc" | "memalign" => {
                let size = args.number(1)?;
                Align::new(args.number(0)?).map_or(Pointer::NULL, |align| self.malloc(size, align))
            }
            "calloc" => {
                let size = args.number(0)?.saturating_mul(args.number(1)?);
                let block = self.malloc(size, Align::ONE);
                if block != Pointer::NULL {
                    self.memory.write(block, size)?.fill(Cell::byte(0));
                }
                block
            }
            "realloc" => {
                let (old, size) = (args.pointer(0)?, args.number(1)?);
                let new = self.malloc(size, Align::ONE);
                if old.address != 0 && new.address != 0 {
                    self.memory.copy(new, old, size.min(self.memory.block_size(old)?))?;
                    self.memory.free(old)?;
                }
                new
            }
            "free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvj" | "_ZdlPvm" | "_ZdaPvj" | "_ZdaPvm" => {
                if args.number(0)? != 0 {
                    self.memory.free(args.pointer(0)?)?;
                }
                Pointer::NULL
            }
            _ => return Ok(None),
        };
        Ok(Some(Datum::Pointer(pointer)))
    }

    /// Null if there is no room.
    fn malloc(&mut self, size: u64, align: Align) -> Pointer {
        self.memory.allocate(Owner::Heap, size, align).unwrap_or(Pointer::NULL)
    }

    fn control_function(&mut self, name: &str, args: Args) -> Result<Option<Datum>> {
        let failed = |machine: &Self, index| -> Result<Option<Datum>> {
            let text = machine.string(args.pointer(index)?, u64::MAX)?;
            Err(Cause::Aborted(format!("the assertion `{}` failed", String::from_utf8_lossy(&text))).into())
        };
        match name {
            "exit" | "_exit" | "_Exit" => {
                self.libc.status = Some(args.number(0)? as i32);
                self.libc.at_exit.retain(|_| name == "exit");
                // The objects of the calls under way stay alive for the functions that run at the end.
                self.frames.clear();
            }
            "atexit" => self.libc.at_exit.push((args.get(0)?.clone(), Datum::Pointer(Pointer::NULL))),
            "__cxa_atexit" => self.libc.at_exit.push((args.get(0)?.clone(), args.get(1)?.clone())),
            "abort" => return Err(Cause::Aborted("it called `abort`".into()).into()),
            "__assert_fail" => return failed(self, 0),
            "__assert_func" | "__assert_rtn" => return failed(self, 3),
            "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => {
                let (depth, mark) = (self.frames.len() as u64, self.memory.stack_mark() as u64);
                let frame = self.frame();
                let words = [frame.started as u32, frame.position as u32, depth as u32, mark as u32];
                self.memory.write_bytes(args.pointer(0)?, words.map(u32::to_le_bytes).as_flattened())?;
            }
            "longjmp" | "_longjmp" | "siglongjmp" => {
                self.long_jump(args.pointer(0)?)?;
                return Ok(Some(int(args.number(1)?.max(1) as i64)));
            }
            "__errno_location" | "__errno" | "__error" => {
                if self.libc.errno.is_none() {
                    let errno = self.memory.allocate(Owner::System, 4, Align::from_log2(2))?;
                    self.libc.errno = self.memory.write_bytes(errno, &[0; 4]).map(|()| Some(errno))?;
                }
                return Ok(self.libc.errno.map(Datum::Pointer));
            }
            "srand" => self.libc.random = args.number(0)?,
            "rand" => {
                self.libc.random = self.libc.random.wrapping_mul(6364136223846793005).wrapping_add(1);
                return Ok(Some(int((self.libc.random >> 32) as i64 & 0x7fff_ffff)));
            }
            _ => return Ok(None),
        }
        Ok(Some(int(0)))
    }

    /// Goes back to the call of `setjmp` that filled `buffer`.
    fn long_jump(&mut self, buffer: Pointer) -> Result<()> {
        let bytes = self.bytes(buffer, 16)?;
        let [started, position, depth, mark] =
            std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]) as usize);
        let is_call = |step: &crate::code::Step| step.operation.op.call_sig().is_some() && step.operation.ty.is_int();
        let frame = self.frames.get(depth.wrapping_sub(1));
        if !frame.is_some_and(|frame| {
            frame.started as u32 == started as u32 && frame.code.steps.get(position).is_some_and(is_call)
        }) {
            return Err(undefined("longjmp to a function that has returned"));
        }
        self.unwind(depth);
        self.memory.release_stack(mark);
        self.frame().position = position;
        Ok(())
    }
}
