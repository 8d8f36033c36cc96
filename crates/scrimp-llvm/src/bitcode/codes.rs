//! The numbers by which bitcode names blocks and records, and the encodings that several blocks share.

use scrimp_ir::{Align, ApInt, BinOp, CastOp, Flags, FloatPred, IntPred, Op};

use super::stream::{Record, signed};
use super::{Result, decode, malformed, unknown};

macro_rules! codes {
    ($($group:ident { $($name:ident = $code:literal),* $(,)? })*) => {
        $(pub mod $group { $(pub const $name: u64 = $code;)* })*
    };
}

codes! {
    block {
        INFO = 0, MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11, FUNCTION = 12,
        IDENTIFICATION = 13, VALUE_NAMES = 14, METADATA = 15, ATTACHMENTS = 16, TYPES = 17, BUNDLE_TAGS = 21,
        METADATA_KINDS = 22, STRING_TABLE = 23, SYNC_SCOPES = 26,
    }
    module {
        VERSION = 1, TRIPLE = 2, LAYOUT = 3, ASSEMBLY = 4, SECTION = 5, VARIABLE = 7, FUNCTION = 8, GC = 11,
        COMDAT = 12, ALIAS = 14, SOURCE_FILENAME = 16, IFUNC = 18,
    }
    ty {
        COUNT = 1, VOID = 2, FLOAT = 3, DOUBLE = 4, LABEL = 5, OPAQUE = 6, INTEGER = 7, TYPED_POINTER = 8, HALF = 10,
        ARRAY = 11, VECTOR = 12, X86_FP80 = 13, FP128 = 14, PPC_FP128 = 15, METADATA = 16, X86_MMX = 17,
        LITERAL_STRUCT = 18, NAME = 19, NAMED_STRUCT = 20, FUNCTION = 21, TOKEN = 22, BFLOAT = 23, X86_AMX = 24,
        POINTER = 25, TARGET = 26,
    }
    constant {
        SET_TYPE = 1, NULL = 2, UNDEF = 3, INTEGER = 4, WIDE_INTEGER = 5, FLOAT = 6, AGGREGATE = 7, STRING = 8,
        C_STRING = 9, BINARY = 10, CAST = 11, PLAIN_GEP = 12, SELECT = 13, EXTRACT_ELEMENT = 14, INSERT_ELEMENT = 15,
        SHUFFLE = 16, COMPARE = 17, RESIZING_SHUFFLE = 19, INBOUNDS_GEP = 20, BLOCK_ADDRESS = 21, DATA = 22,
        GEP_WITH_RANGE_INDEX = 24, UNARY = 25, POISON = 26, DSO_LOCAL_EQUIVALENT = 27, UNTYPED_ASSEMBLY = 28,
        NO_CFI = 29, ASSEMBLY = 30, GEP_WITH_RANGE = 31, GEP = 32, PTR_AUTH = 33, LONG_PTR_AUTH = 34,
    }
    node {
        VALUE = 2, TUPLE = 3, NAME = 4, DISTINCT_TUPLE = 5, KIND = 6, LOCATION = 7, NAMED = 10, GENERIC = 12, EXPRESSION = 29,
        STRINGS = 35, GLOBAL_ATTACHMENTS = 36, INDEX_OFFSET = 38, INDEX = 39, ARG_LIST = 46,
    }
    inst {
        BLOCK_COUNT = 1, BINARY = 2, CAST = 3, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7, SHUFFLE = 8, RET = 10, BR = 11,
        SWITCH = 12, INVOKE = 13, UNREACHABLE = 15, PHI = 16, ALLOCA = 19, LOAD = 20, VA_ARG = 23, EXTRACT_VALUE = 26,
        INSERT_VALUE = 27, COMPARE = 28, SELECT = 29, INDIRECT_BR = 31, SAME_LOCATION = 33, CALL = 34, LOCATION = 35,
        FENCE = 36, RESUME = 39, ATOMIC_LOAD = 41, GEP = 43, STORE = 44, ATOMIC_STORE = 45, CMPXCHG = 46,
        LANDING_PAD = 47, CLEANUP_RET = 48, CATCH_RET = 49, CATCH_PAD = 50, CLEANUP_PAD = 51, CATCH_SWITCH = 52,
        BUNDLE = 55, UNARY = 56, CALL_BR = 57, FREEZE = 58, ATOMIC_RMW = 59, BLOCK_ADDRESS_USERS = 60, DBG_VALUE = 61,
        DBG_DECLARE = 62, DBG_ASSIGN = 63, DBG_DIRECT_VALUE = 64, DBG_LABEL = 65, DBG_DECLARE_VALUE = 66,
    }
}

