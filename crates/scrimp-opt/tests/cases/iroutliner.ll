; passes: iroutliner
target datalayout = "e-m:e-p:64:64-i64:64-n32:64-S128"

@count = global i32 0

; These three share a region with a branch. The constant becomes a parameter, and only one had the flag.
define i32 @first(i32 %x, ptr %p) noinline {
entry:
  %a = mul i32 %x, 1000003
  %b = lshr i32 %a, 7
  %c = xor i32 %a, %b
  %d = add nuw i32 %c, 50000
  %e = mul i32 %d, 2000003
  %big = icmp ugt i32 %e, 900000000
  br i1 %big, label %note, label %join
note:
  %old = load i32, ptr %p
  %new = add i32 %old, 70001
  store i32 %new, ptr %p
  %f = lshr i32 %e, 3
  br label %join
join:
  %g = phi i32 [ %f, %note ], [ %e, %entry ]
  %h = mul i32 %g, 3000017
  ret i32 %h
}

define i32 @second(i32 %x, ptr %p) noinline {
entry:
  %a = mul i32 %x, 1000003
  %b = lshr i32 %a, 7
  %c = xor i32 %a, %b
  %d = add i32 %c, 60000
  %e = mul i32 %d, 2000003
  %big = icmp ugt i32 %e, 900000000
  br i1 %big, label %note, label %join
note:
  %old = load i32, ptr %p
  %new = add i32 %old, 70001
  store i32 %new, ptr %p
  %f = lshr i32 %e, 3
  br label %join
join:
  %g = phi i32 [ %f, %note ], [ %e, %entry ]
  %h = mul i32 %g, 3000017
  ret i32 %h
}

define i32 @third(i32 %x, ptr %p) noinline {
entry:
  %a = mul i32 %x, 1000003
  %b = lshr i32 %a, 7
  %c = xor i32 %a, %b
  %d = add i32 %c, -70000
  %e = mul i32 %d, 2000003
  %big = icmp ugt i32 %e, 900000000
  br i1 %big, label %note, label %join
note:
  %old = load i32, ptr %p
  %new = add i32 %old, 70001
  store i32 %new, ptr %p
  %f = lshr i32 %e, 3
  br label %join
join:
  %g = phi i32 [ %f, %note ], [ %e, %entry ]
  %h = mul i32 %g, 3000017
  ret i32 %h
}

; These two must keep their own code.
define i32 @in_ram(i32 %x, ptr %p) noinline section "ramcode" {
entry:
  %a = mul i32 %x, 1000003
  %b = lshr i32 %a, 7
  %c = xor i32 %a, %b
  %d = add i32 %c, 50000
  %e = mul i32 %d, 2000003
  %big = icmp ugt i32 %e, 900000000
  br i1 %big, label %note, label %join
note:
  %old = load i32, ptr %p
  %new = add i32 %old, 70001
  store i32 %new, ptr %p
  %f = lshr i32 %e, 3
  br label %join
join:
  %g = phi i32 [ %f, %note ], [ %e, %entry ]
  %h = mul i32 %g, 3000017
  ret i32 %h
}

define i32 @refusing(i32 %x, ptr %p) noinline "nooutline" {
entry:
  %a = mul i32 %x, 1000003
  %b = lshr i32 %a, 7
  %c = xor i32 %a, %b
  %d = add i32 %c, 50000
  %e = mul i32 %d, 2000003
  %big = icmp ugt i32 %e, 900000000
  br i1 %big, label %note, label %join
note:
  %old = load i32, ptr %p
  %new = add i32 %old, 70001
  store i32 %new, ptr %p
  %f = lshr i32 %e, 3
  br label %join
join:
  %g = phi i32 [ %f, %note ], [ %e, %entry ]
  %h = mul i32 %g, 3000017
  ret i32 %h
}

define i32 @main() {
  %a = call i32 @first(i32 1, ptr @count)
  %b = call i32 @second(i32 %a, ptr @count)
  %c = call i32 @third(i32 %b, ptr @count)
  %d = call i32 @in_ram(i32 %c, ptr @count)
  %e = call i32 @refusing(i32 %d, ptr @count)
  %count = load i32, ptr @count
  %total = add i32 %e, %count
  %failed = icmp ne i32 %total, 2069117675
  %status = zext i1 %failed to i32
  ret i32 %status
}
