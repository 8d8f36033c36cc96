//! Malformed and oversized text.

use scrimp_ir::Context;
use scrimp_llvm::limits::MAX_NESTING;
use scrimp_llvm::{ReadError, print};

use crate::judge::read;
use crate::samples::SAMPLES;

fn error(text: &str) -> ReadError {
    scrimp_llvm::read(&Context::new(), text.as_bytes()).map(|_| ()).expect_err(text)
}

/// `«` and `»` mark the bytes that the error must point at.
fn assert_fails(marked: &str, cause: &str) {
    let text = marked.replace(['«', '»'], "");
    let span = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
    assert_eq!(error(&text), ReadError { cause: cause.into(), span: Some(span) }, "{marked}");
}

#[test]
fn at_the_top_level() {
    for (marked, cause) in [
        ("«int» main() {}", "expected a top-level item of LLVM IR"),
        ("@a = global i32 0 «1»", "expected a new top-level item, found `1`"),
        ("@a = global i32«»\n@b = global i32 0", "expected a value, but the item ends here"),
        ("@a = global i8 0\n«@a» = global i8 0", "`@a` is defined twice"),
        ("@a = global ptr «@b»", "`@b` is not defined"),
        (
            "@a = global ptr «@b»\n@b = addrspace(1) global i8 0",
            "this has type `ptr addrspace(1)`, but `ptr` is expected",
        ),
        ("@a = global [1 x i8] c«\"»a", "this string is never closed"),
        ("define void @f() «{»\n  ret void\n", "this bracket is never closed"),
        ("«declare» void f()", "this function has no name such as `@main`"),
        ("@a = global i8 0, «comdat»($gone)", "the comdat `gone` is not defined"),
        ("@a = global i8 0, align «3»", "an alignment must be a power of two up to 2^32"),
        ("target datalayout = «\"e-q\"»", "`q` is not valid in a data layout"),
        ("attributes #0 = { «nounwound» }", "expected an attribute or `}`, found `nounwound`"),
        ("%a = type { %b }\n%b = type { [1 x «%a»] }", "`%a` contains itself"),
        ("%a = type { «%b» }", "`%b` is not defined"),
        ("@a = external global «i0»", "an integer must have 1 to 2^23 bits"),
        ("@a = external global [2 x «void»]", "no value can have the type `void`"),
        ("@a = global float «0.1»", "`0.1` is not a constant of type `float`"),
        ("@a = global i32 «null»", "`null` is not a constant of type `i32`"),
        ("@a = global [2 x i8] «[»i8 1]", "`[2 x i8]` has 2 members"),
        ("@a = global { i8 } { «i16» 1 }", "this has type `i16`, but `i8` is expected"),
        ("@a = global ptr blockaddress(@f, «%b»)\ndeclare void @f()", "the function has no block `%b`"),
        ("!0 = !{«!1»}", "`!1` is not defined"),
        ("!0 = «!DIFile»(filename: \"a\")", "the field `directory` is missing"),
        ("!0 = !DIBasicType(«colour»: 1)", "`DIBasicType` has no field `colour`"),
        ("!0 = !DIBasicType(size: 1, «size»: 2)", "this field is given twice"),
        ("!0 = !DIBasicType(align: «-1»)", "`-1` is not an integer in the range allowed here"),
    ] {
        assert_fails(marked, cause);
    }
}

#[test]
fn in_a_function() {
    for (body, cause) in [
        ("%y = «addd» i32 %x, 1", "`addd` is not an instruction"),
        ("%y = add i32 «%z», 1\nret void", "`%z` is not defined"),
        ("br label «%gone»", "`%gone` is not defined"),
        ("%y = add i64 «%x», 1", "this has type `i32`, but `i64` is expected"),
        ("%y = add i8 %z, 1\n«%z» = add i32 %x, 1", "this has type `i32`, but `i8` is expected"),
        ("«%x» = add i32 1, 1", "`%x` is defined twice"),
        ("br label %y\ny: br label %y\n«y»: ret void", "`y` already names a value or block"),
        ("«%0» = add i32 1, 1", "numbers must grow, and the next free one is 1"),
        ("«%y» = store i32 %x, ptr null", "this instruction has no result to name"),
        ("%y = add i32 %x, 1\n«next»: ret void", "the block before this has no terminator, such as `br` or `ret`"),
        ("%y = add «exact» i32 %x, 1", "this operation cannot have this flag"),
        ("%y = «fadd» i32 %x, 1", "the operands must be floats of one type"),
        ("%y = «zext» i32 %x to i8", "`zext` cannot turn `i32` into `i8`"),
        ("%y = load i32, «i32» %x", "this operand must be a pointer"),
        ("%y = «getelementptr» { i8 }, ptr null, i32 0, i32 %x", "an index into a structure must be a constant `i32`"),
        ("%y = «extractvalue» { i8 } undef, 1", "the indices name no member of the operand"),
        ("call «void» (i32) @f()", "this type has 1 parameters, but the call passes 0"),
        ("switch i32 %x, label %0 [ «i32» %x, label %0 ]", "a case must be an integer constant"),
        ("ret «i32» %x", "this has type `i32`, but `void` is expected"),
    ] {
        assert_fails(&format!("define void @f(i32 %x) {{\n{body}\n}}"), cause);
    }
}

