//! Text spells a `float` as the `double` of the same value.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use scrimp_ir::FloatKind;

const EXTRA_FRACTION_BITS: u32 = 52 - 23;

/// The `double` that stands for a `float`. A NaN keeps its payload, and stays signalling if it is.
pub fn widen(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << EXTRA_FRACTION_BITS
    } else {
        f64::from(value).to_bits()
    }
}

/// The bits of a `double` in another format, if that holds it exactly.
pub fn narrow(bits: u64, format: FloatKind) -> Option<u128> {
    match format {
        FloatKind::Double => Some(bits.into()),
        FloatKind::Float if f64::from_bits(bits).is_nan() => {
            let single = ((bits >> 63) << 31 | 0xff << 23 | (bits >> EXTRA_FRACTION_BITS) & 0x7f_ffff) as u32;
            (widen(single) == bits).then_some(single.into())
        }
        FloatKind::Float => convert::<Single>(bits),
        FloatKind::Half => convert::<Half>(bits),
        FloatKind::BFloat => convert::<BFloat>(bits),
        FloatKind::X86Fp80 | FloatKind::Fp128 | FloatKind::PpcFp128 => None,
    }
}

fn convert<T: Float>(bits: u64) -> Option<u128>
where
    Double: FloatConvert<T>,
{
    let mut inexact = false;
    let converted: T = Double::from_bits(bits.into()).convert(&mut inexact).value;
    (!inexact).then(|| converted.to_bits())
}

/// The letter after `0x` that marks the raw bits of a format.
pub fn hex_letter(format: FloatKind) -> Option<u8> {
    match format {
        FloatKind::Half => Some(b'H'),
        FloatKind::BFloat => Some(b'R'),
        FloatKind::X86Fp80 => Some(b'K'),
        FloatKind::Fp128 => Some(b'L'),
        FloatKind::PpcFp128 => Some(b'M'),
        FloatKind::Float | FloatKind::Double => None,
    }
}

/// Turns raw bits into the number that is written, and back: 128-bit formats put their low half first.
pub fn hex_order(format: FloatKind, bits: u128) -> u128 {
    if format.bits() == 128 { bits.rotate_left(64) } else { bits }
}
