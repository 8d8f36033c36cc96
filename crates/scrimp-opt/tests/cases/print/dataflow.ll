; passes: print<available-exprs>,print<liveness>,print<reaching-defs>
; int f(int c, int d) { int a = c + d; if (a > 0) c = a * d; else a = d + c; while (a) a = a - 1; return c + d; }
define i32 @textbook(i32 %c, i32 %d) {
entry:
  %c.addr = alloca i32
  %d.addr = alloca i32
  %a = alloca i32
  store i32 %c, ptr %c.addr
  store i32 %d, ptr %d.addr
  %0 = load i32, ptr %c.addr
  %1 = load i32, ptr %d.addr
  %add = add i32 %0, %1
  store i32 %add, ptr %a
  %2 = load i32, ptr %a
  %cmp = icmp sgt i32 %2, 0
  br i1 %cmp, label %then, label %else
then:
  %3 = load i32, ptr %a
  %4 = load i32, ptr %d.addr
  %mul = mul i32 %3, %4
  store i32 %mul, ptr %c.addr
  br label %test
else:
  %5 = load i32, ptr %d.addr
  %6 = load i32, ptr %c.addr
  %add1 = add i32 %5, %6
  store i32 %add1, ptr %a
  br label %test
test:
  %7 = load i32, ptr %a
  %more = icmp ne i32 %7, 0
  br i1 %more, label %body, label %end
body:
  %8 = load i32, ptr %a
  %sub = sub i32 %8, 1
  store i32 %sub, ptr %a
  br label %test
end:
  %9 = load i32, ptr %c.addr
  %10 = load i32, ptr %d.addr
  %add2 = add i32 %9, %10
  ret i32 %add2
}

@total = global i32 0
declare void @touch(ptr)

; The call may read and change `shared` and the global, but not `own`.
define void @escapes() {
entry:
  %shared = alloca i32
  %own = alloca i32
  store i32 1, ptr %shared
  store i32 2, ptr %own
  %0 = load i32, ptr %shared
  %1 = load i32, ptr %own
  %a = add i32 %0, %1
  %b = mul i32 %1, 3
  store i32 %a, ptr @total
  br label %call
call:
  call void @touch(ptr %shared)
  ret void
}

; A phi reads its operand at the end of the predecessor only.
define i32 @ssa(i32 %n) {
entry:
  %start = add i32 %n, 1
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %next = add i32 %i, %n
  %again = icmp ult i32 %next, 100
  br i1 %again, label %loop, label %end
end:
  ret i32 %i
}
