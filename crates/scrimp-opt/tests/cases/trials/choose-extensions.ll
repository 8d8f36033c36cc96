; passes: choose-extensions

@byte = global i8 1

define internal void @put(i8 zeroext %value) {
  store i8 %value, ptr @byte
  ret void
}

; Others may call this one.
define void @put_visibly(i8 zeroext %value) {
  store i8 %value, ptr @byte
  ret void
}

define i32 @main() {
  call void @put_visibly(i8 zeroext 2)
  call void @put(i8 zeroext 0)
  %byte = load i8, ptr @byte
  %result = zext i8 %byte to i32
  ret i32 %result
}
