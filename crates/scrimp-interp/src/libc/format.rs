//! Numbers as `printf` writes them.

use scrimp_ir::ApInt;

/// One conversion of a format.
#[derive(Default)]
pub(super) struct Spec {
    pub flags: Vec<u8>,
    pub width: usize,
    pub precision: Option<usize>,
    pub conversion: u8,
}

/// No `double` has a digit other than zero further behind the point.
const MAX_DIGITS: usize = 1100;

impl Spec {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// Fills the width. Zeros go between the prefix and the body.
    pub fn pad(&self, prefix: &[u8], body: &[u8], allows_zeros: bool) -> Vec<u8> {
        let padding = |byte| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        match self.has(b'-') {
            true => [prefix, body, &padding(b' ')].concat(),
            false if allows_zeros && self.has(b'0') => [prefix, &padding(b'0'), body].concat(),
            false => [&padding(b' '), prefix, body].concat(),
        }
    }

    fn finish(&self, prefix: &str, body: &str, allows_zeros: bool) -> Vec<u8> {
        let mut text = self.pad(prefix.as_bytes(), body.as_bytes(), allows_zeros);
        if self.conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        [("-", is_negative), ("+", self.has(b'+')), (" ", self.has(b' '))]
            .iter()
            .find(|sign| sign.1)
            .map_or("", |sign| sign.0)
    }

    pub fn integer(&self, value: &ApInt) -> Vec<u8> {
        let (prefix, digits) = match self.conversion {
            b'd' | b'i' => (self.sign(value.is_negative()), value.abs().low_u64().to_string()),
            b'o' => ("", format!("{:o}", value.low_u64())),
            b'u' => ("", value.low_u64().to_string()),
            _ => (if self.has(b'#') && !value.is_zero() { "0x" } else { "" }, format!("{:x}", value.low_u64())),
        };
        let digits = digits.trim_start_matches('0');
        let least = usize::from(self.conversion == b'o' && self.has(b'#'));
        let zeros = "0".repeat(self.precision.unwrap_or(1).saturating_sub(digits.len()).max(least));
        self.finish(prefix, &(zeros + digits), self.precision.is_none())
    }

    pub fn float(&self, value: f64) -> Vec<u8> {
        let (sign, value, precision) = (self.sign(value.is_sign_negative()), value.abs(), self.precision.unwrap_or(6));
        if !value.is_finite() {
            return self.finish(sign, if value.is_nan() { "nan" } else { "inf" }, false);
        }
        let is_general = self.conversion.eq_ignore_ascii_case(&b'g');
        let (mut digits, exponent) = match self.conversion.to_ascii_lowercase() {
            b'f' => fixed(value, precision),
            b'e' => scientific(value, precision),
            _ => match scientific(value, precision.max(1) - 1) {
                (_, Some(exponent)) if (-4..precision.max(1) as i64).contains(&exponent) => {
                    fixed(value, (precision.max(1) as i64 - 1 - exponent) as usize)
                }
                other => other,
            },
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        } else if is_general && !self.has(b'#') && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        self.finish(sign, &(digits + &exponent.map_or(String::new(), |exponent| format!("e{exponent:+03}"))), true)
    }
}

fn fixed(value: f64, precision: usize) -> (String, Option<i64>) {
    (format!("{value:.*}{}", precision.min(MAX_DIGITS), "0".repeat(precision.saturating_sub(MAX_DIGITS))), None)
}

fn scientific(value: f64, precision: usize) -> (String, Option<i64>) {
    let text = format!("{value:.*e}", precision.min(MAX_DIGITS));
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    (digits.to_owned() + &"0".repeat(precision.saturating_sub(MAX_DIGITS)), exponent.parse().ok())
}
