//! What the verifier refuses. It is tested here because its inputs are easiest to write as text.

use scrimp_ir::{
    BinOp, CastOp, Context, Fault, Flags, Function, Inst, Module, Op, Position, Type, Value, verify_function,
    verify_module,
};

use crate::judge::read;

fn message(text: &str) -> String {
    let module = scrimp_llvm::read(&Context::new(), text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"));
    verify_module(&module).expect_err(text).to_string()
}

#[test]
fn an_error_names_the_function_the_block_and_the_instruction() {
    let text = "define i32 @f() {\nstart:\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  ret i32 %a\n}";
    assert_eq!(
        message(text),
        "in @f, block %start, instruction %a (`add`): operand 0 is not defined on every path to here"
    );
}

#[test]
fn faults_in_bodies() {
    for (body, cause) in [
        ("br i1 %c, label %a, label %b a: %v = add i32 1, 1 br label %b b: ret i32 %v", "not defined on every path"),
        ("%v = add i32 %v, 1 ret i32 %v", "not defined on every path"),
        ("br label %entry", "jump to the entry"),
        ("br i1 %c, label %a, label %a a: %v = phi i32 [1, %entry] ret i32 %v", "one entry for each edge"),
        ("br label %a a: %v = phi i32 [1, %a] ret i32 %v", "one entry for each edge"),
        ("br i1 %c, label %a, label %a a: %v = phi i32 [1, %entry], [2, %entry] ret i32 %v", "different values"),
        ("br label %a a: %u = add i32 1, 1 %v = phi i32 [1, %entry] ret i32 %v", "phis must come first"),
        ("switch i32 0, label %a [i32 1, label %a i32 1, label %a] a: ret i32 0", "two cases"),
        ("br label %a a: %v = landingpad i32 cleanup ret i32 %v", "reached by unwinding"),
        (
            "%v = invoke i32 @f(i1 %c, ptr %p) to label %a unwind label %b a: ret i32 0 b: %l = landingpad i32 cleanup ret i32 %v",
            "every path",
        ),
        (
            "%v = invoke i32 @f(i1 %c, ptr %p) to label %a unwind label %b a: ret i32 0 b: %w = phi i32 [%v, %entry] %l = landingpad i32 cleanup ret i32 0",
            "every path",
        ),
        ("%v = load atomic i24, ptr %p acquire, align 4 ret i32 0", "2^n bytes"),
        ("%v = call i32 @llvm.ctlz.i32(i32 1, i1 %c) ret i32 %v", "operand 2 must be a constant"),
        ("%v = call i32 @llvm.smax.i32(i32 1, i8 1) ret i32 %v", "signature of `llvm.smax`"),
        ("%v = call i8 @llvm.bswap.i8(i8 1) ret i32 0", "signature of `llvm.bswap`"),
        ("%v = call i32 asm \"\", \"=r,r\"() ret i32 %v", "constraints"),
        ("%v = call i32 @f(i1 byval(i8) %c, ptr %p) ret i32 %v", "`byval`"),
    ] {
        let found = message(&format!("define i32 @f(i1 %c, ptr %p) personality ptr null {{ entry: {body} }}"));
        assert!(found.contains(cause), "{body}: {found}");
    }
}

#[test]
fn faults_outside_bodies() {
    for (text, cause) in [
        ("@a = alias i8, ptr @b\n@b = alias i8, getelementptr (i8, ptr @a, i32 1)", "leads back to itself"),
        ("@a = alias i8, ptr @b\n@b = external global i8", "within a definition"),
        ("@a = common global i8 1", "must be zero"),
        ("@a = appending global i8 1", "only arrays"),
        ("define void @llvm.trap() { ret void }", "cannot be defined"),
        ("!0 = distinct !DILocation(line: 1, scope: !1, inlinedAt: !0)\n!1 = !{}", "within itself"),
        ("!0 = distinct !DILexicalBlock(scope: !0)", "within itself"),
    ] {
        let found = message(text);
        assert!(found.contains(cause), "{text}: {found}");
    }
}

const SOUND: &str = "@g = global i32 0
    define i32 @f(i32 %x, ptr %p) {
      %sum = add i32 %x, 1
      store i32 %sum, ptr @g
      ret i32 %sum
    }";

/// Faults that only a pass can make.
#[test]
fn faults_of_edits() {
    type Edit = fn(&mut Function, [Inst; 3]);
    let edits: [(Edit, Fault); 10] = [
        (|func, [add, ..]| func.truncate_operands(add, 1), Fault::OperandCount("add", 1)),
        (|func, [add, ..]| func.set_operand(add, 0, Value::arg(1)), Fault::Operand(0, "an integer")),
        (|func, [add, ..]| func.set_operand(add, 1, func.entry()), Fault::Operand(1, "a value")),
        (|func, [add, ..]| func.set_type(add, Type::I8), Fault::Result("of the operand's type")),
        (|func, [add, ..]| func.set_op(add, Op::Binary(BinOp::FAdd)), Fault::Operand(0, "a float")),
        (|func, [add, ..]| func.set_flags(add, Flags::EXACT), Fault::Flags("add", Flags::EXACT)),
        (|func, [add, ..]| func.detach(add), Fault::Erased(0)),
        (|func, [.., ret]| func.erase(ret), Fault::Shape("the block does not end in a terminator")),
        (|func, [.., ret]| func.set_operand(ret, 0, Value::arg(1)), Fault::Operand(0, "of the function's result type")),
        (
            |func, [add, ..]| {
                let cast = func.create_inst(Op::Cast(CastOp::ZExt), Type::I8, &[add.into()]);
                func.place(cast, Position::After(add));
            },
            Fault::Cast("zext"),
        ),
    ];
    let module = read("sound", SOUND.as_bytes());
    for (edit, fault) in edits {
        let mut func = module.bodies[module.find("f").unwrap()].clone();
        let insts = func.all_insts().collect::<Vec<_>>().try_into().unwrap();
        edit(&mut func, insts);
        assert_eq!(verify_function(&func, &module).unwrap_err().cause, fault);
    }
}

#[test]
fn faults_of_edits_to_globals() {
    let after = |edit: fn(&mut Module, scrimp_ir::GlobalId)| {
        let mut module = read("sound", SOUND.as_bytes());
        let variable = module.find("g").unwrap();
        edit(&mut module, variable);
        verify_module(&module).unwrap_err().cause
    };
    assert_eq!(after(|module, id| _ = module.remove_global(id)), Fault::MissingGlobal);
    assert_eq!(
        after(|module, id| module[id].value_type = Type::I8),
        Fault::Global("the initializer does not have the variable's type")
    );
}
