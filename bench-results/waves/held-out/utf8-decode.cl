// Decodes mostly plain UTF-8 to code points, and replaces what is malformed.
PREPARE { for (uint i = 0; i < 256 * 64; i++) data[i] = mix(i) % 4 ? mix(~i) & 0x7f7f7f7f : mix(i) % 8 ? 0x61a982e2 : mix(~i); }
RUN {
  global const unsigned char *text = (global const unsigned char *)(data + 64 * LANE);
  for (uint at = 0, written = 0; at < 248;) {
    uint point = text[at++];
    if (point >= 0x80) {
      uint more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : point >= 0xc0;
      point = more ? point & 0x3f >> more : 0xfffd;
      for (; more; more--, at++) {
        if ((text[at] & 0xc0) != 0x80) {
          point = 0xfffd;
          break;
        }
        point = point << 6 | text[at] & 0x3f;
      }
    }
    out[256 * LANE + written++] = point;
  }
}
