// A bitonic sort of 16 keys for each lane, whose data says whether they are to rise or to fall.
PREPARE { for (uint i = 0; i < 256 * 17; i++) data[i] = mix(i); }
RUN {
  global uint *keys = out + LANE;
  uint falls = data[16 * n + LANE] & 1;
  for (uint i = 0; i < 16; i++) keys[i * n] = data[i * n + LANE];
  for (uint k = 2; k <= n / 16; k *= 2)
    for (uint j = k / 2; j > 0; j /= 2)
      for (uint i = 0; i < n / 16; i++) {
        uint other = i ^ j;
        if (other < i) continue;
        uint a = keys[i * n], b = keys[other * n];
        if (((i & k) == 0) != falls) {
          if (a > b) keys[i * n] = b, keys[other * n] = a;
        } else {
          if (a < b) keys[i * n] = b, keys[other * n] = a;
        }
      }
}
