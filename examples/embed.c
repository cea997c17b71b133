// Optimises the module on standard input through the C interface. The argument holds the flags of `eqflow opt`.
#include <eqflow.h>
#include <stdio.h>

int main(int count, char **arguments) {
  static uint8_t module[1 << 24];
  size_t size = fread(module, 1, sizeof module, stdin);
  if (!feof(stdin)) return fputs("the module is over 16 MiB\n", stderr), 1;

  eqflow_result *result = eqflow_optimise(count > 1 ? arguments[1] : "", "input", module, size, false);
  bool failed = result->error;
  if (failed) fprintf(stderr, "%s\n", result->error);
  for (size_t i = 0; i < result->message_count; ++i) fprintf(stderr, "%s\n", result->messages[i].text);
  if (!failed) fwrite(result->module, 1, result->module_size, stdout);
  eqflow_free(result);
  return failed;
}
