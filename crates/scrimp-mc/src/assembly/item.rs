//! The items that fill a section.

use super::SymbolId;
use crate::{Inst, Isa, Opcode, Operand, Reg};

/// One entry of a section. Sizes and addresses are decided later, by layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// An instruction, compressed where the instruction set allows.
    Inst(Inst),
    /// A four-byte instruction whose immediate is `%modifier(symbol + inst.imm)`.
    Symbolic {
        /// The instruction; its `imm` is the addend.
        inst: Inst,
        /// Which part of the address it takes.
        modifier: Modifier,
        /// For [`Modifier::PcrelLo`], the label of the `auipc`.
        symbol: SymbolId,
    },
    /// A conditional branch. It grows as needed, from `c.beqz` to an inverted branch over a jump.
    Branch {
        /// One of the six branch opcodes.
        op: Opcode,
        /// The left operand.
        rs1: Reg,
        /// The right operand.
        rs2: Reg,
        /// Where to go.
        target: SymbolId,
        /// A register that `auipc` may overwrite. Without one, the target must lie within 1 MiB.
        scratch: Option<Reg>,
        /// Which targets get a short form.
        reach: Reach,
    },
    /// A jump, call or tail call: `c.j` or `c.jal`, `jal`, or `auipc` and `jalr`.
    Jump {
        /// Gets the return address; `zero` for a jump.
        link: Reg,
        /// Where to go.
        target: SymbolId,
        /// A register that `auipc` may overwrite. Without one, the longest form is `jal`, which reaches 1 MiB.
        scratch: Option<Reg>,
        /// Which targets get a short form.
        reach: Reach,
    },
    /// An instruction given by its two or four bytes, as `.insn` does.
    Encoded(u32),
    /// A four-byte `.insn` with a symbolic operand.
    EncodedSymbolic {
        /// The encoding, with a zero immediate.
        word: u32,
        /// The layout of the immediate.
        field: Operand,
        /// Which part of the address it takes.
        modifier: Modifier,
        /// The address.
        symbol: SymbolId,
    },
    /// A relocation on the bytes that follow, as `.reloc` makes.
    Relocation {
        /// Its ELF type.
        kind: u32,
        /// Its value.
        symbol: Option<SymbolId>,
    },
    /// Defines a symbol here.
    Label(SymbolId),
    /// Bytes from [`Assembly::intern`](super::Assembly::intern).
    Bytes(Bytes),
    /// One byte, repeated.
    Fill {
        /// How often.
        count: u32,
        /// The value.
        byte: u8,
    },
    /// The number `symbol - minus + addend`. In one or two bytes it must fit as a signed or as an unsigned number.
    Data {
        /// 1, 2, 4 or 8 bytes.
        size: u8,
        /// The address to add.
        symbol: SymbolId,
        /// The address to subtract.
        minus: Option<SymbolId>,
        /// The constant to add.
        addend: i32,
    },
    /// The number `symbol - minus` in LEB128.
    Leb128 {
        /// Whether it is SLEB128, which linker relaxation cannot update.
        signed: bool,
        /// The address to add.
        symbol: SymbolId,
        /// The address to subtract.
        minus: Option<SymbolId>,
    },
    /// Pads to a multiple of `1 << log2`, also after linker relaxation, and raises the section's alignment to match.
    Align {
        /// The logarithm of the alignment.
        log2: u8,
        /// The padding; by default `nop` in code and zero elsewhere.
        fill: Option<u8>,
        /// No padding is made if it would take more bytes than this.
        limit: u32,
    },
    /// Pads up to `offset` bytes after an earlier label of this section, or after the section's start.
    Org {
        /// The label.
        base: Option<SymbolId>,
        /// The distance from it.
        offset: u32,
        /// The padding.
        fill: u8,
    },
    /// The instruction set and [`Isa::RELAX`] for the items that follow in this section.
    Options(Isa),
    /// A step of the frame description.
    Cfi(Cfi),
}