#[test]
fn lines_and_columns_count_characters() {
    let text = "\u{feff}; größe\r\n@\"ä\" = global oops";
    assert_eq!(error(text).line_and_column(text.as_bytes()), Some((2, 15)));
}

#[test]
fn nesting_is_limited() {
    let wrap =
        |open: &str, core: &str, close: &str, depth: usize| [&open.repeat(depth), core, &close.repeat(depth)].concat();
    let chain =
        |depth: usize| (0..depth).map(|level| format!("%t{level} = type {{ %t{} }}\n", level + 1)).collect::<String>();
    let shapes: [&dyn Fn(usize) -> String; 5] = [
        &|depth| format!("@a = external global {}", wrap("[1 x ", "i8", "]", depth)),
        &|depth| format!("@a = external global {}", wrap("i8 (", "i8", ")*", depth)),
        &|depth| format!("@a = global ptr {}", wrap("getelementptr (i8, ptr ", "@a", ", i8 1)", depth)),
        &|depth| format!("!a = !{{{}}}", wrap("!{", "null", "}", depth)),
        &|depth| format!("{}%t{depth} = type {{}}\n@a = external global %t0", chain(depth)),
    ];
    for shape in shapes {
        print::module(&read("deep", shape(MAX_NESTING as usize - 1).as_bytes()));
        assert_eq!(error(&shape(20_000)).cause, "this nests deeper than the limit of 256 levels");
    }
}

#[test]
fn long_chains_are_not_nesting() {
    const LENGTH: usize = 50_000;
    let nodes: String = (0..LENGTH).map(|number| format!("!{number} = !{{!{}}}\n", number + 1)).collect();
    let types: String =
        (0..LENGTH).map(|number| format!("%t{number} = type {{ void (%t{})* }}\n", number + 1)).collect();
    let text = format!("{types}%t{LENGTH} = type {{}}\n!head = !{{!0}}\n{nodes}!{LENGTH} = !{{}}\n");
    assert!(print::module(&read("chains", text.as_bytes())).ends_with(&format!("{nodes}!{LENGTH} = !{{}}\n")));
}

#[test]
fn short_text_cannot_ask_for_much_memory() {
    assert_fails("@a = global <«4000000000» x i8> splat (i8 1)", "a vector must have 1 to 65536 lanes");
    let wide: String = (1..300).map(|number| format!("@g{number} = global i8388608 {number}\n")).collect();
    assert_eq!(error(&wide).cause, "splats and wide integers expand to more than the limit of 256 MiB");
    let digits = format!("@a = global i128 «{}»", "9".repeat(20_001));
    assert_fails(&digits, "this number has more than the limit of 20000 digits");
    let doubling: String =
        (0..60).map(|level| format!("%t{level} = type [1 x {{ %t{0}, %t{0} }}]\n", level + 1)).collect();
    assert_eq!(error(&format!("{doubling}%t60 = type i8")).cause, "this nests deeper than the limit of 256 levels");
    read("sparse", b"@a = global [4000000000 x i64] zeroinitializer define void @f(i8 %4000000000) { ret void }");
}

/// Replaces words of the samples with others, and cuts the samples short.
#[test]
fn damaged_text_never_panics() {
    let mut state = 0x9e37_79b9_7f4a_7c15u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let (mut accepted, mut refused) = (0, 0);
    for (_, text) in SAMPLES {
        let words: Vec<&str> = text.split_inclusive([' ', '\n', '(', ',']).collect();
        for round in 0..500 {
            let mut damaged = words.clone();
            damaged[below(words.len())] = if round % 4 == 0 { "" } else { words[below(words.len())] };
            let damaged = damaged.concat().into_bytes();
            let damaged = &damaged[..if round % 10 == 0 { below(damaged.len()) } else { damaged.len() }];
            match scrimp_llvm::read(&Context::new(), damaged) {
                Ok(module) => accepted += usize::from(!print::module(&module).is_empty()),
                Err(error) => refused += usize::from(error.span.is_some_and(|span| damaged.get(span).is_some())),
            }
        }
    }
    assert!(accepted > 100 && refused > 1000, "{accepted} accepted, {refused} refused");
}
