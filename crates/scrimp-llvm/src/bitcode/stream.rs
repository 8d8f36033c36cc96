//! LLVM's bitstream container: nested blocks of records, which are lists of numbers.
//!
//! The `llvm-bitcode` crate is not used because it reserves as much memory as a length in the input asks for, recurses
//! once for each abbreviation that a block defines, and cannot hand blocks to several threads.

use super::{Fault, Result, malformed};

/// Literal operands take no bits, so without a limit a short record could stand for any number of fields.
const MAX_ABBREVIATION_OPERANDS: u64 = 256;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
const TRUNCATED: Fault = Fault::Malformed("the data ends too early");

/// A position in a sequence of bits.
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Bits { bytes, position: 0 }
    }

    fn remaining(&self) -> u64 {
        (self.bytes.len() * 8).saturating_sub(self.position) as u64
    }

    /// The bytes from the next whole word on.
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.position.div_ceil(32) * 4..).unwrap_or_default()
    }

    /// Reads up to 32 bits.
    #[inline]
    pub fn fixed(&mut self, width: u8) -> Result<u64> {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(bytes) => u64::from_le_bytes(bytes.try_into().expect("the slice has eight bytes")),
            None => self.last_word(width)?,
        };
        let value = word >> (self.position % 8) & ((1 << width) - 1);
        self.position += usize::from(width);
        Ok(value)
    }

    #[cold]
    fn last_word(&self, width: u8) -> Result<u64> {
        let tail = self.bytes.get(self.position / 8..).filter(|_| self.remaining() >= width.into()).ok_or(TRUNCATED)?;
        Ok(tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// Reads a number in chunks of 2 to 32 bits, whose top bit says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u8) -> Result<u64> {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0);
        while shift < 64 {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        malformed("a number is too long")
    }

    /// Reads how many things follow, each of at least one bit.
    #[inline]
    fn count(&mut self) -> Result<u64> {
        let count = self.variable(6)?;
        if count <= self.remaining() { Ok(count) } else { Err(TRUNCATED) }
    }

    fn aligned_bytes(&mut self, len: u64) -> Result<&'a [u8]> {
        let bytes = usize::try_from(len).ok().and_then(|len| self.rest().get(..len)).ok_or(TRUNCATED)?;
        self.position = self.position.next_multiple_of(32) + bytes.len().next_multiple_of(4) * 8;
        Ok(bytes)
    }

    /// Steps over a block whose opening code has been read.
    pub fn block(&mut self) -> Result<RawBlock<'a>> {
        let (id, width) = (self.variable(8)?, self.variable(4)?);
        if !(2..=32).contains(&width) {
            return malformed("a block has codes of an impossible width");
        }
        self.position = self.position.next_multiple_of(32);
        let words = self.fixed(32)?;
        Ok(RawBlock { id, width: width as u8, bytes: self.aligned_bytes(words * 4)? })
    }

    #[inline]
    fn scalar(&mut self, encoding: Encoding) -> Result<u64> {
        match encoding {
            Encoding::Literal(value) => Ok(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        const INVALID: Fault = Fault::Malformed("an abbreviation is invalid");
        let mut left = self.variable(5)?;
        if left > MAX_ABBREVIATION_OPERANDS {
            return Err(INVALID);
        }
        let (mut scalars, mut has_array, mut has_blob) = (Vec::new(), false, false);
        while left > 0 {
            left -= 1;
            let kind = if self.fixed(1)? == 1 { None } else { Some(self.fixed(3)?) };
            match kind {
                None => scalars.push(Encoding::Literal(self.variable(8)?)),
                Some(kind @ (1 | 2)) => scalars.push(match (kind, self.variable(5)?) {
                    (_, 0) => Encoding::Literal(0),
                    (1, width @ 1..=32) => Encoding::Fixed(width as u8),
                    (2, width @ 2..=32) => Encoding::Variable(width as u8),
                    _ => return Err(INVALID),
                }),
                Some(3) if left == 1 => has_array = true,
                Some(4) => scalars.push(Encoding::Char6),
                Some(5) if left == 0 && !has_array => has_blob = true,
                _ => return Err(INVALID),
            }
        }
        let array = if has_array { scalars.pop() } else { None };
        if scalars.is_empty() || matches!(array, Some(Encoding::Literal(_))) {
            return Err(INVALID);
        }
        Ok(Abbreviation { code: scalars.remove(0), scalars, array, has_blob })
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u8),
    Variable(u8),
    Char6,
}

/// A compact spelling for records of one shape.
struct Abbreviation {
    code: Encoding,
    scalars: Vec<Encoding>,
    array: Option<Encoding>,
    has_blob: bool,
}

/// A block that has not been looked into.
#[derive(Clone, Copy)]
pub struct RawBlock<'a> {
    pub id: u64,
    width: u8,
    pub bytes: &'a [u8],
}

/// The abbreviations that each kind of block starts with.
#[derive(Default)]
pub struct BlockInfo([Vec<Abbreviation>; 32]);

