// Decodes a canonical Huffman stream for each lane, a bit at a time, with a run-length escape.
PREPARE {
  for (uint length = 1; length < 16; length++) data[length] = length < 15 ? 1 : 2;
  for (uint i = 0; i < 256 * 64; i++) data[64 + i] = mix(i) | mix(~i) & mix(i + 99);
}
RUN {
  global const uint *stream = data + 64 + 64 * LANE;
  uint bit = 0, sum = 0;
  while (bit < 7 * n) {
    uint code = 0, first = 0, index = 0;
    for (uint length = 1;; length++) {
      code |= stream[bit >> 5] >> (bit & 31) & 1, bit++;
      uint count = data[length];
      if (code - first < count) break;
      index += count, first = first + count << 1, code <<= 1;
    }
    uint symbol = index + code - first;
    if (symbol == 7) sum += (stream[bit >> 5] >> (bit & 31) & 15) * sum, bit += 4;
    else sum = sum * 31 + symbol;
  }
  out[LANE] = sum;
}
