// A load that the result shares lies just before a loop that starts with a vote.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer In { uint data[]; };
layout(binding = 1) buffer Out { uint result[]; };
void main() {
  uint id = gl_GlobalInvocationID.x, a = data[id], b = id * 77u, c = 1u;
  for (uint i = 0u, n = a & 7u; i < n; i++) {
    uint j = 0u;
    do {
      if ((a & 7u) < 3u) result[1024u + id] += data[b >> 3 & 4095u]; else b += data[c >> 3 & 4095u];
      result[1024u + id] += b / (c | 1u);
    } while (++j < (b / (a | 1u) & 7u));
    for (uint k = 0u, m = data[b >> 3 & 4095u] & 7u; k < m; k++) {
      a += a * 33u + c;
      b += a ^ b >> 5;
    }
  }
  result[id] = a + 3u * b + 7u * c;
}
