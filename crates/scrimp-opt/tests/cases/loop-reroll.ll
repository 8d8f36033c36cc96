; passes: loop-reroll
target datalayout = "e-m:e-p:64:64-i64:64-n32:64-S128"

@sum = global i32 0

define void @put(i32 %register, i32 %value) noinline {
  %old = load i32, ptr @sum
  %scaled = mul i32 %old, 31
  %weighted = mul i32 %register, 7
  %both = add i32 %weighted, %value
  %new = add i32 %scaled, %both
  store i32 %new, ptr @sum
  ret void
}

; One argument advances evenly and the other goes into a table.
define void @settings() noinline {
  call void @put(i32 16, i32 6300)
  call void @put(i32 20, i32 -5)
  call void @put(i32 24, i32 200)
  call void @put(i32 28, i32 77)
  call void @put(i32 32, i32 1000)
  call void @put(i32 36, i32 3)
  call void @put(i32 40, i32 90)
  call void @put(i32 44, i32 4000)
  call void @put(i32 48, i32 512)
  call void @put(i32 52, i32 33)
  call void @put(i32 56, i32 7000)
  call void @put(i32 60, i32 41)
  ret void
}

; Code in a section of its own gains no table.
define void @settings_in_ram() noinline section "ramcode" {
  call void @put(i32 16, i32 6300)
  call void @put(i32 20, i32 -5)
  call void @put(i32 24, i32 200)
  call void @put(i32 28, i32 77)
  call void @put(i32 32, i32 1000)
  call void @put(i32 36, i32 3)
  call void @put(i32 40, i32 90)
  call void @put(i32 44, i32 4000)
  ret void
}

; Each step reads the last two, and one from before the last is used afterwards.
define i32 @short_memory(i32 %x) noinline {
  %v0 = load volatile i32, ptr @sum
  %v1 = load volatile i32, ptr @sum
  %m2 = mul i32 %v1, 1000003
  %s2 = xor i32 %m2, %v0
  %v2 = add i32 %s2, %x
  store volatile i32 %v2, ptr @sum
  %m3 = mul i32 %v2, 1000003
  %s3 = xor i32 %m3, %v1
  %v3 = add i32 %s3, %x
  store volatile i32 %v3, ptr @sum
  %m4 = mul i32 %v3, 1000003
  %s4 = xor i32 %m4, %v2
  %v4 = add i32 %s4, %x
  store volatile i32 %v4, ptr @sum
  %m5 = mul i32 %v4, 1000003
  %s5 = xor i32 %m5, %v3
  %v5 = add i32 %s5, %x
  store volatile i32 %v5, ptr @sum
  %m6 = mul i32 %v5, 1000003
  %s6 = xor i32 %m6, %v4
  %v6 = add i32 %s6, %x
  store volatile i32 %v6, ptr @sum
  %m7 = mul i32 %v6, 1000003
  %s7 = xor i32 %m7, %v5
  %v7 = add i32 %s7, %x
  store volatile i32 %v7, ptr @sum
  %m8 = mul i32 %v7, 1000003
  %s8 = xor i32 %m8, %v6
  %v8 = add i32 %s8, %x
  store volatile i32 %v8, ptr @sum
  %m9 = mul i32 %v8, 1000003
  %s9 = xor i32 %m9, %v7
  %v9 = add i32 %s9, %x
  store volatile i32 %v9, ptr @sum
  %r = sub i32 %v9, %v8
  ret i32 %r
}

