//! Integers whose width is known only at run time. Arithmetic wraps.

use std::cmp::Ordering;
use std::ops;

use num_bigint::{BigInt, BigUint, Sign};

/// A two's-complement integer of any width. Both operands of an operation must be equally wide.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ApInt(Repr);

/// Bits above the width are always clear.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small(u32, u64),
    Big(u32, Box<BigUint>),
}
use Repr::{Big, Small};

impl ApInt {
    /// `value`, zero-extended or truncated to `bits`.
    #[inline]
    pub fn new(bits: u32, value: u64) -> ApInt {
        match bits {
            ..64 => ApInt(Small(bits, value & ((1 << bits) - 1))),
            64 => ApInt(Small(bits, value)),
            _ => ApInt(Big(bits, Box::new(value.into()))),
        }
    }

    /// `value`, sign-extended or truncated to `bits`.
    #[inline]
    pub fn signed(bits: u32, value: i64) -> ApInt {
        if bits <= 64 { ApInt::new(bits, value as u64) } else { ApInt::from_bigint(bits, value.into()) }
    }

    /// `value`, truncated to `bits`.
    pub fn from_biguint(bits: u32, value: BigUint) -> ApInt {
        if bits <= 64 {
            ApInt::new(bits, value.iter_u64_digits().next().unwrap_or(0))
        } else if value.bits() <= u64::from(bits) {
            ApInt(Big(bits, Box::new(value)))
        } else {
            ApInt(Big(bits, Box::new(value & ((BigUint::from(1u8) << bits) - 1u8))))
        }
    }

    /// `value` modulo two to the power of `bits`.
    pub fn from_bigint(bits: u32, value: BigInt) -> ApInt {
        let (sign, magnitude) = value.into_parts();
        let magnitude = ApInt::from_biguint(bits, magnitude);
        if sign == Sign::Minus { -&magnitude } else { magnitude }
    }

    /// `value`, zero-extended or truncated to `bits`.
    pub fn from_u128(bits: u32, value: u128) -> ApInt {
        if bits <= 64 { ApInt::new(bits, value as u64) } else { ApInt::from_biguint(bits, value.into()) }
    }

    /// The integer whose least significant byte comes first in `bytes`.
    pub fn from_le_bytes(bits: u32, bytes: &[u8]) -> ApInt {
        if bits <= 64 {
            ApInt::new(bits, bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
        } else {
            ApInt::from_biguint(bits, BigUint::from_bytes_le(bytes))
        }
    }

    /// Zero.
    #[inline]
    pub fn zero(bits: u32) -> ApInt {
        ApInt::new(bits, 0)
    }

    /// Minus one.
    #[inline]
    pub fn all_ones(bits: u32) -> ApInt {
        ApInt::signed(bits, -1)
    }

    /// The mask of the lowest `count` bits.
    pub fn low_bits(bits: u32, count: u32) -> ApInt {
        !&ApInt::all_ones(bits).shl(count)
    }

    /// The mask of the highest `count` bits.
    pub fn high_bits(bits: u32, count: u32) -> ApInt {
        !&ApInt::all_ones(bits).lshr(count)
    }

    /// The most negative value: only the sign bit is set.
    pub fn signed_min(bits: u32) -> ApInt {
        ApInt::high_bits(bits, 1)
    }

    /// The most positive value.
    pub fn signed_max(bits: u32) -> ApInt {
        ApInt::low_bits(bits, bits - 1)
    }

    /// The width.
    #[inline]
    pub fn bits(&self) -> u32 {
        let (Small(bits, _) | Big(bits, _)) = self.0;
        bits
    }

    /// The lowest 64 bits.
    #[inline]
    pub fn low_u64(&self) -> u64 {
        match &self.0 {
            Small(_, value) => *value,
            Big(_, value) => value.iter_u64_digits().next().unwrap_or(0),
        }
    }

    /// The lowest 128 bits.
    pub fn low_u128(&self) -> u128 {
        u128::from(self.lshr(64).low_u64()) << 64 | u128::from(self.low_u64())
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        match &self.0 {
            Small(_, value) => Some(*value),
            Big(_, value) => u64::try_from(&**value).ok(),
        }
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Small(bits, value) => Some(sign_extend(bits, value)),
            Big(..) => i64::try_from(self.to_bigint()).ok(),
        }
    }

