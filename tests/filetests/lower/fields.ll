; A byte that is read back from a promoted word comes straight from where it was.
; RUN: select --mcpu gfx900

define i32 @second_byte(i8 %a, i8 %b, i16 %c) {
  %slot = alloca i32, addrspace(5)
  %at1 = getelementptr i8, ptr addrspace(5) %slot, i32 1
  %at2 = getelementptr i8, ptr addrspace(5) %slot, i32 2
  store i8 %a, ptr addrspace(5) %slot
  store i8 %b, ptr addrspace(5) %at1
  store i16 %c, ptr addrspace(5) %at2
  %word = load i32, ptr addrspace(5) %slot
  %down = lshr i32 %word, 8
  %byte = and i32 %down, 255
  ret i32 %byte
}
