// Inference in a forest: each sample goes down sixteen unbalanced trees, with missing features and categorical splits.
PREPARE {
  for (uint i = 0; i < 16 * 1024; i++) {
    uint own = i % 1024;
    data[3 * i] = own > 500 || own > 3 && mix(i) % 5 == 0 ? 0 : 1 + mix(~i) % 16, data[3 * i + 1] = mix(i + 7), data[3 * i + 2] = BITS(unit(i));
  }
  for (uint i = 0; i < 16 * 256; i++) data[49152 + i] = mix(i) % 16 ? mix(~i) : 0;
}
RUN {
  float score = 0;
  for (uint tree = 0; tree < n / 16; tree++) {
    global const uint *nodes = data + 3 * 1024 * tree;
    uint at = 1;
    while (nodes[3 * at]) {
      uint feature = nodes[3 * at] - 1, value = data[49152 + feature * n + LANE], split = nodes[3 * at + 1];
      if (!value) at = 2 * at + (split & 1);
      else if (feature < 4) at = 2 * at + (split >> (value & 31) & 1);
      else at = 2 * at + (value > split);
    }
    score += FLOAT(nodes[3 * at + 2]);
  }
  out[LANE] = BITS(score);
}
