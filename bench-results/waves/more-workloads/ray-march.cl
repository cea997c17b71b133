// Sphere tracing: steps along each ray by the distance to the nearest of three shapes, and shades a hit.
PREPARE { for (uint i = 0; i < 16384; i++) data[i] = BITS(unit(i) - 0.5f); }
static inline float nearest(float x, float y, float z) {
  float ball = __builtin_sqrtf(x * x + y * y + (z - 4) * (z - 4)) - 1, floor = y + 1.2f;
  return __builtin_fminf(__builtin_fminf(ball, floor), 3 - __builtin_fabsf(x));
}
RUN {
  for (uint ray = LANE; ray < 12 * n; ray += n) {
    float dx = FLOAT(data[2 * ray]), dy = FLOAT(data[2 * ray + 1]), t = 0, light = 0;
    for (uint step = 0; step < 96; step++) {
      float d = nearest(t * dx, t * dy, t * 0.8f);
      if (d < 0.01f) {
        light = (nearest(t * dx, t * dy + 0.05f, t * 0.8f) - d) / (0.05f + 0.01f * t);
        break;
      }
      if ((t += d) > 30) break;
    }
    out[ray] = BITS(light);
  }
}
