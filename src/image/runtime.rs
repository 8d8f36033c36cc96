//! A small run-time library, written in assembly so that building needs no other compiler.
//!
//! Each function is a member of an archive, so a program's own definition takes its place.

use scrimp_mc::{Assembly, Binding, Definition, Isa, SectionSpec};

use crate::link::archive;
use crate::target::Target;

/// The functions that generated code calls in any program. They move one byte at a time, which is the shortest way.
const MEMORY: &[(&str, &str)] = &[
    (
        "memcpy",
        "   mv a3, a0; add a2, a2, a0
        1:  beq a3, a2, 2f; lbu a4, 0(a1); sb a4, 0(a3); addi a1, a1, 1; addi a3, a3, 1; j 1b
        2:  ret",
    ),
    (
        "memmove",
        "   mv a3, a0; li a5, 1; bgeu a1, a0, 1f
            li a5, -1; addi a4, a2, -1; add a1, a1, a4; add a3, a3, a4
        1:  beqz a2, 2f; lbu a4, 0(a1); sb a4, 0(a3); add a1, a1, a5; add a3, a3, a5; addi a2, a2, -1; j 1b
        2:  ret",
    ),
    (
        "memset",
        "   add a2, a2, a0
        1:  beq a2, a0, 2f; addi a2, a2, -1; sb a1, 0(a2); j 1b
        2:  ret",
    ),
    (
        "memcmp",
        "   mv a3, a0; li a0, 0
        1:  beqz a2, 2f; lbu a0, 0(a3); lbu a4, 0(a1); sub a0, a0, a4
            addi a1, a1, 1; addi a3, a3, 1; addi a2, a2, -1; beqz a0, 1b
        2:  ret",
    ),
    ("bcmp", "tail memcmp"),
];

/// Start-up code and system calls for `qemu-riscv32`. `NUMBER` is the register for a system call's number.
const EMULATOR: &[(&str, &str)] = &[
    (
        "_start",
        "   .option push; .option norelax; la gp, __global_pointer$; .option pop
            la tp, __tls_base; la s0, __preinit_array_start; la s1, __init_array_end
        1:  beq s0, s1, 2f; lw a0, 0(s0); jalr a0; addi s0, s0, 4; j 1b
        2:  lw a0, 0(sp); addi a1, sp, 4; call main; tail exit",
    ),
    ("_exit", "li NUMBER, 93; ecall"),
    ("read", "li NUMBER, 63; ecall; ret"),
    ("write", "li NUMBER, 64; ecall; ret"),
    ("abort", "li a0, 134; tail _exit"),
];

/// What stands in for the C library's `exit`.
const EXIT: (&str, &str) = (
    "exit",
    "   addi sp, sp, -16; sw a0, 0(sp); la s0, __fini_array_end; la s1, __fini_array_start
    1:  beq s0, s1, 2f; addi s0, s0, -4; lw a0, 0(s0); jalr a0; j 1b
    2:  lw a0, 0(sp); tail _exit",
);

/// picolibc's standard streams. A `FILE` is a word for `ungetc`, flags, and functions to put, get and flush.
const STREAMS: (&str, &str) = (
    "__scrimp_put",
    "   addi sp, sp, -16; sw a0, 0(sp); lw a0, 20(a1); mv a1, sp; li a2, 1; li NUMBER, 64; ecall
        lbu a0, 0(sp); addi sp, sp, 16; ret
    get:
        addi sp, sp, -16; li a0, 0; mv a1, sp; li a2, 1; li NUMBER, 63; ecall
        lbu a1, 0(sp); addi sp, sp, 16; bgtz a0, 1f; li a1, -2
    1:  mv a0, a1; ret
    .macro stream name, flags, put, get, descriptor
        .section .data.\\name; .balign 4; .weak \\name
        \\name: .word \\name + 4, 0, \\flags, \\put, \\get, 0, \\descriptor
    .endm
        stream stdin, 1, 0, get, 0
        stream stdout, 2, __scrimp_put, 0, 1
        stream stderr, 2, __scrimp_put, 0, 2",
);

/// The library as an archive. It has what running under the emulator takes only if `for_emulator` is set.
pub fn runtime(target: Target, for_emulator: bool, has_libc: bool) -> Vec<u8> {
    let mut sources = MEMORY.to_vec();
    if for_emulator {
        sources.extend(EMULATOR);
        sources.push(if has_libc { STREAMS } else { EXIT });
    }
    let assemblies: Vec<Assembly> = sources.iter().map(|(name, body)| assemble(name, body, target)).collect();
    let objects = assemblies.iter().map(|assembly| assembly.to_elf().expect("the library is valid"));
    let files: Vec<(String, Vec<u8>)> = sources.iter().map(|(name, _)| format!("{name}.o")).zip(objects).collect();
    let members = files.iter().zip(&assemblies).map(|((name, content), assembly)| {
        let visible = assembly.named_symbols().filter(|(.., symbol)| symbol.binding != Binding::Local);
        let defines = visible.filter(|(.., symbol)| symbol.definition != Definition::Undefined);
        archive::Member { name: name.as_bytes(), content, defines: defines.map(|(_, name, _)| name).collect() }
    });
    archive::write(&members.collect::<Vec<_>>())
}

fn assemble(name: &str, body: &str, target: Target) -> Assembly {
    let body = body.replace("NUMBER", if target.isa.contains(Isa::E) { "t0" } else { "a7" });
    let text = format!(
        ".weak {name}; .type {name}, @function\n{name}:\n{body}\n.section .text.{name}\n.size {name}, . - {name}"
    );
    let isa = target.isa | Isa::RELAX;
    let mut assembly = Assembly::new(isa, target.abi);
    let section = assembly.add_section(SectionSpec::named(format!(".text.{name}")));
    assembly.assemble(text, section, isa).expect("the library is valid");
    assembly
}
