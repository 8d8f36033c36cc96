//! Printing parts of a module, and modules that no text could have given.

use scrimp_ir::{Global, GlobalKind, StructType, Type, Value, Variable};
use scrimp_llvm::print::{self, FunctionPrinter};

use crate::judge::{canonical, read};

const LOOP: &str = "\
; Function Attrs: nounwind
define i32 @count(i32 %limit, ptr %0) #0 {
  br label %\"the loop\"

\"the loop\":                                       ; preds = %\"the loop\", %1
  %i = phi i32 [ 0, %1 ], [ %2, %\"the loop\" ]
  %2 = add nuw i32 %i, 1
  %i.1 = icmp ult i32 %2, %limit
  br i1 %i.1, label %\"the loop\", label %3, !llvm.loop !0

3:                                                ; preds = %\"the loop\"
  ret i32 %i
}
";

fn loop_module() -> scrimp_ir::Module {
    read("loop", format!("{LOOP}attributes #0 = {{ nounwind }}\n!0 = distinct !{{!0}}\n!1 = !{{i8 1}}").as_bytes())
}

#[test]
fn text_looks_like_llvms() {
    let module = loop_module();
    let expected = format!("\n{LOOP}\nattributes #0 = {{ nounwind }}\n\n!0 = distinct !{{!0}}\n");
    assert_eq!(print::module(&module), expected);
    assert_eq!(print::function(&module, module.bodies.iter().next().unwrap()), LOOP);
}

#[test]
fn parts_of_a_function() {
    let module = loop_module();
    let func = module.bodies.iter().next().unwrap();
    let (printer, insts) = (FunctionPrinter::new(&module, func), func.all_insts().collect::<Vec<_>>());
    assert_eq!(printer.inst(insts[2]), "%2 = add nuw i32 %i, 1");
    assert_eq!(printer.operand(func.entry()), "%1");
    assert_eq!(printer.label(func.block_of(insts[1])), "\"the loop\"");
    assert_eq!(printer.typed_operand(Value::arg(1)), "ptr %0");
    assert_eq!(printer.operand(module.address(func.id)), print::global(&module, func.id));
    assert_eq!(print::constant(&module, module.ctx.int(Type::I8, 255)), "-1");
    assert_eq!(print::ty(&module.ctx, func.function_type()), "i32 (i32, ptr)");
}

#[test]
fn values_that_share_a_name_are_told_apart() {
    let mut module = loop_module();
    let func = module.bodies.iter_mut().next().unwrap();
    let sum = func.all_insts().nth(2).unwrap();
    func.set_name(sum, "i");
    assert!(canonical(print::module(&module).as_bytes()).contains("%i.1 = icmp ult i32 %i.2, %limit"));
}

#[test]
fn broken_functions_can_be_shown() {
    let mut module = loop_module();
    let func = &mut module.bodies[module.view.find("count").unwrap()];
    let insts: Vec<_> = func.all_insts().collect();
    func.detach(insts[2]);
    func.set_operands(insts[4], &[]);
    let text = print::function(&module.view, func);
    assert!(text.contains("icmp ult i32 %<badref>, %limit\n  br , !llvm.loop !0"), "{text}");
}

#[test]
fn structures_that_share_a_name_are_told_apart() {
    let mut module = read("structures", b"%s = type { i8 } %s.0 = type { i16 } @a = external global { %s, %s.0 }");
    let name = module.ctx.intern("s");
    let twin =
        module.ctx.struct_type(StructType { name: Some(name), fields: [Type::I32].into(), ..StructType::default() });
    module.add_global(Global::new(name, twin, GlobalKind::Variable(Variable::default())));
    let text = canonical(print::module(&module).as_bytes());
    assert!(text.contains("%s = type { i8 }\n%s.0 = type { i16 }\n%s.1 = type { i32 }\n"), "{text}");
    assert!(text.contains("@s = external global %s.1"), "{text}");
}

#[test]
fn metadata_forgets_removed_globals() {
    let text = b"@gone = global i8 0 !all = !{!0} !0 = !{ptr @gone, i64 ptrtoint (ptr @gone to i64), i8 1}";
    let mut module = read("removed", text);
    module.remove_global(module.find("gone").unwrap());
    assert_eq!(print::module(&module), "\n!all = !{!0}\n\n!0 = !{null, null, i8 1}\n");
}
