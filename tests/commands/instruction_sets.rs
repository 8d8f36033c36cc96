//! One program on each instruction set. It must print what clang's own code prints, and use the set's instructions.

use crate::support::*;

const FILES: [(&str, &str); 4] = [
    ("board.c", include_str!("instruction_sets/board.c")),
    ("board.h", include_str!("instruction_sets/board.h")),
    ("link.ld", include_str!("instruction_sets/link.ld")),
    ("program.c", include_str!("instruction_sets/program.c")),
];

/// Checks the program on a processor with `features`, and returns its assembly. `library` is libgcc's instruction set.
fn check(march: &str, abi: &str, library: &str, features: &str) -> String {
    let project = Project::new();
    FILES.iter().for_each(|(name, text)| project.write(name, text));
    let clang = format!("{CLANG} -march={march}_zicsr -mabi={abi} -w -ffp-contract=off -fno-math-errno -c");
    project.run(&format!("{clang} board.c")).succeeds();
    project.run(&format!("{clang} -flto program.c")).succeeds();
    // LLVM's outliner damages `t1` in interrupt handlers.
    project.run(&format!("{clang} -mno-outline program.c -o native.o")).succeeds();
    let libgcc = project.run(&format!("riscv64-unknown-elf-gcc -march={library} -mabi={abi} -print-libgcc-file-name"));
    let rest = format!("--gc-sections --relax-gp -T link.ld board.o {} -o image", libgcc.succeeds());
    let cpu = features.split(' ').fold(format!("{},zicsr=true", &march[..5]), |cpu, name| format!("{cpu},{name}=true"));
    let output = |link: &str| {
        project.run(&format!("{link} {rest}")).succeeds();
        project.boot(&cpu, "image")
    };
    let expected = output(&format!("{LLD} native.o"));
    assert!(expected.ends_with("00000000 00000000\n"), "a handler of clang's damages registers");
    let printed = output("scrimp-ld --scrimp-save-temps program.o");
    let difference = printed.lines().zip(expected.lines()).find(|(ours, theirs)| ours != theirs);
    assert!(printed == expected, "line and value, then clang's: {difference:?}");
    project.run("llvm-objdump-22 -d --no-show-raw-insn -M no-aliases,numeric image.scrimp.o").succeeds()
}

#[track_caller]
fn assert_uses(code: &str, mnemonics: &str) {
    for mnemonic in mnemonics.split(' ') {
        assert!(code.contains(&format!("\t{mnemonic}\t")), "no `{mnemonic}` in:\n{code}");
    }
}

#[track_caller]
fn assert_sixteen_registers(code: &str) {
    let mut words = code.split(|letter: char| !letter.is_ascii_alphanumeric());
    assert_eq!(
        words.find(|word| word
            .strip_prefix('x')
            .is_some_and(|number| number.parse().is_ok_and(|number: u8| number > 15))),
        None
    );
    assert!(code.contains("x15") && !code.contains("<unknown>"));
}

#[test]
fn rv32ec() {
    assert_sixteen_registers(&check("rv32ec", "ilp32e", "rv32e", "zca"));
}

#[test]
fn rv32ec_with_zcmp_and_zmmul() {
    let code = check("rv32ec_zmmul_zcb_zcmp", "ilp32e", "rv32e", "zca zmmul zcb zcmp");
    assert_sixteen_registers(&code);
    assert_uses(&code, "cm.push cm.popret c.mul mulhu");
}

#[test]
fn rv32imc() {
    assert_uses(&check("rv32imc", "ilp32", "rv32im", "m zca"), "mul divu");
}

#[test]
fn rv32imac_with_bit_and_size_extensions() {
    let march = "rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp";
    let code = check(march, "ilp32", "rv32imac", "m a zca zba zbb zbs zbkb zicond zcb zcmp");
    assert_uses(&code, "sh2add andn rol rev8 cpop minu bset bclr binv bext bseti pack packh czero.eqz");
    assert_uses(&code, "c.lbu c.sb c.mul cm.push cm.popret cm.popretz cm.mva01s cm.mvsa01");
}

#[test]
fn rv32imafc() {
    assert_uses(
        &check("rv32imafc", "ilp32f", "rv32imafc", "m a f zca zcf"),
        "fdiv.s flt.s fcvt.w.s fmsub.s fnmsub.s c.fswsp",
    );
}

#[test]
fn rv32imafdc() {
    assert_uses(&check("rv32imafdc", "ilp32d", "rv32imafdc", "m a f d zca zcf zcd"), "fdiv.d fcvt.s.d c.fsdsp");
}

#[test]
fn float_registers_with_the_integer_convention() {
    assert_uses(&check("rv32imafdc", "ilp32", "rv32imac", "m a f d zca zcf zcd"), "fdiv.s fdiv.d");
}

#[test]
fn doubles_with_the_convention_for_floats() {
    assert_uses(&check("rv32imafdc", "ilp32f", "rv32imafc", "m a f d zca zcf zcd"), "fdiv.s fdiv.d");
}

#[test]
fn a_volatile_double_is_stored_at_once() {
    let project = Project::new();
    project.compile("main", "void set(volatile double *port) { *port = 2; }", "-flto -march=rv32imafdc -mabi=ilp32d");
    project.run("scrimp-ld -e set main.o -o image").succeeds();
    assert_uses(&project.run("llvm-objdump-22 -d image").succeeds(), "fsd");
}

#[test]
fn a_handler_saves_only_what_it_and_its_callee_change() {
    let project = Project::new();
    let source = r#"volatile int events;
        __attribute__((noinline)) static void count(void) { events++; }
        __attribute__((interrupt("machine"))) void handler(void) { count(); }"#;
    project.compile("main", source, "-flto -march=rv32imafc -mabi=ilp32f");
    project.run("scrimp-ld -e handler main.o -o image").succeeds();
    let disassemble = |name| project.run(&format!("llvm-objdump-22 --disassemble-symbols={name} image")).succeeds();
    let (handler, callee) = (disassemble("handler"), disassemble("count"));
    let stores = handler.lines().filter_map(|line| line.split_once("sw\t")?.1.split_once(','));
    let saved: Vec<&str> = stores.map(|operands| operands.0).collect();
    assert!(saved.contains(&"ra") && saved.len() > 1, "{handler}");
    assert!(saved.iter().all(|&reg| reg == "ra" || callee.contains(&format!("\t{reg},"))), "{handler}{callee}");
}

#[test]
fn an_unsupported_extension_is_named() {
    let project = Project::new();
    project.compile("main", "int main(void) { return 0; }", "-flto -march=rv32imac_xtheadba");
    project.link("main.o").fails_with(&["`xtheadba`", "not supported"]);
    project.run("scrimp build --march=rv32imac_zbq main.c -o image").fails_with(&["`zbq`", "not supported"]);
}
