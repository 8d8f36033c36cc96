//! Reads LLVM bitcode, as versions 14 to 22 write it.
//!
//! `stream` undoes the container. `module` reads the tables that a module starts with, after which the function bodies
//! are independent and are read in parallel. Every index in the input is checked here; types are the verifier's job.

mod attributes;
mod body;
mod codes;
mod constants;
mod debug_calls;
mod debug_nodes;
mod globals;
mod instructions;
mod metadata;
mod module;
mod stream;
mod types;

use std::sync::Arc;

use scrimp_ir::{Context, LinkInput, Module, link_modules, verify_module};

use crate::{ReadError, upgrade};
use codes::block;
use stream::{Bits, BlockInfo, Entry, RawBlock};

pub(crate) const MAGIC: &[u8] = b"BC\xc0\xde";
pub(crate) const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// Reads and upgrades a file. If it has several modules, as a split LTO unit does, they are linked.
pub(crate) fn read(ctx: &Arc<Context>, file: &[u8]) -> Result<Module, ReadError> {
    let read_part = |part: &Part| {
        let mut module = module::read(ctx, part.module, part.names).map_err(|error| part.blame(error))?;
        upgrade::data_layout(&mut module);
        upgrade::module(&mut module).map(|()| module)
    };
    let parts = split(file).map_err(|fault| fault.at("the file's outline"))?;
    if let [only] = &parts[..] {
        return read_part(only);
    }
    let mut inputs = Vec::new();
    for (number, part) in (1..).zip(&parts) {
        let (name, module) = (format!("module {number}"), read_part(part)?);
        verify_module(&module).map_err(|error| ReadError::new(format!("{name} is invalid {error}")))?;
        inputs.push(LinkInput::new(name, module));
    }
    link_modules(inputs).map(|linked| linked.module).map_err(|error| ReadError::new(error.to_string()))
}

/// What is wrong with a block. It is small, since every step of decoding returns one.
#[derive(Clone, Copy, Debug)]
enum Fault {
    Malformed(&'static str),
    /// An index beyond the table of such things.
    Missing(&'static str),
    /// A code for such a thing that no supported version writes.
    Unknown(&'static str, u32),
    Unsupported(&'static str),
    TooDeep(&'static str),
    /// Such a thing has more parts than this limit.
    TooLarge(&'static str, u32),
}

type Result<T, E = Fault> = std::result::Result<T, E>;

fn malformed<T>(cause: &'static str) -> Result<T> {
    Err(Fault::Malformed(cause))
}

fn unknown<T>(what: &'static str, code: u64) -> Result<T> {
    Err(Fault::Unknown(what, code.try_into().unwrap_or(u32::MAX)))
}

/// The entry of a table that the input names.
#[inline]
fn lookup<'a, T>(table: &'a [T], index: u64, what: &'static str) -> Result<&'a T> {
    usize::try_from(index).ok().and_then(|index| table.get(index)).ok_or(Fault::Missing(what))
}

/// The member of an enumeration that bitcode numbers in the same order.
#[inline]
fn decode<T: Copy>(members: &[T], code: u64, what: &'static str) -> Result<T> {
    lookup(members, code, what).copied().or_else(|_| unknown(what, code))
}

impl Fault {
    fn at(self, place: impl std::fmt::Display) -> ReadError {
        ReadError::new(match self {
            Fault::Malformed(cause) => format!("corrupt bitcode in {place}: {cause}"),
            Fault::Missing(what) => format!("corrupt bitcode in {place}: a record names a {what} that does not exist"),
            Fault::Unknown(what, code) => format!("unsupported bitcode in {place}: unknown {what} {code}"),
            Fault::Unsupported(what) => format!("unsupported bitcode in {place}: {what}"),
            Fault::TooLarge(what, limit) => format!("in {place}: a {what} has more than the limit of {limit} parts"),
            Fault::TooDeep(what) => format!("in {place}: {what} nest more than {} deep", crate::limits::MAX_NESTING),
        })
    }
}

/// The top-level blocks that belong to one module.
struct Part<'a> {
    producer: String,
    module: RawBlock<'a>,
    names: &'a [u8],
}

impl Part<'_> {
    fn blame(&self, error: ReadError) -> ReadError {
        let major = self.producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse().ok());
        if major.is_some_and(|major: u32| !(14..=22).contains(&major)) {
            let producer = self.producer.escape_debug();
            return ReadError::new(format!("{error} (written by {producer}; versions 14 to 22 are supported)"));
        }
        error
    }
}

fn split(file: &[u8]) -> Result<Vec<Part<'_>>> {
    static NO_INFO: std::sync::LazyLock<BlockInfo> = std::sync::LazyLock::new(BlockInfo::default);
    let (mut rest, mut parts) = (unwrap(file)?, Vec::<Part>::new());
    let (mut producer, mut named) = (String::new(), 0);
    while !rest.is_empty() {
        // Archives and sections pad their content, and a linker may have joined the sections of several objects.
        if let Some(after) = [MAGIC, b"\0", b"\n"].iter().find_map(|filler| rest.strip_prefix(*filler)) {
            rest = after;
            continue;
        }
        let mut bits = Bits::new(rest);
        if bits.fixed(2)? != 1 {
            return malformed("something other than a block stands at the top level");
        }
        let raw = bits.block()?;
        rest = bits.rest();
        match raw.id {
            block::IDENTIFICATION => NO_INFO.for_each_record(raw, |code, mut record| {
                match code {
                    1 => producer = String::from_utf8_lossy(&record.text()).into(),
                    2 if record.take()? != 0 => return Err(Fault::Unsupported("it is of a later epoch")),
                    _ => {}
                }
                Ok(())
            })?,
            block::MODULE => parts.push(Part { producer: std::mem::take(&mut producer), module: raw, names: &[] }),
            block::STRING_TABLE => {
                let mut reader = NO_INFO.open(raw);
                if let Some(Entry::Record(1)) = reader.next()? {
                    parts[named..].iter_mut().for_each(|part| part.names = reader.blob());
                    named = parts.len();
                }
            }
            _ => {}
        }
    }
    match parts.len() {
        0 => malformed("there is no module"),
        count if named < count => {
            malformed("the table of names is missing: the file is cut short or older than LLVM 5")
        }
        _ => Ok(parts),
    }
}

/// Apple's wrapper is five words, of which the third and fourth locate the bitcode.
fn unwrap(file: &[u8]) -> Result<&[u8]> {
    if !file.starts_with(WRAPPER_MAGIC) {
        return Ok(file);
    }
    let mut header = Bits::new(file.get(8..).unwrap_or_default());
    let (offset, size) = (header.fixed(32)? as usize, header.fixed(32)? as usize);
    file.get(offset..)
        .and_then(|content| content.get(..size))
        .ok_or(Fault::Malformed("the wrapper points outside the file"))
}
