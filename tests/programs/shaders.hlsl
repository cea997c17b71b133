#define SUM __builtin_hlsl_wave_active_sum

export unsigned int three_tests(unsigned int a, unsigned int b, unsigned int c) {
  if (a > 1 && SUM(b) > 2 && SUM(c) > 3)
    return SUM(a);
  else
    return SUM(b + c);
}

export unsigned int deep_nest(unsigned int a, unsigned int b) {
  unsigned int total = 0;
  for (unsigned int i = 0; i < a; ++i)
    for (unsigned int j = 0; j < b; ++j) {
      unsigned int k = 0;
      while (true) {
        if (k * j == a) { total += SUM(k); break; }
        if (++k > 9) return total;
        if (k & 1) continue;
        total += SUM(j);
      }
    }
  return total;
}

export unsigned int switch_in_loop(unsigned int a) {
  unsigned int total = 0;
  do {
    switch (a & 7) {
    case 0: total += SUM(a);
    case 1: total += 2; break;
    case 2: a -= 1; continue;
    case 5: return SUM(total);
    default: total *= 3;
    }
    a >>= 1;
  } while (a != 0);
  return total;
}

export unsigned int hinted(unsigned int a, unsigned int b) {
  do {
    [branch] if (a > b) a -= b;
    [flatten] if (a & 1) b += 3; else b -= 1;
    if (b == 4) break;
    a += SUM(b);
  } while (false);
  return a + b;
}
