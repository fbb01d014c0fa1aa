; What a loop does not change is placed before it, and what only the exit reads after it.
; RUN: select --mcpu gfx900

define i32 @f(i32 %a, i32 %b, i32 inreg %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %x = phi i32 [%a, %entry], [%y, %loop]
  %k = mul i32 %a, %b
  %y = mul i32 %x, %k
  %z = sub i32 %y, %b
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret i32 %z
}
