//! Every opcode and every compressed encoding against `llvm-mc`.

use scrimp_mc::{Abi, Assembly, Inst, Isa, Opcode, Operand, Reg, SectionSpec, encoded_size, load_constant};

use crate::tools::{Random, assemble, assert_same_bytes, gnu_as, llvm_mc, section};

const UNCOMPRESSED: &str = "+m,+a,+f,+d,+zba,+zbb,+zbs,+zbc,+zbkb,+zicond,+zicsr,+zifencei";

fn feature_sets() -> [String; 3] {
    [UNCOMPRESSED.into(), format!("{UNCOMPRESSED},+c"), format!("{UNCOMPRESSED},+zca,+zcb,+zcmp")]
}

/// Operands lean toward the registers and numbers at which compression starts and stops.
fn random_inst(op: Opcode, random: &mut Random) -> Inst {
    loop {
        let mut inst = Inst::new(op);
        for &operand in op.format().operands() {
            let (any, low) = (random.below(32) as u8, 8 + random.below(8) as u8);
            let number = random.pick(&[0, 1, 2, any, low, low, inst.rd.0 % 32, inst.rd.0 % 32]);
            match operand {
                Operand::Rd => inst.rd = Reg::x(number),
                Operand::Rs1 | Operand::Address | Operand::LoadAddress | Operand::StoreAddress => {
                    inst.rs1 = Reg::x(number)
                }
                Operand::Rs2 => inst.rs2 = Reg::x(number),
                Operand::Fd => inst.rd = Reg::f(number),
                Operand::Fs1 => inst.rs1 = Reg::f(number),
                Operand::Fs2 => inst.rs2 = Reg::f(number),
                Operand::Fs3 => inst.rs3 = Reg::f(number),
                Operand::Saved1 => inst.rs1 = Reg::x(any),
                Operand::Saved2 => inst.rs2 = Reg::x(any),
                Operand::CsrValue | Operand::Ordering | Operand::Rounding | Operand::RegisterList => inst.extra = any,
                Operand::FrameGrowth | Operand::FrameRelease => inst.imm = 16 * random.below(8) as i32,
                _ => {}
            }
            if let Some((least, greatest, _)) = operand.immediate_range() {
                let edge =
                    random.pick(&[1, -1]) * (1 << random.below(13)) + random.pick(&[0, 0, 1, -1, -2, -4, -8, -16]);
                let anywhere = least + random.below((greatest - least + 1) as usize) as i32;
                inst.imm = random.pick(&[0, least, greatest, anywhere, edge, edge, edge, edge & greatest]);
            }
        }
        if inst.is_valid() {
            return inst;
        }
    }
}

fn random_program(isa: Isa) -> Vec<Inst> {
    let mut random = Random(1);
    let available = Opcode::ALL.iter().filter(|op| op.is_available(isa));
    available.flat_map(|&op| [op; 200]).map(|op| random_inst(op, &mut random)).collect()
}

fn assert_encodings(program: &[Inst], isa: Isa, mut code: &[u8]) {
    for &inst in program {
        let size = inst.size(isa) as usize;
        assert_eq!(inst.encode(isa).to_le_bytes()[..size], code[..size], "{inst} for {isa}");
        assert_eq!(encoded_size(inst.encode(isa)) as usize, size, "{inst}");
        code = &code[size..];
    }
    assert!(code.is_empty());
}

#[test]
fn every_opcode_agrees_with_llvm_and_reads_back() {
    for features in feature_sets() {
        let isa = Isa::from_features(&features).unwrap();
        let program = random_program(isa);
        // A bare number is the distance of a branch.
        let text: String = program.iter().map(|inst| format!("{inst}\n").replace(" .", " ")).collect();
        let code = section(&llvm_mc(&text, &features), ".text");
        assert_encodings(&program, isa, &code);
        assert_same_bytes(&section(&assemble(&text, &features).to_elf().unwrap(), ".text"), &code, "assembled text");
        // `pack` with `zero` is `zext.h`.
        for inst in program.into_iter().filter(|inst| (inst.op, inst.rs2) != (Opcode::Pack, Reg::ZERO)) {
            let (decoded, size) =
                Inst::decode(&inst.encode(isa).to_le_bytes(), isa).unwrap_or_else(|| panic!("{inst}"));
            assert_eq!((decoded.encode(isa), size), (inst.encode(isa), inst.size(isa)), "{inst}");
            assert!(size == 2 || decoded == inst, "{inst} came back as {decoded}");
        }
    }
}

