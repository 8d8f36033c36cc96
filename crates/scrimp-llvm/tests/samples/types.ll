; Every kind of type. /* Block comments too: */
/* a { stray " bracket
*/
%pair = type { i32, %later }
%later = type <{ i8, [2 x <4 x float>] }>
%empty = type {}
%hidden = type opaque
%"odd \22name\22" = type { ptr addrspace(3) }
%0 = type { i1 }
%1 = type { %0, i65 }
%alias = type [3 x i16]

@a = external global %pair
@b = external global %empty
@c = external global %hidden
@d = external global %"odd \22name\22"
@e = external global %1
@f = external global %alias
@g = external global { <{}>, {}, [0 x i8388608], [2x <4x i8>] }

declare void @floats(half, bfloat, float, double, x86_fp80, fp128, ppc_fp128)
declare <vscale x 2 x ptr> @scalable(<vscale x 4 x i32>, ...)
declare void @only_varargs(...)
declare target("spirv.Image", float, void, 1, 0) @special(target("aarch64.svcount"), target("tag", 7))
declare token @llvm.call.preallocated.setup(i32)
declare x86_amx @llvm.x86.tilezero.internal(i16, i16)
