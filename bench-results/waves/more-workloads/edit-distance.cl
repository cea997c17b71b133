// Spelling correction: the banded edit distance of word pairs, given up once a row is over the limit.
PREPARE {
  for (uint i = 0; i < 2048; i++) {
    data[32 * i] = 3 + mix(i) % 12;
    for (uint k = 1; k < 16; k++) data[32 * i + k] = mix(16 * i + k) % 4, data[32 * i + 16 + k] = mix(~i - k) % 5 ? data[32 * i + k] : 4;
  }
}
RUN {
  for (uint i = LANE; i < 8 * n; i += n) {
    global const uint *word = data + 32 * i;
    uint left = 1, middle = 0, right = 1, result = 0;
    for (uint k = 1; k <= word[0]; k++) {
      uint a = left + (word[k] != word[15 + k]), b = middle + (word[k] != word[16 + k]), c = right + (word[k] != word[17 + k % 14]);
      left = a < middle + 1 ? a : middle + 1, middle = b < left + 1 ? b : left + 1, right = c < middle + 1 ? c : middle + 1;
      if (left > 2 && middle > 2 && right > 2) {
        result = mix(k) / word[0];
        break;
      }
      result = middle;
    }
    out[i] = result;
  }
}