#[test]
fn every_halfword_that_decodes_means_the_same_to_llvm() {
    for features in &feature_sets()[1..] {
        let isa = Isa::from_features(features).unwrap();
        let program: Vec<_> =
            (0..=u16::MAX).filter_map(|half| Inst::decode(&half.to_le_bytes(), isa)).map(|pair| pair.0).collect();
        assert!(program.len() > 28_000, "{}", program.len());
        let text: String = program.iter().map(|inst| format!("{inst}\n").replace(" .", " ")).collect();
        let code = section(&llvm_mc(&text, features), ".text");
        assert_eq!(code.len(), 2 * program.len());
        assert_encodings(&program, isa, &code);
    }
}

#[test]
fn both_assemblers_read_every_printed_opcode() {
    for features in feature_sets() {
        let isa = Isa::from_features(&features).unwrap();
        let mut program = random_program(isa);
        program.retain(|inst| inst.op != Opcode::Jal && inst.op.inverted_branch().is_none());
        let mut assembly = Assembly::new(isa, Abi::Ilp32);
        let code = assembly.add_section(SectionSpec::named(".text"));
        program.iter().for_each(|&inst| assembly.push(code, inst));
        let text = assembly.to_text().unwrap();
        assert_encodings(&program, isa, &section(&llvm_mc(&text, ""), ".text"));
        // GNU `as` compresses a little less, so compare what the instructions mean.
        let gnu = section(&gnu_as(&text), ".text");
        let mut rest = &gnu[..];
        for inst in program {
            let (theirs, size) = Inst::decode(rest, isa).unwrap_or_else(|| panic!("{inst}"));
            let ours = Inst::decode(&inst.encode_uncompressed().to_le_bytes(), isa).unwrap().0;
            assert!([inst, ours].iter().any(|ours| ours.encode(isa) == theirs.encode(isa)), "{inst} became {theirs}");
            rest = &rest[size as usize..];
        }
    }
}

#[test]
fn constants_are_right_and_never_longer_than_llvms() {
    let mut random = Random(2);
    let mut values = vec![0, -1, i32::MIN, i32::MAX, 0x7fff_f800, 0x800];
    for _ in 0..5000 {
        let bits = random.below(1 << 32) as u32 >> random.below(32) << random.below(32);
        values.push(random.pick(&[bits, !bits, !bits >> 4, bits.wrapping_add(7)]) as i32);
    }
    for features in ["", "+c", "+c,+zbs"] {
        let isa = Isa::from_features(features).unwrap();
        let text: String =
            values.iter().map(|value| format!("1: li a0, {value}\n2: .data\n.byte 2b-1b\n.text\n")).collect();
        for (&value, their_size) in values.iter().zip(section(&llvm_mc(&text, features), ".data")) {
            let sequence = load_constant(Reg::A0, value, isa);
            let result = sequence.iter().fold(0x5555_5555, |held: i32, inst| {
                assert!(inst.is_valid() && inst.op.is_available(isa) && inst.rd == Reg::A0);
                let source = if inst.rs1 == Reg::ZERO { 0 } else { held };
                match inst.op {
                    Opcode::Lui => inst.imm << 12,
                    Opcode::Addi => source.wrapping_add(inst.imm),
                    Opcode::Slli => source << inst.imm,
                    Opcode::Srli => (source as u32 >> inst.imm) as i32,
                    Opcode::Bseti => source | 1 << inst.imm,
                    _ => panic!("{inst}"),
                }
            });
            assert_eq!(result, value);
            assert_eq!(sequence.size(), sequence.iter().map(|inst| inst.size(isa)).sum());
            assert!(sequence.size() <= their_size.into(), "{value:#x} for {features}");
        }
    }
    let size = |value| load_constant(Reg::A0, value, Isa::ZCA).size();
    assert_eq!(
        [31, 32, 0x800, 0xffff, 0x00ff_ffff, 0x1100_1000, 0x0040_0400, 0x1234_5678].map(size),
        [2, 4, 4, 4, 4, 4, 6, 8]
    );
}

#[test]
fn hot_records_stay_small() {
    assert_eq!((size_of::<Inst>(), size_of::<scrimp_mc::Item>()), (12, 20));
}
