//! Each kind of undefined behaviour, beside a near miss that is well defined.

use crate::{parse, run};

const PRELUDE: &str = "
@text = constant [3 x i8] c\"abc\"
@word = global i32 0
declare ptr @malloc(i64)
declare void @free(ptr)
declare i64 @strlen(ptr)
declare void @abort()
declare void @elsewhere()
define ptr @local() { %a = alloca i32\n ret ptr %a }
define void @takes(i32 noundef range(i32 0, 5) %x) { ret void }
define void @forever() { call void @forever()\n ret void }
";

/// The status or message of a `main` whose lines are separated by `;`.
fn outcome(layout: &str, body: &str) -> String {
    let text =
        format!("target datalayout = \"{layout}\"{PRELUDE}define i32 @main() {{\n{}\n}}", body.replace(';', "\n"));
    run(&parse(text.as_bytes())).0.map_or_else(|error| error.to_string(), |exit| exit.status.to_string())
}

/// `$` in `body` stands for `good`, which must return 0, and then for `bad`.
#[track_caller]
fn check(body: &str, good: &str, bad: &str, message: &str) {
    let outcome = |word| outcome("e", &format!("{}; ret i32 0", body.replace('$', word)));
    assert_eq!(outcome(good), "0");
    assert!(outcome(bad).contains(message), "{}", outcome(bad));
}

#[test]
fn memory() {
    check("%p = getelementptr i8, ptr @text, i32 $; load i8, ptr %p", "2", "3", "offset 3 of `@text`");
    check("%p = getelementptr inbounds i8, ptr @text, i32 $; load i8, ptr %p", "2", "9", "out-of-bounds pointer");
    check("%p = getelementptr i8, ptr @word, i32 $; load i16, ptr %p", "2", "1", "misaligned");
    check("store i8 0, ptr $", "@word", "@text", "to the constant `@text`");
    check("load i8, ptr $", "@word", "null", "null pointer");
    check("%p = call ptr @local(); %q = alloca i32; store i32 0, ptr $", "%q", "%p", "use after return");
    check("call i64 @strlen(ptr $)", "@word", "@text", "out-of-bounds");
    check(
        "call void @llvm.memcpy(ptr @word, ptr getelementptr (i8, ptr @word, i32 $), i32 2, i1 0)",
        "2",
        "1",
        "overlap",
    );
    check(
        "%n = ptrtoint ptr @word to i64; %m = add i64 %n, $; %p = inttoptr i64 %m to ptr; load i8, ptr %p",
        "3",
        "4",
        "out-of",
    );
    let scoped =
        "%a = alloca i8; call void @llvm.lifetime.start(ptr %a); call void @llvm.lifetime.$(ptr %a); load i8, ptr %a";
    check(scoped, "start", "end", "outside the lifetime");
}

#[test]
fn a_freed_block_stays_dead_when_its_address_is_reused() {
    let reused = "%p = call ptr @malloc(i64 4); call void @free(ptr %p); %q = call ptr @malloc(i64 4)";
    check(
        &format!("{reused}; %s = alloca ptr; store ptr $, ptr %s; %r = load ptr, ptr %s; load i8, ptr %r"),
        "%q",
        "%p",
        "use after free",
    );
    check(&format!("{reused}; call void @free(ptr $)"), "%q", "%p", "double free");
    check("call void @free(ptr $)", "null", "@word", "malloc did not return");
}

#[test]
fn poison_and_uninitialized_bits() {
    let branch = "br i1 %c, label %b, label %b; b:";
    let stored = "store i8 %x, ptr @word; %y = load i32, ptr @word; %c = icmp eq i32 %y, 0";
    check(&format!("%x = add nsw i8 127, $; {stored}; {branch}"), "0", "1", "branch is poison");
    check(&format!("%c = select i1 $, i1 true, i1 poison; {branch}"), "true", "false", "branch is poison");
    check(&format!("%f = freeze i1 poison; %c = xor i1 %f, $; {branch}"), "%f", "undef", "uninitialized");
    let half_set = "%a = alloca i16; store i8 1, ptr %a; %x = load i16, ptr %a";
    check(&format!("{half_set}; %y = and i16 %x, $; %c = icmp ugt i16 %y, 7; {branch}"), "255", "511", "uninitialized");
    check("call void @takes(i32 $)", "4", "5", "`noundef` is poison");
}

#[test]
fn arithmetic_and_control() {
    check("udiv i200 1, $", "1", "0", "division by zero");
    check("srem <2 x i8> <i8 1, i8 -128>, <i8 1, i8 $>", "1", "-1", "overflows");
    check("br i1 $, label %a, label %b; a: unreachable; b:", "0", "1", "unreachable");
    check("call void @llvm.assume(i1 $)", "1", "0", "assumption");
    check("call void @takes($ 1)", "i32", "i64", "wrong type");
    check("call void $(i32 1)", "@takes", "@word", "no function");
}

#[test]
fn limits_and_other_ends() {
    check("br label %a; a: br i1 $, label %a, label %b; b:", "0", "1", "5000000 steps");
    check("alloca i8, i64 $", "100", "4000000000", "256 MiB");
    check("call void $", "@takes(i32 0)", "@forever()", "100000 nested calls");
    check("call void $", "@takes(i32 0)", "@abort()", "aborted");
    check("call void $", "@takes(i32 0)", "@elsewhere()", "`@elsewhere`, which is not defined");
}

#[test]
fn the_data_layout_decides() {
    let first_byte = "store i32 258, ptr @word; %b = load i8, ptr @word; %r = zext i8 %b to i32; ret i32 %r";
    assert_eq!([outcome("e", first_byte), outcome("E-p:16:16", first_byte)], ["2", "0"]);
    let lanes = "%n = bitcast <4 x i1> <i1 1, i1 1, i1 0, i1 0> to i4; %r = zext i4 %n to i32; ret i32 %r";
    assert_eq!([outcome("e", lanes), outcome("E", lanes)], ["3", "12"]);
}
