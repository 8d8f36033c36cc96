//! What follows code: `scrimp why`, `--scrimp-forbid` and `scrimp size --stack`.

use crate::support::{LLD, Project, with_each_linker};

const CHAIN: &str = r#"
#define APART __attribute__((noinline, nomerge))
volatile int device;
APART void heavy(void) { device = 1; }
APART void longer(void) { heavy(); device = 2; }
APART void detour(void) { longer(); device = 3; }
APART void command(void) { heavy(); device = 4; }
APART void other(void) { detour(); device = 5; }
void (*const commands[])(void) = {command, other, other, other};
__attribute__((used, retain)) void kept(void) { device = 6; }
int main(void) { commands[device](); return 0; }"#;

#[test]
fn the_shortest_chain_leads_through_code_and_data() {
    with_each_linker(|project| {
        project.native("native", CHAIN);
        project.bitcode("ours", CHAIN);
        let machine = if project.linker == LLD { "" } else { "-m elf32lriscv" };
        let real = format!("{} {machine} --gc-sections -T link.ld start.o native.o -o image", project.linker);
        let ours = format!("scrimp-ld --scrimp-linker={} -T link.ld start.o ours.o -o image", project.linker);
        for link in [real.clone(), real + " --emit-relocs", ours] {
            project.run(&link).succeeds();
            let chain = project.run("scrimp why image heavy").succeeds();
            let expected =
                "_start (the entry point)\n  calls main\n  uses commands\n  points to command\n  calls heavy\n";
            assert_eq!(chain, expected, "{link}");
            assert!(project.run("scrimp why image k*t").succeeds().starts_with("kept (no reference"));
        }
        project.run("scrimp why image haevy").fails_with(&["no symbol `haevy`", "did you mean `heavy`"]);
    });
}

#[test]
fn a_forbidden_symbol_fails_the_link() {
    let project = Project::new();
    project.bitcode("main", CHAIN);
    project
        .link("main.o -s --scrimp-forbid=absent --scrimp-forbid=heav*")
        .fails_with(&["symbol `heavy`", "calls heavy"]);
    assert!(!project.path("image").exists());
    assert_eq!(project.result_of("main.o --scrimp-forbid=heav"), 0);
}

/// Each function's frame is a different power of two, so a total tells which were counted.
const FRAMES: &str = r"
    .macro function name
    .type \name, @function
\name:
    .endm
    .globl _start
function _start
    la sp, _start + 0x1234
    jal .Lrelay
    unimp
function outer
    jal t0, __scrimp.save.0
    jal __scrimp.outlined.0
    j .Lborrowed
.Lrelay:
    j outer
function __scrimp.save.0
    addi sp, sp, -16
    jr t0
function __scrimp.outlined.0
    li a0, 1
    j leaf
function leaf
    addi sp, sp, -32
    addi sp, sp, 32
    ret
function lender
    addi sp, sp, -1024
.Lborrowed:
    jal deep
    addi sp, sp, 16
    la t0, leaf
    jr t0
function deep
    lui t1, 1
    sub sp, sp, t1
    add sp, sp, t1
    ret
function handler
    addi sp, sp, -64
    jal leaf
    addi sp, sp, 64
    mret
function wild
    addi sp, sp, -128
    jal wild
    jalr a0
    mv s0, sp
    sub sp, sp, a1
    addi sp, s0, 128
    ret
function switch
    la a1, 2f
    add a0, a0, a1
    lw a0, 0(a0)
    jr a0
1:  tail leaf
    .section .rodata
2:  .word 1b
";

#[test]
fn stack_depth_follows_shared_code_and_admits_what_it_cannot_know() {
    let project = Project::new();
    project.write("frames.s", FRAMES);
    project.run("llvm-mc-22 -triple=riscv32 -mattr=+c,+relax -filetype=obj frames.s -o frames.o").succeeds();
    project.run(&format!("{LLD} frames.o -o image")).succeeds();
    let expected = "\
_start (entry point): at most 4112 bytes of stack
        0  _start
       16  outer
     4096  deep

handler (handler): at most 96 bytes of stack
       64  handler
       32  leaf

wild: unknown; 128 bytes of stack as far as can be seen
      128  wild
  not counted: recursion through wild
  not counted: an indirect call in wild
  not counted: a frame of variable size in wild

switch: at most 32 bytes of stack
        0  switch
       32  leaf
";
    assert_eq!(project.run("scrimp size image --stack=wild,switch").succeeds(), expected);
}

/// Fills the stack with a pattern, runs, and exits with the number of words that `work` overwrote.
const PAINTED: &str = r#"
#define APART __attribute__((noinline, nomerge))
volatile int device;
#define STEP(name, next, words) APART int name(int a, int b) { \
    volatile int local[words]; local[0] = a; \
    switch (device) { case 1: a ^= 9; case 2: a *= b; case 3: b += device; case 4: a -= 7; case 5: device = a; case 6: b <<= a; } \
    return next(a + device, b) * b + next(b, a) + a + local[0]; }
APART int last(int a, int b) { volatile int local[4]; local[0] = a; return local[0] + b; }
STEP(third, last, 9) STEP(second, third, 2) STEP(first, second, 5) STEP(work, first, 1)
int (*volatile keep)(int, int) = work;
int main(void) {
    volatile int *top; __asm__ volatile("mv %0, sp" : "=r"(top));
    for (int i = 1; i <= 200; i++) top[-i] = 0x5a5a5a5a;
    keep(device, 1);
    int used = 200;
    while (top[-used] == 0x5a5a5a5a) used--;
    return used;
}"#;

#[test]
fn the_bound_is_what_a_run_takes() {
    let project = Project::new();
    project.bitcode("main", PAINTED);
    let used = 4 * project.result_of("main.o");
    let report = project.run("scrimp size image --stack=work").succeeds();
    let bound: i32 = report.split_once("work: at most ").expect(&report).1.split(' ').next().unwrap().parse().unwrap();
    // The last frame may have padding that nothing writes.
    assert!((used..used + 16).contains(&bound), "{used} bytes were used:\n{report}");
}
