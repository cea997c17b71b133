// Molecular dynamics: each atom sums the forces of those on its neighbour list that are within the cut-off.
PREPARE {
  for (uint i = 0; i < 2048; i++) data[i] = 8 + mix(i) % 48;
  for (uint i = 2048; i < 8192; i++) data[i] = BITS(3 * unit(i));
  for (uint i = 0; i < 2048 * 56; i++) data[8192 + i] = mix(~i) % 2048;
}
RUN {
  for (uint atom = LANE; atom < 8 * n; atom += n) {
    global const uint *own = data + 2048 + 3 * atom;
    float fx = 0, fy = 0, fz = 0;
    for (uint k = 0; k < data[atom]; k++) {
      global const uint *other = data + 2048 + 3 * data[8192 + 2048 * k + atom];
      float x = FLOAT(own[0]) - FLOAT(other[0]), y = FLOAT(own[1]) - FLOAT(other[1]), z = FLOAT(own[2]) - FLOAT(other[2]), r = x * x + y * y + z * z;
      if (r > 4 || r == 0) continue;
      float inverse = 1 / r, sixth = inverse * inverse * inverse, force = sixth * (sixth - 0.5f) * inverse;
      fx += force * x, fy += force * y, fz += force * z;
    }
    out[3 * atom] = BITS(fx), out[3 * atom + 1] = BITS(fy), out[3 * atom + 2] = BITS(fz);
  }
}
