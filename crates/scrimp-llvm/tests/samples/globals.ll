; Every property of a module and its globals.
source_filename = "dir\\na\22me.c"
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-unknown-elf"

module asm ".globl start"
module asm ""
module asm "start:\0A\09nop"

$group = comdat any
$own = comdat largest
$"two words" = comdat nodeduplicate
$same = comdat samesize
$exact = comdat exactmatch

@0 = private unnamed_addr constant i8 1
@own = linkonce_odr global i32 0, comdat, align 8
@member = weak_odr hidden global i32 0, section ".data.x", partition "part", comdat($group), align 4, !note !0, !note !1
@spaced = weak protected global i8 0, comdat($"two words")
@sized = linkonce global i8 0, comdat($same)
@matched = linkonce dso_local local_unnamed_addr global i8 0, comdat($exact)
@common = common global i32 0
@list = appending global [1 x ptr] [ptr @0]
@optional = extern_weak hidden global i32
@copy = available_externally constant i32 5
@imported = external dllimport global i32
@exported = dllexport global i32 0
@tls = thread_local global i32 0
@tls.ld = internal thread_local(localdynamic) global i32 0
@tls.ie = external thread_local(initialexec) global i32
@tls.le = thread_local(localexec) addrspace(1) externally_initialized global i32 0
@model = global i32 0, code_model "large"
@unchecked = global i32 0, no_sanitize_address, no_sanitize_hwaddress
@checked = global i32 0, sanitize_memtag, sanitize_address_dyninit
@pragma = global i32 0, align 4 #0
@"\01quoted name\FF" = global i8 0
@"1digit" = global i8 0
@$dollar = global i8 0

@other = weak unnamed_addr alias i32, ptr @own, partition "part"
@1 = internal alias i8, getelementptr (i8, ptr @common, i32 1)
@tls.alias = thread_local alias i32, ptr addrspace(1) @tls.le
@chosen = dso_local ifunc void (), ptr @2

define internal ptr @2() {
  ret ptr @1
}

declare !note !0 extern_weak fastcc void @declared(i32 %named) unnamed_addr addrspace(1)

define linkonce_odr hidden cc 77 void @everything(i32, i32 %named, i32 %5) local_unnamed_addr nounwind section ".fast" partition "part" comdat($group) align 16 gc "shadow-stack" prefix i32 1 prologue [2 x i8] c"\EB\00" personality ptr @2 !note !1 {
  ret void
}

declare cc 1000 void @numbered_convention()
declare riscv_vls_cc(256) void @vector_convention()
declare preserve_mostcc void @named_convention()
define void @one_line() { ret void } define void @same_line() align 4 { unreachable }

attributes #0 = { "bss-section"=".mine" }

!0 = !{}
!1 = !{i32 1}
