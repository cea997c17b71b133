// The loop is unswitched on a frozen flag, where lane 0 is off.
PREPARE { for (uint i = 0; i < 1024; i++) data[i] = mix(i); }
RUN {
  uint id = LANE, x = data[id];
  if (id & 1) {
    do {
      if (n > 100) out[256 + id] += x / (id | 1);
      x = mix(x + 1);
    } while (x & 7);
  }
  out[id] = x;
}
