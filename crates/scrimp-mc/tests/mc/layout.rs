//! Branch relaxation and large files, built from items as a back end would.

use object::{Object, ObjectSection, ObjectSymbol};
use scrimp_mc::{Abi, Assembly, Binding, Inst, Isa, Item, Opcode, Reach, Reg, SectionId, SectionSpec, SymbolId};

use crate::tools::{GNU_LD, LLD, Random, assemble, gnu_as, link, llvm_mc, section};

fn start(features: &str) -> (Assembly, SectionId, Isa) {
    let isa = Isa::from_features(features).unwrap();
    let mut assembly = Assembly::new(isa, Abi::Ilp32);
    let code = assembly.add_section(SectionSpec::named(".text"));
    (assembly, code, isa)
}

/// Where the branch or jump at `at` goes, looking through the long forms. `op` is the branch that was asked for.
fn destination(code: &[u8], at: usize, op: Opcode, isa: Isa) -> usize {
    let (inst, size) = Inst::decode(&code[at..], isa).unwrap();
    let next = at + size as usize;
    match inst.op {
        Opcode::Auipc => {
            at.wrapping_add_signed(((inst.imm << 12) + Inst::decode(&code[next..], isa).unwrap().0.imm) as isize)
        }
        _ if inst.op == op => at.wrapping_add_signed(inst.imm as isize),
        _ => {
            assert_eq!(inst.op.inverted_branch(), Some(op));
            let jump_size =
                Inst::decode(&code[next..], isa).map(|(jump, size)| if jump.op == Opcode::Auipc { 8 } else { size });
            assert_eq!(Some(inst.imm as u32 - size), jump_size);
            destination(code, next, Opcode::Jal, isa)
        }
    }
}

#[test]
fn forms_change_exactly_at_the_edges_of_their_ranges() {
    const MIB: i32 = 1 << 20;
    let branch: fn(SymbolId) -> Item = |target| Item::Branch {
        op: Opcode::Beq,
        rs1: Reg::A0,
        rs2: Reg::ZERO,
        target,
        scratch: Some(Reg::T1),
        reach: Reach::Section,
    };
    let call: fn(SymbolId) -> Item = |target| Item::call(Reg::RA, target, Reach::Section);
    // The bytes between the item and its target, negative if that lies before it, and the item's size.
    let branches = [
        (252, 2),
        (254, 4),
        (-256, 2),
        (-258, 4),
        (4090, 4),
        (4092, 6),
        (-4096, 4),
        (-4098, 6),
        (MIB - 6, 6),
        (MIB - 4, 10),
        (2 - MIB, 6),
        (-MIB, 10),
    ];
    let calls = [(2044, 2), (2046, 4), (-2048, 2), (-2050, 4), (MIB - 6, 4), (MIB - 4, 8), (-MIB, 4), (-MIB - 2, 8)];
    for (make, op, cases) in [(branch, Opcode::Beq, &branches[..]), (call, Opcode::Jal, &calls)] {
        for &(gap, size) in cases {
            let (mut assembly, code, isa) = start("+c");
            let (target, length) = (assembly.new_label(), gap.unsigned_abs());
            let mut items = [make(target), Item::zeros(length), Item::Label(target)];
            if gap < 0 {
                items.reverse();
            }
            items.into_iter().for_each(|item| assembly.push(code, item));
            let bytes = section(&link(LLD, &assembly.to_elf().unwrap()), ".text");
            assert_eq!(bytes.len() - length as usize, size, "{op:?} over {gap}");
            let (from, to) = if gap < 0 { (length as usize, 0) } else { (0, bytes.len()) };
            assert_eq!(destination(&bytes, from, op, isa), to, "{op:?} over {gap}");
        }
    }
}

