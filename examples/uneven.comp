#version 450
// Each lane walks 32 chains. Most are short, and one in eight is long.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Seeds { uint seeds[]; };
layout(binding = 1) buffer Sums { uint sums[]; };

void main() {
  uint id = gl_GlobalInvocationID.x, sum = 0;
  for (uint chain = 0; chain < 32; chain++) {
    uint x = seeds[(32 * id + chain) & 0xFFFFF] * 2654435761u;
    for (uint left = x >> 29 == 0 ? 200 : 4; left > 0; left--) {
      x = (x ^ x >> 16) * 0x7feb352du;
      x = (x ^ x >> 15) * 0x846ca68bu;
      x += floatBitsToUint(sin(float(x >> 20)) * cos(float(x & 1023)));
    }
    sum += x;
  }
  sums[id] = sum;
}