impl Item {
    /// A conditional branch to a label or function that lies within 1 MiB.
    pub const fn branch(op: Opcode, rs1: Reg, rs2: Reg, target: SymbolId) -> Item {
        Item::Branch { op, rs1, rs2, target, scratch: None, reach: Reach::Section }
    }

    /// `j target`, within 1 MiB.
    pub const fn jump(target: SymbolId) -> Item {
        Item::jal(Reg::ZERO, target)
    }

    /// `jal link, target`, which overwrites no other register.
    pub const fn jal(link: Reg, target: SymbolId) -> Item {
        Item::Jump { link, target, scratch: None, reach: Reach::Section }
    }

    /// `call link, target`
    pub const fn call(link: Reg, target: SymbolId, reach: Reach) -> Item {
        Item::Jump { link, target, scratch: Some(link), reach }
    }

    /// `jump target, scratch`; with `t1` that is `tail target`.
    pub const fn tail(target: SymbolId, scratch: Reg, reach: Reach) -> Item {
        Item::Jump { link: Reg::ZERO, target, scratch: Some(scratch), reach }
    }

    /// A four-byte address.
    pub const fn address(symbol: SymbolId, addend: i32) -> Item {
        Item::Data { size: 4, symbol, minus: None, addend }
    }

    /// The distance from `start` to `end`, in `size` bytes.
    pub const fn difference(size: u8, end: SymbolId, start: SymbolId) -> Item {
        Item::Data { size, symbol: end, minus: Some(start), addend: 0 }
    }

    /// `count` zero bytes.
    pub const fn zeros(count: u32) -> Item {
        Item::Fill { count, byte: 0 }
    }

    /// Pads to a multiple of `bytes`, a power of two.
    pub const fn align(bytes: u32) -> Item {
        Item::Align { log2: bytes.trailing_zeros() as u8, fill: None, limit: u32::MAX }
    }

    /// The size, if it does not depend on where the item and its target lie.
    pub fn fixed_size(self, isa: Isa) -> Option<u32> {
        Some(match self {
            Item::Inst(inst) => inst.size(isa),
            Item::Symbolic { .. } | Item::EncodedSymbolic { .. } => 4,
            Item::Jump { scratch: Some(_), reach: Reach::Linker, .. } => 8,
            Item::Jump { scratch: None, reach, .. } if reach == Reach::Linker || !isa.contains(Isa::ZCA) => 4,
            Item::Encoded(word) => crate::encoded_size(word),
            Item::Bytes(bytes) => bytes.length,
            Item::Fill { count, .. } => count,
            Item::Data { size, .. } => size.into(),
            Item::Label(_) | Item::Options(_) | Item::Cfi(_) | Item::Relocation { .. } => 0,
            Item::Branch { .. } | Item::Jump { .. } | Item::Leb128 { .. } | Item::Align { .. } | Item::Org { .. } => {
                return None;
            }
        })
    }

    /// Whether it is an explicit `R_RISCV_RELAX`.
    pub(crate) fn is_relax_marker(self) -> bool {
        matches!(self, Item::Relocation { kind, .. } if kind == object::elf::R_RISCV_RELAX.0)
    }

    /// The symbols that the item refers to.
    pub fn references(self) -> impl Iterator<Item = SymbolId> {
        let pair = match self {
            Item::Symbolic { symbol, .. } | Item::EncodedSymbolic { symbol, .. } => [Some(symbol), None],
            Item::Branch { target, .. } | Item::Jump { target, .. } => [Some(target), None],
            Item::Data { symbol, minus, .. } | Item::Leb128 { symbol, minus, .. } => [Some(symbol), minus],
            Item::Org { base: symbol, .. } | Item::Relocation { symbol, .. } => [symbol, None],
            _ => [None, None],
        };
        pair.into_iter().flatten()
    }
}

impl From<Inst> for Item {
    fn from(inst: Inst) -> Item {
        Item::Inst(inst)
    }
}

