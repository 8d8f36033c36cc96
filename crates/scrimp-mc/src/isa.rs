//! Instruction-set extensions and calling conventions, and their spellings in `-march` and in LLVM's feature lists.

use std::fmt;
use std::str::FromStr;

bitflags::bitflags! {
    /// The extensions on top of RV32I, and the target features that steer code generation.
    ///
    /// The parsers and [`Isa::with`] add whatever an extension implies, so test for the smallest part you need:
    /// `ZMMUL` for `mul`, `ZCA` for compressed instructions.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Isa: u32 {
        /// Only x0 to x15 exist.
        const E = 1 << 0;
        /// Multiplication and division.
        const M = 1 << 1;
        /// Multiplication.
        const ZMMUL = 1 << 2;
        /// Atomic memory operations.
        const ZAAMO = 1 << 3;
        /// Load-reserved and store-conditional.
        const ZALRSC = 1 << 4;
        /// Both halves of the atomic extension.
        const A = Self::ZAAMO.bits() | Self::ZALRSC.bits();
        /// Single-precision floats.
        const F = 1 << 5;
        /// Double-precision floats.
        const D = 1 << 6;
        /// `ZCA`, with `ZCF` and `ZCD` where there are floats.
        const C = 1 << 7;
        /// Compressed integer instructions.
        const ZCA = 1 << 8;
        /// Compressed single-precision loads and stores.
        const ZCF = 1 << 9;
        /// Compressed double-precision loads and stores.
        const ZCD = 1 << 10;
        /// Compressed byte and halfword accesses, extensions, `not` and `mul`.
        const ZCB = 1 << 11;
        /// Push, pop and paired moves.
        const ZCMP = 1 << 12;
        /// Shift and add.
        const ZBA = 1 << 13;
        /// Basic bit manipulation.
        const ZBB = 1 << 14;
        /// Single-bit instructions.
        const ZBS = 1 << 15;
        /// Carry-less multiplication.
        const ZBC = 1 << 16;
        /// Bit manipulation for cryptography.
        const ZBKB = 1 << 17;
        /// Conditional zeroing.
        const ZICOND = 1 << 18;
        /// Control and status registers.
        const ZICSR = 1 << 19;
        /// The instruction-fetch fence.
        const ZIFENCEI = 1 << 20;
        /// The linker may shorten calls and address computations.
        const RELAX = 1 << 24;
        /// Prologues may call `__riscv_save_N`.
        const SAVE_RESTORE = 1 << 25;
        /// Atomic loads and stores are plain accesses with fences, even without `A`.
        const FORCED_ATOMICS = 1 << 26;
        /// Misaligned loads and stores work.
        const UNALIGNED_SCALAR_MEM = 1 << 27;
        /// Position-independent code: `la` in assembly text goes through the GOT.
        const PIC = 1 << 28;
    }
}

/// An instruction set or calling convention that is misspelled or that we cannot serve.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IsaError {
    /// The `-march` string does not follow the naming rules.
    #[error("`{0}` is not an RV32 architecture; expected a name such as `rv32imac_zbb`")]
    Malformed(String),
    /// The extension is unknown, or ignoring it could give wrong code.
    #[error("the extension or target feature `{0}` is not supported")]
    Unsupported(String),
    /// Two extensions claim the same encodings.
    #[error("`zcmp` cannot be combined with `zcd`, which `c` and `d` together imply")]
    ZcmpWithZcd,
    /// The name is not one of the four ilp32 conventions.
    #[error("the ABI `{0}` is not supported; expected ilp32, ilp32e, ilp32f or ilp32d")]
    UnknownAbi(String),
}

/// The extensions with their versions, in the order in which architecture strings list them.
const EXTENSIONS: [(&str, &str, Isa); 21] = [
    ("m", "2p0", Isa::M),
    ("a", "2p1", Isa::A),
    ("f", "2p2", Isa::F),
    ("d", "2p2", Isa::D),
    ("c", "2p0", Isa::C),
    ("zicond", "1p0", Isa::ZICOND),
    ("zicsr", "2p0", Isa::ZICSR),
    ("zifencei", "2p0", Isa::ZIFENCEI),
    ("zmmul", "1p0", Isa::ZMMUL),
    ("zaamo", "1p0", Isa::ZAAMO),
    ("zalrsc", "1p0", Isa::ZALRSC),
    ("zca", "1p0", Isa::ZCA),
    ("zcb", "1p0", Isa::ZCB),
    ("zcd", "1p0", Isa::ZCD),
    ("zcf", "1p0", Isa::ZCF),
    ("zcmp", "1p0", Isa::ZCMP),
    ("zba", "1p0", Isa::ZBA),
    ("zbb", "1p0", Isa::ZBB),
    ("zbc", "1p0", Isa::ZBC),
    ("zbkb", "1p0", Isa::ZBKB),
    ("zbs", "1p0", Isa::ZBS),
];

