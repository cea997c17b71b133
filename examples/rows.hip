#include "launch.h"
// Sums rows of uneven length. Each lane takes every 64th row.
extern "C" __attribute__((global)) void rows(const unsigned *starts, const float *values, float *sums, unsigned count) {
  for (unsigned row = __builtin_amdgcn_workitem_id_x(); row < count; row += 64) {
    float sum = 0;
    for (unsigned i = starts[row]; i < starts[row + 1]; i++) sum += 1 / values[i];
    sums[row] = sum;
  }
}