/// For which targets layout picks the shortest form of a branch or jump. Others get the longest, with a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// None: the linker decides, as for `call` in assembly text.
    Linker,
    /// Local symbols in the same section, as for `j` in assembly text.
    Local,
    /// Any symbol in the same section that is not weak.
    Section,
}

/// The part of an address that an instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Modifier {
    /// All of it: a constant that only layout knows, or the target of an `.insn` branch.
    Whole,
    /// `%hi`
    Hi,
    /// `%lo`
    Lo,
    /// `%pcrel_hi`
    PcrelHi,
    /// `%pcrel_lo`
    PcrelLo,
    /// `%got_pcrel_hi`
    GotPcrelHi,
    /// `%tprel_hi`
    TprelHi,
    /// `%tprel_add`, on `add rd, rs1, tp`
    TprelAdd,
    /// `%tprel_lo`
    TprelLo,
    /// `%tls_ie_pcrel_hi`
    TlsIePcrelHi,
    /// `%tls_gd_pcrel_hi`
    TlsGdPcrelHi,
}

impl Modifier {
    /// The modifiers that have a spelling.
    pub(crate) const NAMES: [(&str, Modifier); 10] = [
        ("hi", Modifier::Hi),
        ("lo", Modifier::Lo),
        ("pcrel_hi", Modifier::PcrelHi),
        ("pcrel_lo", Modifier::PcrelLo),
        ("got_pcrel_hi", Modifier::GotPcrelHi),
        ("tprel_hi", Modifier::TprelHi),
        ("tprel_add", Modifier::TprelAdd),
        ("tprel_lo", Modifier::TprelLo),
        ("tls_ie_pcrel_hi", Modifier::TlsIePcrelHi),
        ("tls_gd_pcrel_hi", Modifier::TlsGdPcrelHi),
    ];

    /// Whether its symbol is thread-local.
    pub(crate) fn is_thread_local(self) -> bool {
        matches!(self, Self::TprelHi | Self::TprelAdd | Self::TprelLo | Self::TlsIePcrelHi | Self::TlsGdPcrelHi)
    }

    /// Whether the linker may rewrite or delete its instruction.
    pub(crate) fn is_relaxable(self) -> bool {
        !matches!(self, Self::Whole | Self::TlsIePcrelHi | Self::TlsGdPcrelHi)
    }
}

/// A run of bytes that an [`Assembly`](super::Assembly) holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bytes {
    pub(super) start: u32,
    pub(super) length: u32,
}

/// The `.cfi_*` directives. Offsets are in bytes; the CFA is the stack pointer's value at the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cfi {
    /// Opens a description, with the CFA at `sp`.
    StartProc,
    /// Closes it.
    EndProc,
    /// The CFA is this register plus this offset.
    DefCfa(Reg, i32),
    /// The CFA is now based on this register.
    DefCfaRegister(Reg),
    /// The CFA is now at this offset from its register.
    DefCfaOffset(i32),
    /// The CFA's offset grows by this much.
    AdjustCfaOffset(i32),
    /// The register is saved at this offset from the CFA.
    Offset(Reg, i32),
    /// The register is saved at this offset from the CFA's register.
    RelOffset(Reg, i32),
    /// The first register is saved in the second.
    Register(Reg, Reg),
    /// The register is as it was on entry.
    Restore(Reg),
    /// The register's value is lost.
    Undefined(Reg),
    /// The register is unchanged.
    SameValue(Reg),
    /// Pushes all rules.
    RememberState,
    /// Pops all rules.
    RestoreState,
    /// This register holds the return address, in the whole description.
    ReturnColumn(Reg),
    /// The function is entered by a trap, not by a call.
    SignalFrame,
    /// Where this description goes, whatever the assembly says of the others. Assembly text has no such directive.
    Tables {
        /// To `.eh_frame`.
        eh_frame: bool,
        /// To `.debug_frame`.
        debug_frame: bool,
    },
    /// Raw DWARF instructions.
    Escape(Bytes),
}
