// Gotos into a loop, multi-level exits and a switch that falls through, over memory and floating point.
int printf(const char *, ...);

static unsigned table[16];

static unsigned churn(unsigned seed, double scale) {
  unsigned total = 0;
  if (seed & 1)
    goto inside;
  while (seed > 3) {
    total += table[seed % 16]++;
  inside:
    switch (seed % 5) {
    case 0: total ^= 77;
    case 1: total += (unsigned)(scale * 3.5); break;
    case 3: seed -= 1; continue;
    default: table[total % 16] += seed;
    }
    for (unsigned i = 0; i < 4; ++i) {
      if (i && total % i == 2 && seed % 7 == 0) goto out;
      if (table[i] & 2) break;
      total = total * 3 + i;
    }
    seed /= 2;
  }
out:
  return total > 100 ? total - seed : total + seed;
}

int main(void) {
  for (unsigned seed = 4; seed < 400; seed += 7)
    printf("%u\n", churn(seed, seed * 0.25));
  return 0;
}
