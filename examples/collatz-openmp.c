void collatz(unsigned *v, int count) {
#pragma omp target teams distribute parallel for map(v[0:count])
  for (int i = 0; i < count; i++) { unsigned n = v[i], s = 0; for (; n != 1; ++s) { if (n == 0) break; n = n & 1 ? 3 * n + 1 : n / 2; } v[i] = s; }
}
