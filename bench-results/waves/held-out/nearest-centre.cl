// The assignment step of k-means, which gives up on a centre once the partial distance passes the best so far.
PREPARE {
  for (uint i = 0; i < 24 * 32 + 256 * 32; i++) data[i] = BITS(unit(i) + (i / 32 % 6) * 0.3f);
}
RUN {
  float best = 1e30f;
  uint nearest = 0;
  for (uint centre = 0; centre < n / 11; centre++) {
    float distance = 0;
    for (uint axis = 0; axis < n / 8 && distance < best; axis++) {
      float step = FLOAT(data[768 + axis * n + LANE]) - FLOAT(data[32 * centre + axis]);
      distance += step * step;
    }
    if (distance < best) best = distance, nearest = centre;
  }
  out[2 * LANE] = nearest, out[2 * LANE + 1] = BITS(best);
}