/// Extensions that ask nothing of a compiler. Code is right without their instructions, and has none of them.
const UNUSED: &str = "i h xwchc za64rs za128rs zabha zacas zalasr zama16b zawrs zbkc zbkx zclsd zcmop zcmt zfa zfh zfhmin \
    zic64b zicbom zicbop zicboz ziccamoa ziccamoc ziccif zicclsm ziccrse zicntr zihintntl zihintpause zihpm zilsd zimop \
    zknd zkne zknh zkr zksed zksh zkt ztso";

/// How the names of privileged extensions start. None of those matters to a compiler either.
const PRIVILEGED: [&str; 6] = ["sd", "sh", "sm", "ss", "su", "sv"];

/// Whoever has all of the first has the second. One pass in this order finds everything.
const IMPLICATIONS: [(Isa, Isa); 10] = [
    (Isa::M, Isa::ZMMUL),
    (Isa::ZCD, Isa::D.union(Isa::ZCA)),
    (Isa::ZCF, Isa::F.union(Isa::ZCA)),
    (Isa::D, Isa::F),
    (Isa::F, Isa::ZICSR),
    (Isa::C, Isa::ZCA),
    (Isa::C.union(Isa::F), Isa::ZCF),
    (Isa::C.union(Isa::D), Isa::ZCD),
    (Isa::ZCB, Isa::ZCA),
    (Isa::ZCMP, Isa::ZCA),
];

impl Isa {
    /// Every extension that has two-byte instructions.
    pub const COMPRESSED: Isa = Isa::C.union(Isa::ZCA).union(Isa::ZCF).union(Isa::ZCD).union(Isa::ZCB).union(Isa::ZCMP);
    /// The features that are not part of the instruction set.
    pub const OPTIONS: Isa =
        Isa::RELAX.union(Isa::SAVE_RESTORE).union(Isa::FORCED_ATOMICS).union(Isa::UNALIGNED_SCALAR_MEM).union(Isa::PIC);

    /// Parses a `-march` string such as `rv32imac_zbb` or `rv32i2p1_m2p0`. An extension that we do not know is an error.
    pub fn from_march(march: &str) -> Result<Isa, IsaError> {
        Isa::parse_march(march, extension)
    }

    /// What we know of the architecture string of finished code, such as an object file.
    pub fn from_recorded_march(march: &str) -> Result<Isa, IsaError> {
        Isa::parse_march(march, |name| Ok(extension(name).unwrap_or_default()))
    }

    fn parse_march(march: &str, extension: impl Fn(&str) -> Result<Isa, IsaError>) -> Result<Isa, IsaError> {
        let malformed = || IsaError::Malformed(march.to_owned());
        let lower = march.to_ascii_lowercase();
        if lower.starts_with("rv64") {
            return Err(IsaError::Unsupported("64bit".to_owned()));
        }
        let mut rest =
            lower.strip_prefix("rv32").filter(|rest| rest.starts_with(['i', 'e', 'g'])).ok_or_else(malformed)?;
        let mut isa = Isa::empty();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                'z' | 's' | 'x' => rest.find('_').unwrap_or(rest.len()),
                'a'..='y' => 1 + version_length(&rest[1..]),
                _ => return Err(malformed()),
            };
            if !rest[..length].bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                return Err(malformed());
            }
            isa |= extension(without_version(&rest[..length]))?;
            rest = rest[length..].trim_start_matches('_');
        }
        Isa::empty().with(isa).checked()
    }

    /// Parses LLVM's feature list, such as `+m,+c,-zbb,+relax`.
    pub fn from_features(features: &str) -> Result<Isa, IsaError> {
        Isa::empty().with_features(features)
    }

    /// Applies a feature list. The last mention of a name counts, but an enabled extension always brings what it
    /// implies: clang 16 writes `+m,-zmmul`.
    pub fn with_features(self, features: &str) -> Result<Isa, IsaError> {
        let mut enabled: Vec<&str> = Vec::new();
        let mut disabled = Isa::empty();
        for entry in features.split(',').map(str::trim) {
            if let Some(name) = entry.strip_prefix('-') {
                enabled.retain(|other| *other != name);
                if !self.is_empty() {
                    disabled |= exact_feature(name).unwrap_or_default();
                }
            } else {
                enabled.push(entry.strip_prefix('+').unwrap_or(entry));
            }
        }
        let mut added = Isa::empty();
        for name in enabled {
            added |= feature(without_version(name))?;
        }
        self.without(disabled).with(added).checked()
    }

    /// Adds extensions and all that they imply.
    #[must_use]
    pub fn with(self, added: Isa) -> Isa {
        IMPLICATIONS
            .iter()
            .fold(self | added, |isa, &(cause, effect)| if isa.contains(cause) { isa | effect } else { isa })
    }

    /// Removes extensions, their parts and all that needs them.
    #[must_use]
    pub fn without(self, mut removed: Isa) -> Isa {
        for (cause, effect) in [
            (Isa::M | Isa::ZMMUL, Isa::M | Isa::ZMMUL),
            (Isa::C | Isa::ZCA, Isa::COMPRESSED),
            (Isa::F, Isa::D | Isa::ZCF),
            (Isa::D, Isa::ZCD),
        ] {
            if (removed & self).intersects(cause) {
                removed |= effect;
            }
        }
        self - removed
    }

    fn checked(self) -> Result<Isa, IsaError> {
        if self.contains(Isa::ZCMP | Isa::ZCD) { Err(IsaError::ZcmpWithZcd) } else { Ok(self) }
    }

    /// The names of the extensions beyond the base, in canonical order.
    pub fn extension_names(self) -> impl Iterator<Item = &'static str> {
        EXTENSIONS.iter().filter(move |extension| self.contains(extension.2)).map(|extension| extension.0)
    }
}

