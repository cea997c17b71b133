// A physics engine's narrow phase: spheres, boxes and capsules, each with a test and a response of its own.
PREPARE { for (uint i = 0; i < 8 * 4096; i++) data[i] = i % 8 ? BITS(2 * unit(i) - 1) : mix(i) % 3; }
RUN {
  for (uint i = LANE; i < 16 * n; i += n) {
    global const uint *own = data + 8 * i;
    float x = FLOAT(own[1]), y = FLOAT(own[2]), depth = 0;
    if (own[0] == 0) {
      float dx = x - FLOAT(own[3]), dy = y - FLOAT(own[4]), d = dx * dx + dy * dy;
      if (d < 0.8f) depth = (0.8f - d) / (d + 1), out[2 * i + 1] = BITS(dx * depth);
    } else if (own[0] == 1) {
      float dx = x - FLOAT(own[5]), dy = y - FLOAT(own[6]), d = dx * dx - dy * dy;
      if (d < 0.1f) depth = (0.1f - d) / (dy * dy + 2), out[2 * i + 1] = BITS(dy * depth);
    } else {
      float t = x * FLOAT(own[7]), dy = y - t * FLOAT(own[4]), d = t * t + dy * dy;
      if (d < 0.3f) depth = (0.3f - d) / (t * t + 3), out[2 * i + 1] = BITS(t * depth);
    }
    out[2 * i] = BITS(depth);
  }
}
