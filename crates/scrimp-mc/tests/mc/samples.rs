//! Whole sources must link to the same image as they do through `llvm-mc`, and so must our text output.

use std::collections::BTreeSet;

use scrimp_mc::{Abi, Assembly, Binding, Definition, Inst, Isa, Item, Opcode, Reg, SectionSpec};

use crate::tools::{GNU_LD, LLD, assemble, assert_same_image, gnu_as, link, llvm_mc, run, section, symbols};

pub const SAMPLES: [(&str, &str); 4] = [
    ("startup", include_str!("samples/startup.s")),
    ("instructions", include_str!("samples/instructions.s")),
    ("data", include_str!("samples/data.s")),
    ("macros", include_str!("samples/macros.s")),
];

const FEATURES: [&str; 3] = ["+m,+a,+f", "+m,+a,+f,+c", "+m,+a,+f,+c,+relax"];

#[test]
fn samples_link_as_through_llvm() {
    for (name, source) in SAMPLES {
        for features in FEATURES {
            let ours = link(LLD, &assemble(source, features).to_elf().unwrap());
            assert_same_image(&ours, &link(LLD, &llvm_mc(source, features)), &format!("{name} with {features}"));
        }
    }
}

#[test]
fn printed_text_means_the_same() {
    for (name, source) in SAMPLES {
        let assembly = assemble(source, FEATURES[2]);
        let (text, object) = (assembly.to_text().unwrap(), assembly.to_elf().unwrap());
        let image = link(LLD, &object);
        assert_same_image(&image, &link(LLD, &llvm_mc(&text, "+c")), name);
        assert_same_image(&image, &link(LLD, &assemble(&text, "+c").to_elf().unwrap()), name);
        // GNU `as` picks other sizes for some instructions, so addresses may differ.
        let names =
            |image| symbols(image).iter().map(|line| line.split(" 0x").next().unwrap().to_owned()).collect::<Vec<_>>();
        assert_eq!(names(&link(GNU_LD, &object)), names(&link(GNU_LD, &gnu_as(&text))), "{name}");
    }
}

#[test]
fn frame_descriptions_survive_relaxation() {
    let rows = |object: &[u8], linker| {
        let dump = String::from_utf8(run("llvm-dwarfdump-22", &["--eh-frame"], &link(linker, object))).unwrap();
        let rows = dump.lines().filter(|line| line.contains(": CFA=") || line.contains(" FDE "));
        rows.map(|row| row.rsplit("pc=").next().unwrap().to_owned()).collect::<BTreeSet<_>>()
    };
    let source = format!(".cfi_sections .eh_frame, .debug_frame\n{}", SAMPLES[0].1);
    let (ours, theirs) = (assemble(&source, FEATURES[2]).to_elf().unwrap(), llvm_mc(&source, FEATURES[2]));
    for linker in [LLD, GNU_LD] {
        assert!(rows(&ours, linker).len() >= 9);
        assert_eq!(rows(&ours, linker), rows(&theirs, linker));
    }
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    for (_, source) in SAMPLES {
        let saved = format!("\u{feff}{}\r\n\r\n", source.replace('\n', " \r\n"));
        assert_eq!(assemble(&saved, FEATURES[2]).to_elf(), assemble(source, FEATURES[2]).to_elf());
    }
}

#[test]
fn blocks_share_macros_and_symbols_but_not_state() {
    let isa = Isa::from_march("rv32ic").unwrap();
    let mut assembly = Assembly::new(isa, Abi::Ilp32);
    let code = assembly.add_section(SectionSpec::named(".text"));
    assembly.assemble(".macro two; nop; nop; .endm; .equ N, 3; .option norvc; nop; .data", code, isa).unwrap();
    assembly.push(code, Inst::NOP);
    assert_eq!(assembly.block_size("two; .rept N; nop; .endr; 1: beqz a0, 1b; call f; .data; .word 1", isa), Ok(20));
    assembly.assemble("two; 1: li a0, N", code, isa).unwrap();
    assembly.assemble("1: j 1b", code, isa).unwrap();
    assert_eq!(section(&assembly.to_elf().unwrap(), ".text"), [0x13, 0, 0, 0, 1, 0, 1, 0, 1, 0, 0x0d, 0x45, 1, 0xa0]);
    assert!(assembly.section(code).items().contains(&Item::Inst(Inst::i(Opcode::Addi, Reg::A0, Reg::ZERO, 3))));
}

#[test]
fn definitions_and_references_are_listed() {
    let assembly = assemble(".weak a; a: call b; c: .word d; csrr a0, mie", "");
    let listed: Vec<_> = assembly
        .named_symbols()
        .map(|(_, name, symbol)| (name[0], symbol.binding, symbol.definition != Definition::Undefined))
        .collect();
    assert_eq!(
        listed,
        [
            (b'a', Binding::Weak, true),
            (b'b', Binding::Local, false),
            (b'c', Binding::Local, true),
            (b'd', Binding::Local, false)
        ]
    );
}
