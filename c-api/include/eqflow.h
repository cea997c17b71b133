/* The C interface of eqflow. Link with libeqflow_c, which needs no LLVM.
 *
 * Any thread may call it. It prints nothing, and no panic leaves it. Texts are UTF-8 and end with a 0. */
#ifndef EQFLOW_H
#define EQFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  EQFLOW_WARNING, /* A function or the whole module was left as it is. */
  EQFLOW_APPLIED, /* A remark on a rewrite that was made, */
  EQFLOW_MISSED,  /* and on one that was not. */
  EQFLOW_NOTE     /* What --stats prints. */
} eqflow_severity;

typedef struct {
  eqflow_severity severity;
  const char *rule; /* Empty unless it is a remark. */
  const char *text;
  /* Among the input's function definitions, and among that one's blocks, from 0. SIZE_MAX if it is about none. */
  size_t function, block;
} eqflow_message;

typedef struct {
  bool changed;
  bool legal; /* It has the form that the target needs. If not, the compiler has to give it that. */
} eqflow_function;

typedef struct {
  const char *error; /* NULL, or what is wrong with the options. Then the rest is empty. */
  const uint8_t *module;
  size_t module_size;
  const eqflow_function *functions; /* One for each definition, or none if the module could not be read. */
  size_t function_count;
  const eqflow_message *messages;
  size_t message_count;
} eqflow_result;

/* Optimises a module: LLVM IR as text, or SPIR-V. `options` holds the flags of `eqflow opt`, and `name` stands for the
 * module in messages. The result is never NULL. */
eqflow_result *eqflow_optimise(const char *options, const char *name, const uint8_t *module, size_t size, bool remarks);

/* Whether the options ask for anything to be done to code for this triple, so that a compiler can save itself the work
 * of printing a module. If they are wrong it says true, and eqflow_optimise says why. */
bool eqflow_concerns(const char *options, const char *triple);

/* Only reads the options and the rule files that they name. The result is empty, but for its error. */
eqflow_result *eqflow_check(const char *options);

void eqflow_free(eqflow_result *result);

#ifdef __cplusplus
}
#endif
#endif
