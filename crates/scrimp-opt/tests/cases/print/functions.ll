; passes: print<function-info>,print<callgraph>,print<def-use>,dot-callgraph
@handler = global ptr @odd
declare void @outside()

define i32 @even(i32 %n) {
  %result = call i32 @odd(i32 %n)
  %twice = add i32 %result, %result
  ret i32 %twice
}

define i32 @odd(i32 %n) {
  %result = call i32 @even(i32 %n)
  ret i32 %result
}

define void @log(ptr %callback, ...) noinline optnone {
  call void %callback()
  call void @outside()
  br label %more
more:
  call i32 @even(i32 1)
  call i32 @even(i32 2)
  ret void
}
