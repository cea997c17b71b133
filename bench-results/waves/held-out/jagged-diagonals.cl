// A sparse matrix in column-major ELL form times a vector. Neighbouring lanes read neighbouring entries, and rows differ in length.
PREPARE {
  for (uint r = 0; r < 2048; r++) data[r] = 1 + (uint)(1 / (unit(r) + 0.02f));
  for (uint i = 0; i < 2048; i++) data[2048 + i] = BITS(unit(~i));
  for (uint i = 0; i < 2048 * 52; i++) data[4096 + i] = mix(i) % 2048, data[131072 + i] = BITS(unit(i));
}
RUN {
  for (uint row = LANE; row < 8 * n; row += n) {
    float sum = 0;
    for (uint k = 0; k < data[row]; k++) sum += FLOAT(data[131072 + 8 * n * k + row]) * FLOAT(data[2048 + data[4096 + 8 * n * k + row]]);
    out[row] = BITS(sum);
  }
}
