// Counts where each lane's word stands in a text, by comparing at every place.
PREPARE { prose((global char *)data, 8192, 1); }
RUN {
  global const char *text = (global const char *)data, *word = text + mix(LANE) % 8000;
  uint found = 0, length = 3 + LANE % 6;
  for (uint at = 0; at < 2 * n; at++) {
    uint k = 0;
    while (k < length && text[at + k] == word[k]) k++;
    found += k == length;
  }
  out[LANE] = found;
}
