// Routing: the longest prefix of each address in a binary trie.
PREPARE {
  for (uint i = 0; i < 8192; i++) {
    for (uint side = 0; side < 2; side++) data[4 * i + side] = i < 3 || mix(2 * i + side) % 8 ? 1 + mix(~i - side) % 8191 : 0;
    data[4 * i + 2] = mix(i + 9) % 3 ? 0 : i;
  }
}
RUN {
  for (uint i = LANE; i < 24 * n; i += n) {
    uint address = mix(i), node = 0, hop = 0;
    for (uint bit = 0; bit < 32; bit++) {
      if (data[4 * node + 2]) hop = data[4 * node + 2];
      node = data[4 * node + (address >> bit & 1)];
      if (!node) break;
    }
    out[i] = hop;
  }
}
