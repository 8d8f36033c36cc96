; passes: inline

declare i32 @setjmp(ptr) returns_twice
declare void @keep(ptr)

define internal void @not_inlined() noinline { ret void }
define internal void @unoptimized() noinline optnone { ret void }
define internal void @bare() naked { unreachable }
define internal void @handler() "interrupt"="machine" { ret void }
define weak void @replaceable() { ret void }
define internal void @in_ram() section ".ramcode" { ret void }
define internal void @in_flash() { ret void }
define internal void @needs_more() "target-features"="+zbb" { ret void }
define internal void @other_type(i32 %x) { ret void }

define internal void @jumps_back(ptr %buffer) {
  %again = call i32 @setjmp(ptr %buffer)
  ret void
}

define internal void @variadic(...) {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  ret void
}

define internal void @labelled() {
  call void @keep(ptr blockaddress(@labelled, %place))
  br label %place
place:
  ret void
}

; Two copies would define the label twice.
define internal void @defines_name() {
  call void asm sideeffect "here: nop", ""()
  ret void
}

define void @caller(ptr %buffer) {
  call void @not_inlined()
  call void @unoptimized()
  call void @bare()
  call void @handler()
  call void @replaceable()
  call void @in_ram()
  call void @needs_more()
  call void @other_type()
  call void @jumps_back(ptr %buffer)
  call void (...) @variadic()
  call void @labelled()
  call void @defines_name()
  call void @defines_name()
  ret void
}

; These two are inlined: the section is the same, and the helper asks to become part of its caller.
define internal void @also_in_ram() section ".ramcode" { ret void }
define internal void @helper() alwaysinline { ret void }

define void @ram_caller() section ".ramcode" {
  call void @in_flash()
  call void @also_in_ram()
  call void @helper()
  ret void
}