    /// The unsigned value.
    pub fn to_biguint(&self) -> BigUint {
        match &self.0 {
            Small(_, value) => (*value).into(),
            Big(_, value) => (**value).clone(),
        }
    }

    /// The signed value.
    pub fn to_bigint(&self) -> BigInt {
        let sign = if self.is_negative() { Sign::Minus } else { Sign::Plus };
        BigInt::from_biguint(sign, self.abs().to_biguint())
    }

    /// The bytes that hold the value, least significant first.
    pub fn to_le_bytes(&self) -> smallvec::SmallVec<[u8; 16]> {
        let mut bytes: smallvec::SmallVec<_> = match &self.0 {
            Small(_, value) => value.to_le_bytes()[..].into(),
            Big(_, value) => value.to_bytes_le().into(),
        };
        bytes.resize(self.bits().div_ceil(8) as usize, 0);
        bytes
    }

    /// Whether the bit at `index` is set.
    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        match &self.0 {
            Small(_, value) => value.unbounded_shr(index) & 1 == 1,
            Big(_, value) => value.bit(index.into()),
        }
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    /// Whether the unsigned value is one.
    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_u64() == Some(1)
    }

    /// Whether every bit is set.
    #[inline]
    pub fn is_all_ones(&self) -> bool {
        self.count_ones() == self.bits()
    }

    /// Whether the sign bit is set.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.bits() - 1)
    }

    /// Whether only the sign bit is set.
    pub fn is_signed_min(&self) -> bool {
        self.exact_log2() == Some(self.bits() - 1)
    }

    /// The position of the only set bit.
    pub fn exact_log2(&self) -> Option<u32> {
        (self.count_ones() == 1).then(|| self.trailing_zeros())
    }

    /// The number of set bits.
    #[inline]
    pub fn count_ones(&self) -> u32 {
        match &self.0 {
            Small(_, value) => value.count_ones(),
            Big(_, value) => value.count_ones() as u32,
        }
    }

    /// The number of bits that the unsigned value needs.
    #[inline]
    pub fn active_bits(&self) -> u32 {
        match &self.0 {
            Small(_, value) => 64 - value.leading_zeros(),
            Big(_, value) => value.bits() as u32,
        }
    }

    /// The number of clear bits at the top.
    pub fn leading_zeros(&self) -> u32 {
        self.bits() - self.active_bits()
    }

    /// The number of set bits at the top.
    pub fn leading_ones(&self) -> u32 {
        (!self).leading_zeros()
    }

    /// The number of clear bits at the bottom.
    pub fn trailing_zeros(&self) -> u32 {
        match &self.0 {
            Small(bits, value) => value.trailing_zeros().min(*bits),
            Big(bits, value) => value.trailing_zeros().map_or(*bits, |count| count as u32),
        }
    }

    /// The number of set bits at the bottom.
    pub fn trailing_ones(&self) -> u32 {
        (!self).trailing_zeros()
    }

    /// Zero-extends or truncates.
    #[inline]
    pub fn resize(&self, bits: u32) -> ApInt {
        match &self.0 {
            Small(_, value) => ApInt::new(bits, *value),
            Big(_, value) => ApInt::from_biguint(bits, (**value).clone()),
        }
    }

    /// Sign-extends or truncates.
    pub fn resize_signed(&self, bits: u32) -> ApInt {
        self.to_i64().map_or_else(|| ApInt::from_bigint(bits, self.to_bigint()), |value| ApInt::signed(bits, value))
    }

    /// The magnitude; the most negative value stays as it is.
    pub fn abs(&self) -> ApInt {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// Shifts left. Amounts of the width or more give zero.
    #[inline]
    pub fn shl(&self, amount: u32) -> ApInt {
        match &self.0 {
            Small(bits, value) => ApInt::new(*bits, value.unbounded_shl(amount)),
            Big(bits, value) => ApInt::from_biguint(*bits, &**value << amount.min(*bits)),
        }
    }

    /// Shifts right, filling with zeros.
    #[inline]
    pub fn lshr(&self, amount: u32) -> ApInt {
        match &self.0 {
            Small(bits, value) => ApInt(Small(*bits, value.unbounded_shr(amount))),
            Big(bits, value) => ApInt::from_biguint(*bits, &**value >> amount),
        }
    }

    /// Shifts right, filling with the sign.
    pub fn ashr(&self, amount: u32) -> ApInt {
        if self.is_negative() { !&(!self).lshr(amount) } else { self.lshr(amount) }
    }

    /// Unsigned quotient and remainder; `None` for a zero divisor.
    pub fn udiv_rem(&self, divisor: &ApInt) -> Option<(ApInt, ApInt)> {
        (!divisor.is_zero()).then(|| {
            (self.combine(divisor, |a, b| a / b, |a, b| a / b), self.combine(divisor, |a, b| a % b, |a, b| a % b))
        })
    }

    /// Signed quotient, rounded towards zero, and remainder; `None` for a zero divisor or on overflow.
    pub fn sdiv_rem(&self, divisor: &ApInt) -> Option<(ApInt, ApInt)> {
        if self.is_signed_min() && divisor.is_all_ones() {
            return None;
        }
        let (quotient, remainder) = self.abs().udiv_rem(&divisor.abs())?;
        let negate_if = |negate: bool, value: ApInt| if negate { -&value } else { value };
        Some((
            negate_if(self.is_negative() != divisor.is_negative(), quotient),
            negate_if(self.is_negative(), remainder),
        ))
    }

    /// Compares as unsigned numbers.
    #[inline]
    pub fn unsigned_cmp(&self, other: &ApInt) -> Ordering {
        match (&self.0, &other.0) {
            (Big(_, left), Big(_, right)) => left.cmp(right),
            _ => self.low_u64().cmp(&other.low_u64()),
        }
    }

    /// Compares as signed numbers.
    #[inline]
    pub fn signed_cmp(&self, other: &ApInt) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.unsigned_cmp(other))
    }

    /// Reverses the order of the bytes. The width must be a multiple of eight.
    pub fn swap_bytes(&self) -> ApInt {
        let mut bytes = self.to_le_bytes();
        bytes.reverse();
        ApInt::from_le_bytes(self.bits(), &bytes)
    }

    /// Reverses the order of the bits.
    pub fn reverse_bits(&self) -> ApInt {
        let bytes: Vec<u8> = self.to_le_bytes().iter().rev().map(|byte| byte.reverse_bits()).collect();
        let padded = self.bits().next_multiple_of(8);
        ApInt::from_le_bytes(padded, &bytes).lshr(padded - self.bits()).resize(self.bits())
    }

    #[inline]
    fn combine(
        &self,
        other: &ApInt,
        small: impl Fn(u64, u64) -> u64,
        big: impl Fn(&BigUint, &BigUint) -> BigUint,
    ) -> ApInt {
        debug_assert_eq!(self.bits(), other.bits());
        match (&self.0, &other.0) {
            (Big(bits, left), Big(_, right)) => ApInt::from_biguint(*bits, big(left, right)),
            _ => ApInt::new(self.bits(), small(self.low_u64(), other.low_u64())),
        }
    }
}

