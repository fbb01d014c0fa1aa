/* What the header promises of errors, rules, libraries and threads. */
#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "egisel.h"

static const char CALLER[] = "declare i32 @f(i32)\n"
                             "define i32 @g(i32 %x) {\n"
                             "  %y = call i32 @f(i32 %x)\n"
                             "  ret i32 %y\n"
                             "}";
static const char LIBRARY[] = "define i32 @f(i32 %x) { %y = xor i32 %x, 4660 ret i32 %y }";

static void expect(egisel_result *result, int status, const char *message) {
  assert(result->status == status && strstr(result->message, message));
  egisel_free_result(result);
}

static void *compile(void *compiler) {
  return egisel_compile(compiler, CALLER, strlen(CALLER), EGISEL_LISTING);
}

int main(void) {
  egisel_compiler *compiler = egisel_new();
  assert(strchr(egisel_version(), '.'));
  expect(compile(NULL), EGISEL_USAGE, "`compiler` is null");
  expect(compile(compiler), EGISEL_USAGE, "no processor");
  expect(egisel_set(compiler, "cpu", "gfx900"), EGISEL_USAGE, "no option `cpu`");
  expect(egisel_set(compiler, "O", "4"), EGISEL_USAGE, "cannot be `4`");
  expect(egisel_set(compiler, "mcpu", NULL), EGISEL_USAGE, "`value` is null");
  expect(egisel_set(compiler, "mcpu", "gfx900"), EGISEL_OK, "");
  expect(egisel_compile(compiler, NULL, 1, EGISEL_OBJECT), EGISEL_USAGE, "`ir` is null");
  expect(egisel_compile(compiler, "", 0, 9), EGISEL_USAGE, "no output 9");
  expect(egisel_add_library(compiler, "BC\xc0\xde", 4), EGISEL_REFUSED, "invalid bitcode");
  expect(egisel_add_rules(compiler, "my.rules", "(version 1) (equal bad (add.32 ?a ?b) ?a)"),
         EGISEL_REFUSED, "my.rules");
  expect(egisel_add_rules(compiler, "my.rules", "(version 1) (equal good (xor.32 (xor ?a ?b) ?b) ?a)"),
         EGISEL_OK, "");

  egisel_result *refusal = egisel_compile(compiler, "\n  nonsense", 11, EGISEL_LISTING);
  assert(refusal->line == 2 && refusal->column == 3 && refusal->size == 0);
  expect(refusal, EGISEL_REFUSED, "nonsense");

  expect(egisel_add_library(compiler, LIBRARY, strlen(LIBRARY)), EGISEL_OK, "");
  egisel_result *first = compile(compiler);
  assert(strstr((const char *)first->data, "0x1234") && strstr(first->statistics, "\"vgprs\""));
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) assert(pthread_create(&threads[i], NULL, compile, compiler) == 0);
  for (int i = 0; i < 4; i++) {
    void *joined;
    pthread_join(threads[i], &joined);
    egisel_result *result = joined;
    assert(result->size == first->size && memcmp(result->data, first->data, first->size) == 0);
    egisel_free_result(result);
  }
  egisel_free(compiler);
  expect(first, EGISEL_OK, "");
  egisel_free(NULL);
  egisel_free_result(NULL);
}