/// Prints the architecture string of `.riscv.attributes`, with versions.
impl fmt::Display for Isa {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.contains(Isa::E) { "rv32e2p0" } else { "rv32i2p1" })?;
        let mut present = EXTENSIONS.iter().filter(|extension| self.contains(extension.2));
        present.try_for_each(|(name, version, _)| write!(out, "_{name}{version}"))
    }
}

/// The features that have bits of their own.
fn exact_feature(name: &str) -> Option<Isa> {
    Some(match name {
        "e" => Isa::E,
        "b" => Isa::ZBA | Isa::ZBB | Isa::ZBS,
        "relax" => Isa::RELAX,
        "save-restore" => Isa::SAVE_RESTORE,
        "forced-atomics" => Isa::FORCED_ATOMICS,
        "unaligned-scalar-mem" | "fast-unaligned-access" => Isa::UNALIGNED_SCALAR_MEM,
        _ => EXTENSIONS.iter().find(|extension| extension.0 == name)?.2,
    })
}

/// What we can use of an entry of LLVM's feature list. Those that name no extension mostly tune for a processor.
fn feature(name: &str) -> Result<Isa, IsaError> {
    let name = name.strip_prefix("experimental-").unwrap_or(name);
    let is_extension = name.len() == 1 || name.starts_with(['z', 'x']) && !name.contains('-');
    if is_extension || name == "64bit" { extension(name) } else { Ok(exact_feature(name).unwrap_or_default()) }
}

/// What we can use of an extension.
fn extension(name: &str) -> Result<Isa, IsaError> {
    let is_unused =
        || UNUSED.split(' ').any(|known| known == name) || PRIVILEGED.iter().any(|start| name.starts_with(start));
    match name {
        "g" => Ok(Isa::M | Isa::A | Isa::D | Isa::ZIFENCEI),
        "zce" => Ok(Isa::ZCB | Isa::ZCMP),
        "zk" | "zkn" | "zks" => Ok(Isa::ZBKB),
        _ => exact_feature(name).or(is_unused().then(Isa::empty)).ok_or_else(|| IsaError::Unsupported(name.to_owned())),
    }
}

/// The length of a leading `2` or `2p1`.
fn version_length(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let major = digits(text);
    match text[major..].strip_prefix('p').map(digits) {
        Some(minor) if major > 0 && minor > 0 => major + 1 + minor,
        _ => major,
    }
}

fn without_version(name: &str) -> &str {
    if name.contains('-') {
        return name;
    }
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    match stem.strip_suffix('p') {
        Some(major) if stem.len() < name.len() && major.ends_with(|letter: char| letter.is_ascii_digit()) => {
            major.trim_end_matches(|letter: char| letter.is_ascii_digit())
        }
        _ => stem,
    }
}

/// A calling convention of the psABI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Abi {
    /// Floats travel in integer registers.
    #[default]
    Ilp32,
    /// Sixteen registers and a stack aligned to four bytes.
    Ilp32e,
    /// Singles travel in float registers.
    Ilp32f,
    /// Singles and doubles travel in float registers.
    Ilp32d,
}

impl Abi {
    /// The convention that LLVM picks when none is named.
    pub fn default_for(isa: Isa) -> Abi {
        let choices = [(Isa::E, Abi::Ilp32e), (Isa::D, Abi::Ilp32d), (Isa::F, Abi::Ilp32f)];
        choices.into_iter().find(|choice| isa.contains(choice.0)).map_or(Abi::Ilp32, |choice| choice.1)
    }

    /// The spelling of `-mabi`.
    pub fn name(self) -> &'static str {
        ["ilp32", "ilp32e", "ilp32f", "ilp32d"][self as usize]
    }

    /// The alignment of the stack pointer, in bytes.
    pub fn stack_alignment(self) -> u32 {
        if self == Abi::Ilp32e { 4 } else { 16 }
    }
}

impl FromStr for Abi {
    type Err = IsaError;

    fn from_str(name: &str) -> Result<Abi, IsaError> {
        let all = [Abi::Ilp32, Abi::Ilp32e, Abi::Ilp32f, Abi::Ilp32d];
        all.into_iter().find(|abi| abi.name() == name).ok_or_else(|| IsaError::UnknownAbi(name.to_owned()))
    }
}
