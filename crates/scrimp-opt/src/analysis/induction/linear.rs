//! Sums of multiples of values, in wrapping arithmetic.

use scrimp_ir::{ApInt, Function, Value};
use smallvec::SmallVec;

/// `constant + factor * value + ...` modulo two to the power of `bits`, which is at most 64.
/// A pointer among the values stands for its address. Numbers are kept sign-extended.
#[derive(Clone, Debug)]
pub struct Linear {
    pub bits: u32,
    pub constant: i64,
    pub terms: SmallVec<[(Value, i64); 2]>,
}

fn wrap(bits: u32, number: i64) -> i64 {
    number << (64 - bits) >> (64 - bits)
}

impl Linear {
    /// A number.
    pub fn number(bits: u32, constant: i64) -> Linear {
        Linear { bits, constant: wrap(bits, constant), terms: SmallVec::new() }
    }

    /// A value of `bits` bits.
    pub fn of(func: &Function, bits: u32, value: Value) -> Linear {
        match func.ctx.as_i64(value) {
            Some(constant) => Linear::number(bits, constant),
            None => Linear { bits, constant: 0, terms: [(value, 1)].into_iter().collect() },
        }
    }

    /// `self + factor * other`
    pub fn plus(&self, factor: i64, other: &Linear) -> Linear {
        let add = |sum: i64, part: i64| wrap(self.bits, sum.wrapping_add(factor.wrapping_mul(part)));
        let mut terms = self.terms.clone();
        for &(value, part) in &other.terms {
            match terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = add(term.1, part),
                None => terms.push((value, add(0, part))),
            }
        }
        terms.retain(|term| term.1 != 0);
        Linear { bits: self.bits, constant: add(self.constant, other.constant), terms }
    }

    /// `factor * self`
    pub fn times(&self, factor: i64) -> Linear {
        Linear::number(self.bits, 0).plus(factor, self)
    }

    /// The product, if one side is a number.
    pub fn product(&self, other: &Linear) -> Option<Linear> {
        other.as_number().map(|factor| self.times(factor)).or_else(|| Some(other.times(self.as_number()?)))
    }

    /// The signed number, if no value is involved.
    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The unsigned number, if no value is involved.
    pub fn as_unsigned(&self) -> Option<u64> {
        self.as_number().map(|number| ApInt::signed(self.bits, number).low_u64())
    }

    /// `self - other`, if that is a number.
    pub fn distance_from(&self, other: &Linear) -> Option<i64> {
        (self.bits == other.bits).then(|| self.plus(-1, other).as_number())?
    }
}
