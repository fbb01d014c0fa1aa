// Needs no header, so that it builds with `-nogpuinc -nogpulib`.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

__attribute__((device)) float twice(float x)
#ifdef APART
    ;
#else
{
  return x + x;
}
#endif

extern "C" __attribute__((global)) void scale(float *values) {
  static __attribute__((shared)) float shared[4];
  unsigned i = __builtin_amdgcn_workitem_id_x();
  shared[i] = twice(values[i]);
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  values[i] = shared[3 - i];
#if defined(UNSUPPORTED) && defined(__HIP_DEVICE_COMPILE__)
  asm volatile(".macro nothing\n.endm");
#endif
}
