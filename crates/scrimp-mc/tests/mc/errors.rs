//! Bad input gets a located message, and never a panic or a hang.

use scrimp_mc::{Abi, Assembly, Error, Isa};

use crate::samples::SAMPLES;
use crate::tools::Random;

fn build(source: impl AsRef<[u8]>, features: &str) -> Result<String, Error> {
    Assembly::from_text(source, Isa::from_features(features).unwrap(), Abi::Ilp32)?.to_text()
}

#[test]
fn faults_name_their_place_and_cause() {
    let deep = format!(".word {}1", "(".repeat(100_000));
    let cases = [
        ("nop\n  frob a0", "2:3: unknown instruction `frob`"),
        ("nop; addi a0, a0, 2048", "1:19: 2048 is out of range; expected -2048 to 2047"),
        ("add a0, a1", "1:1: expected 3 operands, found 2"),
        ("mv a0, fa0", "1:8: expected an integer register, found `fa0`"),
        ("mv a0, a6", "1:8: RV32E has no register `a6`"),
        ("mul a0, a0, a0", "1:1: `mul` needs the extension `zmmul`"),
        ("c.addi a0, 32", "1:1: these operands do not fit `c.addi`"),
        ("csrr a0, mfoo", "1:10: expected a CSR's name"),
        ("lui a0, %lo(x)", "1:9: this operand cannot take that modifier"),
        ("addi a0, a0, x", "1:1: the operand must be a constant"),
        ("x: nop\nx:", "2:1: `x` is already defined"),
        ("nop\nj 1f", "2:1: no label `1:` follows"),
        ("f: nop\nj .Lgone", "2:1: `.Lgone` is used but never defined (after `f` in section `.text`)"),
        ("j 1f; .zero 1 << 20; 1:", "1:1: the target, an unnamed label or expression, is out of reach"),
        (".byte 1f - .; .zero 300; 1:", "1:1: the value 301 does not fit in 8 bits"),
        (".word 1 / 0", "1:9: division by zero"),
        ("1: call f\n.word (. - 1b) / 2", "2:1: the expression needs an address, or a distance across relaxable code"),
        (".set a, b; .set b, a", "`b` is defined in terms of itself"),
        (".zero 8; .org 4", "1:10: `.org` cannot move back by 4 bytes"),
        (".bss; nop", "1:7: a `nobits` section can only hold zeros"),
        (".ascii \"open", "1:8: this string is open"),
        ("nop /* open", "1:5: this comment never ends"),
        ("\n.if 1", "2:1: this condition has no `.endif`"),
        (".rept 2", "1:1: this `.rept` has no `.endr`"),
        (".cfi_startproc", "1:1: this `.cfi_startproc` has no `.cfi_endproc`"),
        (".option arch, +zfinx", "1:15: the extension or target feature `zfinx` is not supported"),
        (".include \"x\"", "1:1: `.include` is not supported"),
        (".macro m; addi a0, a0; .endm\n\n m", "3:2: expected 3 operands"),
        (".macro m; m; .endm; m", "1:21: macros and repetitions are nested more than 100 deep"),
        (".macro m x; m \\x\\x; .endm; m a", "1:28: the text expands to more than 32 MiB"),
        (".rept 1 << 60; x = 1; .endr", "1:16: the text expands to more than 32 MiB"),
        (".zero 1 << 30", "the sections hold more than 256 MiB"),
        ("\"a\\nb\": nop", "the name `a?b` cannot be written in assembly text"),
        (&deep, "1:136: the expression is nested more than 128 deep"),
    ];
    for (source, expected) in cases {
        let message = build(source, "+e,+c,+relax").expect_err(source).to_string();
        assert!(message.starts_with(expected), "{source:.60}\n gave {message}\n not  {expected}");
    }
}

#[test]
fn long_chains_do_not_overflow_the_stack() {
    let aliases: String = (0..50_000).map(|index| format!(".set a{index}, a{}+1\n", index + 1)).collect();
    let text = build(format!("{aliases}.set a50000, 0\n.word a0{}", " * a49999".repeat(50_000)), "").unwrap();
    assert!(text.contains(".word 50000\n"));
}

#[test]
fn damaged_samples_never_panic() {
    let pieces = [
        ",",
        "(",
        ")",
        "\"",
        "'",
        "\\",
        "%",
        "-",
        ".",
        ":",
        "\n",
        " ",
        "1f",
        "a0",
        "zero",
        "\u{e9}",
        "0x7fffffffffffffff",
        "-0x80000000",
        "1<<63",
    ];
    let mut random = Random(4);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut source = random.pick(&SAMPLES).1.as_bytes().to_vec();
        let at = random.below(source.len() - 8);
        source.splice(at..at + random.below(8), random.pick(&pieces).bytes());
        refused += usize::from(build(&source, "+m,+a,+f,+c,+relax").is_err());
    }
    assert!((1000..3000).contains(&refused), "{refused}");
}
