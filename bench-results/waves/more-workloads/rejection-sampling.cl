// Draws points in a ball by rejection, and sums their directions.
PREPARE { data[0] = 24; }
RUN {
  uint seed = mix(LANE);
  float sum = 0;
  for (uint sample = 0; sample < data[0]; sample++) {
    float x, y, z, r;
    do x = 2 * unit(seed++) - 1, y = 2 * unit(seed++) - 1, z = 2 * unit(seed++) - 1, r = x * x + y * y + z * z;
    while (r > 1);
    sum += z / __builtin_sqrtf(r + 1e-9f);
  }
  out[LANE] = BITS(sum);
}
