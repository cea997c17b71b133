// To delay an arm copies the loop after it. The proof needs the optimiser's hints to tell the copies apart.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer In { uint data[]; };
layout(binding = 1) buffer Out { uint result[]; };
void main() {
  uint id = gl_GlobalInvocationID.x, a = data[id], b = id * 2654435761u, c = 1u;
  for (uint i0 = 0u, n0 = (((c * 33u + b) >> 4) & 7u); i0 < n0; i0++) {
    b += (b / (c | 1u));
    if (((data[(c >> 3) & 4095u] >> 2) & 7u) < 2u) {
      a += (a / (c | 1u));
      if ((((c ^ a >> 5) >> 2) & 7u) < 5u) {
        b += (c ^ a >> 5);
        a += (a * 33u + b);
      } else {
        a += (a ^ b >> 5);
        result[1024u + id] += data[(a >> 3) & 4095u];
        c += (b ^ a >> 5);
      }
      c += (c * 33u + a);
    } else {
      result[1024u + id] += (a / (c | 1u));
      a += data[(c >> 3) & 4095u];
      if ((((a / (c | 1u)) >> 2) & 7u) < 6u) {
        c += (a ^ b >> 5);
        result[1024u + id] += (c ^ a >> 5);
      } else {
        b += (b * 33u + c);
        c += (b / (a | 1u));
      }
    }
    { uint i1 = 0u; do {
        result[1024u + id] += (c * 33u + b);
        c += (a * 33u + c);
      } while (++i1 < (((a ^ b >> 5) >> 4) & 7u)); }
  }
  result[id] = a + 3u * b + 7u * c;
}
