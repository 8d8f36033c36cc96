; passes: internalize<preserve-gv=main;preserve-gv=exported>,globaldce

module asm "# from_module_text"

$kept = comdat any
$dropped = comdat any

@llvm.used = appending global [1 x ptr] [ptr @marked], section "llvm.metadata"
@marked = global i32 1
@table = constant [1 x ptr] [ptr @zero]
@unused_table = constant [1 x ptr] [ptr @ping]
@exported = linkonce_odr global i32 2, comdat($kept)
@sibling = weak_odr global i32 3, comdat($kept)
@lonely = weak_odr global i32 4, comdat($dropped)
@used_alias = alias [1 x ptr], ptr @table
@unused_alias = alias i32 (), ptr @zero

declare void @abort()

define i32 @zero() { ret i32 0 }
define void @from_module_text() { ret void }
define internal void @from_inline_text() { ret void }

define void @ping() {
  call void @pong()
  ret void
}

define void @pong() {
  call void @ping()
  call void @abort()
  ret void
}

define i32 @main() {
  call void asm sideeffect "# from_inline_text", ""()
  %target = load ptr, ptr @used_alias
  %result = call i32 %target()
  ret i32 %result
}
