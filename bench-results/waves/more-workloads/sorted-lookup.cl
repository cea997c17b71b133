// Binary searches that stop at a match, and a walk over the equal keys after it.
PREPARE { for (uint i = 1; i < 4096; i++) data[i] = data[i - 1] + (mix(i) % 3 ? 0 : 1 + mix(~i) % 3); }
RUN {
  uint id = LANE, total = 0;
  for (uint query = 0; query < n / 16; query++) {
    uint key = mix(id * 64 + query) % data[4000], low = 0, high = 4000;
    while (low < high) {
      uint middle = (low + high) / 2;
      if (data[middle] == key) {
        while (data[middle] == key) total += middle++;
        break;
      }
      if (data[middle] < key) low = middle + 1;
      else high = middle;
    }
  }
  out[id] = total;
}
