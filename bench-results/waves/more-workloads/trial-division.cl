// Finds the least factor of each number.
PREPARE { for (uint i = 0; i < 4096; i++) data[i] = mix(i) % 60000 | 1; }
RUN {
  for (uint i = LANE; i < 16 * n; i += n) {
    uint x = data[i], d = 3;
    while (d * d <= x && x % d) d += 2;
    out[i] = d * d <= x ? d : x;
  }
}
