/* Runs matmul.hsaco through HIP's module API. It needs ROCm and a GPU, and has never run on one.
 *
 *   cc -D__HIP_PLATFORM_AMD__ -I/opt/rocm/include host.c -L/opt/rocm/lib -lamdhip64 -o host */
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hipError_t error) {
  if (error != hipSuccess) {
    fprintf(stderr, "%s\n", hipGetErrorString(error));
    exit(1);
  }
}

int main(void) {
  float matrices[3][4] = {{0}, {1, 2, 3, 4}, {5, 6, 7, 8}};
  unsigned n = 2;
  void *buffers[3];
  for (int i = 0; i < 3; i++) {
    check(hipMalloc(&buffers[i], sizeof matrices[i]));
    check(hipMemcpy(buffers[i], matrices[i], sizeof matrices[i], hipMemcpyHostToDevice));
  }

  hipModule_t module;
  hipFunction_t kernel;
  check(hipModuleLoad(&module, "matmul.hsaco"));
  check(hipModuleGetFunction(&kernel, module, "matmul"));
  void *arguments[] = {&buffers[0], &buffers[1], &buffers[2], &n};
  check(hipModuleLaunchKernel(kernel, 1, 1, 1, 8, 8, 1, 0, NULL, arguments, NULL));

  float *product = matrices[0];
  check(hipMemcpy(product, buffers[0], sizeof matrices[0], hipMemcpyDeviceToHost));
  printf("%g %g %g %g\n", product[0], product[1], product[2], product[3]); /* 19 22 43 50 */
  return 0;
}
