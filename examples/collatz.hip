#include "launch.h"
extern "C" __attribute__((global)) void collatz(unsigned *values, unsigned most) {
  unsigned lane = __builtin_amdgcn_workitem_id_x(), n = values[lane], steps = 0;
  for (; n != 1; ++steps) {
    if (n == 0) return;
    if (steps == most) break;
    n = n & 1 ? 3 * n + 1 : n / 2;
  }
  values[lane] = steps;
}
