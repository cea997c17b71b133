// Connected components: follows each element's parents to its root.
PREPARE { for (uint i = 1; i < 8192; i++) data[i] = mix(i) % 9 ? i - 1 - mix(~i) % (i < 40 ? i : 40) : i; }
RUN {
  for (uint i = LANE; i < 32 * n; i += n) {
    uint at = i, depth = 0;
    while (data[at] != at) at = data[at], depth++;
    out[2 * i] = at, out[2 * i + 1] = depth;
  }
}
