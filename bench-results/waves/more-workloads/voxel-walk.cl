// Walks each ray through a grid, cell by cell, until it meets a solid one or leaves.
PREPARE { for (uint i = 0; i < 32768; i++) data[i] = mix(i) % 24 ? 0 : i; }
RUN {
  for (uint ray = LANE; ray < 12 * n; ray += n) {
    float dx = 1 / (unit(ray) + 0.01f), dy = 1 / (unit(~ray) + 0.01f), dz = 1 / (unit(ray * 3) + 0.01f), tx = dx, ty = dy, tz = dz;
    uint x = ray % 8, y = 0, z = ray / 8 % 8, cell = 0;
    while (x < 32 && y < 32 && z < 32 && !(cell = data[z * 1024 + y * 32 + x]))
      if (tx < ty && tx < tz) x++, tx += dx;
      else if (ty < tz) y++, ty += dy;
      else z++, tz += dz;
    out[ray] = cell;
  }
}
