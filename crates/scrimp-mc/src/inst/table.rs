//! The instruction table: every opcode's mnemonic, operand format, fixed bits and extension.

use super::Format;
use crate::Isa;

struct Row {
    mnemonic: &'static str,
    format: Format,
    bits: u32,
    extensions: Isa,
}

macro_rules! extension {
    (BASE) => {
        0
    };
    ($name:ident) => {
        Isa::$name.bits()
    };
}

macro_rules! instructions {
    ($($name:ident $mnemonic:literal $format:ident $bits:literal $($extension:ident)|+;)*) => {
        /// A full-size instruction. Compressed forms have no opcodes: the encoder picks them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Opcode {
            $(#[doc = concat!("`", $mnemonic, "`")] $name,)*
        }

        impl Opcode {
            /// Every opcode. Where encodings overlap, the more specific comes first.
            pub const ALL: &[Opcode] = &[$(Opcode::$name),*];

            /// The opcode with this lower-case mnemonic.
            pub fn from_mnemonic(mnemonic: &str) -> Option<Opcode> {
                match mnemonic {
                    $($mnemonic => Some(Opcode::$name),)*
                    _ => None,
                }
            }
        }

        static ROWS: [Row; Opcode::ALL.len()] = [$(Row {
            mnemonic: $mnemonic,
            format: Format::$format,
            bits: $bits,
            extensions: Isa::from_bits_retain($(extension!($extension))|+),
        }),*];
    };
}

impl Opcode {
    /// The name in assembly text.
    pub fn mnemonic(self) -> &'static str {
        ROWS[self as usize].mnemonic
    }

    /// Which operands it takes.
    #[inline]
    pub fn format(self) -> Format {
        ROWS[self as usize].format
    }

    /// The encoding with every operand field zero.
    pub fn bits(self) -> u32 {
        ROWS[self as usize].bits
    }

    /// The extensions of which any one provides it; empty for the base set.
    #[inline]
    pub fn extensions(self) -> Isa {
        ROWS[self as usize].extensions
    }

    /// Whether `isa` provides it.
    #[inline]
    pub fn is_available(self, isa: Isa) -> bool {
        self.extensions().is_empty() || self.extensions().intersects(isa)
    }

    /// The conditional branch that is taken exactly when this one is not.
    pub fn inverted_branch(self) -> Option<Opcode> {
        use Opcode::*;
        let pairs = [(Beq, Bne), (Bne, Beq), (Blt, Bge), (Bge, Blt), (Bltu, Bgeu), (Bgeu, Bltu)];
        pairs.into_iter().find(|pair| pair.0 == self).map(|pair| pair.1)
    }
}