fn sign_extend(bits: u32, value: u64) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

macro_rules! binary_operators {
    ($($name:ident $method:ident $small:path;)*) => {$(
        impl ops::$name for &ApInt {
            type Output = ApInt;
            #[inline]
            fn $method(self, other: &ApInt) -> ApInt {
                self.combine(other, $small, |left, right| ops::$name::$method(left, right))
            }
        }
    )*};
}
binary_operators! {
    Add add u64::wrapping_add;
    Mul mul u64::wrapping_mul;
    BitAnd bitand ops::BitAnd::bitand;
    BitOr bitor ops::BitOr::bitor;
    BitXor bitxor ops::BitXor::bitxor;
}

impl ops::Sub for &ApInt {
    type Output = ApInt;
    #[inline]
    fn sub(self, other: &ApInt) -> ApInt {
        self.combine(other, u64::wrapping_sub, |left, right| (BigUint::from(1u8) << self.bits()) + left - right)
    }
}

impl ops::Neg for &ApInt {
    type Output = ApInt;
    #[inline]
    fn neg(self) -> ApInt {
        &ApInt::zero(self.bits()) - self
    }
}

impl ops::Not for &ApInt {
    type Output = ApInt;
    #[inline]
    fn not(self) -> ApInt {
        self ^ &ApInt::all_ones(self.bits())
    }
}

/// Writes the signed value, as LLVM does.
impl std::fmt::Display for ApInt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.to_i64() {
            Some(value) => value.fmt(formatter),
            None => self.to_bigint().fmt(formatter),
        }
    }
}

impl std::fmt::Debug for ApInt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "i{} {self}", self.bits())
    }
}
