// Monte Carlo pricing of a barrier option: a path ends when it is knocked out or comes to maturity.
PREPARE { data[0] = BITS(1.25f), data[1] = BITS(0.85f); }
RUN {
  float upper = FLOAT(data[0]), lower = FLOAT(data[1]), sum = 0;
  for (uint path = LANE; path < 12 * n; path += n) {
    float price = 1;
    uint state = mix(path);
    for (uint day = 0;; day++) {
      state = mix(state + day);
      price *= 1 + ((float)(state >> 8) * 0x1p-24f - 0.5f) * 0.125f;
      if (price < lower) break;
      if (price > upper) {
        sum += 0.25f / (1 + day);
        break;
      }
      if (day == 199) {
        sum += price > 1 ? price - 1 : 0;
        break;
      }
    }
  }
  out[LANE] = BITS(sum);
}
