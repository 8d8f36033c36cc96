//! What registers hold.

use std::rc::Rc;

use scrimp_ir::ApInt;

use crate::error::{Result, Stop, undefined};
use crate::memory::Handle;

/// A value at run time.
#[derive(Clone, Debug)]
pub(crate) enum Datum {
    /// An integer, or the bits of a float.
    Bits(ApInt),
    Pointer(Pointer),
    /// A scalar with uninitialized bits.
    Partial(Rc<Partial>),
    /// A scalar that is poison.
    Poison(Origin),
    /// A vector, array or structure.
    Members(Rc<[Datum]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub address: u64,
    /// The only object that the pointer may reach. One made from an integer reaches whatever lies at its address.
    pub object: Handle,
}

#[derive(Debug)]
pub(crate) struct Partial {
    /// Zero where unknown.
    pub bits: ApInt,
    pub unknown: ApInt,
}

/// Which instruction made some poison: a position in the machine's list of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin(pub u32);

impl Origin {
    /// No instruction did.
    pub const CONSTANT: Origin = Origin(u32::MAX);
}

impl Pointer {
    pub const NULL: Pointer = Pointer::at(0);

    pub const fn at(address: u64) -> Pointer {
        Pointer { address, object: Handle::ANY }
    }

    pub fn plus(self, offset: u64) -> Pointer {
        Pointer { address: self.address.wrapping_add(offset), ..self }
    }
}

impl Datum {
    /// The result of an instruction that has none, and what a register holds before its instruction has run.
    pub const NOTHING: Datum = Datum::Poison(Origin::CONSTANT);

    pub fn int(bits: u32, value: u64) -> Datum {
        Datum::Bits(ApInt::new(bits, value))
    }

    pub fn bool(value: bool) -> Datum {
        Datum::int(1, value.into())
    }

    pub fn undef(bits: u32) -> Datum {
        Datum::partial(ApInt::zero(bits), ApInt::all_ones(bits))
    }

    pub fn partial(bits: ApInt, unknown: ApInt) -> Datum {
        if unknown.is_zero() {
            return Datum::Bits(bits);
        }
        Datum::Partial(Rc::new(Partial { bits: &bits & &!&unknown, unknown }))
    }

    /// The members of a vector, array or structure.
    pub fn members(&self) -> &[Datum] {
        if let Datum::Members(members) = self { members } else { &[] }
    }

    /// One lane of a vector. A scalar is in every lane.
    pub fn lane(&self, index: usize) -> &Datum {
        if let Datum::Members(lanes) = self { &lanes[index] } else { self }
    }

    /// The bits of a value in a `role`, such as "the divisor", that allows neither poison nor uninitialized bits.
    #[inline]
    pub fn bits(&self, role: &str) -> Result<&ApInt> {
        if let Datum::Bits(bits) = self { Ok(bits) } else { Err(self.unfit(role)) }
    }

    /// Like [`Datum::bits`], as an unsigned number that saturates.
    pub fn number(&self, role: &str) -> Result<u64> {
        match self {
            Datum::Pointer(pointer) => Ok(pointer.address),
            _ => Ok(self.bits(role)?.to_u64().unwrap_or(u64::MAX)),
        }
    }

    /// Like [`Datum::bits`], for a pointer.
    #[inline]
    pub fn pointer(&self, role: &str) -> Result<Pointer> {
        if let Datum::Pointer(pointer) = self { Ok(*pointer) } else { self.number(role).map(Pointer::at) }
    }

    /// Fails if any part is poison or uninitialized.
    pub fn check_defined(&self, role: &str) -> Result<()> {
        match self {
            Datum::Bits(_) | Datum::Pointer(_) => Ok(()),
            Datum::Members(members) => members.iter().try_for_each(|member| member.check_defined(role)),
            _ => Err(self.unfit(role)),
        }
    }

    #[cold]
    fn unfit(&self, role: &str) -> Box<Stop> {
        match self {
            &Datum::Poison(origin) => Box::new(Stop { origin, ..*undefined(format!("{role} is poison")) }),
            Datum::Partial(_) => undefined(format!("{role} is uninitialized")),
            _ => undefined(format!("{role} has the wrong type")),
        }
    }
}
