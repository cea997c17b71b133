// Integrates a stiff decay for each of a lane's cells, halving the step until two estimates agree.
PREPARE {
  for (uint i = 0; i < 2048; i++) data[i] = BITS(0.2f + 1 / (unit(i) + 0.03f));
}
RUN {
  for (uint cell = LANE; cell < 8 * n; cell += n) {
    float rate = FLOAT(data[cell]), y = 1, time = 0, step = 0.25f;
    while (time < 1) {
      float slope = time - rate * y, rough = y + step * slope, fine = y + 0.5f * step * (slope + time + step - rate * rough), error = fine - rough;
      if (error * error > 1e-5f) step *= 0.5f;
      else y = fine, time += step, step *= 1.5f;
    }
    out[cell] = BITS(y);
  }
}
