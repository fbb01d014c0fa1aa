; A mask is uniform where the IR reads it, but not after a loop that lanes leave one by one.
; RUN: select --mcpu gfx900

define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %quads = call i32 @llvm.amdgcn.s.wqm.i32(i32 %i)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %quads
}
