// Newton's method for the cube roots of one, from a start of each point's own.
PREPARE { for (uint i = 0; i < 8192; i++) data[i] = BITS(4 * unit(i) - 2); }
RUN {
  for (uint p = LANE; p < 16 * n; p += n) {
    float x = FLOAT(data[2 * p]), y = FLOAT(data[2 * p + 1]), moved = 1;
    uint steps = 0;
    for (; moved > 1e-6f && steps < 64; steps++) {
      float a = x * x - y * y, b = 2 * x * y, r = 1 / (3 * (a * a + b * b) + 1e-20f), u = a * r - x / 3, v = -b * r - y / 3;
      x += u, y += v, moved = u * u + v * v;
    }
    out[p] = steps + (x > 0 ? 0 : y > 0 ? 100 : 200);
  }
}
