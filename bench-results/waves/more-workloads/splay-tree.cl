// Top-down splaying in a tree of 63 keys for each lane. The steps to the left and to the right mirror each other.
PREPARE { for (uint i = 0; i < 256 * 48; i++) data[i] = 1 + mix(i) % 63; }
RUN {
  global uint *left = out + 256 + 128 * LANE, *right = left + 64;
  for (uint i = 1; i < 64; i++) left[i] = i & 1 ? 0 : i - (i & -i) / 2, right[i] = i & 1 ? 0 : i + (i & -i) / 2;
  uint at = 32;
  for (uint i = 0; i < 48; i++) {
    uint key = data[i * n + LANE], low = 0, high = 0;
    left[0] = right[0] = 0;
    while (key != at) {
      if (key < at) {
        uint child = left[at];
        if (key < child) left[at] = right[child], right[child] = at, at = child;
        left[high] = at, high = at, at = left[at];
      } else {
        uint child = right[at];
        if (key > child) right[at] = left[child], left[child] = at, at = child;
        right[low] = at, low = at, at = right[at];
      }
    }
    right[low] = left[at], left[high] = right[at];
    left[at] = right[0], right[at] = left[0];
  }
  out[LANE] = at;
}