; Seven steps back is too far for phis, so the values wait in a ring.
define i32 @long_memory(i32 %x) noinline {
  %v0 = load volatile i32, ptr @sum
  %v1 = load volatile i32, ptr @sum
  %v2 = load volatile i32, ptr @sum
  %v3 = load volatile i32, ptr @sum
  %v4 = load volatile i32, ptr @sum
  %v5 = load volatile i32, ptr @sum
  %v6 = load volatile i32, ptr @sum
  %m7 = mul i32 %v6, 1000003
  %s7 = xor i32 %m7, %v0
  %v7 = add i32 %s7, %x
  store volatile i32 %v7, ptr @sum
  %m8 = mul i32 %v7, 1000003
  %s8 = xor i32 %m8, %v1
  %v8 = add i32 %s8, %x
  store volatile i32 %v8, ptr @sum
  %m9 = mul i32 %v8, 1000003
  %s9 = xor i32 %m9, %v2
  %v9 = add i32 %s9, %x
  store volatile i32 %v9, ptr @sum
  %m10 = mul i32 %v9, 1000003
  %s10 = xor i32 %m10, %v3
  %v10 = add i32 %s10, %x
  store volatile i32 %v10, ptr @sum
  %m11 = mul i32 %v10, 1000003
  %s11 = xor i32 %m11, %v4
  %v11 = add i32 %s11, %x
  store volatile i32 %v11, ptr @sum
  %m12 = mul i32 %v11, 1000003
  %s12 = xor i32 %m12, %v5
  %v12 = add i32 %s12, %x
  store volatile i32 %v12, ptr @sum
  %m13 = mul i32 %v12, 1000003
  %s13 = xor i32 %m13, %v6
  %v13 = add i32 %s13, %x
  store volatile i32 %v13, ptr @sum
  %m14 = mul i32 %v13, 1000003
  %s14 = xor i32 %m14, %v7
  %v14 = add i32 %s14, %x
  store volatile i32 %v14, ptr @sum
  %m15 = mul i32 %v14, 1000003
  %s15 = xor i32 %m15, %v8
  %v15 = add i32 %s15, %x
  store volatile i32 %v15, ptr @sum
  %m16 = mul i32 %v15, 1000003
  %s16 = xor i32 %m16, %v9
  %v16 = add i32 %s16, %x
  store volatile i32 %v16, ptr @sum
  %m17 = mul i32 %v16, 1000003
  %s17 = xor i32 %m17, %v10
  %v17 = add i32 %s17, %x
  store volatile i32 %v17, ptr @sum
  %m18 = mul i32 %v17, 1000003
  %s18 = xor i32 %m18, %v11
  %v18 = add i32 %s18, %x
  store volatile i32 %v18, ptr @sum
  %m19 = mul i32 %v18, 1000003
  %s19 = xor i32 %m19, %v12
  %v19 = add i32 %s19, %x
  store volatile i32 %v19, ptr @sum
  %r = sub i32 %v19, %v13
  ret i32 %r
}

; The loads can wait for their turn, since the stores cannot change what they read.
define void @loads_first(ptr noalias %to, ptr %from) {
  %from1 = getelementptr i32, ptr %from, i64 1
  %x1 = load i32, ptr %from1
  %from2 = getelementptr i32, ptr %from, i64 2
  %x2 = load i32, ptr %from2
  %from3 = getelementptr i32, ptr %from, i64 3
  %x3 = load i32, ptr %from3
  %from4 = getelementptr i32, ptr %from, i64 4
  %x4 = load i32, ptr %from4
  %from5 = getelementptr i32, ptr %from, i64 5
  %x5 = load i32, ptr %from5
  %from6 = getelementptr i32, ptr %from, i64 6
  %x6 = load i32, ptr %from6
  %from7 = getelementptr i32, ptr %from, i64 7
  %x7 = load i32, ptr %from7
  %from8 = getelementptr i32, ptr %from, i64 8
  %x8 = load i32, ptr %from8
  %y1 = mul i32 %x1, 1000
  %to1 = getelementptr i32, ptr %to, i64 1
  store i32 %y1, ptr %to1
  %y2 = mul i32 %x2, 1000
  %to2 = getelementptr i32, ptr %to, i64 2
  store i32 %y2, ptr %to2
  %y3 = mul i32 %x3, 1000
  %to3 = getelementptr i32, ptr %to, i64 3
  store i32 %y3, ptr %to3
  %y4 = mul i32 %x4, 1000
  %to4 = getelementptr i32, ptr %to, i64 4
  store i32 %y4, ptr %to4
  %y5 = mul i32 %x5, 1000
  %to5 = getelementptr i32, ptr %to, i64 5
  store i32 %y5, ptr %to5
  %y6 = mul i32 %x6, 1000
  %to6 = getelementptr i32, ptr %to, i64 6
  store i32 %y6, ptr %to6
  %y7 = mul i32 %x7, 1000
  %to7 = getelementptr i32, ptr %to, i64 7
  store i32 %y7, ptr %to7
  %y8 = mul i32 %x8, 1000
  %to8 = getelementptr i32, ptr %to, i64 8
  store i32 %y8, ptr %to8
  ret void
}

