; The residuals of this quotient are denormal unless the operands are raised.
define amdgpu_kernel void @divide(ptr addrspace(1) %out, ptr addrspace(1) %in) #0 {
  %pair = load <2 x double>, ptr addrspace(1) %in
  %a = extractelement <2 x double> %pair, i32 0
  %b = extractelement <2 x double> %pair, i32 1
  %quotient = fdiv double %a, %b
  store double %quotient, ptr addrspace(1) %out
  ret void
}

attributes #0 = { "denormal-fp-math"="preserve-sign,preserve-sign" }
