// Bresenham's lines over a height map: one loop for flat lines, and its mirror image for steep ones.
PREPARE { for (uint i = 0; i < 128 * 128 + 256 * 8; i++) data[i] = mix(i); }
RUN {
  uint sum = 0;
  for (uint line = 0; line < n / 32; line++) {
    uint ends = data[128 * 128 + line * n + LANE];
    int x = ends & 63, y = ends >> 8 & 63, dx = 1 + (ends >> 16 & 63), dy = 1 + (ends >> 24 & 63);
    if (dx >= dy) {
      for (int last = x + dx, error = 2 * dy - dx; x != last; x++, error += 2 * dy) {
        sum = sum * 31 + data[y * 128 + x];
        if (error > 0) y++, error -= 2 * dx;
      }
    } else {
      for (int last = y + dy, error = 2 * dx - dy; y != last; y++, error += 2 * dx) {
        sum = sum * 31 + data[y * 128 + x];
        if (error > 0) x++, error -= 2 * dy;
      }
    }
  }
  out[LANE] = sum;
}
