; passes: dot-cfg,dot-cfg<svg>,dot-dom-only,dot-post-dom
; Names are text in every format, and no path in a file's name.
define i32 @"../<script>&amp;\22"(i32 %x) {
entry:
  switch i32 %x, label %"</svg>" [
    i32 1, label %loop
    i32 2, label %loop
  ]
loop:
  %again = icmp eq i32 %x, 7
  br i1 %again, label %loop, label %"</svg>"
"</svg>":
  ret i32 %x
}
