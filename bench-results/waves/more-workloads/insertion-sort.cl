// Each lane sorts a short list of its own, as for the fragments of a pixel.
PREPARE { for (uint i = 0; i < 256 * 32; i++) data[i] = mix(i) >> 8; }
RUN {
  global uint *list = out + 32 * LANE;
  for (uint i = 0, count = 12 + data[LANE] % 20; i < count; i++) {
    uint key = data[32 * LANE + i], j = i;
    for (; j && list[j - 1] > key; j--) list[j] = list[j - 1];
    list[j] = key;
  }
}
