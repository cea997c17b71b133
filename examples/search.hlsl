// Nested loops with wave calls before `break` and `continue`, an early return, and a switch that falls through.
export unsigned int search(unsigned int lane, unsigned int wanted) {
  unsigned int total = 0;
  for (unsigned int row = 0; row < 8; ++row) {
    if (((lane >> row) & 1) == 0) {
      total += __builtin_hlsl_wave_active_sum(row);
      continue;
    }
    for (unsigned int column = 0; column < row; ++column) {
      if (row * column + lane == wanted) {
        total += __builtin_hlsl_wave_active_sum(column);
        break;
      }
      if (total > 1000 && lane > 3 && wanted != 0)
        return total;
      total += column;
    }
  }
  switch (lane & 3) {
  case 0:
    total *= 3;
  case 1:
    total += __builtin_hlsl_wave_active_sum(total);
    break;
  case 2:
    return 7;
  default:
    total ^= wanted;
  }
  return total;
}
