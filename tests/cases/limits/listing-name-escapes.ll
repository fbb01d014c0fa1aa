; llvm-mc must assemble the listing to the same symbols as the object has. It does not decode an
; octal escape in a quoted symbol.
target triple = "amdgcn-amd-amdhsa"

define void @"a\09b"() {
  ret void
}
