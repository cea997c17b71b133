// What the AMDGPU back end lowers before it structures: LDS in a callee, a constructor, a long copy, a remainder of
// floats, and an atomic addition of floats.
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

struct Seed {
  int value;
  __device__ Seed() : value(__builtin_amdgcn_s_getpc() & 7) {}
};
__device__ Seed seed;

__attribute__((noinline)) __device__ float neighbour(unsigned lane, float value) {
  __shared__ float shared[64];
  shared[lane] = value;
  __builtin_amdgcn_s_barrier();
  return lane ? shared[lane - 1] : 0;
}

extern "C" __global__ void gather(float *values, float *total, char *to, const char *from, unsigned length) {
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  float value = neighbour(lane, values[lane]);
  for (int step = 0; step < seed.value; ++step) {
    if (value < 0) return;
    if (value > 100) break;
    value = __builtin_fmodf(value * 3, values[step]);
  }
  if (lane & 1) __builtin_memcpy(to, from, length);
  else __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
}
