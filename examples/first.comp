#version 450
// A helper with early returns. Inlining leaves a one-trip switch and a flag in its place.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { int values[]; };

int first(int wanted) {
  if (wanted < 0) return -1;
  for (int i = 0; i < 64; ++i)
    if (values[i] == wanted) return i;
  return 64;
}

void main() {
  int lane = int(gl_GlobalInvocationID.x), found = first(values[lane + 64]);
  if (found > 32) values[lane + 128] = found * 2;
  else values[lane + 128] = found + 7;
}
