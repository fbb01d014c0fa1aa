// A HIP kernel. It names the compiler's own attributes and built-ins, so it needs no ROCm headers.

extern "C" __attribute__((global)) void scale(float *values, float factor, unsigned count) {
  unsigned index = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
                   __builtin_amdgcn_workitem_id_x();
  if (index < count) values[index] *= factor;
}
