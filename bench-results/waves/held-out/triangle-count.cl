// Counts triangles: for each edge, the common neighbours in two sorted lists of uneven length.
PREPARE {
  for (uint v = 0; v < 1024; v++) {
    data[64 * v] = 1 + (mix(v) % 63 >> mix(~v) % 4);
    for (uint k = 1, at = 0; k < 64; k++) data[64 * v + k] = at += 1 + mix(64 * v + k) % 6;
  }
}
RUN {
  uint count = 0;
  for (uint edge = LANE; edge < 12 * n; edge += n) {
    global const uint *a = data + 64 * (mix(edge) % 1024), *b = data + 64 * (mix(~edge) % 1024);
    for (uint i = 1, j = 1; i <= a[0] && j <= b[0];) {
      if (a[i] < b[j]) i++;
      else if (a[i] > b[j]) j++;
      else count++, i++, j++;
    }
  }
  out[LANE] = count;
}
