// Kernels of the usual kinds: reductions with barriers, stencils, searches and colour conversions.
// kernels.ll is this file after
//   clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 -fno-ident -S -emit-llvm kernels.cl -o - | opt-22 -S -passes=internalize,globaldce \
//     -internalize-public-api-list=reduce,stencil,probe,hue,blend,scan,escape,histogram
#define LANE __builtin_amdgcn_workitem_id_x()
#define ID (__builtin_amdgcn_workgroup_id_x() * 64 + LANE)
#define BARRIER() __builtin_amdgcn_s_barrier()

kernel void reduce(global const float *in, global float *out, local float *partial, unsigned count, unsigned width) {
  float sum = 0;
  for (unsigned i = ID; i < count; i += 4096)
    if (in[i] > 0) sum += in[i];
  partial[LANE] = sum;
  BARRIER();
  for (unsigned half_ = width / 2; half_ > 0; half_ /= 2) {
    if (LANE < half_) partial[LANE] += partial[LANE + half_];
    BARRIER();
  }
  if (LANE == 0) out[ID / 64] = partial[0];
}

kernel void stencil(global const float *in, global float *out, int width, int height) {
  int x = ID % 512, y = ID / 512;
  if (x >= width || y >= height) return;
  float sum = in[ID], weight = 1;
  if (x > 0) sum += in[ID - 1], ++weight;
  if (x + 1 < width) sum += in[ID + 1], ++weight;
  if (y > 0) sum += in[ID - 512], ++weight;
  if (y + 1 < height) sum += in[ID + 512], ++weight;
  out[ID] = sum / weight;
}

kernel void probe(global const unsigned *keys, global unsigned *table, global int *slots, unsigned size) {
  unsigned key = keys[ID];
  for (unsigned step = 0; step < size; ++step) {
    unsigned slot = (key + step) % size, held = table[slot];
    if (held == key) { slots[ID] = slot; return; }
    if (held == 0) { table[slot] = key; slots[ID] = -slot; return; }
  }
  slots[ID] = -1;
}

kernel void hue(global const float4 *in, global float *out, global int *grey) {
  float4 c = in[ID];
  float high = __builtin_fmaxf(c.x, __builtin_fmaxf(c.y, c.z)), range = high - __builtin_fminf(c.x, __builtin_fminf(c.y, c.z));
  if (range < 0.01f) { grey[ID] = 1; return; }
  if (c.x == high) out[ID] = (c.y - c.z) / range;
  else if (c.y == high) out[ID] = 2 + (c.z - c.x) / range;
  else out[ID] = 4 + (c.x - c.y) / range;
}

kernel void blend(global const float *a, global const float *b, global float *out, global const int *modes) {
  switch (modes[ID]) {
  case 0: out[ID] = a[ID]; break;
  case 1: out[ID] = a[ID] * b[ID]; break;
  case 2: case 3: if (b[ID] != 0) out[ID] = a[ID] / b[ID]; break;
  default: out[ID] = 0;
  }
}

kernel void scan(global int *values, local int *shared, int rounds, int is_inclusive) {
  shared[LANE] = values[ID];
  for (int round = 0; round < rounds; ++round) {
    BARRIER();
    int before = LANE >= 1u << round ? shared[LANE - (1 << round)] : 0;
    BARRIER();
    shared[LANE] += before;
  }
  if (is_inclusive) { values[ID] = shared[LANE]; return; }
  BARRIER();
  values[ID] = LANE ? shared[LANE - 1] : 0;
}

kernel void escape(global const float2 *points, global int *trips, int most) {
  float2 c = points[ID], z = 0;
  int trip = 0;
  for (; trip < most; ++trip) {
    z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    if (z.x * z.x + z.y * z.y > 4) break;
  }
  if (trip < most) trips[ID] = trip;
}

kernel void histogram(global const unsigned char *text, global unsigned *counts, unsigned length) {
  for (unsigned i = ID; i < length && text[i]; i += 64) {
    if (text[i] < 2) continue;
    if (text[i] < 6) __atomic_fetch_add(counts + text[i], 1, __ATOMIC_RELAXED);
    else counts[255] = i;
  }
}
