; What maths libraries and C's conversions leave behind, and fast-math in double precision.
; RUN: finish --mcpu gfx1030

target triple = "amdgcn-amd-amdhsa"

define double @fraction(double %x) {
  %whole = call double @llvm.floor(double %x)
  %part = fsub nnan double %x, %whole
  %below = call double @llvm.minnum(double %part, double 0x3FEFFFFFFFFFFFFF)
  ret double %below
}

define i32 @nibble(i32 %x) {
  %wide = sitofp i32 %x to double
  %least = call double @llvm.minnum(double %wide, double 15.0)
  %back = fptoui double %least to i32
  ret i32 %back
}

define float @between(float %x) {
  %above = call float @llvm.maxnum(float %x, float -1.0)
  %below = call float @llvm.minnum(float %above, float 4.0)
  ret float %below
}

define double @inverse_distance(double %squared) {
  %root = call afn double @llvm.sqrt(double %squared)
  %inverse = fdiv afn double 1.0, %root
  ret double %inverse
}

define <2 x double> @one_divisor(double %a, double %b, double %d) {
  %p = fdiv afn ninf double %a, %d
  %q = fdiv afn ninf double %b, %d
  %first = insertelement <2 x double> poison, double %p, i32 0
  %both = insertelement <2 x double> %first, double %q, i32 1
  ret <2 x double> %both
}

define i64 @widened_quotient(i32 %a, i32 %b) {
  %n = sext i32 %a to i64
  %d = sext i32 %b to i64
  %quotient = sdiv i64 %n, %d
  ret i64 %quotient
}

define i32 @inside(i32 %x, i32 %y, i32 %n) {
  %across = icmp slt i32 %x, %n
  %down = icmp slt i32 %y, %n
  %both = and i1 %across, %down
  %chosen = select i1 %both, i32 %x, i32 0
  ret i32 %chosen
}

define void @packed(ptr %to, <4 x i32> %words) {
  store <4 x i32> %words, ptr %to, align 1
  ret void
}
