; Each body takes its call's place, with the call's arguments, and keeps the source's order.
; RUN: legalize --mcpu gfx900
; RUN: inline --mcpu gfx900
; RUN: lower --mcpu gfx900

define internal i32 @inner(i32 %x, i1 %double) alwaysinline {
  br i1 %double, label %twice, label %once
twice:
  %sum = add i32 %x, %x
  ret i32 %sum
once:
  ret i32 %x
}

define internal i32 @outer(ptr addrspace(3) %p, i32 %x) alwaysinline {
  %y = call i32 @inner(i32 %x, i1 true)
  store i32 %y, ptr addrspace(3) %p
  ret i32 %y
}

define i32 @root(ptr addrspace(3) %p, i32 %x) {
  %y = call i32 @outer(ptr addrspace(3) %p, i32 %x)
  %z = xor i32 %x, 5
  %r = mul i32 %y, %z
  ret i32 %r
}
