// Reduces fractions with Euclid's algorithm.
PREPARE { for (uint i = 0; i < 8192; i++) data[i] = 1 + (mix(i) >> mix(~i) % 28); }
RUN {
  for (uint i = LANE; i < 16 * n; i += n) {
    uint a = data[2 * i], b = data[2 * i + 1];
    while (b) {
      uint rest = a % b;
      a = b, b = rest;
    }
    out[2 * i] = data[2 * i] / a, out[2 * i + 1] = data[2 * i + 1] / a;
  }
}
