// Bottom-up breadth-first search: each unvisited vertex looks through its edges for a parent in the frontier.
PREPARE {
  for (uint v = 0; v < 4096; v++) data[v + 1] = data[v] + 1 + (uint)(2 / (unit(v) + 0.03f)), data[4100 + v] = mix(~v) % 12;
  for (uint e = 0; e < data[4096]; e++) data[8200 + e] = mix(e) % 4096;
}
RUN {
  for (uint v = LANE; v < 16 * n; v += n) {
    if (data[4100 + v] < 3) continue;
    for (uint e = data[v]; e < data[v + 1]; e++) {
      uint other = data[8200 + e];
      if (data[4100 + other] == 2) {
        out[2 * v] = other, out[2 * v + 1] = 3;
        break;
      }
    }
  }
}