; Here they can.
define void @loads_first_overlapping(ptr %to, ptr %from) {
  %from1 = getelementptr i32, ptr %from, i64 1
  %x1 = load i32, ptr %from1
  %from2 = getelementptr i32, ptr %from, i64 2
  %x2 = load i32, ptr %from2
  %from3 = getelementptr i32, ptr %from, i64 3
  %x3 = load i32, ptr %from3
  %from4 = getelementptr i32, ptr %from, i64 4
  %x4 = load i32, ptr %from4
  %from5 = getelementptr i32, ptr %from, i64 5
  %x5 = load i32, ptr %from5
  %from6 = getelementptr i32, ptr %from, i64 6
  %x6 = load i32, ptr %from6
  %from7 = getelementptr i32, ptr %from, i64 7
  %x7 = load i32, ptr %from7
  %from8 = getelementptr i32, ptr %from, i64 8
  %x8 = load i32, ptr %from8
  %y1 = mul i32 %x1, 1000
  %to1 = getelementptr i32, ptr %to, i64 1
  store i32 %y1, ptr %to1
  %y2 = mul i32 %x2, 1000
  %to2 = getelementptr i32, ptr %to, i64 2
  store i32 %y2, ptr %to2
  %y3 = mul i32 %x3, 1000
  %to3 = getelementptr i32, ptr %to, i64 3
  store i32 %y3, ptr %to3
  %y4 = mul i32 %x4, 1000
  %to4 = getelementptr i32, ptr %to, i64 4
  store i32 %y4, ptr %to4
  %y5 = mul i32 %x5, 1000
  %to5 = getelementptr i32, ptr %to, i64 5
  store i32 %y5, ptr %to5
  %y6 = mul i32 %x6, 1000
  %to6 = getelementptr i32, ptr %to, i64 6
  store i32 %y6, ptr %to6
  %y7 = mul i32 %x7, 1000
  %to7 = getelementptr i32, ptr %to, i64 7
  store i32 %y7, ptr %to7
  %y8 = mul i32 %x8, 1000
  %to8 = getelementptr i32, ptr %to, i64 8
  store i32 %y8, ptr %to8
  ret void
}

; The second operands follow no rule.
define i32 @unrelated(i32 %a, i32 %b, i32 %c, i32 %d) noinline {
  call void @put(i32 1000000, i32 %a)
  call void @put(i32 1000000, i32 %c)
  call void @put(i32 1000000, i32 %b)
  call void @put(i32 1000000, i32 %d)
  call void @put(i32 1000000, i32 %c)
  call void @put(i32 1000000, i32 %a)
  ret i32 0
}

define i32 @main() {
  call void @settings()
  call void @settings_in_ram()
  %sum = load i32, ptr @sum
  %short = call i32 @short_memory(i32 5)
  %long = call i32 @long_memory(i32 9)
  %wrong.sum = xor i32 %sum, 1362061908
  %wrong.short = xor i32 %short, 2071893103
  %wrong.long = xor i32 %long, -761993383
  %either = or i32 %wrong.sum, %wrong.short
  %any = or i32 %either, %wrong.long
  %failed = icmp ne i32 %any, 0
  %status = zext i1 %failed to i32
  ret i32 %status
}
