/* egisel: a compiler back end for AMD GCN GPUs. LLVM IR in, a code object out.
 *
 * No function prints, exits, or keeps a pointer that it was given. Any number of threads may
 * compile with one compiler at once, while none changes it. */
#ifndef EGISEL_H
#define EGISEL_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A result's status. The command line exits with the same numbers. */
enum {
  EGISEL_OK = 0,
  EGISEL_REFUSED = 1, /* The input is ill-formed or unsupported. */
  EGISEL_USAGE = 2,   /* An argument or option is wrong. */
  EGISEL_INTERNAL = 70
};

/* What egisel_compile makes. */
enum {
  EGISEL_CODE_OBJECT = 0, /* Linked, as hipModuleLoadData takes it. */
  EGISEL_OBJECT = 1,      /* A relocatable ELF object. */
  EGISEL_LISTING = 2      /* Assembly text. */
};

/* Options, rules and device libraries. */
typedef struct egisel_compiler egisel_compiler;

/* What a call gives. Neither it nor any pointer in it is ever null, and all live until
 * egisel_free_result. */
typedef struct egisel_result {
  int status;
  const char *message;       /* The error, or else the warnings, one a line. */
  size_t line, column;       /* Of an error in textual IR, from 1. Otherwise 0. */
  const unsigned char *data; /* The output, followed by a zero byte that size does not count. */
  size_t size;
  const char *statistics;    /* JSON, as `egisel compile --stats` writes it; or empty. */
} egisel_result;

const char *egisel_version(void);

egisel_compiler *egisel_new(void);

/* Sets "mcpu", "mattr", "mtriple", "O", "search" (0 or 1) or "code-object-version", as the flag of that name does.
 * The first three are checked by egisel_compile. "trust-rules", "0" or "1", is for later calls of
 * egisel_add_rules. */
egisel_result *egisel_set(egisel_compiler *compiler, const char *option, const char *value);

/* Adds a rule file, which diagnostics call `name`. Its rules are verified first, and the message
 * warns of each that is left out. */
egisel_result *egisel_add_rules(egisel_compiler *compiler, const char *name, const char *text);

/* Adds a device library, as text or bitcode, from which to take what a module only declares. */
egisel_result *egisel_add_library(egisel_compiler *compiler, const void *ir, size_t size);

/* Compiles LLVM IR, as text or bitcode. */
egisel_result *egisel_compile(const egisel_compiler *compiler, const void *ir, size_t size,
                              int output);

/* Both accept null. A result may outlive its compiler. */
void egisel_free_result(egisel_result *result);
void egisel_free(egisel_compiler *compiler);

#ifdef __cplusplus
}
#endif

#endif
