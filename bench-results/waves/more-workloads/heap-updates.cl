// k nearest neighbours: each lane keeps the 15 least of its distances in a heap.
PREPARE { for (uint i = 0; i < 256 * 96; i++) data[i] = mix(i) >> 8; }
RUN {
  global uint *heap = out + 16 * LANE;
  for (uint k = 1; k < 16; k++) heap[k] = ~0u;
  for (uint i = 0; i < 96; i++) {
    uint distance = data[i * n + LANE], at = 1;
    if (distance >= heap[1]) continue;
    while (at < 8) {
      uint child = 2 * at + (heap[2 * at + 1] > heap[2 * at]);
      if (heap[child] <= distance) break;
      heap[at] = heap[child], at = child;
    }
    heap[at] = distance;
  }
}
