//! Every integer comparison at the edges of its width: as a value and as a branch, of registers and of constants.

use std::fmt::Write;

use num_bigint::BigInt;
use scrimp::opt::Effort;
use scrimp_random::{Route, Trial, target_header};

const PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

#[test]
fn all_widths_up_to_two_words() {
    check("rv32imac", 1..=64);
}

#[test]
fn wider_integers() {
    check("rv32imac", [65, 95, 96, 97, 127, 128, 129, 200]);
}

#[test]
fn other_instruction_sets() {
    for march in ["rv32e", "rv32imac_zba_zbb_zbs"] {
        check(march, [1, 8, 16, 31, 32, 33, 64]);
    }
}

fn check(march: &str, widths: impl IntoIterator<Item = u32>) {
    let mut text = target_header(march).unwrap();
    text += "@sink = global i32 0\n@format = constant [28 x i8] c\"i%d %d,%d: %x %x %x %x %x\\0A\\00\\00\"\n";
    text += "declare i32 @printf(ptr, ...)\n";
    let (mut calls, mut expected) = (String::new(), String::new());
    for bits in widths {
        let edges = edges(bits);
        // The operands are cut from wider ones, so that their registers have other bits set above them.
        let (wide, count) = (bits.next_multiple_of(32), edges.len());
        let table: Vec<String> = edges.iter().map(|edge| format!("i{wide} {}", dirty(edge, bits, wide))).collect();
        writeln!(text, "@edges{bits} = constant [{count} x i{wide}] [{}]", table.join(", ")).unwrap();
        text += &functions(bits, wide, &format!("r{bits}"), "%a", "%b");
        for (column, right) in edges.iter().enumerate() {
            text += &functions(bits, wide, &format!("c{bits}_{column}"), "%a", &right.to_string());
            text += &as_values(bits, wide, &format!("s{bits}_{column}"), &right.to_string(), "%a");
            text += &row_printer(bits, wide, column, count);
            writeln!(calls, "call void @print{bits}_{column}()").unwrap();
            for (row, left) in edges.iter().enumerate() {
                let (mask, swapped) = (truths(left, right, bits), truths(right, left, bits));
                writeln!(expected, "i{bits} {row},{column}: {mask:x} {mask:x} {mask:x} {mask:x} {swapped:x}").unwrap();
            }
        }
    }
    writeln!(text, "define i32 @main() #0 {{\n{calls}ret i32 0\n}}").unwrap();
    let trial = Trial { scrimp: env!("CARGO_BIN_EXE_scrimp").as_ref(), route: Route::Plain, effort: Effort::default() };
    trial.run(&text, &expected, None).unwrap().unwrap();
}

/// The signed numbers around zero, the ends of the range, the ends of an immediate, and a word's boundary.
fn edges(bits: u32) -> Vec<BigInt> {
    let half = BigInt::from(1) << (bits - 1);
    let small = [0i64, 1, -1, 2047, 2048, -2048, -2049, (1 << 31), (1 << 32) - 1, 1 << 32].map(BigInt::from);
    let mut edges: Vec<BigInt> = small.into_iter().chain([-&half, 1 - &half, &half - 1]).collect();
    edges.retain(|edge| (-&half..half.clone()).contains(edge));
    edges.sort();
    edges.dedup();
    edges
}

/// `number` with the opposite of its sign in the bits from `bits` to `wide`.
fn dirty(number: &BigInt, bits: u32, wide: u32) -> BigInt {
    if bits == wide { number.clone() } else { number ^ (BigInt::from(-1) << bits) }
}

/// One bit for each predicate.
fn truths(left: &BigInt, right: &BigInt, bits: u32) -> u32 {
    let unsigned = |number: &BigInt| number & ((BigInt::from(1) << bits) - 1u8);
    let orders = [unsigned(left).cmp(&unsigned(right)), left.cmp(right)];
    let ordered = orders.into_iter().flat_map(|order| [order.is_gt(), order.is_ge(), order.is_lt(), order.is_le()]);
    [left == right, left != right]
        .into_iter()
        .chain(ordered)
        .enumerate()
        .map(|(bit, holds)| u32::from(holds) << bit)
        .sum()
}

fn start(bits: u32, wide: u32, name: &str) -> String {
    let cast = if bits == wide { "bitcast" } else { "trunc" };
    format!(
        "define i32 @{name}(i{wide} %x, i{wide} %y) #0 {{\n%a = {cast} i{wide} %x to i{bits}\n%b = {cast} i{wide} %y to i{bits}\n"
    )
}

fn as_values(bits: u32, wide: u32, name: &str, left: &str, right: &str) -> String {
    let mut text = start(bits, wide, name) + "%m0 = add i32 0, 0\n";
    for (bit, predicate) in PREDICATES.iter().enumerate() {
        writeln!(text, "%c{bit} = icmp {predicate} i{bits} {left}, {right}\n%z{bit} = zext i1 %c{bit} to i32").unwrap();
        writeln!(text, "%s{bit} = shl i32 %z{bit}, {bit}\n%m{} = or i32 %m{bit}, %s{bit}", bit + 1).unwrap();
    }
    text + "ret i32 %m10\n}\n"
}

/// `@NAME` computes the mask from values, and `@NAME.branches` by branching.
fn functions(bits: u32, wide: u32, name: &str, left: &str, right: &str) -> String {
    let mut text = start(bits, wide, &format!("{name}.branches")) + "store volatile i32 0, ptr @sink\n";
    for (bit, predicate) in PREDICATES.iter().enumerate() {
        writeln!(
            text,
            "%c{bit} = icmp {predicate} i{bits} {left}, {right}\nbr i1 %c{bit}, label %yes{bit}, label %on{bit}"
        )
        .unwrap();
        writeln!(text, "yes{bit}:\n%m{bit} = load volatile i32, ptr @sink\n%n{bit} = or i32 %m{bit}, {}", 1 << bit)
            .unwrap();
        writeln!(text, "store volatile i32 %n{bit}, ptr @sink\nbr label %on{bit}\non{bit}:").unwrap();
    }
    text + "%mask = load volatile i32, ptr @sink\nret i32 %mask\n}\n" + &as_values(bits, wide, name, left, right)
}

/// Compares every edge with the one in `column`.
fn row_printer(bits: u32, wide: u32, column: usize, count: usize) -> String {
    let args = format!("(i{wide} %x, i{wide} %y)");
    format!(
        "define void @print{bits}_{column}() #0 {{
entry:
  %y = load i{wide}, ptr getelementptr (i{wide}, ptr @edges{bits}, i32 {column})
  br label %loop
loop:
  %row = phi i32 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i{wide}, ptr @edges{bits}, i32 %row
  %x = load i{wide}, ptr %address
  %m0 = call i32 @r{bits}{args}
  %m1 = call i32 @r{bits}.branches{args}
  %m2 = call i32 @c{bits}_{column}{args}
  %m3 = call i32 @c{bits}_{column}.branches{args}
  %m4 = call i32 @s{bits}_{column}{args}
  call i32 (ptr, ...) @printf(ptr @format, i32 {bits}, i32 %row, i32 {column}, i32 %m0, i32 %m1, i32 %m2, i32 %m3, i32 %m4)
  %next = add i32 %row, 1
  %more = icmp ne i32 %next, {count}
  br i1 %more, label %loop, label %end
end:
  ret void
}}
"
    )
}
