// Geometry queries: the crossing number of a point in polygons of 3 to 60 corners, after a test of their boxes.
PREPARE {
  for (uint p = 0; p < 512; p++) {
    data[128 * p] = 3 + (mix(p) % 58 >> mix(~p) % 3);
    for (uint k = 2; k < 128; k++) data[128 * p + k] = BITS(unit(128 * p + k));
  }
}
RUN {
  for (uint i = LANE; i < 12 * n; i += n) {
    global const uint *polygon = data + 128 * (mix(i) % 512);
    float x = 1.25f * unit(i), y = unit(~i);
    uint inside = 0;
    if (x <= 1)
      for (uint k = 1, last = polygon[0]; k <= polygon[0]; last = k++) {
        float ax = FLOAT(polygon[2 * k]), ay = FLOAT(polygon[2 * k + 1]), bx = FLOAT(polygon[2 * last]), by = FLOAT(polygon[2 * last + 1]);
        if ((ay > y) != (by > y) && x < (bx - ax) * (y - ay) / (by - ay) + ax) inside ^= 1;
      }
    out[i] = inside;
  }
}
