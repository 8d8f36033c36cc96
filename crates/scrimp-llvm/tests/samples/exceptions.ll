; Exception handling, with landing pads and with funclets.
; LLVM takes this layout as it stands, though in bitcode it would upgrade it.
target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@type = external constant ptr

declare i32 @personality(...)
declare i32 @__CxxFrameHandler3(...)
declare i32 @risky(i32)

define i32 @landing() personality ptr @personality {
  %result = invoke fastcc noundef i32 @risky(i32 signext 1) cold [ "deopt"(i32 1) ] to label %again unwind label %pad
again:
  invoke void asm unwind "call risky", ""() to label %fine unwind label %cleanup
fine:
  ret i32 %result
pad:
  %caught = landingpad { ptr, i32 } catch ptr @type catch ptr null filter [1 x ptr] [ptr @type] filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
cleanup:
  %passing = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %passing
}

define void @token() personality ptr @personality {
  invoke i32 @risky(i32 1) to label %2 unwind label %3
2:
  ret void
3:
  landingpad token cleanup
  ret void
}

define void @funclets() personality ptr @__CxxFrameHandler3 {
  %a = invoke i32 @risky(i32 1) to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %first, label %second] unwind label %outer
first:
  %pad = catchpad within %switch [ptr @type, i32 0, ptr null]
  %b = invoke i32 @risky(i32 2) [ "funclet"(token %pad) ] to label %leave unwind label %inner
inner:
  %nested = cleanuppad within %pad []
  cleanupret from %nested unwind label %outer
leave:
  catchret from %pad to label %done
second:
  %all = catchpad within %switch []
  catchret from %all to label %done
outer:
  %last = catchswitch within none [label %third] unwind to caller
third:
  %any = catchpad within %last []
  %c = invoke i32 @risky(i32 3) [ "funclet"(token %any) ] to label %stuck unwind label %final
stuck:
  unreachable
final:
  %end = cleanuppad within %any [i32 1]
  cleanupret from %end unwind to caller
done:
  ret void
}