instructions! {
    // RV32I
    Lui "lui" Upper 0x0000_0037 BASE;
    Auipc "auipc" Upper 0x0000_0017 BASE;
    Jal "jal" Jump 0x0000_006f BASE;
    Jalr "jalr" Load 0x0000_0067 BASE;
    Beq "beq" Branch 0x0000_0063 BASE;
    Bne "bne" Branch 0x0000_1063 BASE;
    Blt "blt" Branch 0x0000_4063 BASE;
    Bge "bge" Branch 0x0000_5063 BASE;
    Bltu "bltu" Branch 0x0000_6063 BASE;
    Bgeu "bgeu" Branch 0x0000_7063 BASE;
    Lb "lb" Load 0x0000_0003 BASE;
    Lh "lh" Load 0x0000_1003 BASE;
    Lw "lw" Load 0x0000_2003 BASE;
    Lbu "lbu" Load 0x0000_4003 BASE;
    Lhu "lhu" Load 0x0000_5003 BASE;
    Sb "sb" Store 0x0000_0023 BASE;
    Sh "sh" Store 0x0000_1023 BASE;
    Sw "sw" Store 0x0000_2023 BASE;
    Addi "addi" Immediate 0x0000_0013 BASE;
    Slti "slti" Immediate 0x0000_2013 BASE;
    Sltiu "sltiu" Immediate 0x0000_3013 BASE;
    Xori "xori" Immediate 0x0000_4013 BASE;
    Ori "ori" Immediate 0x0000_6013 BASE;
    Andi "andi" Immediate 0x0000_7013 BASE;
    Slli "slli" Shift 0x0000_1013 BASE;
    Srli "srli" Shift 0x0000_5013 BASE;
    Srai "srai" Shift 0x4000_5013 BASE;
    Add "add" Binary 0x0000_0033 BASE;
    Sll "sll" Binary 0x0000_1033 BASE;
    Slt "slt" Binary 0x0000_2033 BASE;
    Sltu "sltu" Binary 0x0000_3033 BASE;
    Xor "xor" Binary 0x0000_4033 BASE;
    Srl "srl" Binary 0x0000_5033 BASE;
    Or "or" Binary 0x0000_6033 BASE;
    And "and" Binary 0x0000_7033 BASE;
    Sub "sub" Binary 0x4000_0033 BASE;
    Sra "sra" Binary 0x4000_5033 BASE;
    FenceTso "fence.tso" Bare 0x8330_000f BASE;
    Fence "fence" Fence 0x0000_000f BASE;
    Ecall "ecall" Bare 0x0000_0073 BASE;
    Ebreak "ebreak" Bare 0x0010_0073 BASE;
    Unimp "unimp" Bare 0xc000_1073 BASE;

    // Privileged, Zicsr and Zifencei
    Mret "mret" Bare 0x3020_0073 BASE;
    Sret "sret" Bare 0x1020_0073 BASE;
    Dret "dret" Bare 0x7b20_0073 BASE;
    Wfi "wfi" Bare 0x1050_0073 BASE;
    SfenceVma "sfence.vma" Sources 0x1200_0073 BASE;
    Csrrw "csrrw" Csr 0x0000_1073 ZICSR;
    Csrrs "csrrs" Csr 0x0000_2073 ZICSR;
    Csrrc "csrrc" Csr 0x0000_3073 ZICSR;
    Csrrwi "csrrwi" CsrImmediate 0x0000_5073 ZICSR;
    Csrrsi "csrrsi" CsrImmediate 0x0000_6073 ZICSR;
    Csrrci "csrrci" CsrImmediate 0x0000_7073 ZICSR;
    FenceI "fence.i" Bare 0x0000_100f ZIFENCEI;

    // M
    Mul "mul" Binary 0x0200_0033 ZMMUL;
    Mulh "mulh" Binary 0x0200_1033 ZMMUL;
    Mulhsu "mulhsu" Binary 0x0200_2033 ZMMUL;
    Mulhu "mulhu" Binary 0x0200_3033 ZMMUL;
    Div "div" Binary 0x0200_4033 M;
    Divu "divu" Binary 0x0200_5033 M;
    Rem "rem" Binary 0x0200_6033 M;
    Remu "remu" Binary 0x0200_7033 M;

    // A
    LrW "lr.w" LoadReserved 0x1000_202f ZALRSC;
    ScW "sc.w" Atomic 0x1800_202f ZALRSC;
    AmoswapW "amoswap.w" Atomic 0x0800_202f ZAAMO;
    AmoaddW "amoadd.w" Atomic 0x0000_202f ZAAMO;
    AmoxorW "amoxor.w" Atomic 0x2000_202f ZAAMO;
    AmoandW "amoand.w" Atomic 0x6000_202f ZAAMO;
    AmoorW "amoor.w" Atomic 0x4000_202f ZAAMO;
    AmominW "amomin.w" Atomic 0x8000_202f ZAAMO;
    AmomaxW "amomax.w" Atomic 0xa000_202f ZAAMO;
    AmominuW "amominu.w" Atomic 0xc000_202f ZAAMO;
    AmomaxuW "amomaxu.w" Atomic 0xe000_202f ZAAMO;

    // Zba, Zbb, Zbc, Zbs and Zbkb
    Sh1add "sh1add" Binary 0x2000_2033 ZBA;
    Sh2add "sh2add" Binary 0x2000_4033 ZBA;
    Sh3add "sh3add" Binary 0x2000_6033 ZBA;
    Xnor "xnor" Binary 0x4000_4033 ZBB|ZBKB;
    Orn "orn" Binary 0x4000_6033 ZBB|ZBKB;
    Andn "andn" Binary 0x4000_7033 ZBB|ZBKB;
    Rol "rol" Binary 0x6000_1033 ZBB|ZBKB;
    Ror "ror" Binary 0x6000_5033 ZBB|ZBKB;
    Rori "rori" Shift 0x6000_5013 ZBB|ZBKB;
    Rev8 "rev8" Unary 0x6980_5013 ZBB|ZBKB;
    Clz "clz" Unary 0x6000_1013 ZBB;
    Ctz "ctz" Unary 0x6010_1013 ZBB;
    Cpop "cpop" Unary 0x6020_1013 ZBB;
    SextB "sext.b" Unary 0x6040_1013 ZBB;
    SextH "sext.h" Unary 0x6050_1013 ZBB;
    ZextH "zext.h" Unary 0x0800_4033 ZBB;
    OrcB "orc.b" Unary 0x2870_5013 ZBB;
    Min "min" Binary 0x0a00_4033 ZBB;
    Minu "minu" Binary 0x0a00_5033 ZBB;
    Max "max" Binary 0x0a00_6033 ZBB;
    Maxu "maxu" Binary 0x0a00_7033 ZBB;
    Clmul "clmul" Binary 0x0a00_1033 ZBC;
    Clmulr "clmulr" Binary 0x0a00_2033 ZBC;
    Clmulh "clmulh" Binary 0x0a00_3033 ZBC;
    Bclr "bclr" Binary 0x4800_1033 ZBS;
    Bclri "bclri" Shift 0x4800_1013 ZBS;
    Bext "bext" Binary 0x4800_5033 ZBS;
    Bexti "bexti" Shift 0x4800_5013 ZBS;
    Binv "binv" Binary 0x6800_1033 ZBS;
    Binvi "binvi" Shift 0x6800_1013 ZBS;
    Bset "bset" Binary 0x2800_1033 ZBS;
    Bseti "bseti" Shift 0x2800_1013 ZBS;
    Pack "pack" Binary 0x0800_4033 ZBKB;
    Packh "packh" Binary 0x0800_7033 ZBKB;
    Brev8 "brev8" Unary 0x6870_5013 ZBKB;
    Zip "zip" Unary 0x08f0_1013 ZBKB;
    Unzip "unzip" Unary 0x08f0_5013 ZBKB;

    // Zicond
    CzeroEqz "czero.eqz" Binary 0x0e00_5033 ZICOND;
    CzeroNez "czero.nez" Binary 0x0e00_7033 ZICOND;

    // F
    Flw "flw" FloatLoad 0x0000_2007 F;
    Fsw "fsw" FloatStore 0x0000_2027 F;
    FmaddS "fmadd.s" FloatFused 0x0000_0043 F;
    FmsubS "fmsub.s" FloatFused 0x0000_0047 F;
    FnmsubS "fnmsub.s" FloatFused 0x0000_004b F;
    FnmaddS "fnmadd.s" FloatFused 0x0000_004f F;
    FaddS "fadd.s" FloatRounded 0x0000_0053 F;
    FsubS "fsub.s" FloatRounded 0x0800_0053 F;
    FmulS "fmul.s" FloatRounded 0x1000_0053 F;
    FdivS "fdiv.s" FloatRounded 0x1800_0053 F;
    FsqrtS "fsqrt.s" FloatUnaryRounded 0x5800_0053 F;
    FsgnjS "fsgnj.s" FloatBinary 0x2000_0053 F;
    FsgnjnS "fsgnjn.s" FloatBinary 0x2000_1053 F;
    FsgnjxS "fsgnjx.s" FloatBinary 0x2000_2053 F;
    FminS "fmin.s" FloatBinary 0x2800_0053 F;
    FmaxS "fmax.s" FloatBinary 0x2800_1053 F;
    FleS "fle.s" FloatCompare 0xa000_0053 F;
    FltS "flt.s" FloatCompare 0xa000_1053 F;
    FeqS "feq.s" FloatCompare 0xa000_2053 F;
    FclassS "fclass.s" FromFloat 0xe000_1053 F;
    FcvtWS "fcvt.w.s" FromFloatRounded 0xc000_0053 F;
    FcvtSW "fcvt.s.w" ToFloatRounded 0xd000_0053 F;
    FcvtWuS "fcvt.wu.s" FromFloatRounded 0xc010_0053 F;
    FcvtSWu "fcvt.s.wu" ToFloatRounded 0xd010_0053 F;
    FmvXW "fmv.x.w" FromFloat 0xe000_0053 F;
    FmvWX "fmv.w.x" ToFloat 0xf000_0053 F;

    // D
    Fld "fld" FloatLoad 0x0000_3007 D;
    Fsd "fsd" FloatStore 0x0000_3027 D;
    FmaddD "fmadd.d" FloatFused 0x0200_0043 D;
    FmsubD "fmsub.d" FloatFused 0x0200_0047 D;
    FnmsubD "fnmsub.d" FloatFused 0x0200_004b D;
    FnmaddD "fnmadd.d" FloatFused 0x0200_004f D;
    FaddD "fadd.d" FloatRounded 0x0200_0053 D;
    FsubD "fsub.d" FloatRounded 0x0a00_0053 D;
    FmulD "fmul.d" FloatRounded 0x1200_0053 D;
    FdivD "fdiv.d" FloatRounded 0x1a00_0053 D;
    FsqrtD "fsqrt.d" FloatUnaryRounded 0x5a00_0053 D;
    FsgnjD "fsgnj.d" FloatBinary 0x2200_0053 D;
    FsgnjnD "fsgnjn.d" FloatBinary 0x2200_1053 D;
    FsgnjxD "fsgnjx.d" FloatBinary 0x2200_2053 D;
    FminD "fmin.d" FloatBinary 0x2a00_0053 D;
    FmaxD "fmax.d" FloatBinary 0x2a00_1053 D;
    FleD "fle.d" FloatCompare 0xa200_0053 D;
    FltD "flt.d" FloatCompare 0xa200_1053 D;
    FeqD "feq.d" FloatCompare 0xa200_2053 D;
    FclassD "fclass.d" FromFloat 0xe200_1053 D;
    FcvtWD "fcvt.w.d" FromFloatRounded 0xc200_0053 D;
    FcvtDW "fcvt.d.w" ToFloat 0xd200_0053 D;
    FcvtWuD "fcvt.wu.d" FromFloatRounded 0xc210_0053 D;
    FcvtDWu "fcvt.d.wu" ToFloat 0xd210_0053 D;
    FcvtSD "fcvt.s.d" FloatUnaryRounded 0x4010_0053 D;
    FcvtDS "fcvt.d.s" FloatUnary 0x4200_0053 D;

    // Zcmp, whose instructions have no four-byte form
    CmPush "cm.push" Push 0x0000_b802 ZCMP;
    CmPop "cm.pop" Pop 0x0000_ba02 ZCMP;
    CmPopretz "cm.popretz" Pop 0x0000_bc02 ZCMP;
    CmPopret "cm.popret" Pop 0x0000_be02 ZCMP;
    CmMvsa01 "cm.mvsa01" MovePair 0x0000_ac22 ZCMP;
    CmMva01s "cm.mva01s" MovePair 0x0000_ac62 ZCMP;
}
