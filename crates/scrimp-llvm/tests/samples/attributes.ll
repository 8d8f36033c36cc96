; Attributes with each form of argument.
%big = type { [8 x i32] }

declare zeroext range(i8 -3, 7) i8 @values(i8 signext noundef, i32 inreg, i128 range(i128 1, 0), float nofpclass(nan ninf sub), double nofpclass(1023), i32 "key"="value" "flag")
declare noalias nonnull align 16 dereferenceable_or_null(8) ptr @pointers(ptr align(4), ptr byval(%big), ptr byref(i32), ptr dereferenceable(4) readonly nofree, ptr writable writeonly dead_on_unwind initializes((-4, 0), (8, 12)), ptr readnone dead_on_return, ptr alignstack(8) nest)
declare void @captures(ptr captures(none), ptr captures(address), ptr captures(address_is_null, read_provenance), ptr captures(ret: address, provenance), ptr captures(address, ret: address, provenance), ptr nocapture)
declare swiftcc ptr @swift(ptr swiftself returned, ptr swifterror, ptr swiftasync)
declare void @on_stack(ptr sret(%big), ptr inalloca(%big))
declare ptr @allocate(i32 allocalign, i32, ptr allocptr) allockind("realloc,zeroed,aligned") allocsize(1) "alloc-family"="mine"
declare ptr @allocate_many(i32, i32) allocsize(0, 1) uwtable(sync) vscale_range(2)
declare void @no_memory() memory(none) uwtable vscale_range(1, 0) alignstack(16)
declare void @some_memory() memory(read, argmem: readwrite, inaccessiblemem: none, errnomem: write)
declare void @own_memory() memory(argmem: write, target_mem0: read, target_mem1: readwrite)
declare void @old_none() readnone
declare void @old_arguments() argmemonly readonly
declare void @old_hidden() inaccessiblememonly writeonly
declare void @old_both() inaccessiblemem_or_argmemonly
declare void @groups() #1 cold #2

define void @calls(ptr %p) #3 {
  call void @no_memory() #1
  call void @no_memory() nounwind "a\22b"="c\0Ad"
  %r = call noundef align 8 ptr @allocate_many(i32 noundef 1, i32 2) builtin
  call void asm "", "=*m"(ptr elementtype(i32) %p)
  ret void
}

attributes #1 = { nounwind willreturn mustprogress nocallback nosync norecurse }
attributes #2 = { alignstack=8 noreturn nomerge noduplicate convergent returns_twice "target-cpu"="generic" }
attributes #3 = { align=32 noinline optnone sanitize_address sspstrong shadowcallstack nocf_check noredzone null_pointer_is_valid }
