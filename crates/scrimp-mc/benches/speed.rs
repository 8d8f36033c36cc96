//! Times the size model and the ELF writer: `cargo bench -p scrimp-mc`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use scrimp_mc::{Abi, Assembly, Inst, Isa, Item, Modifier, Opcode, Reach, Reg, SectionSpec, SymbolSize, load_constant};

const FUNCTIONS: u32 = 1500;

fn main() {
    let isa = Isa::from_features("+m,+a,+c,+relax").unwrap();
    let insts: Vec<_> = (0..100_000).map(instruction).collect();
    let sizes = fastest(|| insts.iter().map(|inst| inst.size(black_box(isa))).sum::<u32>());
    println!("Inst::size     {:6.1} ns", sizes.as_secs_f64() * 1e9 / insts.len() as f64);
    let constants = fastest(|| {
        (0..100_000).map(|seed| load_constant(Reg::A0, scramble(seed) as i32 >> (seed % 32), isa).size()).sum::<u32>()
    });
    println!("load_constant  {:6.1} ns", constants.as_secs_f64() * 1e9 / 1e5);
    let assembly = program(isa);
    println!("to_elf         {:6.1} ms", fastest(|| assembly.to_elf().unwrap()).as_secs_f64() * 1e3);
}

fn fastest<T>(work: impl Fn() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    };
    (0..50).map(time).min().unwrap()
}

fn scramble(seed: u32) -> u32 {
    let mixed = seed.wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}

/// Common instructions in an order that the processor cannot predict.
fn instruction(seed: u32) -> Inst {
    let bits = scramble(seed);
    let reg = |shift: u32| Reg::x(8 + (bits >> shift & 15) as u8 % 12);
    let imm = (bits >> 8 & 0x3c) as i32;
    match bits >> 29 {
        0 | 1 => Inst::i(Opcode::Addi, reg(16), reg(20), imm - 16),
        2 => Inst::mv(reg(16), reg(20)),
        3 | 4 => Inst::i(Opcode::Lw, reg(16), reg(20), imm),
        5 => Inst::store(Opcode::Sw, reg(16), Reg::SP, imm),
        6 => Inst::r(Opcode::Add, reg(16), reg(16), reg(20)),
        _ => Inst::i(Opcode::Lbu, reg(16), reg(20), imm),
    }
}

/// 30 instructions to a function, each function in its own section.
fn program(isa: Isa) -> Assembly {
    let mut assembly = Assembly::new(isa, Abi::Ilp32);
    for index in 0..FUNCTIONS {
        let code = assembly.add_section(SectionSpec::named(format!(".text.function_{index}")));
        let function = assembly.named_symbol(format!("function_{index}"));
        assembly.push(code, Item::Label(function));
        for block in 0..3 {
            let label = assembly.label_here(code);
            let other = assembly.named_symbol(format!("function_{}", scramble(index + block) % FUNCTIONS));
            (0..7).for_each(|step| assembly.push(code, instruction(index * 32 + block * 8 + step)));
            assembly.push(
                code,
                Item::Symbolic { inst: Inst::u(Opcode::Lui, Reg::A0, 0), modifier: Modifier::Hi, symbol: other },
            );
            assembly.push(code, Item::call(Reg::RA, other, Reach::Section));
            assembly.push(code, Item::branch(Opcode::Bne, Reg::A0, Reg::ZERO, label));
        }
        assembly.symbol_mut(function).size = SymbolSize::Until(assembly.label_here(code));
    }
    assembly
}
