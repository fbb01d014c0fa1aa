/* Compiles a kernel from memory, and writes its code object to standard output. */
#include <stdio.h>
#include <string.h>

#include "egisel.h"

static const char IR[] =
    "define amdgpu_kernel void @answer(ptr addrspace(1) %out) {\n"
    "  store i32 42, ptr addrspace(1) %out\n"
    "  ret void\n"
    "}\n";

int main(int argc, char **argv) {
  egisel_compiler *compiler = egisel_new();
  egisel_free_result(egisel_set(compiler, "mcpu", argc > 1 ? argv[1] : "gfx900"));

  egisel_result *result = egisel_compile(compiler, IR, strlen(IR), EGISEL_CODE_OBJECT);
  int status = result->status;
  if (status == EGISEL_OK) {
    fwrite(result->data, 1, result->size, stdout);
  } else {
    fprintf(stderr, "error: %s\n", result->message);
  }
  egisel_free_result(result);
  egisel_free(compiler);
  return status;
}