impl BlockInfo {
    /// Reads the block that defines them.
    pub fn read(block: RawBlock) -> Result<BlockInfo> {
        let (mut info, none) = (BlockInfo::default(), BlockInfo::default());
        let (mut reader, mut subject) = (none.open(block), None);
        loop {
            let entry = reader.next()?;
            // What was defined since the last entry belongs to the block that was named before.
            let defined = std::mem::take(&mut reader.own);
            if let Some(list) = subject.and_then(|id: usize| info.0.get_mut(id)) {
                list.extend(defined);
            }
            match entry {
                None => return Ok(info),
                Some(Entry::Record(1)) => subject = reader.fields.first().and_then(|&id| id.try_into().ok()),
                Some(_) => {}
            }
        }
    }

    /// Starts to read a block.
    pub fn open<'a>(&'a self, block: RawBlock<'a>) -> BlockReader<'a> {
        let inherited = usize::try_from(block.id).ok().and_then(|id| self.0.get(id)).map_or(&[][..], Vec::as_slice);
        BlockReader {
            bits: Bits::new(block.bytes),
            width: block.width,
            inherited,
            own: Vec::new(),
            fields: Vec::new(),
            blob: &[],
        }
    }

    /// Calls `visit` with the code and fields of each record of a block.
    pub fn for_each_record<'a>(
        &'a self,
        block: RawBlock<'a>,
        mut visit: impl FnMut(u64, Record) -> Result<()>,
    ) -> Result<()> {
        let mut reader = self.open(block);
        while let Some(entry) = reader.next()? {
            if let Entry::Record(code) = entry {
                visit(code, reader.record())?;
            }
        }
        Ok(())
    }
}

/// A member of a block.
pub enum Entry<'a> {
    Block(RawBlock<'a>),
    /// A record with this code. [`BlockReader::record`] has the rest.
    Record(u64),
}

/// Reads the members of one block.
pub struct BlockReader<'a> {
    bits: Bits<'a>,
    width: u8,
    inherited: &'a [Abbreviation],
    own: Vec<Abbreviation>,
    fields: Vec<u64>,
    blob: &'a [u8],
}

impl<'a> BlockReader<'a> {
    /// The next member, unless the block ends.
    pub fn next(&mut self) -> Result<Option<Entry<'a>>> {
        let bits = &mut self.bits;
        self.fields.clear();
        self.blob = &[];
        loop {
            match bits.fixed(self.width)? as usize {
                0 if bits.rest().is_empty() => return Ok(None),
                0 => return malformed("a block ends before its stated length"),
                1 => return Ok(Some(Entry::Block(bits.block()?))),
                2 => self.own.push(bits.abbreviation()?),
                3 => {
                    let code = bits.variable(6)?;
                    for _ in 0..bits.count()? {
                        self.fields.push(bits.variable(6)?);
                    }
                    return Ok(Some(Entry::Record(code)));
                }
                id => {
                    let known = self.inherited.get(id - 4).or_else(|| self.own.get(id - 4 - self.inherited.len()));
                    let abbreviation = known.ok_or(Fault::Malformed("a record uses an unknown abbreviation"))?;
                    let code = bits.scalar(abbreviation.code)?;
                    for &encoding in &abbreviation.scalars {
                        self.fields.push(bits.scalar(encoding)?);
                    }
                    if let Some(encoding) = abbreviation.array {
                        for _ in 0..bits.count()? {
                            self.fields.push(bits.scalar(encoding)?);
                        }
                    } else if abbreviation.has_blob {
                        let len = bits.count()?;
                        self.blob = bits.aligned_bytes(len)?;
                    }
                    return Ok(Some(Entry::Record(code)));
                }
            }
        }
    }

    /// The fields of the record that was read last.
    pub fn record(&self) -> Record<'_> {
        Record { fields: &self.fields, blob: self.blob }
    }

    /// The raw bytes at the end of the record that was read last.
    pub fn blob(&self) -> &'a [u8] {
        self.blob
    }
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy, Default)]
pub struct Record<'a> {
    pub fields: &'a [u64],
    pub blob: &'a [u8],
}

impl<'a> Record<'a> {
    pub fn of(fields: &'a [u64]) -> Self {
        Record { fields, blob: &[] }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// Takes a field that older writers leave out.
    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.fields.split_off_first().copied()
    }

    /// Takes a field that is zero where it is left out.
    #[inline]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    #[inline]
    pub fn take(&mut self) -> Result<u64> {
        self.optional().ok_or(Fault::Malformed("a record is too short"))
    }

    pub fn take_u32(&mut self) -> Result<u32> {
        self.take()?.try_into().or(malformed("a number is too large"))
    }

    /// Takes a number whose sign is in its lowest bit.
    #[inline]
    pub fn take_signed(&mut self) -> Result<i64> {
        self.take().map(signed)
    }

    pub fn take_many(&mut self, count: u64) -> Result<Record<'a>> {
        let taken = usize::try_from(count).ok().and_then(|count| self.fields.split_off(..count));
        taken.map(Record::of).ok_or(Fault::Malformed("a record is too short"))
    }

    /// All the fields, as characters.
    pub fn text(self) -> Vec<u8> {
        self.fields.iter().map(|&letter| letter as u8).collect()
    }
}

/// Decodes a number whose sign is in its lowest bit. Minus zero stands for the least number.
#[inline]
pub fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}