/// Floats share the codes of the integer operations.
pub fn binary(code: u64, is_float: bool) -> Result<Op> {
    Ok(Op::Binary(match (is_float, code) {
        (false, _) => decode(&BinOp::ALL[..=BinOp::Xor as usize], code, "binary operation")?,
        (true, 0) => BinOp::FAdd,
        (true, 1) => BinOp::FSub,
        (true, 2) => BinOp::FMul,
        (true, 4) => BinOp::FDiv,
        (true, 6) => BinOp::FRem,
        (true, _) => return unknown("operation on floats", code),
    }))
}

pub fn cast(code: u64) -> Result<Op> {
    decode(CastOp::ALL, code, "conversion").map(Op::Cast)
}

pub fn comparison(code: u64) -> Result<Op> {
    match code.checked_sub(32) {
        Some(code) => decode(IntPred::ALL, code, "comparison").map(Op::ICmp),
        None => decode(FloatPred::ALL, code, "comparison").map(Op::FCmp),
    }
}

/// What each bit of a field of flags means depends on the operation.
#[inline]
pub fn flags(op: Op, field: u64) -> Flags {
    use BinOp::*;
    if field == 0 {
        return Flags::empty();
    }
    let meanings: &[Flags] = match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => &[Flags::NUW, Flags::NSW],
        Op::Binary(UDiv | SDiv | LShr | AShr) => &[Flags::EXACT],
        Op::Binary(Or) => &[Flags::DISJOINT],
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => &[Flags::NNEG],
        Op::ICmp(_) => &[Flags::SAME_SIGN],
        Op::Gep(_) => &[Flags::INBOUNDS | Flags::NUSW, Flags::NUSW, Flags::NUW],
        _ => &[
            Flags::FAST,
            Flags::NNAN,
            Flags::NINF,
            Flags::NSZ,
            Flags::ARCP,
            Flags::CONTRACT,
            Flags::AFN,
            Flags::REASSOC,
        ],
    };
    meanings.iter().enumerate().filter(|(bit, _)| field >> bit & 1 == 1).map(|(_, &flag)| flag).collect()
}

/// An alignment is written as one more than its logarithm, or as zero if there is none.
#[inline]
pub fn alignment(field: u64) -> Result<Option<Align>> {
    match field {
        0..=33 => Ok(field.checked_sub(1).map(|log2| Align::from_log2(log2 as u8))),
        _ => malformed("an alignment is too large"),
    }
}

/// An integer in words of 64 bits, lowest first, each written as a signed number.
pub fn wide_integer(bits: u32, words: Record) -> ApInt {
    let bytes: Vec<u8> = words.fields.iter().flat_map(|&word| signed(word).to_le_bytes()).collect();
    ApInt::from_le_bytes(bits, &bytes)
}

pub fn int_width(field: u64) -> Result<u32> {
    let valid = (1..=scrimp_ir::Type::MAX_INT_BITS.into()).contains(&field);
    if valid { Ok(field as u32) } else { malformed("an integer has an impossible width") }
}

/// The bounds of a range of integers.
pub fn range(bits: u32, record: &mut Record) -> Result<[ApInt; 2]> {
    if bits <= 64 {
        return Ok([ApInt::signed(bits, record.take_signed()?), ApInt::signed(bits, record.take_signed()?)]);
    }
    let counts = record.take()?;
    Ok([
        wide_integer(bits, record.take_many(counts & 0xffff_ffff)?),
        wide_integer(bits, record.take_many(counts >> 32)?),
    ])
}

/// The bounds of a range of byte offsets.
pub fn offset_range(bits: u32, record: &mut Record) -> Result<(i64, i64)> {
    let [low, high] = if bits <= 128 { range(bits, record)? } else { return malformed("an offset is too wide") };
    low.to_i64().zip(high.to_i64()).map_or(malformed("an offset is too large"), Ok)
}