#[test]
fn random_branches_and_tables_are_right_after_linker_relaxation() {
    const BLOCKS: u32 = 600;
    let (mut assembly, code, isa) = start("+c,+relax");
    let table = assembly.add_section(SectionSpec::named(".rodata"));
    let (labels, ext) = (assembly.new_labels(BLOCKS), assembly.named_symbol("ext"));
    let mut random = Random(3);
    let mut transfers = Vec::new();
    for block in 0..BLOCKS {
        let is_aligned = random.below(10) == 0;
        assembly.push(code, Item::align(if is_aligned { 16 } else { 2 }));
        assembly.push(code, Item::Label(labels.nth(block)));
        assembly.push(table, Item::difference(2, labels.nth(block), labels));
        let span = random.pick(&[5, 30, BLOCKS as usize]);
        let target = (block + random.below(2 * span) as u32).saturating_sub(span as u32).min(BLOCKS - 1);
        let (op, link) =
            (random.pick(&[Opcode::Bne, Opcode::Bltu, Opcode::Jal]), random.pick(&[Reg::ZERO, Reg::RA, Reg::T0]));
        let label = labels.nth(target);
        assembly.push(
            code,
            if op == Opcode::Jal { Item::jal(link, label) } else { Item::branch(op, Reg::A0, Reg::ZERO, label) },
        );
        (0..random.below(12)).for_each(|_| assembly.push(code, Inst::NOP));
        if random.below(4) == 0 {
            assembly.push(code, Item::call(random.pick(&[Reg::RA, Reg::T0]), ext, Reach::Section));
        }
        transfers.push((op, target as usize, is_aligned));
    }
    let (object, text) = (assembly.to_elf().unwrap(), assembly.to_text().unwrap());
    for image in
        [link(LLD, &object), link(GNU_LD, &object), link(LLD, &llvm_mc(&text, "+c")), link(GNU_LD, &gnu_as(&text))]
    {
        let bytes = section(&image, ".text");
        assert!(bytes.len() < section(&object, ".text").len());
        let offsets: Vec<_> =
            section(&image, ".rodata").chunks(2).map(|pair| usize::from(pair[0]) | usize::from(pair[1]) << 8).collect();
        for (&offset, &(op, target, is_aligned)) in offsets.iter().zip(&transfers) {
            assert_eq!(destination(&bytes, offset, op, isa), offsets[target]);
            assert!(!is_aligned || offset % 16 == 0);
        }
    }
}

#[test]
fn loops_around_calls_that_text_cannot_spell_stay_right() {
    for call in ["call t0, ext", "call ext + 4", "tail ext + 4"] {
        let assembly = assemble(&format!("call ext; beqz a0, 1f; 1: nop; {call}; bne a2, a3, 1b"), "+c,+relax");
        let text = assembly.to_text().unwrap();
        for object in [assembly.to_elf().unwrap(), llvm_mc(&text, "+c"), gnu_as(&text)] {
            let bytes = section(&link(LLD, &object), ".text");
            let start = destination(&bytes, bytes.len() - 4, Opcode::Bne, Isa::ZCA);
            assert_eq!(Inst::decode(&bytes[start..], Isa::ZCA), Some((Inst::NOP, 2)), "{call}");
        }
    }
}

#[test]
fn a_chain_in_which_each_branch_makes_the_previous_grow_settles() {
    const LINKS: u32 = 50_000;
    let (mut assembly, code, _) = start("+c");
    let labels = assembly.new_labels(LINKS + 1);
    for link in 0..LINKS {
        assembly.push(code, Item::branch(Opcode::Beq, Reg::A0, Reg::ZERO, labels.nth(link + 1)));
        assembly.push(code, Item::Label(labels.nth(link)));
        assembly.push(code, Item::zeros(250));
    }
    assembly.push(code, Item::zeros(4));
    assembly.push(code, Item::Label(labels.nth(LINKS)));
    assert_eq!(assembly.layout().unwrap().section_size(code), LINKS * 254 + 4);
}

#[test]
fn only_needed_labels_and_relocations_are_written() {
    let (mut assembly, code, _) = start("+c,+relax");
    let (function, weak) = (assembly.named_symbol("function"), assembly.named_symbol("weak"));
    assembly.symbol_mut(weak).binding = Binding::Weak;
    assembly.push(code, Item::Label(function));
    let label = assembly.label_here(code);
    for item in [
        Item::jump(label),
        Item::call(Reg::RA, function, Reach::Section),
        Item::Label(weak),
        Item::call(Reg::RA, weak, Reach::Section),
    ] {
        assembly.push(code, item);
    }
    let bytes = assembly.to_elf().unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    assert_eq!(file.symbols().map(|symbol| symbol.name().unwrap()).collect::<Vec<_>>(), ["$x", "function", "weak"]);
    assert_eq!(file.section_by_name(".text").unwrap().relocations().map(|pair| pair.0).collect::<Vec<_>>(), [4, 4]);
}

#[test]
fn more_sections_than_sixteen_bits_can_count() {
    const SECTIONS: u32 = 66_000;
    let (mut assembly, ..) = start("");
    let labels = assembly.new_labels(SECTIONS);
    for index in 0..SECTIONS {
        let data = assembly.add_section(SectionSpec::named(format!(".rodata.{index}")));
        assembly.push(data, Item::Label(labels.nth(index)));
        assembly.push(data, Item::address(labels.nth(SECTIONS - 1 - index), 0));
    }
    let expected: Vec<u8> = (0..SECTIONS).rev().flat_map(|index| (0x80_0000 + 4 * index).to_le_bytes()).collect();
    assert!(section(&link(LLD, &assembly.to_elf().unwrap()), ".rodata") == expected);
}
