// Only the delayed arm changes b and c, so they stay as they are on the cycle without it.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer In { uint data[]; };
layout(binding = 1) buffer Out { uint result[]; };
void main() {
  uint id = gl_GlobalInvocationID.x, a = data[id], b = id * 77u, c = 1u;
  for (uint i = 0u; i < (a & 7u); i++) {
    for (uint j = 0u, n = c / (a | 1u) & 7u; j < n; j++) {
      if ((b * 33u + a & 7u) < 6u) {
        b += c ^ a >> 5;
        result[1024u + id] += c / (b | 1u);
        c += a ^ b >> 5;
      }
    }
  }
  result[id] = 3u * b + 7u * c;
}
