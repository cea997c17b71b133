// Photon transport: each packet scatters until it is absorbed or leaves a slab.
PREPARE { data[0] = BITS(0.08f), data[1] = BITS(6.0f); }
RUN {
  uint id = LANE, seed = mix(id), reflected = 0, through = 0;
  float absorbed = 0;
  for (uint packet = 0; packet < n / 8; packet++) {
    float z = 0, direction = 1;
    for (;;) {
      seed = mix(seed + 1);
      z += direction * (0.1f + (seed & 1023) * 0x1p-9f);
      if (z < 0) { reflected++; break; }
      if (z > FLOAT(data[1])) { through++; break; }
      if (unit(seed) < FLOAT(data[0])) { absorbed += z * z / (1 + z); break; }
      direction = 0.6f * direction + 0.9f * (unit(~seed) - 0.5f);
    }
  }
  out[3 * id] = reflected, out[3 * id + 1] = through, out[3 * id + 2] = BITS(absorbed);
}
