; passes: globalopt,globaldce

@table = internal global [2 x i32] [i32 1, i32 2]
@zeros = internal global [100 x i32] zeroinitializer
@log = internal global [4 x i32] zeroinitializer
; The first field never changes, the second is never read, and the third is all that stays.
@state = internal global { i32, i32, i32, [16 x i32] } { i32 7, i32 0, i32 1, [16 x i32] zeroinitializer }
@scratch = internal global i32 0
@callback = internal global ptr null
@second_name = internal alias i32 (), ptr @three
; These stay as they are.
@device = internal global i32 0
@kept_over_reset = internal global i32 0, section ".noinit"
@loaded = internal externally_initialized global i32 0
@leaked = internal global i32 0
@read_from_ram = internal global [2 x i32] [i32 0, i32 1]
@counter = internal global i32 0
@default_handler = weak alias i32 (), ptr @three

define internal i32 @three() { ret i32 3 }

define internal void @set(ptr %p) {
  store i32 4, ptr %p
  ret void
}

define i32 @in_ram(i32 %i) section ".ramcode" {
  %place = getelementptr i32, ptr @read_from_ram, i32 %i
  %value = load i32, ptr %place
  ret i32 %value
}

define i32 @count() norecurse {
  %old = load i32, ptr @counter
  %new = add i32 %old, 1
  store i32 %new, ptr @counter
  ret i32 %new
}

define i32 @main() norecurse {
  %one = call i32 @count()
  %entry = getelementptr i32, ptr @table, i32 %one
  %two = load i32, ptr %entry
  %blank = getelementptr i32, ptr @zeros, i32 %one
  %zero = load i32, ptr %blank
  %line = getelementptr i32, ptr @log, i32 %one
  store i32 %two, ptr %line
  %seven = load i32, ptr @state
  store i32 %two, ptr getelementptr (i8, ptr @state, i32 4)
  %initial = load i32, ptr getelementptr (i8, ptr @state, i32 8)
  store i32 %two, ptr getelementptr (i8, ptr @state, i32 8)
  store i32 %initial, ptr @scratch
  %back = load i32, ptr @scratch
  store ptr @three, ptr @callback
  %target = load ptr, ptr @callback
  %called = call i32 %target()
  %aliased = call i32 @second_name()
  %default = call i32 @default_handler()
  %polled = load volatile i32, ptr @device
  %survivor = load i32, ptr @kept_over_reset
  %given = load i32, ptr @loaded
  call void @set(ptr @leaked)
  %four = load i32, ptr @leaked
  %s1 = add i32 %two, %zero
  %s2 = add i32 %s1, %seven
  %s3 = add i32 %s2, %back
  %s4 = add i32 %s3, %called
  %s5 = add i32 %s4, %aliased
  %s6 = add i32 %s5, %four
  %result = sub i32 %s6, 20
  ret i32 %result
}

define void @forget_callback() {
  store ptr null, ptr @callback
  ret void
}
